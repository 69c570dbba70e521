//! The releases of a launch: whose accesses each has published, and what its atomic object passes on.

use clgdb_kernel_abi::fences::Scope;
use rustc_hash::FxHashMap;

use super::clock::{Channel, Clock, OBSERVED, Relations, Viewers};

/// With more, the log would take over 100 MiB.
const MOST_RELEASES: usize = 1 << 20;
const MOST_CHANNELS: usize = 1 << 17;
/// A loop repeats its releases, so a new one is compared with so many of its publisher's last.
const COMPARED_RELEASES: usize = 8;

/// For each [`Scope`], the relations in which something counts there.
pub type Reach = [Relations; Scope::ALL.len()];

/// Whose accesses a release publishes. Those of others get there through a barrier.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Publisher {
    Item(u32),
    SubGroup(u32),
    Group,
}

#[derive(Clone, Copy)]
pub struct Release {
    pub object: AtomicObject,
    /// It publishes the accesses before this time, which is an earlier fence's if that makes it a release.
    pub until: u64,
    /// The time after the atomic operation.
    pub time: u64,
    pub number: u32,
    pub site: u32,
    pub reach: Reach,
}

/// An atomic object, as a work-item finds it.
#[derive(Clone, Copy, PartialEq)]
pub struct AtomicObject {
    pub address: u64,
    /// How many stores have ended its release sequences.
    pub sequence: u32,
    /// The work-item's, if the kernel has use for that scope.
    pub sub_group: Option<u32>,
}

impl AtomicObject {
    /// Each with its index in a [`Reach`].
    pub fn channels(self, group: u64) -> impl Iterator<Item = (usize, Channel)> {
        let AtomicObject { address, sequence, sub_group } = self;
        let narrowest = sub_group.map(|index| Viewers::SubGroup(index, group));
        let all = [narrowest, Some(Viewers::Group(group)), Some(Viewers::Device)].into_iter().enumerate();
        all.filter_map(move |(side, viewers)| Some((side, Channel { address, sequence, viewers: viewers? })))
    }

    /// The same after a store has ended its release sequences.
    pub fn overwritten(self) -> AtomicObject {
        AtomicObject { sequence: self.sequence + 1, ..self }
    }
}

#[derive(Default)]
pub struct Releases {
    /// Each with the index of its publisher's previous one.
    log: Vec<(Release, Option<u32>)>,
    /// By group and publisher.
    latest: FxHashMap<(u64, Publisher), u32>,
    /// What an acquire learns from each.
    pub channels: FxHashMap<Channel, Clock>,
    /// By address, each [`AtomicObject::sequence`] that is not 0.
    sequences: FxHashMap<u64, u32>,
    count: u32,
}

impl Releases {
    /// Once it is, nothing more is added, and an acquire excuses every race.
    pub fn is_full(&self) -> bool {
        self.log.len() >= MOST_RELEASES || self.channels.len() >= MOST_CHANNELS || self.count == u32::MAX - 1
    }

    pub fn last_number(&self) -> u32 {
        self.count
    }

    pub fn next_number(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    pub fn object(&self, address: u64, sub_group: Option<u32>) -> AtomicObject {
        AtomicObject { address, sequence: self.sequences.get(&address).copied().unwrap_or(0), sub_group }
    }

    /// From now on an acquire learns nothing of the object's releases so far, but that they were made.
    pub fn end_sequences(&mut self, object: AtomicObject, group: u64) -> AtomicObject {
        let next = object.overwritten();
        self.sequences.insert(next.address, next.sequence);
        for ((_, old), (_, new)) in object.channels(group).zip(next.channels(group)) {
            if let Some(clock) = self.channels.remove(&old) {
                self.channels.entry(new).or_default().join(&clock, OBSERVED);
            }
        }
        next
    }

    /// The latest first.
    pub fn of(&self, group: u64, publisher: Publisher) -> impl Iterator<Item = &Release> {
        let entry = |index: u32| &self.log[index as usize];
        let latest = self.latest.get(&(group, publisher)).copied().map(entry);
        std::iter::successors(latest, move |(_, previous)| previous.map(entry)).map(|(release, _)| release)
    }

    pub fn add(&mut self, group: u64, publisher: Publisher, new: Release) {
        let covers = |old: &Release| {
            old.object == new.object
                && old.until >= new.until
                && new.reach.iter().zip(old.reach).all(|(new, old)| new & !old == 0)
        };
        if new.until > 0
            && new.reach != Reach::default()
            && !self.of(group, publisher).take(COMPARED_RELEASES).any(covers)
        {
            let previous = self.latest.insert((group, publisher), self.log.len() as u32);
            self.log.push((new, previous));
        }
    }
}
