//! Follows one group's releases and acquires, and tells whether they put an access before another.
//!
//! A work-item's time moves on after each of its releases, so a record's time tells whether a release has published it.

use std::ops::Range;

use clgdb_kernel_abi::fences::{Memory, Order, Scope, Signal};
use clgdb_kernel_abi::manifest::Operation;

use super::clock::{ALL, Clock, OBSERVED, Relations, STRICT, WEAK, fenced_by, relations_of};
use super::releases::{AtomicObject, Publisher, Reach, Release, Releases};
use super::rules::{self, Fence, common, union, within};
use crate::checks::{Access, Item};

/// An operation that releases nothing moves the time on only so often between two barriers.
const MOST_RELAXED_TICKS: u64 = 3;
/// Each time costs the cells of single bytes more shapes. Later accesses count as released.
const MOST_TICKS_WITH_BYTES: u64 = 15;
/// With more releases since an access, any acquire counts as one of them.
const MOST_SEARCHED: usize = 256;

/// The times of the last barriers of a group or of a sub-group.
#[derive(Clone, Copy, Default)]
pub struct Barriers {
    /// For each kind of [`Memory`], the last that fenced it.
    pub fenced: [u64; 3],
    pub any: u64,
}

impl Barriers {
    /// The relations in which they order all accesses before this time.
    fn relations_until(&self, time: u64) -> Relations {
        let fenced = Memory::ALL.into_iter().filter(|memory| self.fenced[*memory as usize] >= time);
        fenced.fold(WEAK | OBSERVED, |all, memory| all | relations_of(memory))
    }
}

/// The atomic operation through which an access was handed over, or was meant to be.
#[derive(Clone, Copy)]
pub struct Link {
    pub address: u64,
    pub site: u32,
    /// Whether the writer's side has done its part.
    pub is_released: bool,
    /// Whether the reader has seen a later store, which ends its release sequence.
    pub is_overwritten: bool,
}

#[derive(Default)]
struct ItemSignals {
    /// How far its time is ahead of the group's.
    ticks: u64,
    /// Whether its present time has been published, so that its next access needs a later one.
    must_tick: bool,
    known: Clock,
    /// What it has read from each channel of a [`Reach`], for a later fence to acquire.
    read: [Clock; Scope::ALL.len()],
    /// Its last release fence of each kind.
    fences: Vec<ReleaseFence>,
}

struct ReleaseFence {
    fence: Fence,
    /// The time after it.
    until: u64,
    known: Clock,
}

impl ItemSignals {
    fn acquire_by_fence(&mut self, reach: Reach) {
        self.read.iter().zip(reach).for_each(|(read, relations)| self.known.join(read, relations));
    }

    /// Whether its store would keep releases from later acquires. A store that passes them all on, as an unlock
    /// does, need not count: clocks would fill up with sequences. Nor does one end its own work-item's sequence.
    fn would_end_sequence(
        &self,
        releases: &Releases,
        access: &Access,
        object: AtomicObject,
        released: Relations,
    ) -> bool {
        let (index, group) = (access.item.index.get() as u32, access.worker.group_index.get());
        let has_fence = !self.fences.is_empty();
        let is_lost = |clock: &Clock| {
            clock.relations() & STRICT != 0
                && !((released & STRICT != 0 || has_fence) && self.known.covers(clock, STRICT))
        };
        let mut clocks = object.channels(group).filter_map(|(_, channel)| releases.channels.get(&channel));
        let may_be_head = |(age, own): (usize, &Release)| {
            age == MOST_SEARCHED || (own.object == object && own.reach[0] & STRICT != 0)
        };
        clocks.any(is_lost) && !releases.of(group, Publisher::Item(index)).enumerate().any(may_be_head)
    }
}

#[derive(Default)]
pub struct GroupSignals {
    items: Vec<ItemSignals>,
    most_ticks: u64,
    /// The kinds of barrier that have been passed. Each is a release fence for all that came before it.
    barriers: Vec<Fence>,
    /// What was known at those barriers.
    shared: Clock,
    /// What any work-item has fenced. The idioms leave the atomic operation to one of them, after any barrier.
    fenced_by_any: Reach,
    /// The relations in which a work-item may know what no barrier has told the others.
    unshared: Relations,
}

impl GroupSignals {
    pub fn begin_group(&mut self, size: usize) {
        self.items.resize_with(size, ItemSignals::default);
        for item in &mut self.items {
            (item.ticks, item.must_tick) = (0, false);
            item.read.iter_mut().chain([&mut item.known]).for_each(Clock::clear);
            item.fences.clear();
        }
        self.barriers.clear();
        self.shared.clear();
        (self.most_ticks, self.fenced_by_any, self.unshared) = (0, [0; _], 0);
    }

