//! Copies of a launch's memory, taken between groups, from which the groups can be run again.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::output::Printed;

/// Running again from the latest checkpoint takes about this long at most, before the group itself.
const INTERVAL: Duration = Duration::from_millis(50);
/// Copying takes at most one part in this many of a launch's time.
const WORK_PER_COPY: u32 = 8;

/// The contents of some ranges of memory.
#[derive(Default)]
pub struct Snapshot(Vec<(usize, Vec<u8>)>);

impl Snapshot {
    /// Gives `None` if there is no memory for it.
    ///
    /// # Safety
    /// The ranges must be readable.
    pub unsafe fn take(ranges: &[Range<usize>]) -> Option<Snapshot> {
        let copy = |range: &Range<usize>| {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(range.len()).ok()?;
            // SAFETY: the caller's promise.
            bytes.extend_from_slice(unsafe {
                std::slice::from_raw_parts(range.start as *const u8, range.len())
            });
            Some((range.start, bytes))
        };
        ranges.iter().filter(|range| !range.is_empty()).map(copy).collect::<Option<_>>().map(Snapshot)
    }

    /// # Safety
    /// The ranges must still be writable, and nothing else may be using them.
    pub unsafe fn restore(&self) {
        const PAGE: usize = 4096;
        for (address, saved) in &self.0 {
            // SAFETY: the caller's promise.
            let present = unsafe { std::slice::from_raw_parts_mut(*address as *mut u8, saved.len()) };
            // Few pages have changed, and comparing is faster than writing.
            for (present, saved) in present.chunks_mut(PAGE).zip(saved.chunks(PAGE)) {
                if present != saved {
                    present.copy_from_slice(saved);
                }
            }
        }
    }
}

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
            Checkpoints { memory: merged(memory), first: None, latest: None, due: Instant::now() };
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
        Some(Checkpoint { group, printed, memory: memory? })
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

/// Sub-buffers overlap their parents.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_ranges_are_copied_once() {
        assert_eq!(merged(vec![40..50, 0..30, 10..20, 25..35]), [0..35, 40..50]);
    }
}
