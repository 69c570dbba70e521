//! One access, packed into a word of shadow memory.

use clgdb_model::launch::NdRange;

/// The bytes of the cell that were accessed. A record is never 0, since it has at least one.
pub const BYTES: u64 = 0xf;
pub const WRITES: u64 = 1 << 4;
pub const ATOMIC: u64 = 1 << 5;
pub const CLASS: u64 = WRITES | ATOMIC;
/// Another work-item made the same kind of access, and the two were not ordered.
pub const SHARED: u64 = 1 << 6;
/// That work-item was of another group.
pub const SHARED_ACROSS_GROUPS: u64 = 1 << 7;
/// Two bits: how many releases the work-item had made, up to `MANY_RELEASES`.
pub const RELEASES_SHIFT: u32 = 8;
pub const MANY_RELEASES: u8 = 3;
pub const SITE_SHIFT: u32 = 10;

/// Above the site come the work-item, its group, and the time: the barriers that the group had passed.
/// Each takes as many bits as the launch needs, and the time gets the rest.
#[derive(Clone, Copy)]
pub struct Layout {
    pub item_shift: u32,
    pub group_shift: u32,
    pub time_shift: u32,
    pub group_mask: u64,
    /// The work-item and its group.
    pub owner_mask: u64,
}

impl Layout {
    pub fn new(range: &NdRange, sites: usize) -> Option<Layout> {
        const LEAST_TIME_BITS: u32 = 2;
        let bits = |sizes: [u64; 3]| {
            Some(sizes.into_iter().try_fold(1, u64::checked_mul)?.checked_next_power_of_two()?.ilog2())
        };
        let item_shift = SITE_SHIFT + sites.next_power_of_two().ilog2();
        let group_shift = item_shift + bits(range.local)?;
        let time_shift =
            Some(group_shift + bits(range.groups())?).filter(|shift| shift + LEAST_TIME_BITS <= u64::BITS)?;
        let up_to_time = |shift: u32| (1u64 << time_shift) - (1 << shift);
        Some(Layout {
            item_shift,
            group_shift,
            time_shift,
            group_mask: up_to_time(group_shift),
            owner_mask: up_to_time(item_shift),
        })
    }

    /// Times stop here. From then on, all accesses within a group count as ordered.
    pub fn last_time(&self) -> u64 {
        u64::MAX >> self.time_shift
    }

    pub fn site(&self, record: u64) -> u32 {
        ((record & ((1 << self.item_shift) - 1)) >> SITE_SHIFT) as u32
    }

    /// The linear local id.
    pub fn item(&self, record: u64) -> u64 {
        (record & self.owner_mask & !self.group_mask) >> self.item_shift
    }

    pub fn group(&self, record: u64) -> u64 {
        (record & self.group_mask) >> self.group_shift
    }

    /// Whether `other` was made in another group than `own`. See `Visit::conflict` for one with the same owner.
    pub fn is_across_groups(&self, own: u64, other: u64) -> bool {
        match (own ^ other) & self.owner_mask {
            0 => other & SHARED_ACROSS_GROUPS != 0,
            differing => differing & self.group_mask != 0,
        }
    }

    /// A number for the work-item, unique in the launch.
    pub fn owner(&self, record: u64) -> usize {
        ((record & self.owner_mask) >> self.item_shift) as usize
    }

    pub fn time(&self, record: u64) -> u64 {
        record >> self.time_shift
    }

    pub fn at_time(&self, record: u64, time: u64) -> u64 {
        record & ((1 << self.time_shift) - 1) | time << self.time_shift
    }
}
