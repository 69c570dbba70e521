//! Finds the stores that take one lane out of a vector, as `out[i] = v.w` does.
//!
//! Code that stores a vector lane by lane takes its unused lanes along, as `vstore4` does. A lane that is stored
//! without the others is meant to have a value.

use rustc_hash::FxHashMap;

use crate::llvm::{Op, Value, base_of};
use crate::marks::{FILL, LONE_LANE};

/// A lane is alone if the function puts nothing else into its target but constants. Variables must still be in memory,
/// and their accesses as clang made them.
pub fn mark(function: Value) {
    // By the variable of the target: what may write there, and the vector's variable and the lane that it stores.
    let mut writers = FxHashMap::<Value, Vec<(Value, Option<(Value, i64)>)>>::default();
    for writer in function.instructions() {
        let (pointers, lane) = match writer.op() {
            Op::Store if writer.operand(0).is_constant() => continue,
            // Another variable may then lead to the same place.
            Op::Store if writer.operand(0).space().is_some() => (vec![writer.operand(0)], None),
            Op::Store => (vec![writer.operand(1)], lane_in(writer.operand(0))),
            Op::Call if !writer.has_mark(FILL) => (writer.arguments(), None),
            _ => continue,
        };
        let source = lane.map(|(load, lane)| (variable_of(load.operand(0)), lane));
        for pointer in pointers.into_iter().filter(|it| it.space().is_some()) {
            writers.entry(variable_of(pointer)).or_default().push((writer, source));
        }
    }
    for all in writers.values().filter(|all| all.iter().all(|(_, lane)| lane.is_some() && *lane == all[0].1))
    {
        all.iter().for_each(|(store, _)| _ = store.marked(LONE_LANE));
    }
}

/// The load of a vector, and the lane of it that `value` is a copy of.
fn lane_in(mut value: Value) -> Option<(Value, i64)> {
    // Scalar variables may be assigned to each other in a circle.
    const MOST_STEPS: usize = 8;
    for _ in 0..MOST_STEPS {
        value = match value.op() {
            Op::ExtractElement => return lane_of(value.operand(0), value.operand(1).as_integer()?),
            Op::Trunc | Op::BitCast => value.operand(0),
            Op::Load => only_value_of(value.operand(0))?,
            _ => return None,
        };
    }
    None
}

fn lane_of(vector: Value, lane: i64) -> Option<(Value, i64)> {
    match vector.op() {
        Op::Load => Some((vector, lane)),
        Op::Shuffle if vector.is_instruction() => {
            let from = (*vector.shuffle_mask().get(usize::try_from(lane).ok()?)?)?;
            let width = vector.operand(0).ty().lanes()?;
            lane_of(vector.operand(from / width), (from % width).into())
        }
        _ => None,
    }
}

/// For a private variable that is assigned once. Clang's own fill of a new variable does not count.
fn only_value_of(variable: Value) -> Option<Value> {
    let users = Some(variable).filter(|it| it.op() == Op::Alloca)?.users();
    let mut stores = users.into_iter().filter(|user| user.op() == Op::Store && !user.has_mark(FILL));
    stores.next().filter(|_| stores.next().is_none()).map(|store| store.operand(0))
}

/// The variable that a pointer leads into, or that holds the pointer from which it is computed.
fn variable_of(pointer: Value) -> Value {
    let base = base_of(pointer);
    if base.op() == Op::Load { variable_of(base.operand(0)) } else { base }
}
