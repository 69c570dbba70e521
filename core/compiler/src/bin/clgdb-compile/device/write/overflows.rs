//! Tests the operations whose results may not fit their integers.

use clgdb_kernel_abi::device::{Problem, SureUse};
use clgdb_kernel_abi::manifest::{Action, Overflow};

use super::Writer;
use super::types::{converted, mask, unsigned};
use crate::builtins::types::{Number, Scalar};
use crate::device::analysis::consequences::sure_use_of_any_lane;
use crate::device::analysis::overflows::is_undefined;
use crate::llvm::{Op, Value};
use crate::rewrite::overflow::{Limited, convertible};

impl Writer<'_> {
    pub(super) fn watch_overflow(&mut self, instruction: Value) {
        let is_covered =
            self.body.hoisted.as_ref().is_some_and(|hoisted| hoisted.rules_out_overflow(instruction));
        if is_covered || !self.analysis.overflows.contains(&instruction) {
            return;
        }
        let (test, overflow) = self.overflow_test(instruction);
        let test = if self.number(instruction.ty()).lanes > 1 { format!("any({test})") } else { test };
        let problem = if is_undefined(instruction) && !self.may_follow_bad_value(instruction) {
            Problem::Overflow
        } else {
            let used = sure_use_of_any_lane(instruction);
            Problem::BadValue(
                used.map(|(user, purpose)| SureUse { site: self.site(user, Action::Call), purpose }),
            )
        };
        let slot = self.slots(instruction, Action::Overflow(overflow), &[problem]);
        let operands = (problem == Problem::Overflow && instruction.ty().lane_bits() == 32).then(|| {
            let [left, right] = [0, 1].map(|place| self.text(instruction.operand(place)));
            format!("(long)((ulong)(uint){left} << 32 | (uint){right})")
        });
        // A call slows the kernel and its compiling down, but a bit does not keep the calls that led here.
        if self.has_paths(instruction) {
            let operands = operands.unwrap_or("CLGDB_NEVER".into());
            return self
                .line_if(Some(&test), &format!("clgdb_report(CLGDB_LOG, {slot}, 0, {operands}, 0, 0);"));
        }
        let is_bad = self.new_name("overflows");
        self.set("bool", &is_bad, &test);
        let note = self.note_by_mask(slot, 0, &format!("-(uint){is_bad}"));
        self.line(format!("{note};"));
        if let Some(operands) = operands.filter(|_| !self.analysis.is_repeated(instruction)) {
            self.line(format!("clgdb_bad->operands = {is_bad} ? {operands} : clgdb_bad->operands;"));
        }
    }

    /// A conversion that fails gives the least integer, and what is computed from that is no fault of its own.
    fn may_follow_bad_value(&self, instruction: Value) -> bool {
        const MOST_LOOKED_AT: usize = 64;
        let (mut pending, mut seen) = (instruction.operands(), Vec::new());
        while let Some(value) = pending.pop().filter(|_| seen.len() < MOST_LOOKED_AT) {
            if self.analysis.overflows.contains(&value) && !is_undefined(value) {
                return true;
            }
            if value.is_instruction() && value.op() != Op::Load && !seen.contains(&value) {
                seen.push(value);
                pending.extend(value.operands());
            }
        }
        false
    }

    /// The test holds in the lanes that overflow. It does no signed arithmetic, which a compiler may take to fit.
    fn overflow_test(&mut self, instruction: Value) -> (String, Overflow) {
        let number = self.number(instruction.ty());
        let (bits, wrapping) = (number.scalar.bits(), unsigned(number));
        match Limited::of(instruction) {
            Some(Limited::Conversion { from, to, rounding }) => {
                let real = self.text(instruction.operand(0));
                let from = Number { lanes: number.lanes, ..from };
                (
                    is_outside(&real, from, convertible(to, rounding)),
                    Overflow::Conversion { to: to.to_string() },
                )
            }
            Some(Limited::Product { name, operands }) => {
                let [left, right] = [0, 1].map(|place| self.text_as(instruction.operand(place), wrapping));
                let bias = if operands.scalar.is_unsigned() { 0 } else { 1 << 23 };
                (
                    format!("(({left} + {bias}u) | ({right} + {bias}u)) > 0xffffffu"),
                    Overflow::Product { function: name },
                )
            }
            _ => {
                let [left, right] =
                    [0, 1].map(|place| format!("(({number}){})", self.text(instruction.operand(place))));
                let wrapped = |operator| {
                    format!("as_{number}(as_{wrapping}({left}) {operator} as_{wrapping}({right}))")
                };
                let zero = format!("({number})0");
                let (operator, test) = match instruction.op() {
                    Op::Add => ('+', format!("(({left} ^ {0}) & ({right} ^ {0})) < {zero}", wrapped('+'))),
                    Op::Sub => ('-', format!("(({left} ^ {right}) & ({left} ^ {})) < {zero}", wrapped('-'))),
                    Op::Mul => ('*', format!("mul_hi({left}, {right}) != {} >> {}", wrapped('*'), bits - 1)),
                    _ => {
                        let least = format!("({number})(-{}l - 1)", i64::MAX >> (64 - bits));
                        return (
                            format!("({left} == {least}) & ({right} == ({number})-1)"),
                            Overflow::Division,
                        );
                    }
                };
                (test, Overflow::Signed { operator, bits })
            }
        }
    }
}

/// Compares the bits, since a driver may take it that no number is NaN. Those of each sign rise with the magnitude.
fn is_outside(real: &str, from: Number, [least, most]: [f64; 2]) -> String {
    let (real, from, [least, most]) = match from.scalar {
        Scalar::Double => (real.into(), from, [least, most].map(|limit| limit.abs().to_bits())),
        _ => {
            let toward_zero =
                |limit: f64| (limit as f32).to_bits() - u32::from(f64::from(limit as f32) > limit);
            let single = Number { scalar: Scalar::Float, ..from };
            (
                converted(real, from, single),
                single,
                [least, most].map(|limit| toward_zero(limit.abs()).into()),
            )
        }
    };
    let (signed, bits, least) = (mask(from), unsigned(mask(from)), least | 1 << (from.scalar.bits() - 1));
    format!(
        "as_{bits}({real}) > (as_{signed}({real}) < ({signed})0 ? ({bits}){least:#x}ul : ({bits}){most:#x}ul)"
    )
}
