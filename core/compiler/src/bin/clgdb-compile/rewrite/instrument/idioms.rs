//! Recognises the ways of handling unwritten bits that are sound, although no single operation shows it.

use clgdb_kernel_abi::manifest::{Change, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::atomic_change;
use super::addresses::{is_arithmetic, is_work_item_function};
use super::propagation::{operation_of, rearranged_arguments};
use crate::llvm::{Op, Predicate, Value};
use crate::marks::TRUSTED;
use crate::rewrite::prelude;

/// A search gives up after so many values, so that compiling stays linear.
const MOST_STEPS: usize = 200;
const DEEPEST_MATCH: u32 = 8;

/// It must be made before any guard is in the code.
#[derive(Default)]
pub struct Idioms {
    always_written: FxHashSet<Value>,
    /// For `no ^ (mask & (no ^ yes))`: the places of the inner term, of the difference in that, and of `yes` in that.
    merges: FxHashMap<Value, [u32; 3]>,
    masked_stores: FxHashSet<Value>,
}

impl Idioms {
    pub fn find(functions: &[Value]) -> Idioms {
        let mut idioms = Idioms::default();
        let code: Vec<_> = functions.iter().flat_map(|function| function.instructions()).collect();
        let has_exchanges = code.iter().any(|it| it.op() == Op::CompareExchange);
        let staging = staging_spaces(&code);
        for instruction in code {
            let operand = |place| instruction.operand(place);
            match instruction.op() {
                Op::Xor | Op::Sub if is_same(operand(0), operand(1), DEEPEST_MATCH) => {
                    idioms.always_written.insert(instruction);
                }
                Op::ICmp if has_exchanges && ends_exchange_loop(instruction) => {
                    idioms.always_written.insert(instruction);
                }
                Op::Xor => {
                    idioms.merges.extend(merge_places(instruction).map(|places| (instruction, places)))
                }
                Op::Store if operand(1).op() != Op::Alloca && is_masked_load(operand(0), &staging) => {
                    idioms.masked_stores.insert(instruction);
                }
                Op::CompareExchange if is_masked_load(operand(2), &staging) => {
                    idioms.masked_stores.insert(instruction);
                }
                Op::Call
                    if instruction.callee_name().starts_with("llvm.mem") && is_in(operand(1), &staging) =>
                {
                    idioms.masked_stores.insert(instruction);
                }
                _ => {}
            }
        }
        idioms
    }

    /// As with `x ^ x`, whatever its operands hold.
    pub fn is_always_written(&self, instruction: Value) -> bool {
        self.always_written.contains(&instruction)
    }

    /// The mask, and the values whose bits are taken where that has ones and zeros.
    pub fn merge(&self, instruction: Value) -> Option<[Value; 3]> {
        let [term, difference, yes] = *self.merges.get(&instruction)?;
        let inner = instruction.operand(term);
        Some([
            inner.operand(1 - difference),
            inner.operand(difference).operand(yes),
            instruction.operand(1 - term),
        ])
    }

    /// Whether it may put back a word of which only some bits were set or cleared, as in `flags[i] |= bit`.
    pub fn is_masked_store(&self, store: Value) -> bool {
        self.masked_stores.contains(&store)
    }
}

/// Those of private and local memory, if the code sets or clears bits in arrays or structs there.
fn staging_spaces(code: &[Value]) -> Vec<u32> {
    let has_masked_write = |space: &u32| {
        code.iter().any(|it| match it.op() {
            Op::Store => {
                is_in(it.operand(1), &[*space])
                    && it.operand(1).op() != Op::Alloca
                    && is_masked_load(it.operand(0), &[])
            }
            Op::AtomicUpdate => {
                is_in(it.operand(0), &[*space]) && matches!(atomic_change(*it), Change::And | Change::Or)
            }
            _ => false,
        })
    };
    [Space::Private as u32, Space::Local as u32].into_iter().filter(has_masked_write).collect()
}

fn is_in(pointer: Value, spaces: &[u32]) -> bool {
    let may_be = |own: u32, space: u32| own == space || own == Space::Generic as u32;
    pointer.ty().space().is_some_and(|own| spaces.iter().any(|space| may_be(own, *space)))
}

fn merge_places(xor: Value) -> Option<[u32; 3]> {
    (0..8).map(|choice| [choice & 1, choice >> 1 & 1, choice >> 2]).find(|&[term, difference, yes]| {
        let inner = xor.operand(term);
        inner.op() == Op::And
            && inner.operand(difference).op() == Op::Xor
            && is_same(inner.operand(difference).operand(1 - yes), xor.operand(1 - term), DEEPEST_MATCH)
    })
}

/// Unoptimised code loads a variable anew each time that the source names it.
fn is_same(left: Value, right: Value, depth: u32) -> bool {
    if left == right {
        return true;
    } else if depth == 0 || !left.is_instruction() || (left.op(), left.ty()) != (right.op(), right.ty()) {
        return false;
    }
    let has_same_operands = || {
        let (own, other) = (left.operands(), right.operands());
        own.len() == other.len()
            && own.into_iter().zip(other).all(|(own, other)| is_same(own, other, depth - 1))
    };
    match left.op() {
        Op::Load => {
            has_same_operands()
                && !left.is_volatile()
                && (is_unchanged(left, right) || is_unchanged(right, left))
        }
        Op::Gep => left.indexed_type() == right.indexed_type() && has_same_operands(),
        Op::Call => is_work_item_function(left) && has_same_operands(),
        op => (is_arithmetic(op) || is_cast(op)) && has_same_operands(),
    }
}

/// Whether `later` follows in the same block, with no write to memory between.
fn is_unchanged(earlier: Value, later: Value) -> bool {
    let may_write = |it: &Value| match it.op() {
        Op::Store | Op::AtomicUpdate | Op::CompareExchange => !it.has_mark(TRUSTED),
        Op::Call if it.has_mark(TRUSTED) || it.callee_name().starts_with(prelude::QUOTIENT) => false,
        Op::Call => !is_work_item_function(*it),
        _ => false,
    };
    let following = std::iter::successors(earlier.next(), |last| last.next());
    following.take(MOST_STEPS).take_while(|it| !may_write(it)).any(|it| it == later)
}

fn is_cast(op: Op) -> bool {
    matches!(op, Op::Trunc | Op::ZExt | Op::SExt | Op::BitCast | Op::Freeze)
}

/// A loop that compares what an exchange found with its own guess is right whatever the memory held.
fn ends_exchange_loop(comparison: Value) -> bool {
    let operands = comparison.operands();
    let is_found = |operand: &Value| {
        let mut seen = FxHashSet::from_iter([*operand]);
        let mut pending = vec![*operand];
        while let Some(value) = pending.pop().filter(|_| seen.len() < MOST_STEPS) {
            if value.op() == Op::CompareExchange {
                return true;
            }
            pending.extend(copied_from(value).into_iter().filter(|source| seen.insert(*source)));
        }
        false
    };
    matches!(Predicate::of(comparison), Predicate::Equal | Predicate::NotEqual)
        && !operands.iter().any(|operand| operand.is_constant())
        && operands.iter().any(is_found)
}

/// Whether bits from memory may reach `stored` through a mask, and through no arithmetic. What comes
/// from the `staging` spaces may have been masked there.
fn is_masked_load(stored: Value, staging: &[u32]) -> bool {
    let mut seen = FxHashSet::from_iter([(stored, false)]);
    let mut pending = vec![(stored, false)];
    while let Some((value, is_masked)) = pending.pop() {
        let (sources, masks) = match value.op() {
            Op::Load
                if value.operand(0).op() != Op::Alloca && (is_masked || is_in(value.operand(0), staging)) =>
            {
                return true;
            }
            Op::AtomicUpdate | Op::CompareExchange if is_masked => return true,
            _ if seen.len() > MOST_STEPS => return is_masked,
            Op::And | Op::Or => (value.operands(), true),
            Op::Xor if merge_places(value).is_some() => (value.operands(), true),
            Op::Shl | Op::LShr | Op::AShr => (vec![value.operand(0)], false),
            Op::Call if rearranged_arguments(value).is_some() => {
                (value.arguments(), operation_of(&value.callee_name()) == "bitfield_insert")
            }
            _ => (copied_from(value), false),
        };
        let next = sources.into_iter().map(|source| (source, is_masked || masks));
        pending.extend(next.filter(|step| seen.insert(*step)));
    }
    false
}

/// The values that this one may be a copy of, in whole or in part: also through variables and calls.
fn copied_from(value: Value) -> Vec<Value> {
    match value.op() {
        Op::Load if value.operand(0).op() == Op::Alloca => {
            let stores = value.operand(0).users().into_iter().filter(|user| user.op() == Op::Store);
            stores.map(|store| store.operand(0)).collect()
        }
        Op::Phi | Op::Shuffle | Op::InsertElement | Op::ExtractElement | Op::ExtractValue => value.operands(),
        Op::Select => value.operands().split_off(1),
        Op::Call => {
            let blocks = value.callee().map(Value::blocks).unwrap_or_default();
            let exits = blocks.into_iter().map(|block| block.terminator()).filter(|it| it.op() == Op::Return);
            exits.flat_map(Value::operands).collect()
        }
        op if is_cast(op) => value.operands(),
        _ => {
            let Some(function) = value.parameter_of() else { return Vec::new() };
            let place = function.parameters().iter().take_while(|it| **it != value).count();
            let calls = function.users().into_iter().filter(|user| user.callee() == Some(function));
            calls.map(|call| call.operand(place as u32)).collect()
        }
    }
}
