//! `data-race`: two work-items access the same bytes, one of them writes, and nothing orders them.
//!
//! Every access to memory that the kernel may write is compared with the records in that memory's cells,
//! and then recorded. A cell holds few records, so a race can be missed; none is made up.

mod gap;
mod order;
mod record;
mod report;
mod rows;
mod shadow;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

pub use gap::Gap;
pub use order::{GroupState, Shared};
pub use record::Layout;
use record::*;
use shadow::Cells;
pub use shadow::Span;

use crate::compile::{MemoryAccess, Operation};
use crate::runtime::places::{Place, Storage};
use crate::runtime::{Access, Object};

/// The cells take four bytes for each byte, and the copy for undoing takes one.
pub const BYTES_PER_BYTE: u64 = 5;

#[inline(always)]
pub fn check(access: &Access, object: &Object, place: &Place) {
    let (run, state, size) = (access.worker.run, &access.worker.checks.races, access.facts.size as usize);
    let (cells, offset, is_local) = match (place.storage, place.span) {
        (Storage::Local(start), _) => {
            (Some(&state.local_cells), start + (access.address - object.base) as usize, true)
        }
        (_, Some(span)) => {
            let span = &run.places.spans[span];
            let offset = access.address as usize - span.addresses.start;
            if access.writes() {
                span.before_write(offset, size);
            }
            (span.cells.as_ref(), offset, false)
        }
        _ => return,
    };
    let Some(cells) = cells else { return };
    let class = if access.writes() { WRITES } else { 0 } | if access.facts.is_atomic { ATOMIC } else { 0 };
    let record = state.stamp(access.item, &run.races) | u64::from(access.site) << SITE_SHIFT | class;
    let visit = Visit { access, layout: &run.races.layout, cells, is_local, fenced: state.fenced(is_local) };
    let conflict = match (cells.shift, size, offset % 4) {
        (2, 4, 0) => visit.cell(offset / 4, record | BYTES, 0).map(|other| (other, 0)),
        _ => visit.cells(offset, size, record),
    };
    if let Some((other, at)) = conflict {
        report::race(access, object, place, record, other, at);
    }
    if access.facts.is_atomic {
        state.note_atomic(access, is_local);
    }
}

/// One access, as it goes through its cells.
struct Visit<'a> {
    access: &'a Access<'a>,
    layout: &'a Layout,
    cells: &'a Cells,
    is_local: bool,
    fenced: u64,
}

