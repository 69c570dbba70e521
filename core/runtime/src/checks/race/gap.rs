//! Tells which races one barrier would mend. They are one bug, on however many lines and arrays.

use crate::runtime::{Run, Worker};

/// The part of the source where a barrier is missing, or lacks a fence, between two accesses of one group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gap {
    is_local: bool,
    /// The site of the barrier that last ordered this memory. Lines tell little once a function is
    /// called twice, so this keeps races apart that lie on two sides of a barrier.
    after: Option<u32>,
    /// As `line_key`s: a barrier helps from the end of `first` to the start of `last`.
    first: u32,
    last: u32,
}

impl Gap {
    /// `own` is the later record. There is no gap between two groups, or within one line.
    pub fn between(worker: &Worker, own: u64, other: u64, is_local: bool) -> Option<Gap> {
        let (layout, state) = (&worker.run.races.layout, &worker.checks.races);
        let line = |site| worker.run.site(site).line_key;
        let [here, there] = [own, other].map(|record| line(layout.site(record)));
        let (mut first, mut last) = (here.min(there), here.max(there));
        if layout.time(own) != layout.time(other) {
            let barrier = line(state.last_barrier.get());
            (first, last) = (first.min(barrier), last.max(barrier + 1));
        }
        let after = state.fenced_at[usize::from(is_local)].get();
        (!layout.is_across_groups(own, other) && first < last).then_some(Gap { is_local, after, first, last })
    }

    /// The line of a barrier that not all work-items reach.
    pub fn at_barrier(run: &Run, site: u32) -> Gap {
        let line = run.site(site).line_key;
        Gap { is_local: false, after: None, first: line, last: line }
    }

    pub fn surrounds(&self, other: &Gap) -> bool {
        self.first <= other.first && other.last <= self.last
    }

    pub fn overlaps(&self, other: &Gap) -> bool {
        (self.is_local, self.after) == (other.is_local, other.after)
            && self.first.max(other.first) < self.last.min(other.last)
    }
}
