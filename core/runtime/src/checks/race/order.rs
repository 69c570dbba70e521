//! Which earlier accesses happen before a work-item's next one.
//!
//! Barriers are exact. Order through atomic operations, as in a lock, is taken generously: an access that
//! its work-item has released since comes before anything by a work-item that has acquired.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use clgdb_kernel_abi::fences::Memory;
use clgdb_model::finding::Kind;
use rustc_hash::FxHashMap;

use super::compact::{Tables, UpdateCache};
use super::copies::Copies;
use super::record::{Layout, MANY_RELEASES, RELEASES_SHIFT, Records};
use super::shadow::{Cells, Span};
use super::shapes::Shapes;
use crate::areas::Areas;
use crate::checks::{Access, Item, Run, Worker};
use crate::execution::Strategy;
use crate::kernel::Kernel;
use crate::launch::{Aborted, Launch};
use crate::pages::Pages;
use crate::process::PROCESS;

const ADDRESS_BUCKETS: usize = 8191;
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
    releases: Option<Releases>,
}

struct Releases {
    /// How many releases each work-item has made.
    by_item: Pages,
    /// Each group's time at its latest release.
    by_group: Pages,
    /// Whether a release was made at an address with this hash.
    by_address: Pages,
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
        let releases = || -> Result<Releases, Aborted> {
            let by_item = Pages::zeroed(layout.owner(u64::MAX) + 1)?;
            let by_group = Pages::zeroed(4 * (layout.group(u64::MAX) as usize + 1))?;
            Ok(Releases { by_item, by_group, by_address: Pages::zeroed(ADDRESS_BUCKETS)? })
        };
        let is_on = kernel.manifest().checks.has(Kind::DataRace);
        let is_needed = kernel.accesses.has_atomics && is_on;
        Ok(LaunchState {
            layout,
            reports_same_value: PROCESS.config.read().same_value_races,
            spans: if is_on { Span::cover(&mut areas.all, launch, strategy)? } else { Vec::new() },
            packed: OnceLock::new(),
            compact: Tables::default(),
            releases: is_needed.then(releases).transpose()?,
        })
    }
}

#[derive(Clone, Copy, Default)]
struct ItemSync {
    has_fenced: bool,
    has_acquired: bool,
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
    sub_groups_fenced: RefCell<Vec<[u64; 3]>>,
    pub copies: Copies,
    /// Empty until a work-item fences or acquires.
    items: RefCell<Vec<ItemSync>>,
    has_acquired: Cell<bool>,
}

impl GroupState {
    pub fn new(run: &Run) -> Result<GroupState, Aborted> {
        let bytes = if run.checks.has(Kind::DataRace) { run.areas.local_bytes } else { 0 };
        Ok(GroupState {
            local_cells: Cells::local(bytes, run.kernel.accesses.splits_words)?,
            compact_updates: OnceCell::new(),
            seconds: RefCell::default(),
            stamp: Cell::new(0),
            time: Cell::new(0),
            last_barrier: Cell::new(0),
            fenced: Default::default(),
            fenced_at: Default::default(),
            sub_groups_fenced: RefCell::default(),
            copies: Copies::default(),
            items: RefCell::default(),
            has_acquired: Cell::new(false),
        })
    }

    pub fn begin_group(&self, worker: &Worker) {
        self.set_time(worker, 0);
        self.fenced.iter().for_each(|time| time.set(0));
        self.fenced_at.iter().for_each(|site| site.set(None));
        self.sub_groups_fenced.borrow_mut().clear();
        self.copies.clear();
        self.items.borrow_mut().clear();
        self.seconds.borrow_mut().clear();
        self.has_acquired.set(false);
    }

    fn set_time(&self, worker: &Worker, time: u64) {
        let layout = &worker.run.checker.races.layout;
        self.time.set(time);
        self.stamp.set(time << layout.time_shift | worker.group_index.get() << layout.group_shift);
    }

