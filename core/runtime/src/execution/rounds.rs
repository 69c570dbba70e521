//! Runs a group whose kernel has been cut at its barriers. One [`Item`] stands for each work-item in turn.

use clgdb_kernel_abi::fences::with_scope;
use clgdb_kernel_abi::group::ids;
use clgdb_kernel_abi::rounds::{Place, Stop};

use super::{Barrier, Checker, Item};

fn barrier(stop: &Stop) -> Option<Barrier> {
    let Place { resume, fences, scope, site, turns } = stop.place;
    (resume != Stop::DONE).then(|| Barrier {
        site,
        calls: stop.calls,
        turns,
        fences: with_scope(fences.into(), scope.into()),
        is_sub_group: false,
        is_shuffle: false,
    })
}

/// The same test as on the two barriers, but quick enough for every work-item in every round.
#[inline(always)]
fn is_alike(one: &Stop, other: &Stop) -> bool {
    bytemuck::cast::<_, u128>(one.place) == bytemuck::cast(other.place) && one.calls == other.calls
}

impl<C: Checker> Item<C> {
    /// # Safety
    /// As for [`Item::run`].
    pub(super) unsafe fn run_rounds(&self, frame_bytes: u64) {
        let (worker, frames) = (self.worker(), self.frames.get());
        let are_new = worker.group_size.get() > self.used_frames.get();
        self.used_frames.update(|used| used.max(worker.group_size.get()));
        let places =
            (0..worker.group_size.get() as u64).map(move |index| (frames + index * frame_bytes) as *mut Stop);
        // SAFETY: the stack begins with room for all frames, and compiled code uses them only during a round.
        let stops = || places.clone().map(|place| unsafe { &*place });
        for place in places.clone() {
            // SAFETY: likewise.
            let stop = unsafe { &mut *place };
            // A work-item that has finished has left all its calls.
            if are_new { *stop = Stop::default() } else { stop.place = Place::default() }
        }
        while !worker.run.is_given_up() {
            (worker.run.kernel.entry)();
            let Some((index, stop)) = stops().enumerate().find(|(_, stop)| stop.place.resume != Stop::DONE)
            else {
                return;
            };
            let first = barrier(stop).expect("it is not done");
            let mut fences = first.fences;
            if !stops().all(|other| is_alike(other, stop)) {
                let members: Vec<_> = stops().map(barrier).collect();
                fences = members.iter().flatten().fold(0, |all, barrier| all | barrier.fences);
                self.stand_for(index as u64, stop);
                C::diverge(self, 0, &members, first);
            }
            C::pass_barrier(worker, first.site, fences, None);
            C::leave_barrier(self);
        }
    }

    fn stand_for(&self, index: u64, stop: &Stop) {
        let [width, height, depth, _] = self.worker().group.size.get();
        let [x, y, z] = ids(index, [width, height, depth]);
        self.local_id.set([x, y, z, 0]);
        self.index.set(index);
        self.site.set(stop.place.site);
        self.calls.set(stop.calls);
        self.call_stack.iter().zip(stop.call_stack).for_each(|(own, kept)| own.set(kept));
    }
}
