//! Which earlier accesses happen before a work-item's next one.
//!
//! Barriers are followed in every run. Atomic operations are followed only in a final run on one thread, where their order
//! is known: any other run that meets a conflict which they might order is cancelled.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_kernel_abi::fences::{DEVICE_SCOPE, Memory, Order, Scope, Signal};
use clgdb_kernel_abi::manifest::Operation;
use clgdb_model::finding::Kind;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::clock::{OBSERVED, STRICT, WEAK, relations_of};
use super::compact::{Tables, UpdateCache};
use super::copies::Copies;
use super::record::{ATOMIC, Layout, Records};
use super::releases::{Publisher, Releases};
use super::rules::Fence;
use super::shadow::{Cells, Span};
use super::shapes::Shapes;
use super::signals::{Barriers, GroupSignals, Link};
use crate::areas::Areas;
use crate::checks::{Access, Item, Run, Worker};
use crate::execution::Strategy;
use crate::kernel::Kernel;
use crate::launch::{Aborted, Launch};
use crate::process::PROCESS;

/// The most second readers that a group keeps. So many take 68 KiB.
const MOST_SECONDS: usize = 3584;

/// What the race check keeps for the whole launch.
pub struct LaunchState {
    pub layout: Layout,
    pub reports_same_value: bool,
    /// The records of global memory. [`Area::span`](crate::areas::Area::span) is an index into these.
    pub spans: Vec<Span>,
    pub packed: OnceLock<Shapes<Records>>,
    pub compact: Tables,
    /// Present if the run follows atomic operations.
    releases: Option<Mutex<Releases>>,
    pub shares_memory: bool,
    /// Whether a conflict has been judged by them, so that a parallel run would be in vain.
    has_used_releases: AtomicBool,
}

/// Whether one access happens before another.
pub enum Verdict {
    Ordered,
    /// Only as far as devices go beyond the specification.
    Unpromised(Option<Link>),
    Unordered(Option<Link>),
}

impl LaunchState {
    pub fn new(
        kernel: &Kernel,
        launch: &Launch,
        areas: &mut Areas,
        strategy: Strategy,
    ) -> Result<LaunchState, Aborted> {
        let layout =
            Layout::of(kernel, &launch.range).ok_or_else(|| Aborted("it has too many work-items".into()))?;
        let is_on = kernel.manifest().checks.has(Kind::DataRace);
        let is_needed = is_on
            && kernel.accesses.may_acquire
            && matches!(strategy, Strategy::Threads(1) | Strategy::Frugal);
        Ok(LaunchState {
            layout,
            reports_same_value: PROCESS.config.read().same_value_races,
            spans: match is_on || launch.trial.is_some() {
                true => Span::cover(&mut areas.all, launch, is_on.then_some(strategy))?,
                false => Vec::new(),
            },
            packed: OnceLock::new(),
            compact: Tables::default(),
            releases: is_needed.then(Mutex::default),
            shares_memory: is_needed && kernel.shares_memory(launch),
            has_used_releases: false.into(),
        })
    }

    pub fn needs_one_thread(&self) -> bool {
        self.has_used_releases.load(Relaxed)
    }
}

pub struct GroupState {
    /// Never cleared: another group's records mean nothing in local memory.
    pub local_cells: Cells,
    pub compact_updates: OnceCell<Box<UpdateCache>>,
    /// By address, the second readers that the cells of global memory have no room for, since that memory's last fence.
    seconds: RefCell<FxHashMap<u64, u64>>,
    /// The group and the time, as in a record.
    stamp: Cell<u64>,
    time: Cell<u64>,
    /// The site of the last barrier that any of the group's work-items passed.
    pub last_barrier: Cell<u32>,
    /// For each kind of [`Memory`], the time of the last barrier that fenced it.
    fenced: [Cell<u64>; 3],
    /// The sites of those barriers.
    pub fenced_at: [Cell<Option<u32>>; 3],
    sub_groups: RefCell<Vec<Barriers>>,
    pub copies: Copies,
    /// The time of the last barrier of the whole group.
    met: Cell<u64>,
    /// Present if the run follows atomic operations.
    signals: Option<RefCell<GroupSignals>>,
}

