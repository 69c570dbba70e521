//! Which instructions can run between the same two barriers, in a group whose barriers do not diverge.

use clgdb_kernel_abi::fences::Memory;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::accesses::is_plain_barrier;
use crate::device::prepare::Program;
use crate::flow::Flow;
use crate::llvm::{Op, Value};

/// The bits of a barrier's argument that order a kind of memory.
pub fn fence_bits(is_local: bool) -> i64 {
    Memory::of_pointer(is_local).fences().into()
}

/// For one kind of memory. An interval is named by the barrier that starts it, or by the kernel.
pub struct Intervals(FxHashMap<Value, Vec<Value>>);

impl Intervals {
    /// Every barrier must be in the kernel's own function.
    pub fn of(program: &Program, flows: &FxHashMap<Value, Flow>, is_local: bool) -> Intervals {
        let is_fence = |call: &Value| {
            is_plain_barrier(call)
                && call.operand(0).as_integer().is_some_and(|it| it & fence_bits(is_local) != 0)
        };
        let (kernel, mut starts) = (program.kernel, FxHashMap::<_, Vec<_>>::default());
        for start in [kernel].into_iter().chain(flows[&kernel].instructions().filter(is_fence)) {
            let (mut pending, mut seen) = (vec![first_run(start)], FxHashSet::default());
            while let Some(run) = pending.pop() {
                let end = run.iter().position(is_fence);
                for instruction in &run[..end.unwrap_or(run.len())] {
                    if matches!(instruction.op(), Op::Load | Op::Store | Op::Call) {
                        starts.entry(*instruction).or_default().push(start);
                    }
                }
                let onward = run.last().filter(|_| end.is_none()).map(|last| last.block().successors());
                pending.extend(
                    onward.into_iter().flatten().filter(|it| seen.insert(*it)).map(|it| it.instructions()),
                );
            }
        }
        let mut intervals = Intervals(starts);
        for call in program.functions.iter().flat_map(|function| flows[function].instructions()) {
            if let Some(callee) = call.callee().filter(|callee| !callee.is_declaration()) {
                let own = intervals.starts(call).to_vec();
                let all = intervals.0.entry(callee).or_default();
                own.into_iter().for_each(|start| all.extend((!all.contains(&start)).then_some(start)));
            }
        }
        intervals
    }

    /// The intervals in which an access or a call can run.
    pub fn starts(&self, instruction: Value) -> &[Value] {
        self.0.get(&instruction).or_else(|| self.0.get(&instruction.function())).map_or(&[], Vec::as_slice)
    }

    /// Whether `earlier` has run whenever `later` does, with no barrier since.
    pub fn leads_to(&self, flow: &Flow, earlier: Value, later: Value) -> bool {
        let follows = |other: &Value| {
            let is_in_order = || first_run(earlier).contains(other);
            other.is_instruction()
                && other.function() == earlier.function()
                && flow.dominates(earlier.block(), other.block())
                && (earlier.block() != other.block() || is_in_order())
        };
        follows(&later) && !self.starts(later).iter().any(follows)
    }
}

/// The rest of a block after an instruction, or the first block of a function.
fn first_run(start: Value) -> Vec<Value> {
    match start.is_instruction() {
        true => start.block().instructions().into_iter().skip_while(|it| *it != start).skip(1).collect(),
        false => start.entry_block().instructions(),
    }
}
