//! Gives a meaning to what LLVM leaves undefined. The optimiser would take it as leave to drop a guard,
//! or the code that follows.

use clgdb_kernel_abi::symbols::TOUCH;

use super::normalize::MOST_ZEROED_BYTES;
use crate::llvm::{Module, Op, Type, Value};
use crate::marks::ASSERTION;

pub fn define(module: Module) {
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        if ["llvm.assume", ASSERTION].contains(&instruction.callee_name().as_str()) {
            instruction.erase();
        } else if instruction.op() == Op::Unreachable {
            return_instead(module, instruction);
        } else if may_give_poison(instruction) {
            // `freeze` makes poison some one value, and costs nothing.
            let frozen = module.after(instruction).freeze(instruction);
            instruction.replace_uses_with(frozen);
            frozen.set_operand(0, instruction);
        }
    }
}

/// Only the start of a large variable is filled with zeros, and LLVM takes a read of the rest for `undef`.
/// After a call that it cannot see into, any byte may have a value.
pub fn hide_unwritten_bytes(module: Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for variable in
        instructions.filter(|it| it.op() == Op::Alloca && it.allocated_type().size() > MOST_ZEROED_BYTES)
    {
        let mut later = std::iter::successors(variable.next(), |last| last.next());
        let first_step = later.find(|it| it.op() != Op::Alloca).expect("a block ends with a terminator");
        module.before(first_step).call_named(TOUCH, Type::void(), &[variable]);
    }
}

/// Shifts are not among these, since OpenCL C takes their counts modulo the width.
fn may_give_poison(instruction: Value) -> bool {
    let may_be_outside = |index: Value| {
        let lanes = instruction.operand(0).ty().lanes().unwrap_or(0);
        index.as_integer().is_none_or(|lane| !(0..lanes.into()).contains(&lane))
    };
    match instruction.op() {
        Op::FpToSi | Op::FpToUi => true,
        Op::ExtractElement => may_be_outside(instruction.operand(1)),
        Op::InsertElement => may_be_outside(instruction.operand(2)),
        Op::Call => {
            let name = instruction.callee_name();
            ["llvm.ctlz.", "llvm.cttz.", "llvm.abs."].iter().any(|start| name.starts_with(start))
                && !instruction.operand(1).is_zero()
        }
        _ => false,
    }
}

/// Clang puts `unreachable` after the call of a function that promises not to return.
fn return_instead(module: Module, unreachable: Value) {
    let (build, function) = (module.before(unreachable), unreachable.function());
    let call = function.users().into_iter().find(|user| user.callee() == Some(function));
    match call.map(Value::ty).filter(|ty| *ty != Type::void()) {
        Some(ty) => build.return_value(ty.zero()),
        None => build.return_void(),
    };
    unreachable.erase();
}
