//! The releases of a launch: whose accesses each has published, and what its atomic object passes on.

use rustc_hash::FxHashMap;

use super::clock::{Channel, Clock, Relations};

/// With more, the log would take over 100 MiB.
const MOST_RELEASES: usize = 1 << 20;
const MOST_CHANNELS: usize = 1 << 17;
/// A loop repeats its releases, so a new one is compared with so many of its publisher's last.
const COMPARED_RELEASES: usize = 8;

/// The relations in which something counts within its own group, and those in which it counts for all groups.
pub type Reach = [Relations; 2];

/// Whose accesses a release publishes. Those of others get there through a barrier.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Publisher {
    Item(u32),
    SubGroup(u32),
    Group,
}

#[derive(Clone, Copy)]
pub struct Release {
    pub address: u64,
    /// It publishes the accesses before this time, which is an earlier fence's if that makes it a release.
    pub until: u64,
    /// The time after the atomic operation.
    pub time: u64,
    pub number: u32,
    pub site: u32,
    pub reach: Reach,
}

/// The two channels of an atomic object, in the order of a [`Reach`].
pub fn channels(address: u64, group: u64) -> [Channel; 2] {
    [Some(group), None].map(|group| Channel { address, group })
}

#[derive(Default)]
pub struct Releases {
    /// Each with the index of its publisher's previous one.
    log: Vec<(Release, Option<u32>)>,
    /// By group and publisher.
    latest: FxHashMap<(u64, Publisher), u32>,
    /// What an acquire learns from each.
    pub channels: FxHashMap<Channel, Clock>,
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

    /// The latest first.
    pub fn of(&self, group: u64, publisher: Publisher) -> impl Iterator<Item = &Release> {
        let entry = |index: u32| &self.log[index as usize];
        let latest = self.latest.get(&(group, publisher)).copied().map(entry);
        std::iter::successors(latest, move |(_, previous)| previous.map(entry)).map(|(release, _)| release)
    }

    pub fn add(&mut self, group: u64, publisher: Publisher, new: Release) {
        let covers = |old: &Release| {
            old.address == new.address
                && old.until >= new.until
                && (0..2).all(|side| new.reach[side] & !old.reach[side] == 0)
        };
        if new.until > 0
            && new.reach != [0; 2]
            && !self.of(group, publisher).take(COMPARED_RELEASES).any(covers)
        {
            let previous = self.latest.insert((group, publisher), self.log.len() as u32);
            self.log.push((new, previous));
        }
    }
}
