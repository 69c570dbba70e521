//! What one access does to a cell, and which of the cell's records it races with.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use clgdb_kernel_abi::fences::{Memory, Scope};
use clgdb_kernel_abi::manifest::{MemoryAccess, Operation};

use super::order::Verdict;
use super::record::*;
use super::shadow::{Cells, Form};
use crate::checks::Access;

/// One access, as it goes through its cells. `at` is how far into the access a cell is.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub access: &'a Access<'a>,
    pub layout: &'a Layout,
    pub memory: Memory,
    /// Whether other threads update the cells meanwhile.
    pub is_shared: bool,
    pub fenced: u64,
}

/// The first record that an access conflicts with, and how far into the access that is.
pub type Conflict = Option<(u64, usize)>;

/// What an access did to a copy of a cell.
pub struct Step {
    pub records: Records,
    pub conflict: Option<u64>,
    /// Whether a like access must go through its own cell too: whether it is a race may depend on the
    /// value there, and a second reader is kept for each address.
    pub is_uncacheable: bool,
}

impl Visit<'_> {
    /// For each cell that the access reaches: its index, the bytes there, and `at`.
    #[inline(always)]
    pub fn parts(&self, offset: usize, form: Form) -> impl Iterator<Item = (usize, u64, usize)> {
        let (shift, end) = (form.shift(), offset + self.access.facts.size as usize);
        (offset >> shift..((end - 1) >> shift) + 1).map(move |index| {
            let start = index << shift;
            let (low, high) = (offset.max(start) - start, end.min(start + (1 << shift)) - start);
            (index, (1 << high) - (1 << low), start + low - offset)
        })
    }

    #[inline(never)]
    pub fn cells(&self, cells: &Cells, offset: usize, record: u64) -> Conflict {
        let mut first = None;
        for (index, bytes, at) in self.parts(offset, cells.form) {
            first = first.or(self.cell(cells.get(index), record | bytes, at).map(|other| (other, at)));
        }
        first
    }

    /// Like [`Visit::cells`], but leaves no record.
    #[inline(never)]
    pub fn look(&self, cells: &Cells, offset: usize, record: u64) -> Conflict {
        self.parts(offset, cells.form).find_map(|(index, bytes, at)| {
            let cell = cells.get(index);
            let olds = cell[..2].iter().map(|slot| slot.load(Relaxed));
            let mut rivals = olds.filter(|old| self.may_conflict(*old, record | bytes));
            Some((rivals.find_map(|old| self.conflict(old, record | bytes, cell, at))?, at))
        })
    }

    /// For the forms that keep their records in less room.
    #[inline(always)]
    pub fn unshared(&self, before: Records, record: u64, at: usize) -> Step {
        let slots = before.map(AtomicU64::new);
        let conflict = Visit { is_shared: false, ..*self }.cell(&slots, record, at);
        let records = slots.map(AtomicU64::into_inner);
        let is_uncacheable =
            |(old, new): (u64, u64)| self.may_conflict(old, record) || new & !old & SHARED != 0;
        Step { records, conflict, is_uncacheable: before.into_iter().zip(records).any(is_uncacheable) }
    }

    /// Records the access first and looks afterwards, so that of two threads at least one sees the other.
    #[inline(always)]
    pub fn cell(&self, cell: &[AtomicU64], record: u64, at: usize) -> Option<u64> {
        let (exclusive, shared) = (&cell[0], &cell[1]);
        let (first, second) = match record & CLASS {
            WRITES => (self.replace(exclusive, record), shared.load(SeqCst)),
            // A plain write must stay, for the atomic operations of other work-items to find.
            CLASS if !self.holds_plain_write(exclusive.load(Relaxed), record) => {
                (self.join(exclusive, cell, record, at), shared.load(SeqCst))
            }
            // Whatever conflicts with this read also conflicts with the work-item's own write.
            0 if self.is_own_write(exclusive.load(Relaxed), record) => return None,
            _ => {
                let second = self.join(shared, cell, record, at);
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
    pub fn is_settled(&self, old: u64, record: u64) -> bool {
        match self.is_same_group(old, record) {
            true => self.layout.time(old) < self.fenced && old & SHARED_ACROSS_GROUPS == 0,
            false => self.memory == Memory::Local,
        }
    }

    /// The settled record `old`, at the latest time that leaves it so.
    #[inline(always)]
    pub fn just_before_fence(&self, old: u64, record: u64) -> u64 {
        self.layout.at_time(old, self.fenced.min(self.layout.time(record)) - 1)
    }

    #[inline(always)]
    fn is_same_group(&self, one: u64, other: u64) -> bool {
        (one ^ other) & self.layout.group_mask == 0
    }

    #[inline(always)]
    pub fn is_same_owner(&self, old: u64, record: u64) -> bool {
        (old ^ record) & self.layout.owner_mask == 0
    }

    /// Whether `old` is a plain write of these bytes by this work-item, since its last barrier.
    #[inline(always)]
    fn is_own_write(&self, old: u64, record: u64) -> bool {
        old & CLASS == WRITES && (old ^ record) >> self.layout.item_shift == 0 && record & BYTES & !old == 0
    }

    fn holds_plain_write(&self, old: u64, record: u64) -> bool {
        old & CLASS == WRITES && !(self.memory == Memory::Local && self.is_settled(old, record))
    }

    #[inline(always)]
    pub fn may_conflict(&self, old: u64, record: u64) -> bool {
        old & record & BYTES != 0
            && (old | record) & WRITES != 0
            && (old & record & ATOMIC == 0
                || ((old | record) & GROUP_SCOPE != 0
                    && (!self.is_same_group(old, record) || self.layout.has_sub_group_scope)))
            && !self.is_settled(old, record)
            && (!self.is_same_owner(old, record) || old & SHARED != 0)
    }

    /// Stores a plain write, and returns what was there.
    #[inline(always)]
    fn replace(&self, slot: &AtomicU64, record: u64) -> u64 {
        if self.is_shared {
            return slot.swap(record, SeqCst);
        }
        let old = slot.load(Relaxed);
        slot.store(record, Relaxed);
        old
    }

    /// Stores an access that others may make at the same time, and returns what was there. The first of
    /// several stays, since only it can tell that an earlier group was here.
    #[inline(always)]
    fn join(&self, slot: &AtomicU64, cell: &[AtomicU64], record: u64, at: usize) -> u64 {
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
                () if self.is_same_group(old, record) => old | SHARED,
                () => old | SHARED | SHARED_ACROSS_GROUPS,
            };
            if new & !old & SHARED != 0 {
                self.keep_second(cell, old, record, at);
            }
            if new == old {
                return old;
            }
            if !self.is_shared {
                slot.store(new, Relaxed);
                return old;
            }
            match slot.compare_exchange(old, new, SeqCst, Relaxed) {
                Ok(_) => return old,
                Err(changed) => old = changed,
            }
        }
    }

    /// `record` is the second to share `first`'s slot. It is the rival if the first one's work-item writes later.
    #[inline(always)]
    fn keep_second(&self, cell: &[AtomicU64], first: u64, record: u64, at: usize) {
        let worker = self.access.worker;
        match cell.get(2) {
            Some(second) => second.store(record, Relaxed),
            None if worker.run.kernel.facts.pauses && self.is_same_group(first, record) => {
                worker.checks.races.keep_second(self.cell_address(record, at), record);
            }
            None => {}
        }
    }

    fn second(&self, cell: &[AtomicU64], record: u64, at: usize) -> Option<u64> {
        match cell.get(2) {
            Some(second) => Some(second.load(Relaxed)),
            None => self.access.worker.checks.races.second(self.cell_address(record, at)),
        }
    }

    fn cell_address(&self, record: u64, at: usize) -> u64 {
        self.access.address + at as u64 - u64::from(record.trailing_zeros())
    }

    /// The record to report, if `old` is a race after all. When the rival is one of the others that `old`
    /// stands for, and there was no room for it, the record has the work-item's own number.
    #[cold]
    fn conflict(&self, old: u64, record: u64, cell: &[AtomicU64], at: usize) -> Option<u64> {
        if !self.may_conflict(old, record) {
            return None;
        }
        let state = &self.access.worker.checks.races;
        let stands_for_others = self.is_same_owner(old, record)
            || self.layout.time(old) < self.fenced && self.is_same_group(old, record);
        let is_rival = |second: &u64| (second ^ old) & CLASS == 0 && self.may_conflict(*second, record);
        let other = match stands_for_others.then(|| self.second(cell, record, at).filter(is_rival)) {
            None => old,
            Some(Some(second)) => second,
            Some(None) if state.has_acquired(self.access.item, self.memory) => return None,
            // The lost rival may be a copy that has ended.
            Some(None) if self.layout.copier != 0 && old & SHARED_ACROSS_GROUPS == 0 => return None,
            Some(None) => old & !self.layout.owner_mask | record & self.layout.owner_mask,
        };
        // The list of copies in flight judges the group's own.
        let is_excused = (self.layout.is_copy(other) && !self.layout.is_across_groups(record, other))
            || self.are_atomic_together(other, record)
            || self.is_exchange_loop(old, record)
            || (old & CLASS == WRITES && record & CLASS == WRITES && self.writes_same_value(old, record, at))
            || matches!(state.judge(self.access, other, self.memory), Verdict::Ordered);
        (!is_excused).then_some(other)
    }

    pub fn facts(&self, record: u64) -> Option<MemoryAccess> {
        self.access.worker.run.site(self.layout.site(record)).access()
    }

    /// Whether two accesses of one group are atomic, in scopes that hold both work-items.
    fn are_atomic_together(&self, other: u64, record: u64) -> bool {
        let sub_group = |record| self.layout.item(record) / self.access.worker.group.sub_group_size;
        let is_narrow = |record| {
            self.facts(record).and_then(|it| it.signal).is_some_and(|it| it.scope == Scope::SubGroup)
        };
        other & record & ATOMIC != 0
            && self.is_same_group(other, record)
            && (sub_group(other) == sub_group(record) || !(is_narrow(other) || is_narrow(record)))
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
        if access.value.is_null() || access.worker.run.checker.races.reports_same_value {
            return false;
        }
        let common = (old & record & BYTES) >> record.trailing_zeros();
        // SAFETY: these bytes are within both the access and its value.
        (0..4).filter(|byte| common >> byte & 1 != 0).all(|byte| unsafe {
            access.value.add(at + byte).read() == (access.address as *const u8).add(at + byte).read_volatile()
        })
    }
}
