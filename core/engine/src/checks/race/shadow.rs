//! The shadow memory of the race check, and the copies that let a parallel run be undone.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

use crate::runtime::pages::{PAGE, Pages};
use crate::runtime::places::{Place, Storage};
use crate::{Aborted, Initialized, Kernel, Launch};

/// This much of a launch's global memory, and of a group's local memory, gets the exact form of shadow.
pub const MOST_EXACT_BYTES: usize = 256 << 10;

/// A cell for every four bytes, with the last plain write and one other access. In the exact form a cell
/// also keeps a second reader, and covers a single byte if the kernel has accesses that small.
pub struct Cells {
    memory: Pages,
    /// A cell covers `1 << shift` bytes.
    pub shift: u32,
    words: usize,
    /// Whether several threads update it.
    pub is_shared: bool,
}

impl Cells {
    pub fn new(bytes: usize, is_exact: bool, kernel: &Kernel, is_shared: bool) -> Result<Cells, Aborted> {
        let (shift, words) =
            (if is_exact && kernel.accesses.splits_words { 0 } else { 2 }, if is_exact { 3 } else { 2 });
        Ok(Cells { memory: Pages::zeroed(bytes.div_ceil(1 << shift) * words * 8)?, shift, words, is_shared })
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[AtomicU64] {
        &self.memory.words()[index * self.words..][..self.words]
    }
}

/// A stretch of global memory. Places that overlap are in the same one.
pub struct Span<'a> {
    pub addresses: Range<usize>,
    /// Absent if the kernel only reads it.
    pub cells: Option<Cells>,
    undo: Option<Undo<'a>>,
}

/// Each page as it was before the run's first write to it.
struct Undo<'a> {
    copies: Pages,
    states: Pages,
    /// What tells the written bytes, and the offset there of the span's start.
    initialized: Option<(&'a Initialized, u64)>,
    gaps: Mutex<Vec<Range<u64>>>,
}

const SAVING: u8 = 1;
const SAVED: u8 = 2;

impl<'a> Span<'a> {
    /// Gives each place in global memory its span.
    pub fn cover(
        places: &mut [Place<'a>],
        kernel: &Kernel,
        launch: &Launch,
        is_parallel: bool,
    ) -> Result<Vec<Span<'a>>, Aborted> {
        let mut sorted: Vec<_> =
            places.iter_mut().filter_map(|place| Some((place.addresses()?, place))).collect();
        sorted.sort_by_key(|(addresses, _)| addresses.start);
        let mut groups: Vec<(Range<usize>, Vec<&Place>)> = Vec::new();
        for (addresses, place) in sorted {
            if groups.last().is_none_or(|(last, _)| last.end <= addresses.start) {
                groups.push((addresses.clone(), Vec::new()));
            }
            place.span = Some(groups.len() - 1);
            let (all, members) = groups.last_mut().expect("one has just been added");
            all.end = all.end.max(addresses.end);
            members.push(place);
        }
        let written = groups.iter().filter(|(_, members)| may_be_written(members));
        let sizes: Vec<_> = written.map(|(addresses, _)| addresses.len()).collect();
        // The smallest come first. Equal ones fare alike, since their order depends on their addresses.
        let is_exact = |size| sizes.iter().filter(|other| **other <= size).sum::<usize>() <= MOST_EXACT_BYTES;
        let span = |(addresses, members): (Range<usize>, Vec<_>)| {
            Span::new(addresses.clone(), &members, is_exact(addresses.len()), kernel, launch, is_parallel)
        };
        groups.into_iter().map(span).collect()
    }

    fn new(
        addresses: Range<usize>,
        members: &[&Place<'a>],
        is_exact: bool,
        kernel: &Kernel,
        launch: &Launch,
        is_parallel: bool,
    ) -> Result<Span<'a>, Aborted> {
        const BYTES_PER_ITEM_IF_DENSE: u64 = 64;
        let (size, items) = (addresses.len(), launch.range.global.iter().product::<u64>());
        let is_dense = items.saturating_mul(BYTES_PER_ITEM_IF_DENSE) >= size as u64;
        let cells =
            (items > 1 && may_be_written(members)).then(|| Cells::new(size, is_exact, kernel, is_parallel));
        let cells =
            cells.transpose()?.map(|cells| Cells { memory: cells.memory.expect_dense(is_dense), ..cells });
        let initialized = members.iter().find_map(|place| match place.storage {
            Storage::Region(region) => Some((
                place.unwritten?,
                region.root_offset.checked_sub((region.address - addresses.start) as u64)?,
            )),
            _ => None,
        });
        let undo = || -> Result<Undo, Aborted> {
            let (copies, states) =
                (Pages::zeroed(size)?.expect_dense(is_dense), Pages::zeroed(size.div_ceil(PAGE))?);
            Ok(Undo { copies, states, initialized, gaps: Mutex::default() })
        };
        Ok(Span { addresses, cells, undo: is_parallel.then(undo).transpose()? })
    }

    pub fn is_watched(&self) -> bool {
        self.cells.is_some()
    }

    /// The bytes at this offset are about to change.
    #[inline(always)]
    pub fn before_write(&self, offset: usize, size: usize) {
        let Some(undo) = &self.undo else { return };
        for page in offset / PAGE..(offset + size).div_ceil(PAGE) {
            if undo.states.bytes()[page].load(Acquire) != SAVED {
                self.save(undo, page);
            }
        }
    }

    fn page(&self, page: usize) -> Range<usize> {
        page * PAGE..self.addresses.len().min(page * PAGE + PAGE)
    }

    #[cold]
    fn save(&self, undo: &Undo, page: usize) {
        let (state, part) = (&undo.states.bytes()[page], self.page(page));
        if state.compare_exchange(0, SAVING, Acquire, Relaxed).is_ok() {
            copy(self.addresses.start + part.start, undo.copies.address() + part.start, part.len());
            if let Some((bytes, start)) = undo.initialized {
                undo.gaps.lock().extend(bytes.unwritten(start + part.start as u64..start + part.end as u64));
            }
            state.store(SAVED, Release);
        }
        while state.load(Acquire) != SAVED {
            std::thread::yield_now();
        }
    }

    pub fn undo(&self) {
        let Some(undo) = &self.undo else { return };
        for (page, _) in
            undo.states.bytes().iter().enumerate().filter(|(_, state)| state.load(Acquire) == SAVED)
        {
            let part = self.page(page);
            copy(undo.copies.address() + part.start, self.addresses.start + part.start, part.len());
        }
        if let Some((bytes, _)) = undo.initialized {
            undo.gaps.lock().drain(..).for_each(|gap| bytes.unmark(gap));
        }
    }
}

fn may_be_written(places: &[&Place]) -> bool {
    places.iter().any(|place| place.may_be_written)
}

fn copy(from: usize, to: usize, size: usize) {
    // SAFETY: one is a page of the launch's memory, which no work-item writes meanwhile; the other is its copy.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, size) };
}
