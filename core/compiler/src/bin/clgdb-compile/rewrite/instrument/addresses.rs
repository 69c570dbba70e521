//! Follows a pointer's provenance through integers, as in `(global int *)((size_t)p + offset)`.
//!
//! An integer may lead anywhere on purpose. So this is done only where it is made from one pointer, and from
//! nothing else that could be an address or the distance between two.

use rustc_hash::FxHashSet;

use crate::llvm::{Op, Shape, Value};
use crate::rewrite::uses::is_plain_variable;

/// The instructions and variables that carry such an address, from the cast to an integer to the cast back.
pub fn carriers(code: &[Value]) -> FxHashSet<Value> {
    code.iter().filter(|cast| cast.op() == Op::IntToPtr).filter_map(|cast| way_to(*cast)).flatten().collect()
}

fn way_to(cast: Value) -> Option<FxHashSet<Value>> {
    let mut parts = ingredients(cast)?;
    let sources: Vec<_> = parts.iter().copied().filter(|part| part.op() == Op::PtrToInt).collect();
    let [source] = sources[..] else { return None };
    let (mut pending, mut way) = (vec![source], FxHashSet::default());
    while let Some(carrier) = pending.pop() {
        let place = |user: Value| if user.op() == Op::Store { user.operand(1) } else { user };
        pending.extend(carrier.users().into_iter().map(place).filter(|next| parts.remove(next)));
        way.insert(carrier);
    }
    (source.operand(0).ty().space() == cast.ty().space()).then_some(way)
}

/// `cast`, and all that it is computed from. Gives nothing if some of that is hidden and wide enough for an address.
fn ingredients(cast: Value) -> Option<FxHashSet<Value>> {
    let (mut pending, mut found) = (vec![cast], FxHashSet::from_iter([cast]));
    while let Some(value) = pending.pop() {
        let parts = match value.op() {
            _ if value.as_integer().is_some() => Vec::new(),
            Op::PtrToInt if value.is_instruction() => Vec::new(),
            Op::Load if is_integer_variable(value.operand(0)) => vec![value.operand(0)],
            Op::Alloca => {
                let stores = value.users().into_iter().filter(|user| user.op() == Op::Store);
                stores.map(|store| store.operand(0)).collect()
            }
            Op::Call if is_work_item_function(value) => Vec::new(),
            Op::IntToPtr | Op::Trunc | Op::ZExt | Op::SExt | Op::Phi | Op::Select => value.operands(),
            op if is_arithmetic(op) => value.operands(),
            _ if matches!(value.ty().shape(), Shape::Integer { bits: ..64 }) => Vec::new(),
            _ => return None,
        };
        pending.extend(parts.into_iter().filter(|part| found.insert(*part)));
    }
    Some(found)
}

pub fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor)
}

fn is_integer_variable(slot: Value) -> bool {
    is_plain_variable(slot) && matches!(slot.allocated_type().shape(), Shape::Integer { .. })
}

/// The other built-in functions have been inlined.
pub fn is_work_item_function(call: Value) -> bool {
    call.callee().is_some_and(|callee| callee.is_declaration() && callee.name().starts_with("_Z"))
}
