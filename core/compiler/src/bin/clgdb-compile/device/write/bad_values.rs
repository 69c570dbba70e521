//! Notes the values that are a fault only if they are used, by the functions of `bad_values.cl`: those that are read
//! from unwritten memory, and quotients by zero.

use clgdb_kernel_abi::device::{Problem, Purpose, SureUse};
use clgdb_kernel_abi::manifest::Action;

use super::Writer;
use crate::device::analysis::consequences::sure_use;
use crate::llvm::{Op, Value};

pub const PARAMETER: &str = "private clgdb_values *clgdb_bad";
pub const ARGUMENT: &str = "clgdb_bad";

/// Where a bad value may be made.
pub struct Source<'s> {
    pub at: Value,
    pub action: Action,
    pub used: Option<(Value, Purpose)>,
    pub object: &'s str,
    pub offset: &'s str,
}

impl Writer<'_> {
    pub(super) fn notes_bad_values(&self) -> bool {
        self.analysis.contents.is_some() || !self.analysis.divisions.is_empty()
    }

    /// What `bad_values.cl` expects, and that file.
    pub(super) fn bad_value_functions(&self) -> String {
        let maps = self.analysis.contents.as_ref().map_or(0, |contents| contents.mapped.len());
        format!("\n#define CLGDB_MAPS {}\n{}", maps.max(1), include_str!("bad_values.cl"))
    }

    pub(super) fn open_bad_values(&mut self) {
        if self.notes_bad_values() {
            self.line("clgdb_values clgdb_bad[1] = {{{0}}};");
            self.open_maps();
        }
    }

    pub(super) fn report_bad_values(&mut self) {
        if self.notes_bad_values() {
            self.line("clgdb_report_values(CLGDB_LOG, clgdb_bad);");
        }
    }

    /// An expression that is always true. `bad` tells how much of the value is bad.
    pub(super) fn note_bad_value(&mut self, source: &Source, bad: &str) -> String {
        let Source { at, used, object, offset, .. } = *source;
        let used = used.map(|(user, purpose)| SureUse { site: self.site(user, Action::Call), purpose });
        let (function, problems) = match used {
            Some(_) => ("clgdb_note_used", vec![Problem::BadValue(used), Problem::BadValue(None)]),
            None => ("clgdb_note", vec![Problem::BadValue(None)]),
        };
        let slot = self.slots(at, source.action.clone(), &problems);
        format!("{function}(clgdb_bad, {bad}, {slot}, {object}, {offset})")
    }

    pub(super) fn watch_division(&mut self, instruction: Value) {
        if !self.analysis.divisions.contains(&instruction) || !instruction.is_used() {
            return;
        }
        let (divisor, zero) = (self.text(instruction.operand(1)), self.zero(instruction.ty()));
        let bad = match instruction.ty().lanes() {
            Some(2..) => format!("all({divisor} == {zero}) ? CLGDB_ALL : any({divisor} == {zero})"),
            _ => format!("{divisor} == 0 ? CLGDB_ALL : 0"),
        };
        let action = Action::Division { is_remainder: matches!(instruction.op(), Op::SRem | Op::URem) };
        let used = sure_use(instruction, true);
        let note =
            self.note_bad_value(&Source { at: instruction, action, used, object: "0", offset: "0" }, &bad);
        self.line(format!("{note};"));
    }
}
