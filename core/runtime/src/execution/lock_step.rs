//! Keeps a sub-group's work-items in step, and counts what they do together.

use clgdb_kernel_abi::counts::{CounterKind, Totals};

use super::{Checker, Item, ItemStatus, Worker};

/// After so many polls that see nothing new, a work-item may be waiting for one behind it.
const STUCK_SPINS: u32 = 64;

impl<C: Checker> Item<C> {
    /// Waits until no work-item of the sub-group is at an earlier position. One that is deeper in calls is earlier.
    pub(crate) fn step(&self, position: u32) {
        self.give_way(ItemStatus::InStep(u64::from(!self.depth.get()) << 32 | u64::from(position)));
    }

    fn position(&self) -> Option<u64> {
        if let ItemStatus::InStep(at) = self.status.get() { Some(at) } else { None }
    }

    pub(crate) fn nest(&self, change: i32) {
        self.depth.set(self.depth.get().wrapping_add_signed(change));
    }

    pub(crate) fn count(&self, counter: usize) {
        self.worker().counts.borrow_mut()[counter].executions += 1;
    }

    /// `value` is a branch's way, an access's address, or a copy's bytes.
    pub(crate) fn observe(&self, counter: usize, value: u64) {
        let worker = self.worker();
        match worker.run.kernel.manifest().counters.kinds[counter] {
            // A generic pointer may lead to a private variable.
            CounterKind::Access { .. } if self.stack().contains(&value) => return,
            CounterKind::Access { bytes } => {
                let totals = &mut worker.counts.borrow_mut()[counter];
                *if worker.is_local(value) { &mut totals.local_bytes } else { &mut totals.global_bytes } +=
                    bytes;
            }
            // The group makes the copy together.
            CounterKind::GroupCopy => {
                if self.index.get() == 0 {
                    worker.counts.borrow_mut()[counter] +=
                        Totals { global_bytes: value, local_bytes: value, ..Totals::default() };
                }
                return;
            }
            _ => self.count(counter + value as usize),
        }
        self.observed.set(Some((counter, value)));
    }
}

impl<C: Checker> Worker<'_, C> {
    fn is_local(&self, address: u64) -> bool {
        address.wrapping_sub(self.local_memory.address() as u64) < self.local_memory.size() as u64
    }

    /// In each sub-group, lets the earliest work-items go on.
    pub(super) fn take_steps(&self) {
        for sub_group in self.items().chunks(self.group.sub_group_size as usize) {
            let Some(first) = self.next_position(sub_group) else { continue };
            let going = || sub_group.iter().filter(|item| item.position() == Some(first));
            if self.run.kernel.manifest().conduct.counts_accesses {
                self.compare(going().filter_map(|item| item.observed.take()).collect());
            }
            going().for_each(|item| item.status.set(ItemStatus::Ready));
        }
    }

    /// The position from which work-items go on now, if any do.
    fn next_position(&self, sub_group: &[Item<C>]) -> Option<u64> {
        if !sub_group.iter().any(Item::can_run) {
            return sub_group.iter().filter_map(Item::position).min();
        }
        // One that has got past the same poll may hold a lock. Any other goes on only if nothing else helps.
        let stuck = sub_group.iter().find(|item| item.can_run() && item.spins.get() >= STUCK_SPINS)?;
        let may_help =
            |item: &&Item<C>| self.is_overdue.get() || item.poll_sites.get() & stuck.last_poll.get() != 0;
        // The stuck ones get time to see what the helper has done.
        let waiting = sub_group.iter().filter(|item| item.spins.get() >= STUCK_SPINS && item.can_run());
        waiting.for_each(|item| item.spins.set(STUCK_SPINS - 3));
        sub_group.iter().filter(may_help).filter_map(Item::position).min()
    }

    /// `observed` has the counter and the value of each work-item that goes on now.
    fn compare(&self, mut observed: Vec<(usize, u64)>) {
        observed.sort_unstable();
        for together in observed.chunk_by(|one, other| one.0 == other.0) {
            let (counter, values) = (together[0].0, together.iter().map(|(_, value)| *value));
            self.counts.borrow_mut()[counter] += match self.run.kernel.manifest().counters.kinds[counter] {
                CounterKind::Access { bytes } => {
                    let (local, global): (Vec<_>, Vec<_>) =
                        values.partition(|address| self.is_local(*address));
                    self.run.memory_shape.cost(&global, &local, bytes)
                }
                _ => Totals { divergent: (together.first() != together.last()).into(), ..Totals::default() },
            };
        }
    }
}
