//! Runs one group at a time: its memory, the order of its work-items, and its barriers.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

use clgdb_files::inject::panic_at;
use clgdb_kernel_abi::counts::Totals;
use clgdb_kernel_abi::group::{Group, ids};
use clgdb_kernel_abi::object::Object;
use clgdb_kernel_abi::sieve::Sieve;

use super::{Barrier, Checker, Item, ItemStatus, Run, order};
use crate::areas::Storage;
use crate::findings::Findings;
use crate::launch::Aborted;
use crate::pages::Pages;

/// A turn is a round in which a work-item that polls gave way. After so many with no change, or so many
/// in all, the group makes room for others: it may be waiting for one that has not started.
const IDLE_TURNS: u32 = 8;
const MOST_TURNS: u32 = 64;

/// Gives each work-item of a group a stack, and runs it there.
pub trait ItemRunner<C: Checker> {
    /// A new group begins. Each item needs [`Item::attach`] before it runs.
    fn start(&mut self, items: &[Item<C>]);

    /// Calls `item.run()`, or returns from its pause after `item.enter()`. Returns once the item pauses
    /// again or its status is `Done`. An error abandons the group.
    fn resume(&mut self, item: &Item<C>) -> Result<(), Aborted>;

    /// Resumes each work-item that can run, in order.
    fn resume_all(&mut self, items: &[Item<C>]) -> Result<(), Aborted> {
        items.iter().filter(|item| item.can_run()).try_for_each(|item| self.resume(item))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// The group's work-items may be waiting for memory to change. Some got further first, if `advanced`.
    Stalled {
        advanced: bool,
    },
}

/// Several threads may use a worker, one at a time.
pub struct Worker<'a, C: Checker> {
    pub run: &'a Run<'a, C>,
    pub group: Group,
    /// One for each of the run's areas.
    pub objects: Vec<Object>,
    pub sieves: Vec<Sieve>,
    items: OnceCell<Box<[Item<C>]>>,
    /// The linear index of the group at hand, and its number of work-items.
    pub group_index: Cell<u64>,
    pub group_size: Cell<usize>,
    pub local_memory: Pages,
    /// Takes the writes that must not happen.
    pub sink: Pages,
    _zeros: Pages,
    /// For the collective functions.
    pub slots: RefCell<Vec<u64>>,
    /// Whether a poll in this round saw a new value, and whether one gave way.
    pub has_advanced: Cell<bool>,
    pub has_given_way: Cell<bool>,
    pub findings: RefCell<Findings>,
    /// One for each of the kernel's counters.
    pub counts: RefCell<Vec<Totals>>,
    /// How often the group at hand has had its work-items resumed.
    rounds: Cell<u64>,
    /// Whether the whole launch has stood still for a while during this group.
    pub(super) is_overdue: Cell<bool>,
    pub checks: C::WorkerState,
}

impl<'a, C: Checker> Worker<'a, C> {
    pub fn new(run: &'a Run<'a, C>) -> Result<Box<Self>, Aborted> {
        panic_at("engine-worker");
        let (local_memory, zeros) =
            (Pages::zeroed(run.areas.local_bytes)?, Pages::zeroed(2 * run.kernel.accesses.largest)?);
        let mut objects = run.areas.objects(local_memory.address());
        let sieves: Vec<Sieve> = objects.iter().map(|_| Sieve::default()).collect();
        objects
            .iter_mut()
            .zip(&sieves)
            .for_each(|(object, sieve)| object.sieve = std::ptr::from_ref(sieve) as u64);
        let arguments = run.areas.arguments.as_ptr();
        let worker = Box::new(Worker {
            run,
            group: Group::new(
                &run.launch.range,
                run.launch.sub_group_size,
                objects.as_ptr(),
                arguments,
                zeros.address() as _,
            ),
            objects,
            sieves,
            items: OnceCell::new(),
            group_index: Cell::new(0),
            group_size: Cell::new(0),
            local_memory,
            sink: Pages::zeroed(zeros.size())?,
            _zeros: zeros,
            slots: RefCell::default(),
            is_overdue: Cell::new(false),
            has_advanced: Cell::new(false),
            has_given_way: Cell::new(false),
            findings: RefCell::default(),
            counts: vec![Totals::default(); run.kernel.manifest().counters.kinds.len()].into(),
            rounds: Cell::new(0),
            checks: C::new_worker(run)?,
        });
        let count =
            if run.kernel.manifest().loops_over_group { 1 } else { run.launch.range.local.iter().product() };
        let address = std::ptr::from_ref(&*worker).cast();
        worker.items.get_or_init(|| (0..count).map(|_| Item::new(address, &worker.group)).collect());
        Ok(worker)
    }

