//! Has the steps of a trace recorded, by the functions of `trace.cl`.

use clgdb_kernel_abi::device::Extra;
use clgdb_kernel_abi::device::races::PIXEL_BYTES;
use clgdb_kernel_abi::device::trace::StepKind;

use super::Writer;
use super::types::is_boolean;
use crate::accesses;
use crate::device::steps::{accesses_of, value_of};
use crate::llvm::{Op, Value};
use crate::marks::STEP;

impl Writer<'_> {
    pub(super) fn open_trace(&mut self) {
        if self.translation.premises.traces {
            self.twin.extras.push(Extra::Trace);
            self.line("CLGDB_OPEN_TRACE;");
        }
    }

    /// For an instruction that has just been written.
    pub(super) fn trace(&mut self, instruction: Value) {
        let Some(first) = instruction.note(STEP).and_then(|note| note.parse::<usize>().ok()) else { return };
        if instruction.op() == Op::Freeze {
            let value = self.program.steps[first].ty.as_ref().map(|_| instruction);
            return self.record_step("clgdb_is_traced", first, ["0", "0"], value);
        }
        for (access, step) in accesses_of(instruction).iter().zip(first..) {
            let (object, offset) = match accesses::of_pixel(instruction) {
                Some(_) => (
                    self.handle_word(access.pointer()),
                    format!("{PIXEL_BYTES} * clgdb_corner(0, {})", self.body.pixels),
                ),
                None => {
                    let target = self.target(access);
                    let (object, offset) = (&target.object, &target.offset);
                    (
                        object.clone(),
                        format!(
                            "(CLGDB_NAME({object}) ? {offset} : (long)CLGDB_ADDRESS({}))",
                            target.address()
                        ),
                    )
                }
            };
            let condition = match self.program.steps[step].kind {
                StepKind::Read => "clgdb_is_traced".into(),
                _ => format!(
                    "clgdb_is_in_group | clgdb_is_watched(clgdb_trace, {object}, {offset}, {})",
                    access.facts.size
                ),
            };
            self.record_step(&condition, step, [&object, &offset], value_of(access));
        }
    }

    fn record_step(
        &mut self,
        condition: &str,
        step: usize,
        [object, offset]: [&str; 2],
        value: Option<Value>,
    ) {
        let (ty, text) = match value {
            Some(value) if is_boolean(value.ty()) => ("uchar".into(), self.text(value)),
            Some(value) => (self.type_name(value.ty()), self.text(value)),
            None => ("uchar".into(), "0".into()),
        };
        let size = self.program.steps[step].ty.as_ref().map_or(0, |ty| ty.size());
        self.line(format!(
            "CLGDB_RECORD_STEP({condition}, {}, {object}, {offset}, {ty}, {text}, {size});",
            step + 1
        ));
    }
}
