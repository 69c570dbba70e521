//! Copies of a launch's memory that can be put back: for `--compare`, for going back in the debugger, and for
//! undoing a parallel run.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_sys::valgrind;

use crate::pages::{PAGE, Pages};

/// Room for the contents of one range of memory. Its methods take offsets from the range's start.
pub(crate) struct RangeCopy {
    start: usize,
    copy: Pages,
}

impl RangeCopy {
    /// The copy starts as zeros.
    pub fn new(addresses: &Range<usize>, is_dense: bool) -> io::Result<RangeCopy> {
        Ok(RangeCopy { start: addresses.start, copy: Pages::for_use(addresses.len(), is_dense)? })
    }

    /// The offsets of the page with this index.
    pub fn page(&self, index: usize) -> Range<usize> {
        index * PAGE..self.copy.size().min(index * PAGE + PAGE)
    }

    fn pages(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.copy.size().div_ceil(PAGE)).map(|index| self.page(index))
    }

    fn memory_and_copy(&self, part: &Range<usize>) -> [*mut [u8]; 2] {
        [self.start, self.copy.address()]
            .map(|start| std::ptr::slice_from_raw_parts_mut((start + part.start) as *mut u8, part.len()))
    }

    /// Writes to a page, and changes nothing. If fresh memory is read first, its first write is a second fault, and one
    /// that interrupts the other cores.
    ///
    /// # Safety
    /// `page` must come from [`RangeCopy::page`], and be writable.
    pub unsafe fn touch(&self, page: &Range<usize>) {
        for end in [page.start, page.end - 1] {
            // SAFETY: the caller's promise.
            unsafe { AtomicU8::from_ptr((self.start + end) as *mut u8) }
                .fetch_add(std::hint::black_box(0), Relaxed);
        }
    }

    /// # Safety
    /// `page` must come from [`RangeCopy::page`], be readable, and not have been saved before. Nothing may write
    /// it meanwhile.
    pub unsafe fn save(&self, page: &Range<usize>) {
        valgrind::declare_defined(self.start + page.start..self.start + page.end);
        let [memory, copy] = self.memory_and_copy(page);
        // SAFETY: the caller's promise.
        let (memory, copy) = unsafe { (&*memory, &mut *copy) };
        if *memory != [0; PAGE][..page.len()] {
            copy.copy_from_slice(memory);
        }
    }

    /// # Safety
    /// As for [`RangeCopy::change`].
    pub unsafe fn restore(&self, part: &Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { self.change(part, |memory, copy| memory.copy_from_slice(copy)) }
    }

    /// # Safety
    /// As for [`RangeCopy::change`].
    pub unsafe fn exchange(&self, part: &Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { self.change(part, <[u8]>::swap_with_slice) }
    }

    /// # Safety
    /// `part` must lie in the range, and the copy must not change while the result is used.
    pub unsafe fn saved(&self, part: &Range<usize>) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe { &*self.memory_and_copy(part)[1] }
    }

    /// Calls `change` only if the memory differs from the copy: comparing is faster than writing, and memory
    /// that no kernel has changed may be read-only.
    ///
    /// # Safety
    /// `part` must lie in the range, and be writable if it has changed. Nothing else may use it meanwhile.
    unsafe fn change(&self, part: &Range<usize>, change: impl FnOnce(&mut [u8], &mut [u8])) {
        let [memory, copy] = self.memory_and_copy(part);
        // SAFETY: the caller's promise.
        unsafe {
            if *memory != *copy {
                change(&mut *memory, &mut *copy);
            }
        }
    }
}

/// The whole contents of some ranges of memory.
pub struct Snapshot(Vec<RangeCopy>);

impl Snapshot {
    /// Fails if there is no room for the copies.
    ///
    /// # Safety
    /// The ranges must be readable, and nothing may write them meanwhile.
    pub unsafe fn take(ranges: &[Range<usize>]) -> io::Result<Snapshot> {
        let take = |addresses: &Range<usize>| {
            let copy = RangeCopy::new(addresses, true)?;
            // SAFETY: the caller's promise.
            copy.pages().for_each(|page| unsafe { copy.save(&page) });
            Ok(copy)
        };
        ranges.iter().map(take).collect::<io::Result<_>>().map(Snapshot)
    }

    fn pages(&self) -> impl Iterator<Item = (&RangeCopy, Range<usize>)> {
        self.0.iter().flat_map(|copy| copy.pages().map(move |page| (copy, page)))
    }

    /// Puts the saved contents back.
    ///
    /// # Safety
    /// The ranges must still be valid, and writable where they have changed. Nothing else may be using them.
    pub unsafe fn restore(&self) {
        // SAFETY: the caller's promise.
        self.pages().for_each(|(copy, page)| unsafe { copy.restore(&page) });
    }

    /// Puts the saved contents back, and keeps the present contents in their place.
    ///
    /// # Safety
    /// As for [`Snapshot::restore`].
    pub unsafe fn exchange(&mut self) {
        // SAFETY: the caller's promise.
        self.pages().for_each(|(copy, page)| unsafe { copy.exchange(&page) });
    }

    /// Where each range's copy starts. The copies may be written there, as by a launch that must leave no trace.
    pub fn addresses(&mut self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|range| range.copy.address())
    }

    /// The saved bytes of each range.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: after `take` only those who borrow the snapshot exclusively write the copies.
        self.0.iter().map(|range| unsafe { range.saved(&(0..range.copy.size())) })
    }
}

/// Sorts the ranges, and joins those that overlap, as a sub-buffer overlaps its parent.
pub fn merge_overlapping(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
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
        assert_eq!(merge_overlapping(vec![40..50, 0..30, 10..20, 25..35]), [0..35, 40..50]);
    }

    #[test]
    fn an_exchange_puts_the_memory_back_and_keeps_the_changes() {
        let before = [vec![0u8; PAGE], vec![7; PAGE + 3]].concat();
        let mut memory = before.clone();
        let start = memory.as_mut_ptr() as usize;
        // SAFETY: the range is the vector's.
        let mut snapshot =
            unsafe { Snapshot::take(std::slice::from_ref(&(start..start + before.len()))) }.unwrap();
        (memory[1], memory[2 * PAGE + 2]) = (1, 2);
        let after = memory.clone();
        // SAFETY: as above.
        unsafe { snapshot.exchange() };
        assert_eq!((&memory, snapshot.contents().next().unwrap()), (&before, &after[..]));
    }
}
