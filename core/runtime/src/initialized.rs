//! Which bits of an allocation have been written, from one launch to the next.

mod baseline;
mod blame;
mod loan;
mod partial;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use clgdb_model::finding::Finding;
use parking_lot::Mutex;

use crate::pages::Pages;
use baseline::Baseline;
use blame::Blame;
pub use loan::Borrower;
use loan::Lending;
use partial::PartialBytes;

/// Making this record, and marking a whole allocation, must cost next to nothing: every buffer has one.
pub struct Initialized {
    size: u64,
    /// Overrules the bits.
    is_whole: AtomicBool,
    /// A bit for each byte, set once the byte is written. If there is no room for the bits, every byte counts as written.
    bits: OnceLock<Option<Pages>>,
    /// The written bits of the bytes whose own bit is not set. A byte that finds no room here counts as written.
    partial: OnceLock<Option<PartialBytes>>,
    /// The bytes before this are known to be written, so that no search goes over them twice.
    written_prefix: AtomicU64,
    /// Whether anything has been written since all was last unwritten.
    has_any_value: AtomicBool,
    blame: Mutex<Blame>,
    lending: Lending,
    baseline: OnceLock<Option<Box<Baseline>>>,
}

/// The index of each word of bits that `bytes` touches, and the mask of its bits there.
pub(crate) fn words(bytes: Range<u64>) -> impl DoubleEndedIterator<Item = (usize, u64)> {
    let Range { start, end } = bytes;
    (start / 64..if start < end { end.div_ceil(64) } else { 0 }).map(move |word| {
        let (low, high) = (start.max(word * 64) - word * 64, end.min(word * 64 + 64) - word * 64);
        (word as usize, u64::MAX >> (64 - (high - low)) << low)
    })
}

impl Initialized {
    /// For an allocation of `size` bytes that nothing has written.
    pub fn none(size: u64) -> Initialized {
        Initialized {
            size,
            is_whole: false.into(),
            bits: OnceLock::new(),
            partial: OnceLock::new(),
            written_prefix: 0.into(),
            has_any_value: false.into(),
            blame: Mutex::default(),
            lending: Lending::default(),
            baseline: OnceLock::new(),
        }
    }

    fn bits(&self) -> Option<&[AtomicU64]> {
        const MOST_TAKEN_AT_ONCE: usize = 256 << 10;
        let bytes = self.size.div_ceil(64) as usize * 8;
        self.bits
            .get_or_init(|| Pages::for_use(bytes, bytes <= MOST_TAKEN_AT_ONCE).ok())
            .as_ref()
            .map(Pages::words)
    }

    /// The bits, unless all bytes count as written.
    fn partial_bits(&self) -> Option<&[AtomicU64]> {
        if self.is_whole.load(Relaxed) { None } else { self.bits() }
    }

    pub fn is_all(&self, bytes: &Range<u64>) -> bool {
        bytes.start == 0 && bytes.end >= self.size
    }

    fn clipped(&self, bytes: Range<u64>) -> Range<u64> {
        bytes.start.min(self.size)..bytes.end.min(self.size)
    }

    /// The host, or a launch that was not checked, has written these bytes.
    pub fn mark(&self, bytes: Range<u64>) {
        if !bytes.is_empty() && !self.has_any_value() {
            self.has_any_value.store(true, Relaxed);
        }
        if self.lending.is_on() && !self.has(bytes.clone()) {
            self.lending.note(&bytes);
        }
        if self.is_all(&bytes) {
            self.is_whole.store(true, Relaxed);
        } else if let Some(bits) = self.partial_bits() {
            for (word, mask) in words(self.clipped(bytes)) {
                match mask {
                    u64::MAX => bits[word].store(mask, Relaxed),
                    _ => _ = bits[word].fetch_or(mask, Relaxed),
                }
            }
        }
    }

    fn partial(&self) -> Option<&PartialBytes> {
        self.partial.get()?.as_ref()
    }

