//! Runs a group whose kernel has been cut at its barriers. One [`Item`] stands for each work-item in turn.

use clgdb_kernel_abi::fences::with_scope;
use clgdb_kernel_abi::group::ids;
use clgdb_kernel_abi::rounds::{Key, Stop};

use super::{Barrier, Checker, Item};

/// In place of a barrier's number, for a work-item that has finished before the others.
const LEFT: u16 = u16::MAX;

fn barrier(stop: &Stop) -> Option<Barrier> {
    let Key { barrier, fences, scope, turns } = stop.key;
    (!matches!(barrier, 0 | LEFT)).then(|| Barrier {
        site: stop.site,
        calls: stop.calls,
        turns,
        fences: with_scope(fences.into(), scope.into()),
        is_sub_group: false,
        is_shuffle: false,
    })
}

impl<C: Checker> Item<C> {
    /// Changes each work-item's stop. No round may be under way.
    fn for_each_stop(&self, frame_bytes: u64, mut change: impl FnMut(&mut Stop)) {
        for index in 0..self.worker().group_size.get() as u64 {
            // SAFETY: the stack begins with room for all frames, and compiled code uses them only during a round.
            change(unsafe { &mut *((self.frames.get() + index * frame_bytes) as *mut Stop) });
        }
    }

    /// # Safety
    /// As for [`Item::run`].
    pub(super) unsafe fn run_rounds(&self, frame_bytes: u64) {
        let (worker, size) = (self.worker(), self.worker().group_size.get());
        if self.ready_frames.replace(0) < size {
            self.for_each_stop(frame_bytes, |stop| *stop = Stop::default());
        }
        while !worker.run.is_given_up() {
            (worker.run.kernel.entry)();
            let are_alike = self.disagreement.replace(0) == 0;
            let next = match are_alike {
                // SAFETY: as in `for_each_stop`.
                true => barrier(unsafe { &*(self.frames.get() as *const Stop) }),
                false => self.settle_disagreement(frame_bytes),
            };
            let Some(Barrier { site, fences, .. }) = next else {
                return self.ready_frames.set(if are_alike { size } else { 0 });
            };
            C::pass_barrier(worker, site, fences, None);
            C::leave_barrier(self);
        }
    }

    /// Gives the first barrier at which any work-item waits, with the fences of all.
    #[cold]
    fn settle_disagreement(&self, frame_bytes: u64) -> Option<Barrier> {
        let mut stops = Vec::new();
        self.for_each_stop(frame_bytes, |stop| {
            stop.key.barrier = if stop.key.barrier == 0 { LEFT } else { stop.key.barrier };
            stops.push(*stop);
        });
        let members: Vec<_> = stops.iter().map(barrier).collect();
        let (index, first) =
            members.iter().enumerate().find_map(|(index, member)| Some((index, (*member)?)))?;
        self.stand_for(index as u64, &stops[index]);
        C::diverge(self, 0, &members, first);
        Some(Barrier { fences: members.iter().flatten().fold(0, |all, own| all | own.fences), ..first })
    }

    fn stand_for(&self, index: u64, stop: &Stop) {
        let [width, height, depth, _] = self.worker().group.size.get();
        let [x, y, z] = ids(index, [width, height, depth]);
        self.local_id.set([x, y, z, 0]);
        self.index.set(index);
        self.site.set(stop.site);
        self.calls.set(stop.calls);
        self.call_stack.iter().zip(stop.call_stack).for_each(|(own, kept)| own.set(kept));
    }
}