    /// `sub_group` is the index of the sub-group's first work-item.
    pub fn pass_barrier(&self, worker: &Worker, site: u32, fences: u32, sub_group: Option<usize>) {
        self.last_barrier.set(site);
        let last = worker.run.checker.races.layout.last_time();
        self.set_time(worker, last.min(self.time.get() + 1));
        if self.time.get() == last {
            return self.fenced.iter().for_each(|time| time.set(u64::MAX));
        }
        for memory in Memory::ALL.into_iter().filter(|memory| fences & memory.fences() != 0) {
            let Some(first) = sub_group else {
                self.fenced[memory as usize].set(self.time.get());
                self.fenced_at[memory as usize].set(Some(site));
                if memory == Memory::Global {
                    self.seconds.borrow_mut().clear();
                }
                continue;
            };
            let (mut times, size) =
                (self.sub_groups_fenced.borrow_mut(), worker.group.sub_group_size as usize);
            times.resize(worker.group_size.get().div_ceil(size), [0; 3]);
            times[first / size][memory as usize] = self.time.get();
        }
        self.has_acquired.set(self.items.borrow().iter().any(|item| item.has_acquired));
    }

    /// The part of a record that tells who made the access, and when.
    #[inline(always)]
    pub fn stamp(&self, item: &Item, shared: &LaunchState) -> u64 {
        let stamp = self.stamp.get() | item.index.get() << shared.layout.item_shift;
        let releases = shared
            .releases
            .as_ref()
            .map_or(0, |all| all.by_item.bytes()[shared.layout.owner(stamp)].load(Relaxed));
        stamp | u64::from(releases) << RELEASES_SHIFT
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

    fn change_item(&self, item: &Item, change: impl FnOnce(&mut ItemSync)) {
        let mut items = self.items.borrow_mut();
        items.resize(item.worker().group_size.get(), ItemSync::default());
        change(&mut items[item.index.get() as usize]);
    }

    fn item(&self, item: &Item) -> ItemSync {
        self.items.borrow().get(item.index.get() as usize).copied().unwrap_or_default()
    }

    pub fn note_fence(&self, item: &Item) {
        self.change_item(item, |state| state.has_fenced = true);
    }

    /// In OpenCL 1.x a fence, or a barrier that has one, makes the next atomic operation a release.
    pub fn note_atomic(&self, access: &Access, is_local: bool) {
        let shared = &access.worker.run.checker.races;
        let Some(releases) = &shared.releases else { return };
        let bucket = &releases.by_address.bytes()[(access.address / 4) as usize % ADDRESS_BUCKETS];
        if access.facts.acquires && bucket.load(SeqCst) != 0 {
            self.change_item(access.item, |state| state.has_acquired = true);
        }
        if access.writes()
            && (access.facts.releases
                || self.item(access.item).has_fenced
                || (!is_local && self.fenced(Memory::Global) > 0))
        {
            let count = &releases.by_item.bytes()[shared.layout.owner(self.stamp(access.item, shared))];
            count.store(MANY_RELEASES.min(count.load(Relaxed) + 1), Relaxed);
            let time = self.time.get().try_into().unwrap_or(u32::MAX);
            releases.by_group.half_words()[access.worker.group_index.get() as usize].store(time, Relaxed);
            if bucket.load(Relaxed) == 0 {
                bucket.store(1, SeqCst);
            }
        }
    }

    pub fn has_acquired(&self, item: &Item) -> bool {
        self.has_acquired.get() || self.item(item).has_acquired
    }

    /// Whether a sub-group's barrier or atomic operations put another work-item's access before `item`'s.
    pub fn is_otherwise_ordered(&self, item: &Item, record: u64, memory: Memory) -> bool {
        let (worker, shared) = (item.worker(), &item.worker().run.checker.races);
        let (layout, size) = (&shared.layout, worker.group.sub_group_size);
        let (is_own_group, sub_group) =
            (layout.group(record) == worker.group_index.get(), item.index.get() / size);
        let fenced =
            self.sub_groups_fenced.borrow().get(sub_group as usize).map_or(0, |times| times[memory as usize]);
        let was_released = |releases: &Releases| {
            let then = (record >> RELEASES_SHIFT) as u8 & MANY_RELEASES;
            let group_time = releases.by_group.half_words()[layout.group(record) as usize].load(Relaxed);
            then == MANY_RELEASES
                || releases.by_item.bytes()[layout.owner(record)].load(Relaxed) > then
                || (!is_own_group && layout.time(record) < group_time.into())
        };
        (is_own_group
            && !self.copies.is_copying()
            && layout.item(record) / size == sub_group
            && layout.time(record) < fenced)
            || (self.has_acquired(item) && shared.releases.as_ref().is_some_and(was_released))
    }
}
