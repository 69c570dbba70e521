//! Makes an access to some lanes of a vector touch those lanes alone.
//!
//! Clang loads the whole vector for `p->x`, and loads and stores it for `p->x = 1`. The other lanes may
//! be unwritten, or another work-item's. It does the same for `v[i]`, whose index must be checked.

use std::ops::Range;

use crate::llvm::api::LLVMSetVolatile;
use crate::llvm::{Builder, Module, Op, Type, Value, base_of};
use crate::marks::OPTIMISED;

/// A private vector stays whole, so that it can become a value.
pub fn narrow_accesses(module: Module, function: Value) {
    narrow_through(module, function, |pointer| pointer.ty().space() != Some(0));
}

/// Narrows the accesses through the chosen pointers.
pub fn narrow_through(module: Module, function: Value, is_chosen: impl Fn(Value) -> bool) {
    let is_chosen_vector = |value: Value, pointer: Value| value.ty().lanes().is_some() && is_chosen(pointer);
    let all = |op: Op| function.instructions().into_iter().filter(|it| it.op() == op).collect::<Vec<_>>();
    for store in all(Op::Store) {
        if !subscript_store(module, store) && is_chosen_vector(store.operand(0), store.operand(1)) {
            narrow_store(module, store);
        }
    }
    for load in all(Op::Load) {
        if is_overwritten_unread(load) {
            erase_with_users(load);
        } else if !subscript_load(module, load) && is_chosen_vector(load, load.operand(0)) {
            narrow_load(module, load);
        }
    }
}

/// Clang loads the old vector even for a swizzle that names every lane, as in `p->wzyx = v`.
fn is_overwritten_unread(load: Value) -> bool {
    fn is_dead(value: Value) -> bool {
        value.users().into_iter().all(|user| user.op() == Op::Shuffle && is_dead(user))
    }
    let pointer = load.operand(0);
    let is_store = |it: Value| it.op() == Op::Store && base_of(it.operand(1)) == base_of(pointer);
    load.ty().lanes().is_some()
        && is_dead(load)
        && std::iter::successors(load.next(), |last| last.next())
            .find(|it| it.op() == Op::Store)
            .is_some_and(is_store)
}

fn erase_with_users(value: Value) {
    while let Some(user) = value.users().pop() {
        erase_with_users(user);
    }
    value.erase();
}

/// Tells whether it was one, and has been replaced.
fn subscript_store(module: Module, store: Value) -> bool {
    let (vector, pointer) = (store.operand(0), store.operand(1));
    let is_subscript = vector.op() == Op::InsertElement
        && is_load_of(vector.operand(0), pointer)
        && !names_a_lane(vector.operand(2), vector);
    if is_subscript {
        let (build, lane) = (module.before(store), vector.ty().lane());
        inherit(
            build.store(vector.operand(1), build.gep(lane, pointer, &[vector.operand(2)])),
            store,
            lane.size(),
        );
        store.erase();
        erase_if_unused(vector);
    }
    is_subscript
}

/// Tells whether it was one, and has been replaced.
fn subscript_load(module: Module, load: Value) -> bool {
    let [part] = load.users()[..] else { return false };
    // An optimiser takes a lane before the test of its index.
    let is_subscript = part.op() == Op::ExtractElement
        && part.operand(0) == load
        && !names_a_lane(part.operand(1), load)
        && !load.function().has_global_metadata(OPTIMISED);
    if is_subscript {
        let mut vector = load.operand(0);
        if index_may_change_vector(load, part) {
            vector = module.at_start(load.function()).alloca(load.ty());
            module.after(load).store(load, vector);
        }
        let build = module.before(part);
        let lane = build.load(part.ty(), build.gep(part.ty(), vector, &[part.operand(1)]));
        inherit(lane, load, part.ty().size());
        part.replace_uses_with(lane);
        part.erase();
        erase_if_unused(load);
    }
    is_subscript
}

/// Drivers read the vector first and then work out the index, as in `v[next(&v)]`.
fn index_may_change_vector(load: Value, part: Value) -> bool {
    let is_in_vector = |pointer: Value| base_of(pointer) == base_of(load.operand(0));
    let changes = |between: Value| match between.op() {
        Op::Store => is_in_vector(between.operand(1)),
        Op::Call => between.arguments().into_iter().any(is_in_vector),
        _ => false,
    };
    std::iter::successors(load.next(), |last| last.next()).take_while(|it| *it != part).any(changes)
}

fn names_a_lane(index: Value, vector: Value) -> bool {
    index.as_integer().zip(vector.ty().lanes()).is_some_and(|(at, width)| (0..width.into()).contains(&at))
}

fn is_load_of(value: Value, pointer: Value) -> bool {
    value.op() == Op::Load && value.operand(0) == pointer
}

/// The scalar that was put into a lane.
pub fn lane_of(vector: Value, lane: u32) -> Option<Value> {
    let (from, _) = source(vector, lane)?;
    (from.op() == Op::InsertElement && from.operand(2).as_integer().is_some()).then(|| from.operand(1))
}