impl Visit<'_> {
    /// The first record that the access conflicts with, and how far into the access that is.
    #[inline(never)]
    fn cells(&self, offset: usize, size: usize, record: u64) -> Option<(u64, usize)> {
        let (shift, end, mut first) = (self.cells.shift, offset + size, None);
        for index in offset >> shift..=(end - 1) >> shift {
            let start = index << shift;
            let (low, high) = (offset.max(start) - start, end.min(start + (1 << shift)) - start);
            let at = start + low - offset;
            first =
                first.or(self.cell(index, record | ((1 << high) - (1 << low)), at).map(|other| (other, at)));
        }
        first
    }

    /// Records the access first and looks afterwards, so that of two threads at least one sees the other.
    #[inline(always)]
    fn cell(&self, index: usize, record: u64, at: usize) -> Option<u64> {
        let cell = self.cells.get(index);
        let (exclusive, shared) = (&cell[0], &cell[1]);
        let (first, second) = match record & CLASS {
            WRITES => (self.replace(exclusive, record), shared.load(SeqCst)),
            // A plain write must stay, for the atomic operations of other work-items to find.
            CLASS if !self.holds_plain_write(exclusive.load(Relaxed), record) => {
                (self.join(exclusive, cell, record), shared.load(SeqCst))
            }
            // Whatever conflicts with this read also conflicts with the work-item's own write.
            0 if self.is_own_write(exclusive.load(Relaxed), record) => return None,
            _ => {
                let second = self.join(shared, cell, record);
                (exclusive.load(SeqCst), second)
            }
        };
        if self.may_conflict(first, record) || self.may_conflict(second, record) {
            return [first, second].into_iter().find_map(|old| self.conflict(old, record, cell, at));
        }
        None
    }

    /// Whether nothing can race with `old` through this work-item any more.
    #[inline(always)]
    fn is_settled(&self, old: u64, record: u64) -> bool {
        match (old ^ record) & self.layout.group_mask {
            0 => self.layout.time(old) < self.fenced && old & SHARED_ACROSS_GROUPS == 0,
            _ => self.is_local,
        }
    }

    #[inline(always)]
    fn is_same_owner(&self, old: u64, record: u64) -> bool {
        (old ^ record) & self.layout.owner_mask == 0
    }

    #[inline(always)]
    fn is_own_write(&self, old: u64, record: u64) -> bool {
        self.is_own_alone(old, record) && record & BYTES & !old == 0
    }

    /// Whether `old` is a plain write by this work-item and no other, since its last barrier.
    #[inline(always)]
    fn is_own_alone(&self, old: u64, record: u64) -> bool {
        old & (CLASS | SHARED) == WRITES && (old ^ record) >> self.layout.item_shift == 0
    }

    fn holds_plain_write(&self, old: u64, record: u64) -> bool {
        old & CLASS == WRITES && !(self.is_local && self.is_settled(old, record))
    }

    #[inline(always)]
    fn may_conflict(&self, old: u64, record: u64) -> bool {
        old & record & BYTES != 0
            && (old | record) & WRITES != 0
            && old & record & ATOMIC == 0
            && !self.is_settled(old, record)
            && (!self.is_same_owner(old, record) || old & SHARED != 0)
    }

    /// Stores a plain write, and returns what was there.
    #[inline(always)]
    fn replace(&self, slot: &AtomicU64, record: u64) -> u64 {
        let old = if self.cells.is_shared { slot.swap(record, SeqCst) } else { slot.load(Relaxed) };
        let new = match () {
            () if old & BYTES & !record == 0 => record,
            () if self.is_own_alone(old, record) => record | old & BYTES,
            () => rows::extended(self.layout, old, record, self.access.facts.size as u32).unwrap_or(record),
        };
        if !self.cells.is_shared || new != record {
            slot.store(new, Relaxed);
        }
        old
    }

    /// Stores an access that others may make at the same time, and returns what was there. The first of
    /// several stays, since only it can tell that an earlier group was here.
    #[inline(always)]
    fn join(&self, slot: &AtomicU64, cell: &[AtomicU64], record: u64) -> u64 {
        let mut old = slot.load(Relaxed);
        loop {
            let is_same_class = (old ^ record) & CLASS == 0;
            let new = match () {
                () if old == 0 || self.is_settled(old, record) => record,
                () if !is_same_class => {
                    if old & CLASS == ATOMIC || (record & WRITES != 0 && self.is_same_owner(old, record)) {
                        record
                    } else {
                        old
                    }
                }
                () if self.is_same_owner(old, record) => {
                    if old & SHARED == 0 {
                        old | record & BYTES
                    } else {
                        old
                    }
                }
                () if old & BYTES & !record != 0 => old,
                () if (old ^ record) & self.layout.group_mask == 0 => old | SHARED,
                () => old | SHARED | SHARED_ACROSS_GROUPS,
            };
            if let Some(second) = cell.get(2).filter(|_| new & !old & SHARED != 0) {
                second.store(record, Relaxed);
            }
            if new == old {
                return old;
            }
            if !self.cells.is_shared {
                slot.store(new, Relaxed);
                return old;
            }
            match slot.compare_exchange(old, new, SeqCst, Relaxed) {
                Ok(_) => return old,
                Err(changed) => old = changed,
            }
        }
    }

    /// The record to report, if `old` is a race after all. It is `old` itself, with the work-item's own
    /// number, when the cell had no room for the other work-item.
    #[cold]
    fn conflict(&self, old: u64, record: u64, cell: &[AtomicU64], at: usize) -> Option<u64> {
        if !self.may_conflict(old, record) {
            return None;
        }
        if rows::is_row(old) {
            let mut writes = rows::writes(self.layout, old, self.facts(old)?.size as u32);
            return writes.find_map(|write| self.conflict(write, record, cell, at));
        }
        let (item, state) = (self.access.item, &self.access.worker.checks.races);
        let stands_for_others = self.is_same_owner(old, record)
            || self.layout.time(old) < self.fenced && (old ^ record) & self.layout.group_mask == 0;
        let second = cell
            .get(2)
            .map(|second| second.load(Relaxed))
            .filter(|second| (second ^ old) & CLASS == 0 && *second != 0);
        let other = second.filter(|_| stands_for_others).unwrap_or(old);
        let is_excused = state.is_otherwise_ordered(item, other, self.is_local)
            || (other == old && stands_for_others && state.has_acquired(item))
            || self.is_exchange_loop(old, record)
            || (old & CLASS == WRITES && record & CLASS == WRITES && self.writes_same_value(old, record, at));
        (!is_excused).then_some(other)
    }

    fn facts(&self, record: u64) -> Option<MemoryAccess> {
        self.access.worker.run.site(self.layout.site(record)).access()
    }

    /// The usual atomic addition of floats reads its first guess plainly, and the exchange verifies it.
    fn is_exchange_loop(&self, old: u64, record: u64) -> bool {
        let is_pair = |read, write| {
            self.facts(read).is_some_and(|read| read.feeds_exchange)
                && self.facts(write).is_some_and(|write| write.operation == Operation::CompareExchange)
        };
        is_pair(old, record) || is_pair(record, old)
    }

    /// Whether the bytes that both have written stay as they are.
    fn writes_same_value(&self, old: u64, record: u64, at: usize) -> bool {
        let access = self.access;
        if access.value.is_null() || access.worker.run.races.reports_same_value {
            return false;
        }
        let common = (old & record & BYTES) >> record.trailing_zeros();
        // SAFETY: these bytes are within both the access and its value.
        (0..4).filter(|byte| common >> byte & 1 != 0).all(|byte| unsafe {
            access.value.add(at + byte).read() == (access.address as *const u8).add(at + byte).read_volatile()
        })
    }
}
