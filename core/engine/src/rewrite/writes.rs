//! Finds the parameters that a kernel only reads through. Their memory needs no watching for races.

use rustc_hash::FxHashSet;

use super::TRUSTED;
use super::normalize::UNWRITTEN;
use crate::llvm::{Op, Value};

/// Whether `slot` is a variable that holds one pointer, and whose address goes nowhere.
pub fn is_pointer_variable(slot: Value) -> bool {
    let is_plain = |user: Value| match user.op() {
        _ if user.has_mark(TRUSTED) || user.has_mark(UNWRITTEN) => true,
        Op::Load => user.ty() == slot.allocated_type(),
        Op::Store => user.operand(0) != slot && user.operand(0).ty() == slot.allocated_type(),
        _ => user.callee_name().starts_with("llvm.lifetime"),
    };
    slot.op() == Op::Alloca
        && slot.allocated_type().space().is_some()
        && slot.users().into_iter().all(is_plain)
}

pub fn may_write_through(parameter: Value) -> bool {
    let (mut pending, mut seen) = (vec![parameter], FxHashSet::from_iter([parameter]));
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let Some(copies) = copies_made(user, pointer) else { return true };
            pending.extend(copies.into_iter().filter(|copy| seen.insert(*copy)));
        }
    }
    false
}

/// The pointers that `user` derives from `pointer`. Gives nothing if it writes, or loses sight of it.
fn copies_made(user: Value, pointer: Value) -> Option<Vec<Value>> {
    match user.op() {
        Op::Gep | Op::BitCast | Op::SpaceCast | Op::Phi | Op::Select | Op::Freeze => Some(vec![user]),
        Op::Load | Op::ICmp => Some(Vec::new()),
        Op::Store if is_pointer_variable(user.operand(1)) => {
            Some(user.operand(1).users().into_iter().filter(|load| load.op() == Op::Load).collect())
        }
        Op::PtrToInt => {
            user.users().iter().all(|next| next.callee_name() == "__clgdb_async_copy").then(Vec::new)
        }
        Op::Return => Some(user.function().users()),
        Op::Call => match user.callee()? {
            callee if !callee.is_declaration() => {
                let pairs = user.arguments().into_iter().zip(callee.parameters());
                Some(
                    pairs
                        .filter(|(argument, _)| *argument == pointer)
                        .map(|(_, parameter)| parameter)
                        .collect(),
                )
            }
            callee if callee.name() == "__clgdb_image_data" => Some(vec![user]),
            callee => (!callee.name().starts_with("llvm.mem") || user.operand(0) != pointer).then(Vec::new),
        },
        _ => None,
    }
}
