//! What the checks hear of a launch's progress. They hear of memory accesses from compiled code itself.

use super::{Barrier, Item, Run, Strategy, Worker};
use crate::areas::Areas;
use crate::kernel::Kernel;
use crate::launch::{Aborted, Launch};

/// A value of this type is what the checks keep for one [`Run`].
pub trait Checker: Sized + Sync + 'static {
    /// What the checks keep for each [`Worker`].
    type WorkerState;
    /// What the checks keep for each [`Item`].
    type ItemState: Default;

    /// The checker may mark the areas whose accesses it must see.
    fn new(kernel: &Kernel, launch: &Launch, areas: &mut Areas, strategy: Strategy) -> Result<Self, Aborted>;

    fn new_worker(run: &Run<Self>) -> Result<Self::WorkerState, Aborted>;

    fn begin_item(item: &Item<Self>);

    fn begin_group(worker: &Worker<Self>);

    /// No member of `item`'s group or sub-group can go on, and not all of them wait at its `barrier`. They are let through
    /// all the same. `members` tells where each waits, from the work-item with the index `first` on.
    fn diverge(item: &Item<Self>, first: usize, members: &[Option<Barrier>], barrier: Barrier);

    /// The work-item goes on from a barrier.
    fn leave_barrier(item: &Item<Self>);

    /// For a sub-group's barrier, `sub_group` is the index of the sub-group's first work-item.
    fn pass_barrier(worker: &Worker<Self>, site: u32, fences: u32, sub_group: Option<usize>);

    /// Other groups may run before this one goes on.
    fn pause_group(worker: &Worker<Self>);

    fn end_group(worker: &Worker<Self>);
}