    /// How far the time of an access is ahead of the group's. A wait's own accesses do not move it on.
    pub fn ticks(&mut self, access: &Access) -> u64 {
        let own = &mut self.items[access.item.index.get() as usize];
        if access.facts.signal.is_none() && std::mem::take(&mut own.must_tick) {
            own.ticks += 1;
            self.most_ticks = self.most_ticks.max(own.ticks);
        }
        own.ticks
    }

    /// Gives the time after the work-item's accesses so far.
    fn seal(&mut self, item: &Item, group_time: u64, relations: Relations) -> u64 {
        let own = &mut self.items[item.index.get() as usize];
        own.must_tick |= match relations {
            OBSERVED => own.ticks < MOST_RELAXED_TICKS,
            _ => own.ticks < MOST_TICKS_WITH_BYTES || !item.worker().run.kernel.accesses.splits_words,
        };
        group_time + own.ticks + 1
    }

    /// Returns how far any work-item's time was ahead of the group's, which they all go back to.
    pub fn pass_barrier(&mut self, members: Range<usize>, fence: Fence) -> u64 {
        if !self.barriers.contains(&fence) {
            self.barriers.push(fence);
        }
        let shared = fenced_by(fence.flags) | WEAK | OBSERVED;
        if self.unshared & shared != 0 || fence.scope == Scope::Device {
            self.unshared &= if members.len() == self.items.len() { !shared } else { ALL };
            let mut all = Clock::default();
            for member in &mut self.items[members.clone()] {
                member.acquire_by_fence(union(fence.reach(), [WEAK; _]));
                all.join(&member.known, shared);
            }
            self.items[members].iter_mut().for_each(|member| member.known.join(&all, ALL));
            self.shared.join(&all, ALL);
        }
        self.items.iter_mut().for_each(|item| (item.ticks, item.must_tick) = (0, false));
        std::mem::take(&mut self.most_ticks)
    }

    pub fn pass_fence(&mut self, item: &Item, group_time: u64, fence: Fence, order: Order) {
        let index = item.index.get() as usize;
        if order.acquires() {
            self.items[index].acquire_by_fence(fence.reach());
            self.unshared |= self.items[index].known.relations();
        }
        if order.releases() {
            let until = self.seal(item, group_time, ALL);
            let own = &mut self.items[index];
            own.fences.retain(|earlier| earlier.fence != fence);
            own.fences.push(ReleaseFence { fence, until, known: own.known.clone() });
            self.fenced_by_any = union(self.fenced_by_any, within(fence.reach(), WEAK));
        }
    }

    /// The access is about to read its atomic object.
    pub fn acquire(&mut self, releases: &Releases, access: &Access, signal: Signal, memory: Memory) {
        let signal = if will_store(access) { signal } else { Signal { order: signal.failure, ..signal } };
        let (worker, own) = (access.worker, &mut self.items[access.item.index.get() as usize]);
        let (run, scope) = (worker.run, rules::scope_reach(signal.scope));
        let acquired = rules::acquired(signal, memory);
        // The host, or another launch, may pass a release on unseen.
        let may_be_relayed =
            memory != Memory::Local && signal.order.acquires() && run.checker.races.shares_memory;
        let object = releases.object(access.address, sub_group_of(access.item));
        for (side, channel) in object.channels(worker.group_index.get()) {
            if let Some(clock) = releases.channels.get(&channel) {
                own.known.join(clock, scope[side] & acquired);
                own.read[side].join(clock, scope[side] & !acquired);
                self.unshared |= clock.relations();
            }
            if releases.is_full() || may_be_relayed {
                let number = if releases.is_full() { u32::MAX } else { releases.last_number() };
                own.known.raise_floors(number, scope[side] & acquired);
                own.read[side].raise_floors(number, scope[side]);
                self.unshared = ALL;
            }
        }
    }

