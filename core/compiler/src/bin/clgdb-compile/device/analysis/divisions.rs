//! Integer divisions. The engine reports one by zero only if its result is used, which a twin cannot follow. So a twin
//! answers for this check only where no divisor can be zero.

use super::ranges::Ranges;
use crate::flow::Flow;
use crate::llvm::{Op, Value};

pub fn are_safe(flow: &Flow, ranges: &Ranges) -> bool {
    let is_safe = |division: Value| match (division.operand(1), division.ty().lanes()) {
        (divisor, Some(lanes)) => {
            divisor.is_constant()
                && (0..lanes).all(|lane| divisor.constant_part(lane).as_integer().is_some_and(|by| by != 0))
        }
        (divisor, None) => {
            let range = ranges.at(flow, divisor, division.block());
            range.low > 0 || range.high < 0
        }
    };
    flow.instructions().filter(|it| matches!(it.op(), Op::SDiv | Op::UDiv | Op::SRem | Op::URem)).all(is_safe)
}
