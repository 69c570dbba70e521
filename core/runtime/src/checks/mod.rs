//! The kernel checks, a module for each. They hear of accesses from compiled code, and of groups and barriers
//! through [`AllChecks`].

pub mod access;
pub mod arithmetic;
pub mod barriers;
pub mod bounds;
mod call_stack;
mod faults;
mod flags;
pub mod flaws;
pub mod images;
mod kept_pointers;
pub mod race;
mod runaway;
mod sieve;
mod subjects;
pub mod uninitialized;

use std::cell::{Cell, RefCell};

use clgdb_model::finding::Kind;

use crate::areas::Areas;
use crate::execution::{self, Barrier, Checker, Strategy};
use crate::kernel::Kernel;
use crate::launch::{Aborted, Launch};
use access::Access;

pub type Run<'a> = execution::Run<'a, AllChecks>;
pub type Worker<'a> = execution::Worker<'a, AllChecks>;
pub type Item = execution::Item<AllChecks>;

/// What the checks remember about the whole launch.
pub struct AllChecks {
    races: race::LaunchState,
}

/// What the checks remember about the group at hand.
pub struct WorkerState {
    pub(crate) races: race::GroupState,
    unwritten: uninitialized::GroupState,
    sieves: sieve::Sieves,
    copies: RefCell<barriers::Copies>,
    pub(crate) kept_pointers: RefCell<kept_pointers::KeptPointers>,
}

/// What the checks remember about one work-item.
#[derive(Default)]
pub struct ItemState {
    /// What the work-item must report when it goes on from its barrier.
    divergence: Cell<Option<barriers::Divergence>>,
    /// The work-item's index and the site, when it last made an address from a value that is not to be trusted.
    tagged_address: Cell<Option<(u64, u32)>>,
    runaway: runaway::Runaway,
}

impl Checker for AllChecks {
    type WorkerState = WorkerState;
    type ItemState = ItemState;

    fn new(kernel: &Kernel, launch: &Launch, areas: &mut Areas, strategy: Strategy) -> Result<Self, Aborted> {
        if strategy.can_be_undone() && kernel.manifest().checks.has(Kind::DataRace) {
            sieve::choose(kernel, areas);
        }
        Ok(AllChecks { races: race::LaunchState::new(kernel, launch, areas, strategy)? })
    }

    fn new_worker(run: &Run) -> Result<WorkerState, Aborted> {
        Ok(WorkerState {
            races: race::GroupState::new(run)?,
            unwritten: uninitialized::GroupState::new(run)?,
            sieves: sieve::Sieves::new(run)?,
            copies: RefCell::default(),
            kept_pointers: RefCell::default(),
        })
    }

    #[inline]
    fn begin_item(item: &Item) {
        item.checks.divergence.set(None);
        item.checks.tagged_address.set(None);
        item.checks.runaway.restart();
    }

    fn begin_group(worker: &Worker) {
        worker.checks.races.begin_group(worker);
        if worker.run.kernel.manifest().follows_values {
            worker.checks.unwritten.begin_group(worker);
        }
        worker.checks.sieves.begin_group(worker);
        worker.checks.copies.take();
        worker.checks.kept_pointers.borrow_mut().clear();
    }

    fn diverge(item: &Item, first: usize, members: &[Option<Barrier>], barrier: Barrier) {
        barriers::note_divergence(item, first, members, barrier);
    }

    fn leave_barrier(item: &Item) {
        barriers::leave(item);
    }

    fn pass_barrier(worker: &Worker, site: u32, fences: u32, sub_group: Option<usize>) {
        if !worker.run.checks.has(Kind::DataRace) {
            return;
        }
        worker.checks.races.pass_barrier(worker, site, fences, sub_group);
        if sub_group.is_none() {
            worker.checks.sieves.pass_barrier(worker, fences);
        }
    }

    fn pause_group(worker: &Worker) {
        worker.checks.unwritten.publish(worker);
        worker.checks.sieves.publish(worker);
    }

    fn end_group(worker: &Worker) {
        Self::pause_group(worker);
        barriers::check_copies_ended(worker);
    }
}