impl GroupState {
    pub fn new(run: &Run) -> Result<GroupState, Aborted> {
        let needs_cells =
            run.areas.all.iter().any(|area| area.local_addresses(0).is_some() && !area.is_sieved);
        let bytes = if run.checks.has(Kind::DataRace) && needs_cells { run.areas.local_bytes } else { 0 };
        Ok(GroupState {
            local_cells: Cells::local(bytes, run.kernel.accesses.splits_words)?,
            compact_updates: OnceCell::new(),
            seconds: RefCell::default(),
            stamp: Cell::new(0),
            time: Cell::new(0),
            last_barrier: Cell::new(0),
            fenced: Default::default(),
            fenced_at: Default::default(),
            sub_groups: RefCell::default(),
            copies: Copies::default(),
            met: Cell::new(0),
            signals: run.checker.races.releases.as_ref().map(|_| RefCell::default()),
        })
    }

    pub fn begin_group(&self, worker: &Worker) {
        self.set_time(worker, 0);
        self.fenced.iter().for_each(|time| time.set(0));
        self.fenced_at.iter().for_each(|site| site.set(None));
        self.sub_groups.borrow_mut().clear();
        self.copies.clear();
        self.met.set(0);
        self.seconds.borrow_mut().clear();
        self.signals.iter().for_each(|signals| signals.borrow_mut().begin_group(worker.group_size.get()));
    }

    fn set_time(&self, worker: &Worker, time: u64) {
        let layout = &worker.run.checker.races.layout;
        self.time.set(time);
        self.stamp.set(time << layout.time_shift | worker.group_index.get() << layout.group_shift);
    }

    /// `sub_group` is the index of the sub-group's first work-item.
    pub fn pass_barrier(&self, worker: &Worker, site: u32, fences: u32, sub_group: Option<usize>) {
        self.last_barrier.set(site);
        let (count, size) = (worker.group_size.get(), worker.group.sub_group_size as usize);
        let ticks = self.signals.as_ref().map_or(0, |signals| {
            let members = sub_group.map_or(0..count, |first| first..count.min(first + size));
            let scope = if fences & DEVICE_SCOPE == 0 { Scope::Group } else { Scope::Device };
            signals.borrow_mut().pass_barrier(members, Fence { flags: fences, scope, is_legacy: true })
        });
        let last = worker.run.checker.races.layout.last_time();
        let time = last.min(self.time.get() + ticks + 1);
        self.set_time(worker, time);
        if time == last {
            self.met.set(u64::MAX);
            return self.fenced.iter().for_each(|time| time.set(u64::MAX));
        }
        let fenced = Memory::ALL.into_iter().filter(|memory| fences & memory.fences() != 0);
        if let Some(first) = sub_group {
            let mut all = self.sub_groups.borrow_mut();
            all.resize(count.div_ceil(size), Barriers::default());
            all[first / size].any = time;
            return fenced.for_each(|memory| all[first / size].fenced[memory as usize] = time);
        }
        self.met.set(time);
        for memory in fenced {
            self.fenced[memory as usize].set(time);
            self.fenced_at[memory as usize].set(Some(site));
            if memory == Memory::Global {
                self.seconds.borrow_mut().clear();
            }
        }
    }

    /// The part of a record that tells who made the access, and when.
    #[inline(always)]
    pub fn stamp(&self, access: &Access, layout: &Layout) -> u64 {
        let stamp = self.stamp.get() | access.item.index.get() << layout.item_shift;
        let Some(signals) = &self.signals else { return stamp };
        layout.at_time(stamp, layout.last_time().min(self.time.get() + signals.borrow_mut().ticks(access)))
    }

    /// Whether the group, or any of its sub-groups, has passed a barrier since one of its records.
    pub fn has_barrier_since(&self, layout: &Layout, record: u64) -> bool {
        layout.time(record) < self.time.get()
    }

    /// A record of this group's with an earlier time than this is behind a barrier.
    #[inline(always)]
    pub fn fenced(&self, memory: Memory) -> u64 {
        self.fenced[memory as usize].get()
    }

