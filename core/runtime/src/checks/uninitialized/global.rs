//! Follows unwritten bits through buffers. A bit that has once been written stays so.

use clgdb_kernel_abi::manifest::{Change, Operation};

use super::atomics::number;
use super::tags::{Shadow, as_unwritten, is_clean, is_computed};
use super::{after_update, is_exchange_in_doubt, offered, report};
use crate::checks::Access;
use crate::initialized::Initialized;

/// `start` counts from the start of the root allocation. Returns whether the access has fetched a shadow.
#[inline(always)]
pub fn check(access: &Access, index: usize, bytes: &Initialized, start: u64) -> bool {
    let state = &access.worker.checks.unwritten;
    let (end, (run_start, run_end)) = (start + access.facts.size, state.unpublished[index].get());
    match (access.facts.operation, offered(access, 0)) {
        (Operation::Read, _) if (run_start <= start && end <= run_end) || bytes.has(start..end) => {}
        (Operation::Write, None) if run_start <= start && start <= run_end && !access.facts.is_atomic => {
            state.unpublished[index].set((run_start, run_end.max(end)));
        }
        (Operation::Write, None) if !access.facts.is_atomic => {
            bytes.mark(run_start..run_end);
            state.unpublished[index].set((start, end));
        }
        (_, None) if bytes.has(start..end) => {}
        (_, written) => return UnwrittenAccess { access, index, bytes, start }.check(written),
    }
    false
}

/// An access that meets unwritten bits, in the memory or in the value.
struct UnwrittenAccess<'a> {
    access: &'a Access<'a>,
    index: usize,
    bytes: &'a Initialized,
    start: u64,
}

impl UnwrittenAccess<'_> {
    #[inline(never)]
    fn check(&self, written: Option<Shadow>) -> bool {
        let (worker, facts) = (self.access.worker, self.access.facts);
        worker.checks.unwritten.publish(worker);
        if facts.operation == Operation::Write {
            self.store(written);
            return false;
        }
        // SAFETY: the access has been found to lie in its region, whose bytes are at hand.
        let read = |at| unsafe { ((self.access.address + (at - self.start)) as *const u8).read_volatile() };
        if self.bytes.differs_from_baseline(self.start..self.start + facts.size, read) {
            self.mark_all();
        }
        let (bits, tags) = worker.checks.unwritten.fetched(facts.size);
        let tag = as_unwritten(worker.run.areas.all[self.index].origin);
        for ((bits, own), at) in bits.iter_mut().zip(tags).zip(self.start..) {
            *bits = !self.bytes.written_bits(at);
            *own = if *bits == 0 { 0 } else { tag };
        }
        match facts.operation {
            Operation::Read => {}
            Operation::Update => return self.update(bits, written),
            Operation::CompareExchange if is_exchange_in_doubt(self.access, bits) => {
                self.report_atomic();
                return false;
            }
            // Another group may yet make a compare-and-exchange succeed, so it counts as a store.
            _ => self.store(written),
        }
        !is_clean(bits)
    }

    fn store(&self, written: Option<Shadow>) {
        let Some(written) = written else { return self.mark_all() };
        // Setting some bits of a word and putting it back leaves its other bits as they were.
        let is_put_back = |tag: &u8| {
            let areas = self.access.worker.run.areas.all.iter().filter(|area| area.origin == *tag);
            self.access.facts.change == Change::Masked
                && areas.filter_map(|area| area.unwritten).any(|source| std::ptr::eq(source, self.bytes))
        };
        match written.tags().find(|tag| is_computed(tag) && !is_put_back(tag)) {
            Some(tag) => {
                report::stored(self.access, Some(self.index), tag);
                self.mark_all();
            }
            None => self.bytes.mark_bits(self.start, written.bits),
        }
    }

    /// Returns whether the old value's shadow is to be followed, since there is no finding yet.
    fn update(&self, old: &[u8], operand: Option<Shadow>) -> bool {
        let left = after_update(self.access, old);
        let is_mask = matches!(self.access.facts.change, Change::And | Change::Or);
        match operand {
            Some(operand) if left & !number(old) != 0 || left & number(operand.bits) != 0 => {
                report::stored(self.access, Some(self.index), operand.first_tag());
                self.mark_all();
            }
            _ if !is_mask && left.count_ones() as usize == 8 * old.len() => self.report_atomic(),
            _ => {
                self.bytes.mark_bits(self.start, &left.to_le_bytes()[..old.len()]);
                return !is_clean(old);
            }
        }
        false
    }

    fn report_atomic(&self) {
        let Access { worker, item, site, facts, address, .. } = *self.access;
        let (origin, offset) =
            (worker.run.areas.all[self.index].origin, address - worker.objects[self.index].base);
        worker.checks.unwritten.last_read.set((origin, self.index, offset, facts.size));
        report::origin(item, site, origin, || "an atomic operation uses".into());
        self.mark_all();
    }

    fn mark_all(&self) {
        self.bytes.mark(self.start..self.start + self.access.facts.size);
    }
}