    /// The work-items of the group at hand, by linear local id.
    pub fn items(&self) -> &[Item<C>] {
        let all = self.items.get().map_or(&[][..], |items| items);
        &all[..self.group_size.get().min(all.len())]
    }

    /// Sets up the group with this linear index. The previous group need not have finished.
    pub fn begin_group(&self, index: u64) {
        let size = self.group.move_to(&self.run.launch.range, index);
        self.group_index.set(index);
        self.rounds.set(0);
        self.is_overdue.set(false);
        self.group_size.set(size.iter().product::<u64>() as usize);
        for (index, item) in self.items().iter().enumerate() {
            item.restart(ids(index as u64, size), index);
        }
        // SAFETY: the memory is this worker's, and no work-item runs now.
        unsafe { std::ptr::write_bytes(self.local_memory.address() as *mut u8, 0, self.local_memory.size()) };
        C::begin_group(self);
    }

    /// Begins a group and runs it, as far as it gets.
    pub fn run_group(&self, index: u64, runner: &mut impl ItemRunner<C>) -> Result<Progress, Aborted> {
        self.begin_group(index);
        runner.start(self.items());
        if !self.run.kernel.manifest().loops_over_group {
            return self.advance(runner);
        }
        runner.resume_all(self.items())?;
        if !self.run.is_given_up() {
            C::end_group(self);
        }
        self.run.outcome().map(|()| Progress::Finished)
    }

    /// Runs the work-items in turn, each until it pauses, and lets them through their barriers.
    pub fn advance(&self, runner: &mut impl ItemRunner<C>) -> Result<Progress, Aborted> {
        let (mut turns, mut idle_turns, mut advanced) = (0, 0, false);
        while idle_turns < IDLE_TURNS && turns < MOST_TURNS {
            let could_run = self.items().iter().filter(|item| item.can_run()).count();
            match self.run.order.seed {
                None => runner.resume_all(self.items())?,
                Some(seed) => self.resume_shuffled(runner, seed)?,
            }
            self.run.outcome()?;
            if self.run.is_abandoned() {
                return Ok(Progress::Finished);
            }
            if self.run.kernel.manifest().conduct.keeps_lock_step {
                self.take_steps();
            }
            let (mut can_run, mut waiting, mut in_sub_groups) = (0, false, false);
            for item in self.items() {
                match item.status.get() {
                    ItemStatus::Ready | ItemStatus::Spinning | ItemStatus::InStep(_) => can_run += 1,
                    ItemStatus::Waiting(Barrier { is_sub_group: true, .. }) => in_sub_groups = true,
                    ItemStatus::Waiting(_) => waiting = true,
                    ItemStatus::Done => {}
                }
            }
            let (runnable, moved) = (can_run > 0, can_run < could_run);
            if in_sub_groups {
                let (size, end) = (self.group.sub_group_size as usize, self.items().len());
                (0..end).step_by(size).for_each(|first| self.release(first..end.min(first + size), true));
            } else if !runnable && waiting {
                self.release(0..self.items().len(), false);
            } else if !runnable {
                C::end_group(self);
                return Ok(Progress::Finished);
            }
            let is_turn = u32::from(self.has_given_way.take());
            turns += is_turn;
            (idle_turns, advanced) =
                if self.has_advanced.take() || moved { (0, true) } else { (idle_turns + is_turn, advanced) };
        }
        C::pause_group(self);
        Ok(Progress::Stalled { advanced })
    }

