//! Reads a loop's bound once, as in `for (k = starts[row]; k < starts[row + 1]; k++)`.
//!
//! The driver would do so for the original. It cannot for the twin, where a guard may write to the log.

use crate::flow::{Flow, Loop};
use crate::llvm::{Module, Op, Value};

/// A header runs whenever its loop is entered, so no access is added.
pub fn move_out_of_headers(module: Module, function: Value) {
    let flow = Flow::of(function);
    for own in flow.loops.iter().rev().filter(|own| writes_nothing(own)) {
        let entries: Vec<_> =
            flow.predecessors(own.header).iter().filter(|from| !own.blocks.contains(from)).collect();
        let [entry] = entries[..] else { continue };
        for instruction in own.header.instructions().into_iter().filter(|_| entry.successors().len() == 1) {
            let op = instruction.op();
            let is_movable = op.is_binary() || op.is_cast() || matches!(op, Op::Gep | Op::Load);
            if is_movable && !instruction.operands().into_iter().any(|operand| own.defines(operand)) {
                module.before(entry.terminator()).without_place().adopt(instruction);
            }
        }
    }
}

/// Whether a loop neither changes memory nor waits for others to.
fn writes_nothing(own: &Loop) -> bool {
    own.blocks.iter().flat_map(|block| block.instructions()).all(|instruction| match instruction.op() {
        Op::Load => !instruction.is_volatile(),
        Op::Call => {
            ["llvm.dbg.", "llvm.fmuladd."].iter().any(|start| instruction.callee_name().starts_with(start))
        }
        op => op != Op::Store,
    })
}
