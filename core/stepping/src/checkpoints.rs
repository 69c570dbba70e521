//! Copies of a launch's memory, taken between groups, from which the groups can be run again.

use std::ops::Range;
use std::time::{Duration, Instant};

use clgdb_runtime::{Snapshot, merge_overlapping};

use crate::output::Printed;

/// Running again from the latest checkpoint takes about this long at most, before the group itself.
const INTERVAL: Duration = Duration::from_millis(50);
/// Copying takes at most one part in this many of a launch's time.
const WORK_PER_COPY: u32 = 8;

/// The state of a launch just before one of its groups.
pub struct Checkpoint {
    pub group: u64,
    pub printed: Printed,
    pub memory: Snapshot,
}

/// The checkpoint at the launch's start, and the latest one.
pub struct Checkpoints {
    memory: Vec<Range<usize>>,
    first: Option<Checkpoint>,
    latest: Option<Checkpoint>,
    due: Instant,
}

impl Checkpoints {
    /// # Safety
    /// `memory` must be valid for as long as this lives.
    pub unsafe fn new(memory: Vec<Range<usize>>) -> Checkpoints {
        let mut checkpoints =
            Checkpoints { memory: merge_overlapping(memory), first: None, latest: None, due: Instant::now() };
        checkpoints.first = checkpoints.take(0, Printed::default());
        checkpoints
    }

    pub fn memory(&self) -> &[Range<usize>] {
        &self.memory
    }

    fn take(&mut self, group: u64, printed: Printed) -> Option<Checkpoint> {
        let start = Instant::now();
        // SAFETY: the promise of `new`.
        let memory = unsafe { Snapshot::take(&self.memory) };
        self.due = Instant::now() + INTERVAL.max(start.elapsed() * WORK_PER_COPY);
        Some(Checkpoint { group, printed, memory: memory.ok()? })
    }

    /// `group` is about to run. Takes a checkpoint if the last one is old, or if the user is `expected` there.
    pub fn offer(&mut self, group: u64, printed: Printed, expected: bool) {
        let has_one = self.before(group).is_some_and(|checkpoint| checkpoint.group == group);
        if !has_one && (expected || Instant::now() >= self.due) {
            self.latest = None;
            self.latest = self.take(group, printed);
        }
    }

    /// The last checkpoint from which `group` can be reached.
    pub fn before(&self, group: u64) -> Option<&Checkpoint> {
        self.latest.as_ref().filter(|latest| latest.group <= group).or(self.first.as_ref())
    }

    /// The groups from `group` on are to run again, perhaps with other results.
    pub fn forget_after(&mut self, group: u64) {
        self.latest.take_if(|latest| latest.group > group);
    }
}
