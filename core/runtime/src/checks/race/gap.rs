//! Tells which races one barrier would mend. They are one bug, on however many lines and arrays.

use clgdb_kernel_abi::fences::Memory;

use crate::checks::Worker;
use crate::findings::Gap;

impl Gap {
    /// `own` is the later record. There is no gap between two groups, or within one line.
    pub fn between(worker: &Worker, own: u64, other: u64, memory: Memory) -> Option<Gap> {
        let (layout, state) = (&worker.run.checker.races.layout, &worker.checks.races);
        let line = |site| worker.run.site(site).line_key;
        let [here, there] = [own, other].map(|record| line(layout.site(record)));
        let (mut first, mut last) = (here.min(there), here.max(there));
        if state.has_barrier_since(layout, other) {
            let barrier = line(state.last_barrier.get());
            (first, last) = (first.min(barrier), last.max(barrier + 1));
        }
        let (after, is_local) = (state.fenced_at[memory as usize].get(), memory == Memory::Local);
        (!layout.is_across_groups(own, other) && first < last).then_some(Gap { is_local, after, first, last })
    }
}
