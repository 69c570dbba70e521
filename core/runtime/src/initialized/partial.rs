//! The written bits of bytes that are only partly written, as `flags[i] |= 1` leaves them.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::pages::{PAGE, Pages};

/// The table takes this much memory at most, and a quarter of the allocation's size.
const LEAST_ROOM: usize = 256 << 10;

/// Only the pages that hold such a byte take memory.
pub struct PartialBytes {
    masks: Pages,
    /// For each page of the masks, whether it is in use.
    in_use: Pages,
    spare_pages: AtomicUsize,
}

impl PartialBytes {
    pub fn new(size: usize) -> Option<PartialBytes> {
        Some(PartialBytes {
            masks: Pages::zeroed(size).ok()?.expect_dense(false),
            in_use: Pages::zeroed(size.div_ceil(PAGE)).ok()?,
            spare_pages: ((LEAST_ROOM + size / 4) / PAGE).into(),
        })
    }

    fn is_in_use(&self, page: usize) -> bool {
        self.in_use.bytes()[page].load(Relaxed) != 0
    }

    pub fn get(&self, at: u64) -> u8 {
        if self.is_in_use(at as usize / PAGE) { self.masks.bytes()[at as usize].load(Relaxed) } else { 0 }
    }

    /// Gives all the byte's written bits, unless there is no room to keep them.
    pub fn add(&self, at: u64, bits: u8) -> Option<u8> {
        let page = at as usize / PAGE;
        if !self.is_in_use(page) {
            self.spare_pages.fetch_update(Relaxed, Relaxed, |pages| pages.checked_sub(1)).ok()?;
            if self.in_use.bytes()[page].swap(1, Relaxed) != 0 {
                // Another thread has just paid for the same page.
                self.spare_pages.fetch_add(1, Relaxed);
            }
        }
        Some(self.masks.bytes()[at as usize].fetch_or(bits, Relaxed) | bits)
    }

    /// Each byte in the range that has a written bit, with its bits.
    pub fn among(&self, bytes: Range<u64>) -> impl Iterator<Item = (u64, u8)> {
        let (start, end) = (bytes.start as usize, self.masks.size().min(bytes.end as usize));
        let pages = (start / PAGE..end.div_ceil(PAGE)).filter(|page| self.is_in_use(*page));
        let places = pages.flat_map(move |page| start.max(page * PAGE)..end.min(page * PAGE + PAGE));
        places.map(|at| (at as u64, self.masks.bytes()[at].load(Relaxed))).filter(|(_, bits)| *bits != 0)
    }

    pub fn clear(&self, bytes: Range<u64>) {
        self.among(bytes).for_each(|(at, _)| self.masks.bytes()[at as usize].store(0, Relaxed));
    }
}
