//! Finds the operations whose results may not fit their integers.

use super::ranges::{Range, Ranges};
use crate::device::prepare::Program;
use crate::flow::Flow;
use crate::llvm::{Op, Value};
use crate::rewrite::overflow::Limited;

pub fn is_possible(program: &Program, flow: &Flow, ranges: &Ranges, instruction: Value) -> bool {
    let operand = |place| ranges.at(flow, instruction.operand(place), instruction.block());
    let fits = |operation: fn(i128, i128) -> i128| {
        !program.is_signed(instruction)
            || operand(0).combine(operand(1), operation).is_within(Range::of_type(instruction.ty()))
    };
    let is_safe = match (Limited::of(instruction), instruction.op()) {
        (Some(Limited::Product { .. }), _) => {
            [0, 1].into_iter().all(|place| operand(place).is_within(Range { low: 0, high: (1 << 23) - 1 }))
        }
        (Some(_), _) => false,
        (_, Op::Add) => fits(|left, right| left + right),
        (_, Op::Sub) => fits(|left, right| left - right),
        (_, Op::Mul) => fits(|left, right| left * right),
        (_, Op::SDiv | Op::SRem) => {
            !may_be_minus_one(instruction.operand(1), operand(1))
                || operand(0).low > Range::of_type(instruction.ty()).low
        }
        _ => true,
    };
    !is_safe && (is_undefined(instruction) || instruction.is_used())
}

/// Whether an overflow here is a fault at once. Any other is one only if its result is used.
pub fn is_undefined(instruction: Value) -> bool {
    matches!(instruction.op(), Op::Add | Op::Sub | Op::Mul) && instruction.ty().lanes().is_none()
}

fn may_be_minus_one(divisor: Value, range: Range) -> bool {
    match divisor.ty().lanes().filter(|_| divisor.is_constant()) {
        Some(lanes) => {
            (0..lanes).any(|lane| divisor.constant_part(lane).as_integer().is_none_or(|by| by == -1))
        }
        None => Range::exactly(-1).is_within(range),
    }
}
