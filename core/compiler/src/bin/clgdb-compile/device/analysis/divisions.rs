//! Finds the integer divisions whose divisor may be zero.

use super::ranges::Ranges;
use crate::flow::Flow;
use crate::llvm::{Op, Value};

pub fn may_be_by_zero(flow: &Flow, ranges: &Ranges, instruction: Value) -> bool {
    let is_safe = |divisor: Value| match divisor.ty().lanes() {
        Some(lanes) => {
            divisor.is_constant()
                && (0..lanes).all(|lane| divisor.constant_part(lane).as_integer().is_some_and(|by| by != 0))
        }
        None => {
            let range = ranges.at(flow, divisor, instruction.block());
            range.low > 0 || range.high < 0
        }
    };
    matches!(instruction.op(), Op::SDiv | Op::UDiv | Op::SRem | Op::URem) && !is_safe(instruction.operand(1))
}
