//! What unwritten bytes held before a driver ran a launch that may have written some of them.
//!
//! Searching a large allocation after each small launch would cost too much. So a byte is compared only when a
//! kernel reads it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;
use rangemap::RangeSet;

use super::Initialized;
use crate::pages::{PAGE, Pages};

pub(super) struct Baseline {
    /// Fresh memory is mostly zeros, which take no room here.
    values: Pages,
    kept: RwLock<RangeSet<u64>>,
    has_only_zeros: AtomicBool,
}

impl Baseline {
    fn store(&self, start: u64, values: impl Iterator<Item = u8>) {
        self.has_only_zeros.store(false, Relaxed);
        let places = self.values.bytes()[start as usize..].iter().zip(values);
        places.filter(|(own, new)| own.load(Relaxed) != *new).for_each(|(own, new)| own.store(new, Relaxed));
    }

    pub fn forget(&self, bytes: Range<u64>) {
        self.kept.write().remove(bytes);
    }
}

impl Initialized {
    pub(super) fn baseline(&self) -> Option<&Baseline> {
        self.baseline.get()?.as_deref()
    }

    fn new_baseline(&self) -> Option<&Baseline> {
        let values = || Some(Pages::zeroed(self.size as usize).ok()?.expect_dense(false));
        let new = |values| Baseline { values, kept: RwLock::default(), has_only_zeros: true.into() };
        self.baseline.get_or_init(|| values().map(new).map(Box::new));
        self.baseline()
    }

    /// Keeps the values of those unwritten `bytes` that have none kept. `read` gives the values of a run.
    pub fn keep_baseline<'a>(&self, bytes: Range<u64>, read: impl Fn(Range<u64>) -> &'a [u8]) {
        let Some(baseline) = self.new_baseline() else { return self.mark(bytes) };
        let new: Vec<_> = baseline.kept.read().gaps(&bytes).collect();
        for run in new.iter().flat_map(|part| self.unwritten(part.clone())) {
            for (start, values) in (run.start..).step_by(PAGE).zip(read(run.clone()).chunks(PAGE)) {
                if values != &[0; PAGE][..values.len()] || !baseline.has_only_zeros.load(Relaxed) {
                    baseline.store(start, values.iter().copied());
                }
            }
        }
        baseline.kept.write().extend(new);
    }

    /// Whether a driver has changed any unwritten one of these bytes, whose values `read` gives.
    pub(crate) fn differs_from_baseline(&self, bytes: Range<u64>, read: impl Fn(u64) -> u8) -> bool {
        let Some(baseline) = self.baseline() else { return false };
        let kept = baseline.kept.read();
        let mut known = bytes.filter(|at| kept.contains(at) && self.written_bits(*at) == 0);
        known.any(|at| read(at) != baseline.values.bytes()[at as usize].load(Relaxed))
    }

    /// For a `gap` of `source` that was copied to `start`.
    pub(super) fn copy_baseline(&self, start: u64, source: &Initialized, gap: Range<u64>) {
        let Some((from, to)) = source.baseline().and_then(|from| Some((from, self.new_baseline()?))) else {
            return;
        };
        let parts: Vec<_> = from.kept.read().overlapping(&gap).cloned().collect();
        for part in parts.into_iter().map(|part| part.start.max(gap.start)..part.end.min(gap.end)) {
            let target = self.clipped(part.start - gap.start + start..part.end - gap.start + start);
            let values = &from.values.bytes()[part.start as usize..part.end as usize];
            to.store(target.start, values.iter().map(|value| value.load(Relaxed)));
            to.kept.write().extend((!target.is_empty()).then_some(target));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_values_are_kept_and_a_copy_carries_them() {
        let (source, target) = (Initialized::none(8), Initialized::none(16));
        source.keep_baseline(0..8, |_| &[0, 0, 7, 7, 0, 0, 0, 0]);
        source.keep_baseline(0..8, |_| &[9; 8]);
        target.copy(8, Some(&source), 2, 4);
        let differs = |known: &Initialized, bytes, value| known.differs_from_baseline(bytes, |_| value);
        assert!(!differs(&source, 2..4, 7) && differs(&source, 1..4, 7) && differs(&source, 4..5, 9));
        assert!(!differs(&target, 0..10, 7) && differs(&target, 8..9, 0));
        source.unmark(0..8);
        assert!(!differs(&source, 0..8, 9));
        source.keep_baseline(0..8, |_| &[0; 8]);
        assert!(!differs(&source, 0..8, 0));
    }
}
