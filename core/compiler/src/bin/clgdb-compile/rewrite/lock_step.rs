//! Makes a sub-group's work-items run in lock-step, as far as they could tell.
//!
//! A work-item waits at each *step*, and the runtime lets those go on that are earliest in the code. So they part at a
//! branch, and come together again behind it.

use clgdb_kernel_abi::counts::{NEST, OBSERVE, STEP};
use clgdb_kernel_abi::manifest::{Operation, Space};
use clgdb_kernel_abi::symbols::source_name;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reach;
use crate::accesses::{self, Access, is_plain_barrier};
use crate::flow::Flow;
use crate::llvm::{Block, Module, Op, Type, Value};
use crate::marks::TRUSTED;

/// The room between two instructions' positions, for the ends of nested loops.
const DEPTHS: usize = 64;

/// oneDPL's scans overwrite a lane's value in global memory with no barrier, since Intel's sub-groups keep step.
pub fn is_relied_on_by(kernel: &str) -> bool {
    kernel.starts_with("oneapi::dpl::")
}

/// Whether the sub-group's other work-items may count on the time of this instruction.
fn is_shared(instruction: Value, orders_all_writes: bool) -> bool {
    let is_local = |pointer: Value| matches!(pointer.space(), Some(Space::Local | Space::Generic));
    let is_volatile = matches!(instruction.op(), Op::Load | Op::Store) && instruction.is_volatile();
    source_name(&instruction.callee_name()).ends_with("mem_fence")
        || accesses::of(instruction).into_iter().flatten().any(|access| {
            let is_ordered = is_volatile || (orders_all_writes && access.facts.operation == Operation::Write);
            is_local(access.pointer()) || (is_ordered && access.pointer().space() == Some(Space::Global))
        })
}

/// The shared instructions that need a step. A read needs none if nothing can have been written since a barrier, or
/// since an earlier step of its block.
fn ordered(function: Value, shared: &FxHashSet<Value>, stepping: &FxHashSet<Value>) -> FxHashSet<Value> {
    let only_reads = |instruction: Value| {
        accesses::of(instruction)
            .is_some_and(|all| !all.is_empty() && all.iter().all(|it| it.facts.operation == Operation::Read))
    };
    let (mut needed, mut seen) = (FxHashSet::default(), FxHashSet::default());
    // Each block with whether a write may lead to it.
    let mut pending: Vec<_> = function.blocks().into_iter().take(1).map(|entry| (entry, true)).collect();
    while let Some((block, mut follows_write)) = pending.pop() {
        if !seen.insert((block, follows_write)) {
            continue;
        }
        let mut has_met = false;
        for instruction in block.instructions() {
            let is_shared = shared.contains(&instruction);
            if is_shared && only_reads(instruction) {
                needed.extend((follows_write && !has_met).then_some(instruction));
                has_met = true;
            } else if is_shared || instruction.callee().is_some_and(|callee| stepping.contains(&callee)) {
                needed.extend(is_shared.then_some(instruction));
                (follows_write, has_met) = (true, false);
            } else if is_plain_barrier(&instruction) {
                follows_write = false;
            }
        }
        pending.extend(block.successors().into_iter().map(|next| (next, follows_write)));
    }
    needed
}

/// A struct's assignment is one instruction, but all work-items read before any writes.
fn split_copy(module: Module, copy: Value) {
    let Some(&[read, write]) = accesses::of(copy).as_deref() else { return };
    let is_outside = |access: Access| access.pointer().space() != Some(Space::Private);
    if copy.callee_name().starts_with("llvm.mem")
        && is_shared(copy, false)
        && is_outside(read)
        && is_outside(write)
    {
        let (size, build) = (read.facts.size, module.before(copy));
        let between = module.at_start(copy.function()).alloca(Type::int(8).array(size as u32));
        build.copy(between, read.pointer(), size);
        build.copy(write.pointer(), between, size);
        copy.erase();
    }
}

/// With `observes`, there is also a step behind each call that [`counters`](super::counters) has made to compare values.
pub fn insert(module: Module, observes: bool, orders_all_writes: bool) {
    let functions = module.definitions();
    let all = || functions.iter().flat_map(|function| function.instructions());
    all().collect::<Vec<_>>().into_iter().for_each(|instruction| split_copy(module, instruction));
    let shared: FxHashSet<_> = all().filter(|it| is_shared(*it, orders_all_writes)).collect();
    let observed: FxHashSet<_> =
        all().filter(|it| observes && it.callee_name() == OBSERVE).filter_map(Value::next).collect();
    let mut stepping: FxHashSet<_> = shared.union(&observed).map(|it| it.function()).collect();
    stepping.extend(reach::callers(stepping.iter().copied().collect()));
    for function in functions.into_iter().filter(|function| stepping.contains(function)) {
        let (flow, own) = (Flow::of(function), ordered(function, &shared, &stepping));
        let is_call =
            |instruction: Value| instruction.callee().is_some_and(|callee| stepping.contains(&callee));
        let has_step = |instruction: Value| {
            own.contains(&instruction) || observed.contains(&instruction) || is_call(instruction)
        };
        let places: Vec<_> = in_order(&flow).into_iter().flat_map(Block::instructions).collect();
        // Those that are done with an iteration wait at its end for the others.
        let loops =
            flow.loops.iter().filter(|own| own.blocks.iter().flat_map(|it| it.instructions()).any(has_step));
        let mut ends = FxHashMap::default();
        for own in loops {
            let last = places.iter().rposition(|it| own.blocks.contains(&it.block())).unwrap_or_default();
            // A loop's jumps back share one position, behind those of the loops inside it.
            let position = last * DEPTHS + DEPTHS - flow.loops_around(own.header).len().min(DEPTHS - 1);
            for end in flow.latches(own.header).into_iter().map(Block::terminator) {
                ends.entry(end).and_modify(|it| *it = position.min(*it)).or_insert(position);
            }
        }
        for (index, place) in places.into_iter().enumerate() {
            let Some(position) = ends.get(&place).copied().or(has_step(place).then_some(index * DEPTHS))
            else {
                continue;
            };
            let call = |build: crate::llvm::Builder, name, number: u32| {
                build.call_named(name, Type::void(), &[Value::i32(number)]).marked(TRUSTED);
            };
            call(module.before(place), STEP, position as u32);
            if is_call(place) {
                call(module.before(place), NEST, 1);
                call(module.after(place), NEST, u32::MAX);
            }
        }
    }
}

/// The blocks in an order in which every jump but a loop's leads forward, and a loop's blocks stand together.
fn in_order(flow: &Flow) -> Vec<Block> {
    let ranks: FxHashMap<Block, usize> = flow.blocks.iter().copied().zip(0..).collect();
    let key = |block: &Block| {
        let headers = flow.loops_around(*block).into_iter().map(|own| ranks[&flow.loops[own].header]);
        headers.chain([ranks[block]]).collect::<Vec<_>>()
    };
    let mut blocks = flow.blocks.clone();
    blocks.sort_by_cached_key(key);
    blocks
}