/// The value and the lane that a lane of `vector` is a copy of, unless it is undefined.
fn source(vector: Value, lane: u32) -> Option<(Value, u32)> {
    match vector.op() {
        Op::InsertElement if vector.operand(2).as_integer().is_some_and(|at| at != i64::from(lane)) => {
            source(vector.operand(0), lane)
        }
        Op::Shuffle if vector.is_instruction() => {
            let (from, width) = (vector.shuffle_mask()[lane as usize]?, vector.operand(0).ty().lanes()?);
            source(vector.operand(from / width), from % width)
        }
        _ => Some((vector, lane)),
    }
}

/// The bytes that a store changes, counted from its pointer. It leaves out the lanes that it only puts back.
pub fn changed_bytes(store: Value) -> Vec<Range<u64>> {
    let (value, pointer) = (store.operand(0), store.operand(1));
    let is_put_back =
        |lane| source(value, lane).is_some_and(|(from, at)| at == lane && is_load_of(from, pointer));
    let size = value.ty().lane().stored_size();
    let changed: Vec<_> = (0..value.ty().lanes().unwrap_or(1)).filter(|lane| !is_put_back(*lane)).collect();
    runs(&changed).map(|(first, count)| u64::from(first) * size..u64::from(first + count) * size).collect()
}

/// Splits lanes, in rising order, into runs of neighbours: the first lane and the length of each.
fn runs(lanes: &[u32]) -> impl Iterator<Item = (u32, u32)> {
    lanes.chunk_by(|left, right| left + 1 == *right).map(|run| (run[0], run.len() as u32))
}

/// Gives `part`, an access at `offset` in the vector, what is known about the access to the `whole`.
fn inherit(part: Value, whole: Value, offset: u64) {
    part.aligned(1 << (u64::from(whole.alignment()) | offset).trailing_zeros());
    LLVMSetVolatile(part, whole.is_volatile().into());
}

fn narrow_store(module: Module, store: Value) {
    let (vector, pointer) = (store.operand(0), store.operand(1));
    let (lane_type, width) = (vector.ty().lane(), vector.ty().lanes().unwrap_or(0));
    let is_kept =
        |lane: &u32| source(vector, *lane).is_some_and(|(from, at)| is_load_of(from, pointer) && at == *lane);
    if !(0..width).any(|lane| is_kept(&lane)) {
        return;
    }
    let changed: Vec<_> =
        (0..width).filter(|lane| !is_kept(lane) && source(vector, *lane).is_some()).collect();
    for (first, length) in runs(&changed) {
        let (build, offset) = (module.before(store), u64::from(first) * lane_type.size());
        inherit(
            build.store(gathered(&build, vector, first, length), build.offset(pointer, offset)),
            store,
            offset,
        );
    }
    store.erase();
    erase_if_unused(vector);
}

/// Some lanes of `vector`, taken from where they come from, so that the old value is not needed.
fn gathered(build: &Builder, vector: Value, first: u32, length: u32) -> Value {
    (0..length).fold(vector.ty().lane().vector(length).zero(), |part, at| {
        let (from, lane) = source(vector, first + at).expect("changed lanes are defined");
        let is_inserted = from.op() == Op::InsertElement && from.operand(2).as_integer().is_some();
        let value = if is_inserted { from.operand(1) } else { build.extract_lane(from, Value::i32(lane)) };
        build.insert_lane(part, value, Value::i32(at))
    })
}

fn erase_if_unused(value: Value) {
    if value.is_instruction()
        && !value.is_used()
        && matches!(value.op(), Op::InsertElement | Op::Shuffle | Op::Load)
    {
        let first = value.operand(0);
        let goes_on = value.op() != Op::Load;
        value.erase();
        if goes_on {
            erase_if_unused(first);
        }
    }
}

/// Adds the lanes of `vector` that are used to `lanes`. Gives nothing if it may be all of them.
fn used_lanes(vector: Value, lanes: &mut Vec<u32>) -> Option<()> {
    let width = vector.ty().lanes()?;
    for user in vector.users() {
        match user.op() {
            Op::ExtractElement => lanes.push(user.operand(1).as_integer()?.try_into().ok()?),
            Op::Shuffle if user.operand(1) != vector => {
                let (mask, mut wanted) = (user.shuffle_mask(), Vec::new());
                if used_lanes(user, &mut wanted).is_none() {
                    wanted = (0..mask.len() as u32).collect();
                }
                lanes.extend(wanted.into_iter().filter_map(|lane| *mask.get(lane as usize)?));
            }
            _ => return None,
        }
    }
    lanes.retain(|lane| *lane < width);
    Some(())
}

fn narrow_load(module: Module, load: Value) {
    let (mut lanes, ty) = (Vec::new(), load.ty());
    let is_known = used_lanes(load, &mut lanes).is_some();
    lanes.sort_unstable();
    lanes.dedup();
    if !is_known || lanes.is_empty() || Some(lanes.len() as u32) == ty.lanes() {
        return;
    }
    let build = module.before(load);
    let mut vector = ty.zero();
    for (first, length) in runs(&lanes) {
        let offset = u64::from(first) * ty.lane().size();
        let part = build.load(Type::vector(ty.lane(), length), build.offset(load.operand(0), offset));
        inherit(part, load, offset);
        for at in 0..length {
            vector =
                build.insert_lane(vector, build.extract_lane(part, Value::i32(at)), Value::i32(first + at));
        }
    }
    load.replace_uses_with(vector);
    load.erase();
}