    /// The access is about to write its atomic object. `teams` are the work-item's group and sub-group.
    pub fn release(
        &mut self,
        releases: &mut Releases,
        access: &Access,
        signal: Signal,
        memory: Memory,
        group_time: u64,
        teams: [(Publisher, Barriers); 2],
    ) {
        if releases.is_full() || !will_store(access) {
            return;
        }
        let (index, group) = (access.item.index.get(), access.worker.group_index.get());
        let limit = common(
            rules::scope_reach(signal.scope),
            [ALL, ALL, if memory == Memory::Local { 0 } else { ALL }],
        );
        let (released, number) = (rules::released(signal.order, memory), releases.next_number());
        let time = self.seal(access.item, group_time, released);
        let (own, mut all) = (&self.items[index as usize], Reach::default());
        let mut object = releases.object(access.address, sub_group_of(access.item));
        if access.facts.operation == Operation::Write
            && !signal.order.is_legacy()
            && own.would_end_sequence(releases, access, object, released)
        {
            object = releases.end_sequences(object, group);
        }
        let mut publish = |publisher, until, reach| {
            let (site, reach) = (access.site, common(reach, limit));
            releases.add(group, publisher, Release { object, until, time, number, site, reach });
        };
        let by_fences = own.fences.iter().map(|it| (it.until, it.fence.reach_through(memory), &it.known));
        let sources = by_fences.chain([(time, [released; _], &own.known)]);
        for (until, reach, _) in sources.clone() {
            publish(Publisher::Item(index as u32), until, reach);
            all = union(all, reach);
        }
        let by_barriers = self.barriers.iter().map(|fence| fence.reach_through(memory));
        let all = by_barriers.fold(union(all, self.fenced_by_any), union);
        for (team, barriers) in teams.into_iter().filter(|(_, barriers)| barriers.any > 0) {
            for until in [barriers.any].into_iter().chain(barriers.fenced) {
                publish(team, until, within(all, barriers.relations_until(until)));
            }
        }
        for (side, channel) in object.channels(group) {
            let relations = all[side] & limit[side];
            if relations != 0 {
                let clock = releases.channels.entry(channel).or_default();
                sources.clone().for_each(|(_, reach, known)| clock.join(known, reach[side] & relations));
                clock.join(&self.shared, relations);
                clock.add(channel, number, relations);
            }
        }
    }

    /// Whether the work-item with this index has passed a release fence for `memory` after this time.
    pub fn has_fenced(&self, index: u64, time: u64, memory: Memory) -> bool {
        let mut fences = self.items[index as usize].fences.iter();
        fences.any(|own| own.until > time && own.fence.flags & memory.fences() != 0)
    }

    /// The relations in which `item` has acquired anything.
    pub fn acquired(&self, item: &Item) -> Relations {
        self.items[item.index.get() as usize].known.relations()
    }

    /// The relations that put `record`'s work-item at `time` before `item` now. The search ends at a strict one.
    pub fn relations(
        &self,
        releases: &Releases,
        item: &Item,
        (record, time): (u64, u64),
        memory: Memory,
    ) -> (Relations, Option<Link>) {
        let (worker, known) = (item.worker(), &self.items[item.index.get() as usize].known);
        let (layout, size) = (&worker.run.checker.races.layout, worker.group.sub_group_size);
        let (group, other, wanted) = (layout.group(record), layout.item(record), relations_of(memory));
        let is_afar = group != worker.group_index.get();
        // Whether a barrier orders two of its own work-items is not for atomic operations to say.
        let publishers = [
            (Publisher::Item(other as u32), !layout.is_copy(record)),
            (Publisher::SubGroup((other / size) as u32), is_afar || other / size != item.index.get() / size),
            (Publisher::Group, is_afar),
        ];
        let (mut found, mut best, mut is_released) = (known.assumes(u32::MAX), None, false);
        for (publisher, _) in publishers.into_iter().filter(|(_, may_publish)| *may_publish) {
            let mut since = releases.of(group, publisher).take_while(|release| release.time > time);
            for release in since.by_ref().take(MOST_SEARCHED).filter(|release| release.until > time) {
                let new = (release.object.channels(group)).fold(0, |all, (side, channel)| {
                    all | known.knows(channel, release.number) & release.reach[side]
                });
                if new & wanted & STRICT != 0 {
                    return (new, None);
                } else if new & !found & wanted != 0 || (new != 0 && best.is_none()) {
                    best = Some(release);
                }
                found |= new;
                let needed = match () {
                    () if is_afar => Scope::Device,
                    () if release.object.sub_group == sub_group_of(item) => Scope::SubGroup,
                    () => Scope::Group,
                };
                is_released |= release.reach[needed as usize] & wanted != 0;
            }
            found |= since.next().map_or(0, |_| known.relations());
        }
        let link = |&Release { object, site, .. }| {
            let is_overwritten =
                object.overwritten().channels(group).any(|(_, next)| known.knows(next, 1) != 0);
            Link { address: object.address, site, is_released, is_overwritten }
        };
        (found, best.map(link))
    }
}

/// Following a third scope has a cost, which only the kernels pay that name it.
fn sub_group_of(item: &Item) -> Option<u32> {
    let worker = item.worker();
    let is_needed = worker.run.kernel.manifest().has_sub_group_scope;
    is_needed.then(|| (item.index.get() / worker.group.sub_group_size) as u32)
}

/// No other thread runs, so memory tells already whether a compare-and-exchange will succeed.
fn will_store(access: &Access) -> bool {
    if access.facts.operation != Operation::CompareExchange || access.value.is_null() {
        return access.writes();
    }
    // SAFETY: the access is in bounds, and its value is the expected one, of the same size.
    (0..access.facts.size as usize).all(|at| unsafe {
        access.value.add(at).read() == (access.address as *const u8).add(at).read_volatile()
    })
}
