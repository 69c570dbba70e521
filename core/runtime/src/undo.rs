//! The copies that let a parallel run or a trial be undone.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::initialized::Initialized;
use crate::pages::{PAGE, Pages};
use crate::snapshot::RangeCopy;

const SAVING: u8 = 1;
const SAVED: u8 = 2;
const WORD: usize = 4;
const WHOLE_WORD: u8 = (1 << WORD) - 1;

/// Each page of some memory as it was before the run's first write to it, and which of its bytes the run
/// has written. Only those are put back: a command in another queue may be writing the others.
pub struct Undo {
    copy: RangeCopy,
    /// For each page: 0, `SAVING` or `SAVED`.
    states: Pages,
    /// A byte for each word, with a bit for each of its bytes. A whole word then needs no locked instruction.
    changed: Pages,
    /// The allocation's record of written bytes, and the offset of the memory's start in that record.
    initialized: Option<(Arc<Initialized>, u64)>,
    /// What that record said when each page was saved.
    was_written: Initialized,
}

impl Undo {
    pub fn new(
        addresses: &Range<usize>,
        initialized: Option<(Arc<Initialized>, u64)>,
        is_dense: bool,
    ) -> io::Result<Undo> {
        Ok(Undo {
            copy: RangeCopy::new(addresses, is_dense)?,
            states: Pages::zeroed(addresses.len().div_ceil(PAGE))?,
            changed: Pages::for_use(addresses.len().div_ceil(WORD), is_dense)?,
            initialized,
            was_written: Initialized::none(addresses.len() as u64),
        })
    }

    /// What it takes if all of `size` bytes are written.
    pub fn most_bytes(size: usize) -> u64 {
        (size + size / WORD) as u64
    }

    /// The bytes at this offset are about to change.
    #[inline(always)]
    pub fn before_write(&self, offset: usize, size: usize) {
        self.save_pages(offset..offset + size);
        self.note_change(offset, size);
    }

    /// Any bytes of the pages that hold these may change from now on.
    #[inline(always)]
    pub fn save_pages(&self, bytes: Range<usize>) {
        for page in bytes.start / PAGE..bytes.end.div_ceil(PAGE) {
            if self.states.bytes()[page].load(Acquire) != SAVED {
                self.save(page);
            }
        }
    }

    /// For bytes of pages that are saved.
    #[inline(always)]
    pub fn note_change(&self, offset: usize, size: usize) {
        let (changed, end) = (self.changed.bytes(), offset + size);
        if (offset | size).is_multiple_of(WORD) {
            return changed[offset / WORD..end / WORD]
                .iter()
                .for_each(|word| word.store(WHOLE_WORD, Relaxed));
        }
        for start in (offset / WORD * WORD..end).step_by(WORD) {
            match (1 << (end - start).min(WORD)) - (1 << offset.saturating_sub(start)) {
                WHOLE_WORD => changed[start / WORD].store(WHOLE_WORD, Relaxed),
                bytes => _ = changed[start / WORD].fetch_or(bytes, Relaxed),
            }
        }
    }

    /// The runs of bytes in `part` that have been written.
    fn changes(&self, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        const SKIP: usize = size_of::<u64>();
        let (changed, end) = (self.changed.bytes(), part.end);
        // The first byte from `from` on whose bit differs from those of `skipped`.
        let next = move |from: usize, skipped: u8| {
            let (mut word, eight) = (from / WORD, u64::from_ne_bytes([skipped; SKIP]));
            while word * WORD < end {
                let many = self.changed.words().get(word / SKIP).filter(|_| word.is_multiple_of(SKIP));
                if many.is_some_and(|many| many.load(Relaxed) == eight) {
                    word += SKIP;
                    continue;
                }
                let bits =
                    (changed[word].load(Relaxed) ^ skipped) & WHOLE_WORD << from.saturating_sub(word * WORD);
                if bits != 0 {
                    return Some(word * WORD + bits.trailing_zeros() as usize).filter(|at| *at < end);
                }
                word += 1;
            }
            None
        };
        let run_from = move |from| next(from, 0).map(|start| start..next(start, WHOLE_WORD).unwrap_or(end));
        std::iter::successors(run_from(part.start), move |last| run_from(last.end))
    }

    #[cold]
    fn save(&self, page: usize) {
        let (state, part) = (&self.states.bytes()[page], self.copy.page(page));
        if state.compare_exchange(0, SAVING, Acquire, Relaxed).is_ok() {
            // SAFETY: no work-item writes the page until it is saved, and only this thread saves it.
            unsafe {
                self.copy.touch(&part);
                self.copy.save(&part);
            }
            if let Some((bytes, start)) = &self.initialized {
                let offset = part.start as u64;
                self.was_written.copy(offset, Some(&**bytes), start + offset, part.len() as u64);
            }
            state.store(SAVED, Release);
        }
        while state.load(Acquire) != SAVED {
            std::thread::yield_now();
        }
    }

    /// The offsets of each page that has been written.
    pub fn written_pages(&self) -> impl Iterator<Item = Range<usize>> {
        let saved = self.states.bytes().iter().enumerate().filter(|(_, state)| state.load(Acquire) == SAVED);
        saved.map(|(page, _)| self.copy.page(page))
    }

    fn all_changes(&self) -> impl Iterator<Item = Range<usize>> {
        let mut pages: Vec<_> = self.written_pages().collect();
        pages.dedup_by(|next, kept| (kept.end == next.start).then(|| kept.end = next.end).is_some());
        pages.into_iter().flat_map(|pages| self.changes(pages))
    }

    /// Puts the old bytes back, and keeps the written ones in their place.
    ///
    /// # Safety
    /// The memory must still be valid, and no work-item may run any more.
    pub unsafe fn exchange(&self) {
        // SAFETY: the caller's promise.
        self.all_changes().for_each(|part| unsafe { self.copy.exchange(&part) });
    }

    /// Gives the offset and the copy of each run of written bytes. No work-item may run any more.
    pub fn for_each_saved(&self, mut visit: impl FnMut(usize, &[u8])) {
        // SAFETY: the runs lie in the range, and a page that is saved changes only by an exchange.
        self.all_changes().for_each(|part| visit(part.start, unsafe { self.copy.saved(&part) }));
    }

    pub fn restore(&self) {
        for part in self.all_changes() {
            // SAFETY: no work-item runs any more.
            unsafe { self.copy.restore(&part) };
            if let Some((bytes, start)) = &self.initialized {
                let offset = part.start as u64;
                bytes.copy(start + offset, Some(&self.was_written), offset, part.len() as u64);
            }
        }
    }
}
