//! Proves that a kernel reads no private or local memory before it has written that.
//!
//! It must run while variables are still in memory: `mem2reg` gives an unwritten variable any value that suits it.

use clgdb_kernel_abi::manifest::{Operation, Space};
use rustc_hash::FxHashSet;

use super::analysis::accesses::{self, Access, Reach, is_annotation};
use super::analysis::pointers::cast_source;
use crate::llvm::{Module, Op, Value};

pub fn is_never_read(module: Module, kernel: Value) -> bool {
    let is_local = |value: &Value| value.space() == Some(Space::Local);
    let is_sound = |instruction: Value| match instruction.op() {
        Op::Alloca => is_written_first(instruction),
        Op::Return | Op::Phi => !instruction.operands().into_iter().any(Value::is_undefined),
        // Clang ends a function so if it lacks its `return`.
        op => op != Op::Unreachable,
    };
    !module.globals().iter().chain(&kernel.parameters()).any(is_local)
        && module.definitions().into_iter().flat_map(Value::instructions).all(is_sound)
}

/// Whether every way to any other use of a variable passes a write of all its bytes.
fn is_written_first(variable: Value) -> bool {
    let (mut pointers, mut uses, mut writes) = (vec![variable], FxHashSet::default(), FxHashSet::default());
    while let Some(pointer) = pointers.pop() {
        let fills = |access: &Access| {
            access.pointer() == pointer
                && access.facts.operation == Operation::Write
                && matches!(access.reach, Reach::AtPointer)
                && access.facts.size >= variable.allocated_type().stored_size()
        };
        for user in pointer.users().into_iter().filter(|user| !is_annotation(*user)) {
            let is_named_once = user.operands().into_iter().filter(|it| *it == pointer).count() == 1;
            match () {
                () if cast_source(user).is_some() => pointers.push(user),
                () if is_named_once && accesses::of(user).iter().flatten().any(fills) => {
                    _ = writes.insert(user)
                }
                () => _ = uses.insert(user),
            }
        }
    }
    let (mut pending, mut seen) = (vec![variable.block()], FxHashSet::default());
    while let Some(block) = pending.pop() {
        match block.instructions().into_iter().find(|it| uses.contains(it) || writes.contains(it)) {
            Some(first) if uses.contains(&first) => return false,
            Some(_) => {}
            None => pending.extend(block.successors().into_iter().filter(|next| seen.insert(*next))),
        }
    }
    true
}
