//! Watches for the operation at which a NaN or an infinity begins.

use clgdb_kernel_abi::device::Problem;
use clgdb_kernel_abi::manifest::Action;
use clgdb_model::finding::Kind;

use super::Writer;
use crate::llvm::{Shape, Type, Value};
use crate::rewrite::arithmetic::{float_operands, inputs_of_lane, operation_name};

/// With these options, the driver may take it that no number is NaN or infinite.
pub const ASSUMING_FINITE: [&str; 2] = ["-cl-finite-math-only", "-cl-fast-relaxed-math"];

impl Writer<'_> {
    pub(super) fn watch_floats(&mut self, instruction: Value) {
        if !self.checks(Kind::Nan) || instruction.ty().lane().shape() != Shape::Float {
            return;
        }
        let Some(name) = operation_name(instruction) else { return };
        let operands = float_operands(&name, instruction.operands());
        let Some(first) = operands.first() else { return };
        let is_double = first.ty().lane() == Type::double();
        for lane in 0..instruction.ty().lanes().unwrap_or(1) {
            let inputs = inputs_of_lane(&name, &operands, lane);
            let counts = inputs.iter().map(|(_, lanes)| lanes.len() as u8).collect();
            let action = Action::Arithmetic { name: name.clone(), operands: counts, is_double };
            let slot = self.slots(
                instruction,
                action,
                &[Problem::NotFinite, Problem::Continued, Problem::Continued],
            );
            let inputs = inputs.into_iter().flat_map(|(value, lanes)| lanes.map(move |at| (value, at)));
            let numbers: Vec<_> = [(instruction, lane)].into_iter().chain(inputs).collect();
            self.watch_lane(slot, &numbers);
        }
    }

    /// `numbers` are the result and its inputs, each as a value and a lane of it.
    fn watch_lane(&mut self, slot: usize, numbers: &[(Value, u32)]) {
        let (mut texts, mut bits, mut doubles) = (Vec::new(), Vec::new(), 0);
        for (index, (value, lane)) in numbers.iter().enumerate() {
            let text = self.lane(*value, (*lane).min(value.ty().lanes().unwrap_or(1) - 1));
            let is_double = value.ty().lane() == Type::double();
            bits.push(if is_double { format!("as_long({text})") } else { format!("as_int((float){text})") });
            doubles |= u32::from(is_double) << index;
            texts.push(text);
        }
        bits.resize(9, "0".into());
        let any = |test: &str| {
            texts[1..].iter().map(|input| format!("{test}({input})")).collect::<Vec<_>>().join(" || ")
        };
        let (result, nan, infinite) = (&texts[0], any("isnan"), any("isinf"));
        let begins = format!("!isfinite({result}) && !({nan}) && !(isinf({result}) && ({infinite}))");
        let (first, rest) = (&bits[0], bits[1..].join(", "));
        self.line_if(
            Some(&begins),
            &format!("clgdb_report_numbers(CLGDB_LOG, {slot}, {doubles}, {first}, (long8)({rest}));"),
        );
    }
}
