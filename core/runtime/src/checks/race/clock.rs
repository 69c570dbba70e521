//! Which releases a work-item has acquired: a vector clock whose parts are atomic objects, and not work-items.
//!
//! Releases are numbered in the order in which they ran. A clock says, for each object, up to which number they are known.

use clgdb_kernel_abi::fences::Memory;

/// A set of happens-before relations. Each kind of memory has a strict and a weak one.
pub type Relations = u8;

/// The specification's, and those of locks in OpenCL 1.x.
pub const STRICT: Relations = 0b111;
/// What the idioms of OpenCL 1.x count on, and the specification does not promise. A strict order is also a weak one.
pub const WEAK: Relations = STRICT << 3;
/// Through atomic operations of any order and scope. It orders nothing, but tells what the author meant.
pub const OBSERVED: Relations = 1 << 6;
pub const ALL: Relations = STRICT | WEAK | OBSERVED;

/// Beyond so many, the oldest gives way to a floor. That can hide a race, and makes none up.
const MOST_ENTRIES: usize = 16;

pub fn relations_of(memory: Memory) -> Relations {
    0b1001 << memory as u8
}

/// The relations of the memory that these flags fence.
pub fn fenced_by(flags: u32) -> Relations {
    let fenced = Memory::ALL.into_iter().filter(|memory| flags & memory.fences() != 0);
    fenced.fold(0, |all, memory| all | relations_of(memory))
}

/// The release sequences of an atomic object between two stores that end them, as one scope sees them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Channel {
    pub address: u64,
    pub sequence: u32,
    pub viewers: Viewers,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Viewers {
    /// The index of the sub-group, and that of its group.
    SubGroup(u32, u64),
    Group(u64),
    Device,
}

#[derive(Clone, Copy)]
struct Entry {
    channel: Channel,
    number: u32,
    relations: Relations,
}

#[derive(Clone, Default)]
pub struct Clock {
    entries: Vec<Entry>,
    /// For each relation, the number up to which the releases of all objects count as known.
    floors: [u32; ALL.count_ones() as usize],
}

impl Clock {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.floors.fill(0);
    }

    pub fn add(&mut self, channel: Channel, number: u32, mut relations: Relations) {
        if relations == 0 {
            return;
        }
        for known in self.entries.iter_mut().filter(|known| known.channel == channel) {
            match known.number >= number {
                true => relations &= !known.relations,
                false => known.relations &= !relations,
            }
        }
        match self.entries.iter_mut().find(|known| (known.channel, known.number) == (channel, number)) {
            Some(same) => same.relations |= relations,
            None => self.entries.push(Entry { channel, number, relations }),
        }
        self.entries.retain(|entry| entry.relations != 0);
        // In a kernel that has the scope of a sub-group, each object takes three entries and not two.
        let narrow =
            || self.entries.iter().filter(|it| matches!(it.channel.viewers, Viewers::SubGroup(..))).count();
        if self.entries.len() > MOST_ENTRIES && self.entries.len() > MOST_ENTRIES + narrow().min(MOST_ENTRIES)
        {
            let worth = |entry: &Entry| (entry.relations != OBSERVED, entry.number);
            let oldest = (0..self.entries.len()).min_by_key(|at| worth(&self.entries[*at])).unwrap_or(0);
            let Entry { number, relations, .. } = self.entries.swap_remove(oldest);
            self.raise_floors(number, relations);
        }
    }

    /// With `u32::MAX`, every access counts as ordered, whether it was released or not.
    pub fn raise_floors(&mut self, number: u32, relations: Relations) {
        for (_, floor) in self.floors.iter_mut().enumerate().filter(|(bit, _)| relations >> bit & 1 != 0) {
            *floor = number.max(*floor);
        }
    }

    /// Learns what `other` knows in these relations.
    pub fn join(&mut self, other: &Clock, relations: Relations) {
        other
            .entries
            .iter()
            .for_each(|entry| self.add(entry.channel, entry.number, entry.relations & relations));
        for (bit, floor) in other.floors.into_iter().enumerate().filter(|(_, floor)| *floor > 0) {
            self.raise_floors(floor, relations & 1 << bit);
        }
    }

    /// The relations in which all releases up to `number` count as known.
    pub fn assumes(&self, number: u32) -> Relations {
        self.floors.iter().rev().fold(0, |higher, floor| higher << 1 | u8::from(*floor >= number))
    }

    /// The relations in which this release is known.
    pub fn knows(&self, channel: Channel, number: u32) -> Relations {
        let entries = self.entries.iter().filter(|entry| entry.channel == channel && entry.number >= number);
        entries.fold(self.assumes(number), |all, entry| all | entry.relations)
    }

    /// Whether all that `other` knows in these relations is known.
    pub fn covers(&self, other: &Clock, relations: Relations) -> bool {
        let is_known = |it: &Entry| it.relations & relations & !self.knows(it.channel, it.number) == 0;
        other.entries.iter().all(is_known)
    }

    /// The relations in which any release is known.
    pub fn relations(&self) -> Relations {
        self.entries.iter().fold(self.assumes(1), |all, entry| all | entry.relations)
    }
}
