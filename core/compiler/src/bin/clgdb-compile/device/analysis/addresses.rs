//! Follows a pointer through integers, as in `(global int *)((size_t)p + offset)`.
//!
//! An integer may lead anywhere on purpose. So this is done only where it is made from one pointer, and from nothing
//! else that could be an address or the distance between two.

use clgdb_kernel_abi::symbols::source_name;

use crate::llvm::{Op, Value};

/// How far back an integer's operands are followed.
const DEPTH: u32 = 8;

/// The pointer that an `inttoptr` leads back into the object of.
pub fn source_of(cast: Value) -> Option<Value> {
    let address = (cast.op() == Op::IntToPtr && cast.is_instruction()).then(|| cast.operand(0))?;
    pointer_in(address, DEPTH).filter(|source| source.space() == cast.space())
}

fn pointer_in(address: Value, depth: u32) -> Option<Value> {
    let side = |own, other| {
        pointer_in(address.operand(own), depth.checked_sub(1)?)
            .filter(|_| is_plain(address.operand(other), DEPTH))
    };
    match address.op() {
        Op::PtrToInt => Some(address.operand(0)),
        Op::Add | Op::And | Op::Or => side(0, 1).or_else(|| side(1, 0)),
        Op::Sub => side(0, 1),
        _ => None,
    }
}

/// Whether an integer is sure to owe nothing to an address.
fn is_plain(value: Value, depth: u32) -> bool {
    match value.op() {
        _ if value.as_integer().is_some() => true,
        _ if depth == 0 => false,
        Op::Call => {
            value.callee().is_some_and(Value::is_declaration)
                && source_name(&value.callee_name()).starts_with("get_")
        }
        Op::SExt | Op::ZExt => !matches!(value.operand(0).op(), Op::PtrToInt | Op::Trunc),
        op => op.is_binary() && value.operands().into_iter().all(|part| is_plain(part, depth - 1)),
    }
}