    #[inline(never)]
    pub fn keep_second(&self, address: u64, record: u64) {
        let mut seconds = self.seconds.borrow_mut();
        if seconds.len() < MOST_SECONDS {
            seconds.insert(address, record);
        }
    }

    pub fn second(&self, address: u64) -> Option<u64> {
        self.seconds.borrow().get(&address).copied()
    }

    fn sub_group_barriers(&self, item: &Item) -> (u64, Barriers) {
        let index = item.index.get() / item.worker().group.sub_group_size;
        (index, self.sub_groups.borrow().get(index as usize).copied().unwrap_or_default())
    }

    pub fn pass_fence(&self, item: &Item, fence: Fence, order: Order) {
        if let Some(signals) = &self.signals {
            // A scope that is no constant may be one that is not followed.
            let is_followed = item.worker().run.kernel.manifest().has_sub_group_scope;
            let fence = Fence {
                scope: if is_followed { fence.scope } else { fence.scope.max(Scope::Group) },
                ..fence
            };
            signals.borrow_mut().pass_fence(item, self.time.get(), fence, order);
        }
    }

    /// Follows an access that has been checked, and is about to happen.
    #[inline(never)]
    pub fn follow(&self, access: &Access, signal: Signal, memory: Memory) {
        let (Some(signals), Some(releases)) = (&self.signals, &access.worker.run.checker.races.releases)
        else {
            return;
        };
        let (mut signals, mut releases) = (signals.borrow_mut(), releases.lock());
        if signal.may_acquire() && access.facts.operation != Operation::Write {
            signals.acquire(&releases, access, signal, memory);
        }
        let group = Barriers { fenced: self.fenced.each_ref().map(Cell::get), any: self.met.get() };
        let (index, sub_group) = self.sub_group_barriers(access.item);
        let teams = [(Publisher::Group, group), (Publisher::SubGroup(index as u32), sub_group)];
        signals.release(&mut releases, access, signal, memory, self.time.get(), teams);
    }

    pub fn has_acquired(&self, item: &Item, memory: Memory) -> bool {
        self.signals
            .as_ref()
            .is_some_and(|signals| signals.borrow().acquired(item) & relations_of(memory) != 0)
    }

    /// Whether a sub-group's barrier or atomic operations put another work-item's `record` before the access.
    pub fn judge(&self, access: &Access, record: u64, memory: Memory) -> Verdict {
        let Access { item, worker, .. } = *access;
        let (run, shared) = (worker.run, &worker.run.checker.races);
        let (layout, (sub_group, barriers)) = (&shared.layout, self.sub_group_barriers(item));
        let is_own_group = layout.group(record) == worker.group_index.get();
        if is_own_group
            && layout.item(record) / worker.group.sub_group_size == sub_group
            && layout.time(record) < barriers.fenced[memory as usize]
            && !self.copies.is_copying()
        {
            return Verdict::Ordered;
        }
        let (Some(signals), Some(releases)) = (&self.signals, &shared.releases) else {
            if !run.kernel.accesses.may_acquire {
                return Verdict::Unordered(None);
            }
            run.cancel_if_unordered();
            return Verdict::Ordered;
        };
        shared.has_used_releases.store(true, Relaxed);
        let (signals, releases, wanted) = (signals.borrow(), releases.lock(), relations_of(memory));
        let at = |time| signals.relations(&releases, item, (record, time), memory);
        let (mut found, link) = at(layout.time(record));
        // An atomic operation comes after the fence that makes it a release. Whoever has seen it may reset its counter.
        if record & ATOMIC != 0 && !access.facts.is_atomic && found & OBSERVED != 0 {
            found |= at(0).0;
        }
        // The idioms also count on a fence before a barrier that lacks its flag.
        if is_own_group
            && layout.time(record) < self.met.get()
            && signals.has_fenced(layout.item(record), layout.time(record), memory)
        {
            found |= WEAK;
        }
        match () {
            () if found & wanted & STRICT != 0 => Verdict::Ordered,
            () if found & wanted & WEAK != 0 => Verdict::Unpromised(link),
            () => Verdict::Unordered(link),
        }
    }
}