    /// A kernel has written the bytes from `start` on, except for the bits that are set in `unwritten`.
    pub fn mark_bits(&self, start: u64, unwritten: &[u8]) {
        let mut at = start;
        for run in unwritten.chunk_by(|left, right| left == right && matches!(*left, 0 | u8::MAX)) {
            match run[0] {
                0 => self.mark(at..at + run.len() as u64),
                u8::MAX => {}
                bits => self.mark_part(at, !bits),
            }
            at += run.len() as u64;
        }
    }

    fn mark_part(&self, at: u64, bits: u8) {
        if self.has(at..at + 1) {
            return;
        }
        let table = self.partial.get_or_init(|| PartialBytes::new(self.size as usize));
        if table.as_ref().and_then(|table| table.add(at, bits)).is_none_or(|all| all == u8::MAX) {
            self.mark(at..at + 1);
        }
    }

    pub fn written_bits(&self, at: u64) -> u8 {
        if self.has(at..at + 1) { u8::MAX } else { self.partial().map_or(0, |table| table.get(at)) }
    }

    /// These bytes have lost their values.
    pub fn unmark(&self, bytes: Range<u64>) {
        if self.is_all(&bytes) {
            self.end_loan(None)
        } else {
            self.abandon_loan()
        }
        self.partial().inspect(|table| table.clear(bytes.clone()));
        let Some(bits) = self.bits().filter(|_| !bytes.is_empty()) else { return };
        self.blame.lock().remove(bytes.clone());
        self.baseline().inspect(|baseline| baseline.forget(bytes.clone()));
        if self.is_all(&bytes) {
            self.has_any_value.store(false, Relaxed);
        }
        if self.is_whole.load(Relaxed) {
            bits.iter().for_each(|word| word.store(u64::MAX, Relaxed));
            self.is_whole.store(false, Relaxed);
        }
        self.written_prefix.fetch_min(bytes.start, Relaxed);
        words(self.clipped(bytes)).for_each(|(word, mask)| _ = bits[word].fetch_and(!mask, Relaxed));
    }

    /// `finding` is due if the host reads any of these bytes while it is unwritten.
    pub(crate) fn blame(&self, bytes: Range<u64>, finding: Arc<Finding>) {
        self.blame.lock().add(bytes, finding);
    }

    /// The findings that are due now that the host reads these bytes.
    pub fn read_by_host(&self, bytes: Range<u64>) -> Vec<Arc<Finding>> {
        // The borrower may have written them.
        if bytes.is_empty() || self.lending.is_on() {
            return Vec::new();
        }
        let mut blame = self.blame.lock();
        let blamed = blame.among(bytes.clone());
        blame.remove(bytes);
        blamed.into_iter().filter(|(bytes, _)| !self.has(bytes.clone())).map(|(_, due)| due).collect()
    }

    pub fn has_blame(&self) -> bool {
        !self.blame.lock().is_empty()
    }

    pub(crate) fn has_any_value(&self) -> bool {
        self.has_any_value.load(Relaxed)
    }

    /// The first of these bytes that is `written`, or that is not.
    fn find(&self, bytes: Range<u64>, written: bool) -> Option<u64> {
        let bytes = self.clipped(bytes);
        let Some(bits) = self.partial_bits() else {
            return (written && !bytes.is_empty()).then_some(bytes.start);
        };
        words(bytes).find_map(|(word, mask)| {
            let matching = mask & if written { bits[word].load(Relaxed) } else { !bits[word].load(Relaxed) };
            (matching != 0).then(|| word as u64 * 64 + u64::from(matching.trailing_zeros()))
        })
    }

    pub(crate) fn first_unwritten(&self, bytes: Range<u64>) -> Option<u64> {
        self.find(bytes, false)
    }

    /// Whether all these bytes are written. Meant for a few bytes.
    pub fn has(&self, bytes: Range<u64>) -> bool {
        self.find(bytes, false).is_none()
    }

