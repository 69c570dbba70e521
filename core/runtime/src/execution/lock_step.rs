//! Keeps a sub-group's work-items in step, and counts what they do together.

use clgdb_kernel_abi::counts::{CounterKind, Totals};

use super::{Checker, Item, ItemStatus, Worker};

impl<C: Checker> Item<C> {
    /// Waits until no work-item of the sub-group is at an earlier position. One that is deeper in calls is earlier.
    pub(crate) fn step(&self, position: u32) {
        self.give_way(ItemStatus::InStep(u64::from(!self.depth.get()) << 32 | u64::from(position)));
    }

    pub(crate) fn nest(&self, change: i32) {
        self.depth.set(self.depth.get().wrapping_add_signed(change));
    }

    pub(crate) fn count(&self, counter: usize) {
        self.worker().counts.borrow_mut()[counter].executions += 1;
    }

    /// `value` is a branch's way, or an access's address.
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
        let position =
            |item: &Item<C>| if let ItemStatus::InStep(at) = item.status.get() { Some(at) } else { None };
        for sub_group in self.items().chunks(self.group.sub_group_size as usize) {
            let Some(first) = sub_group.iter().filter_map(position).min() else { continue };
            // A work-item that polls may be waiting for one behind it, as for a lock.
            let is_polling = sub_group.iter().any(|item| item.status.get() == ItemStatus::Spinning);
            if !is_polling && sub_group.iter().any(Item::can_run) {
                continue;
            }
            let going =
                || sub_group.iter().filter(|item| position(item).is_some_and(|at| at == first || is_polling));
            if self.run.kernel.manifest().conduct.counts_accesses {
                self.compare(going().filter_map(|item| item.observed.take()).collect());
            }
            going().for_each(|item| item.status.set(ItemStatus::Ready));
        }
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
