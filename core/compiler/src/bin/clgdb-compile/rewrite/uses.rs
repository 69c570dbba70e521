//! Finds what a kernel does through each parameter, which tells how its memory must be watched for races.

use clgdb_kernel_abi::manifest::Uses;
use clgdb_kernel_abi::symbols::MAKE_SAMPLER;
use rustc_hash::FxHashSet;

use crate::llvm::{Op, Value};
use crate::marks::{TRUSTED, UNWRITTEN};

pub fn is_pointer_variable(slot: Value) -> bool {
    slot.op() == Op::Alloca && slot.allocated_type().space().is_some() && is_plain_variable(slot)
}

/// Whether `slot` is a variable that is only read and written whole, and whose address goes nowhere.
pub fn is_plain_variable(slot: Value) -> bool {
    let is_plain = |user: Value| match user.op() {
        _ if user.has_mark(TRUSTED) || user.has_mark(UNWRITTEN) => true,
        Op::Load => user.ty() == slot.allocated_type(),
        Op::Store => user.operand(0) != slot && user.operand(0).ty() == slot.allocated_type(),
        _ => user.callee_name().starts_with("llvm.lifetime"),
    };
    slot.op() == Op::Alloca && slot.users().into_iter().all(is_plain)
}

/// Whether `instruction` has a pointer that may come from no parameter and no variable's address.
pub fn brings_new_pointer(instruction: Value) -> bool {
    let is_new = match instruction.op() {
        Op::Alloca | Op::Gep | Op::BitCast | Op::SpaceCast | Op::Phi | Op::Select | Op::Freeze | Op::Call => {
            false
        }
        _ if instruction.ty().space().is_none() => false,
        Op::Load => !is_pointer_variable(instruction.operand(0)),
        // A sampler only has a pointer's type.
        _ => instruction.function().name() != MAKE_SAMPLER,
    };
    is_new || instruction.operands().into_iter().any(is_fixed_address)
}

/// Whether `value` is a constant pointer that was made from an integer.
fn is_fixed_address(value: Value) -> bool {
    value.is_constant_expression()
        && value.ty().space().is_some()
        && (value.operand(0).ty().space().is_none() || is_fixed_address(value.operand(0)))
}

/// Gives nothing if the pointer goes where it cannot be followed.
pub fn through(parameter: Value) -> Option<Uses> {
    let (mut pending, mut seen) = (vec![parameter], FxHashSet::from_iter([parameter]));
    let mut uses = Uses::default();
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match access(user, pointer) {
                Some(access) => {
                    uses.writes |= access.writes;
                    uses.splits_words |= access.splits_words;
                }
                None => {
                    pending.extend(copies_made(user, pointer)?.into_iter().filter(|copy| seen.insert(*copy)))
                }
            }
        }
    }
    Some(uses)
}

/// What `user` does to the memory at `pointer`, if that is all that it does with it.
fn access(user: Value, pointer: Value) -> Option<Uses> {
    let is_small = |value: Value| !value.ty().stored_size().is_multiple_of(4) || user.alignment() < 4;
    let (writes, splits_words) = match user.op() {
        Op::Load => (false, is_small(user)),
        Op::Store if user.operand(0) != pointer => (true, is_small(user.operand(0))),
        Op::AtomicUpdate | Op::CompareExchange if !user.operands()[1..].contains(&pointer) => (true, false),
        Op::Call if user.callee_name().starts_with("llvm.mem") => {
            (user.operand(0) == pointer, user.operand(2).as_integer().is_none_or(|size| size % 4 != 0))
        }
        _ => return None,
    };
    Some(Uses { writes, splits_words })
}

/// The pointers that `user` derives from `pointer`. Gives nothing if it loses sight of it.
fn copies_made(user: Value, pointer: Value) -> Option<Vec<Value>> {
    match user.op() {
        Op::Gep | Op::BitCast | Op::SpaceCast | Op::Phi | Op::Select | Op::Freeze => Some(vec![user]),
        Op::ICmp => Some(Vec::new()),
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
            _ => Some(Vec::new()),
        },
        _ => None,
    }
}
