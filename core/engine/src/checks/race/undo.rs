//! The copies that let a parallel run be undone.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

use crate::Initialized;
use crate::runtime::pages::{PAGE, Pages};

const SAVING: u8 = 1;
const SAVED: u8 = 2;

/// Each page of some memory as it was before the run's first write to it.
pub struct Undo<'a> {
    start: usize,
    copies: Pages,
    states: Pages,
    /// What tells the written bytes, and the offset there of the memory's start.
    initialized: Option<(&'a Initialized, u64)>,
    gaps: Mutex<Vec<Range<u64>>>,
}

impl<'a> Undo<'a> {
    pub fn new(
        addresses: &Range<usize>,
        initialized: Option<(&'a Initialized, u64)>,
        is_dense: bool,
    ) -> io::Result<Undo<'a>> {
        Ok(Undo {
            start: addresses.start,
            copies: Pages::zeroed(addresses.len())?.expect_dense(is_dense),
            states: Pages::zeroed(addresses.len().div_ceil(PAGE))?,
            initialized,
            gaps: Mutex::default(),
        })
    }

    /// The bytes at this offset are about to change.
    #[inline(always)]
    pub fn before_write(&self, offset: usize, size: usize) {
        for page in offset / PAGE..(offset + size).div_ceil(PAGE) {
            if self.states.bytes()[page].load(Acquire) != SAVED {
                self.save(page);
            }
        }
    }

    fn page(&self, page: usize) -> Range<usize> {
        page * PAGE..self.copies.size().min(page * PAGE + PAGE)
    }

    #[cold]
    fn save(&self, page: usize) {
        let (state, part) = (&self.states.bytes()[page], self.page(page));
        if state.compare_exchange(0, SAVING, Acquire, Relaxed).is_ok() {
            copy(self.start + part.start, self.copies.address() + part.start, part.len());
            if let Some((bytes, start)) = self.initialized {
                self.gaps.lock().extend(bytes.unwritten(start + part.start as u64..start + part.end as u64));
            }
            state.store(SAVED, Release);
        }
        while state.load(Acquire) != SAVED {
            std::thread::yield_now();
        }
    }

    pub fn restore(&self) {
        for (page, _) in
            self.states.bytes().iter().enumerate().filter(|(_, state)| state.load(Acquire) == SAVED)
        {
            let part = self.page(page);
            copy(self.copies.address() + part.start, self.start + part.start, part.len());
        }
        if let Some((bytes, _)) = self.initialized {
            self.gaps.lock().drain(..).for_each(|gap| bytes.unmark(gap));
        }
    }
}

fn copy(from: usize, to: usize, size: usize) {
    // SAFETY: one is a page of the launch's memory, which no work-item writes meanwhile; the other is its copy.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, size) };
}
