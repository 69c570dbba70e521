//! Makes a sub-group's work-items run in lock-step, as far as they could tell.
//!
//! A work-item waits at each *step*, and the runtime lets those go on that are earliest in the code. So they part at a
//! branch, and come together again behind it.

use clgdb_kernel_abi::counts::{NEST, OBSERVE, STEP};
use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::symbols::source_name;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reach;
use crate::accesses;
use crate::flow::Flow;
use crate::llvm::{Block, Module, Op, Type, Value};
use crate::marks::TRUSTED;

/// Whether the sub-group's other work-items may count on the time of this instruction.
fn is_shared(instruction: Value) -> bool {
    let is_local = |pointer: Value| matches!(pointer.space(), Some(Space::Local | Space::Generic));
    let is_volatile = matches!(instruction.op(), Op::Load | Op::Store) && instruction.is_volatile();
    source_name(&instruction.callee_name()).ends_with("mem_fence")
        || accesses::of(instruction).into_iter().flatten().any(|access| {
            is_local(access.pointer()) || (is_volatile && access.pointer().space() == Some(Space::Global))
        })
}

/// With `observes`, there is also a step behind each call that [`counters`](super::counters) has made to compare values.
pub fn insert(module: Module, observes: bool) {
    let step_for = |instruction: Value| match instruction.callee_name() == OBSERVE {
        true => instruction.next().filter(|_| observes),
        false => is_shared(instruction).then_some(instruction),
    };
    let functions = module.definitions();
    let own: FxHashSet<_> = functions.iter().flat_map(|it| it.instructions()).filter_map(step_for).collect();
    let mut stepping: FxHashSet<_> = own.iter().map(|instruction| instruction.function()).collect();
    stepping.extend(reach::callers(stepping.iter().copied().collect()));
    for function in functions.into_iter().filter(|function| stepping.contains(function)) {
        let flow = Flow::of(function);
        let is_call =
            |instruction: Value| instruction.callee().is_some_and(|callee| stepping.contains(&callee));
        let has_step = |instruction: Value| own.contains(&instruction) || is_call(instruction);
        let mut places: Vec<_> = in_order(&flow).into_iter().flat_map(Block::instructions).collect();
        // Those that are done with an iteration wait at its end for the others.
        let loops =
            flow.loops.iter().filter(|own| own.blocks.iter().flat_map(|it| it.instructions()).any(has_step));
        let ends: FxHashSet<_> =
            loops.flat_map(|own| flow.latches(own.header)).map(Block::terminator).collect();
        places.retain(|instruction| has_step(*instruction) || ends.contains(instruction));
        for (position, place) in places.into_iter().enumerate() {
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

/// The blocks in an order in which every jump but a loop's leads forward, and a loop's blocks stand together with its
/// jumps back last.
fn in_order(flow: &Flow) -> Vec<Block> {
    let ranks: FxHashMap<Block, usize> = flow.blocks.iter().copied().zip(0..).collect();
    let key = |block: &Block| {
        let around = flow.loops_around(*block);
        let only_repeats = around.last().is_some_and(|own| block.successors() == [flow.loops[*own].header]);
        let headers = around.into_iter().map(|own| ranks[&flow.loops[own].header]);
        headers.chain([ranks[block] + usize::from(only_repeats) * ranks.len()]).collect::<Vec<_>>()
    };
    let mut blocks = flow.blocks.clone();
    blocks.sort_by_cached_key(key);
    blocks
}
