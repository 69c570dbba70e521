//! A twin does not look for `overflow`: a test of every signed sum would slow all its loops, and it cannot follow a
//! result to its use. So it answers for this check only where nothing can overflow.

use super::ranges::{Range, Ranges};
use crate::device::prepare::Program;
use crate::flow::Flow;
use crate::llvm::{Op, Value};
use crate::rewrite::overflow::Limited;

pub fn are_impossible(program: &Program, flow: &Flow, ranges: &Ranges) -> bool {
    let is_safe = |instruction: Value| {
        let operand = |place| ranges.at(flow, instruction.operand(place), instruction.block());
        let fits = |operation: fn(i128, i128) -> i128| {
            !program.is_signed(instruction)
                || operand(0).combine(operand(1), operation).is_within(Range::of_type(instruction.ty()))
        };
        match instruction.op() {
            _ if Limited::of(instruction).is_some() => false,
            Op::Add => fits(|left, right| left + right),
            Op::Sub => fits(|left, right| left - right),
            Op::Mul => fits(|left, right| left * right),
            Op::SDiv | Op::SRem => {
                !Range::exactly(-1).is_within(operand(1))
                    || operand(0).low > Range::of_type(instruction.ty()).low
            }
            _ => true,
        }
    };
    flow.instructions().all(is_safe)
}