    fn resume_shuffled(&self, runner: &mut impl ItemRunner<C>, seed: u64) -> Result<(), Aborted> {
        let (items, round) = (self.items(), self.rounds.replace(self.rounds.get() + 1));
        let order = order::items(seed, self.group_index.get(), round, items.len());
        order.map(|at| &items[at]).filter(|item| item.can_run()).try_for_each(|item| runner.resume(item))
    }

    /// Lets these work-items past their barrier, once none of them can do anything else.
    fn release(&self, members: Range<usize>, is_sub_group: bool) {
        let items = &self.items()[members.clone()];
        let barrier_of =
            |item: &Item<C>| item.barrier().filter(|barrier| barrier.is_sub_group == is_sub_group);
        let Some((leader, first)) = items.iter().find_map(|item| Some((item, barrier_of(item)?))) else {
            return;
        };
        let mut fences = first.fences;
        if items.iter().any(|item| item.status.get() != ItemStatus::Waiting(first)) {
            if items.iter().any(Item::can_run) {
                return;
            }
            if let Some(shuffle) = next_shuffle(items) {
                let here = items.iter().filter(|item| item.status.get() == shuffle);
                return here.for_each(|item| item.status.set(ItemStatus::Ready));
            }
            C::diverge(leader, members.start, &Vec::from_iter(items.iter().map(Item::barrier)), first);
            fences = items.iter().filter_map(barrier_of).fold(0, |all, barrier| all | barrier.fences);
        }
        items
            .iter()
            .filter(|item| barrier_of(item).is_some())
            .for_each(|item| item.status.set(ItemStatus::Ready));
        C::pass_barrier(self, first.site, fences, is_sub_group.then_some(members.start));
    }

    /// Points the debugger's view of each local and program-scope variable at this worker's.
    pub fn publish_variables(&self) {
        for (index, object) in
            self.objects.iter().enumerate().take(self.run.kernel.manifest().shared_variables)
        {
            let pointer = self.run.kernel.code.symbol(&clgdb_kernel_abi::symbols::variable_symbol(index));
            if let Some(pointer) =
                pointer.filter(|_| !matches!(self.run.areas.all[index].storage, Storage::Nothing))
            {
                // SAFETY: the symbol is a pointer variable that only a debugger reads.
                unsafe { (pointer as *mut u64).write_volatile(object.base) };
            }
        }
    }
}

/// Of the shuffles at which parts of a sub-group wait, the one to go on with: one that has begun, else
/// the first whose work-items have all their partners there. The rest wait for these to catch up.
fn next_shuffle<C: Checker>(sub_group: &[Item<C>]) -> Option<ItemStatus> {
    let lacks_partner = |item: &Item<C>| {
        let partner = item.partner.get().and_then(|partner| sub_group.get(partner as usize));
        partner.is_some_and(|partner| ![item.status.get(), ItemStatus::Done].contains(&partner.status.get()))
    };
    let rank = |item: &Item<C>| {
        let state @ ItemStatus::Waiting(Barrier { is_shuffle: true, site, .. }) = item.status.get() else {
            return None;
        };
        let is_incomplete = sub_group.iter().filter(|other| other.status.get() == state).any(lacks_partner);
        Some(((item.partner.get().is_some(), is_incomplete, site), state))
    };
    sub_group.iter().filter_map(rank).min_by_key(|(rank, _)| *rank).map(|(_, state)| state)
}

impl<C: Checker> Drop for Worker<'_, C> {
    fn drop(&mut self) {
        C::pause_group(self);
        self.run.findings.lock().merge(self.findings.take());
        self.run.counts.lock().iter_mut().zip(self.counts.take()).for_each(|(sum, own)| *sum += own);
    }
}