    /// Whether all these bytes are written. Meant for a whole region, about which every launch asks again.
    pub fn covers(&self, bytes: Range<u64>) -> bool {
        let prefix = self.find(self.written_prefix.load(Relaxed)..self.size, false).unwrap_or(self.size);
        self.written_prefix.store(prefix, Relaxed);
        bytes.end <= prefix || (bytes.start > prefix && self.has(bytes))
    }

    /// The runs of bytes among these that have no written bit.
    pub fn unwritten(&self, bytes: Range<u64>) -> Vec<Range<u64>> {
        self.recall();
        let mut runs = Vec::new();
        for gap in self.gaps(bytes) {
            let mut start = gap.start;
            for end in self.partly_written(gap.clone()).map(|(at, _)| at).chain([gap.end]) {
                runs.extend((start < end).then_some(start..end));
                start = end + 1;
            }
        }
        runs
    }

    fn partly_written(&self, gap: Range<u64>) -> impl Iterator<Item = (u64, u8)> {
        self.partial().map(|table| table.among(gap)).into_iter().flatten()
    }

    fn gaps(&self, bytes: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let gap_from = move |from| {
            self.find(from..bytes.end, false)
                .map(|start| start..self.find(start..bytes.end, true).unwrap_or(bytes.end))
        };
        std::iter::successors(gap_from(bytes.start), move |last| gap_from(last.end))
    }

    /// Makes `size` bytes as written as those of `source`, where `None` is all written. `source` may be `self`,
    /// if the two ranges do not overlap.
    pub fn copy(&self, offset: u64, source: Option<&Initialized>, source_offset: u64, size: u64) {
        source.inspect(|source| source.note_guess(source_offset..source_offset.saturating_add(size)));
        let source = source.filter(|source| !source.lending.is_on());
        let gaps = source.map(|source| source.gaps(source_offset..source_offset.saturating_add(size)));
        self.mark(offset..offset.saturating_add(size));
        for gap in gaps.into_iter().flatten() {
            self.unmark(gap.start - source_offset + offset..gap.end - source_offset + offset);
            for (at, bits) in source.into_iter().flat_map(|source| source.partly_written(gap.clone())) {
                self.mark_part(at - source_offset + offset, bits);
            }
            source.inspect(|source| {
                self.copy_baseline(gap.start - source_offset + offset, source, gap.clone())
            });
            let blamed = source.map(|source| source.blame.lock().among(gap));
            for (bytes, finding) in blamed.into_iter().flatten() {
                self.blame(bytes.start - source_offset + offset..bytes.end - source_offset + offset, finding);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_carries_its_gaps() {
        let (source, target) = (Initialized::none(300), Initialized::none(500));
        source.mark(3..130);
        source.mark(131..200);
        target.mark(0..500);
        assert!(target.covers(0..500));
        target.copy(100, Some(&source), 1, 250);
        assert_eq!(target.unwritten(0..500), [100..102, 229..230, 299..350]);
        assert!(!target.covers(0..500) && target.covers(102..229) && target.covers(0..100));
    }

    #[test]
    fn a_copy_carries_and_replaces_single_bits() {
        let (source, target) = (Initialized::none(8), Initialized::none(8));
        source.mark_bits(1, &[0xfe, 0, 0x0f]);
        source.mark_bits(3, &[0xf0]);
        target.mark_bits(2, &[0x7f, 0x7f]);
        target.copy(2, Some(&source), 0, 5);
        assert_eq!(
            (0..8).map(|at| target.written_bits(at)).collect::<Vec<_>>(),
            [0, 0, 0, 1, 255, 255, 0, 0]
        );
        assert_eq!(target.unwritten(0..8), [0..3, 6..8]);
    }

    #[test]
    fn single_bits_that_find_no_room_make_their_byte_written() {
        let bytes = Initialized::none(4 << 20);
        (0..1024).for_each(|page| bytes.mark_bits(page << 12, &[0xfe]));
        let exact = (0..1024).filter(|page| bytes.written_bits(page << 12) == 1).count();
        assert_eq!((exact, bytes.written_bits(1023 << 12)), (320, u8::MAX));
    }
}
