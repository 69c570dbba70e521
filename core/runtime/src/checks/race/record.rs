//! One access, packed into a word of shadow memory.

use clgdb_model::launch::NdRange;

use crate::kernel::Kernel;

/// The bytes of the cell that were accessed. A record is never 0, since it has at least one.
pub const BYTES: u64 = 0xf;
pub const WRITES: u64 = 1 << 4;
pub const ATOMIC: u64 = 1 << 5;
pub const CLASS: u64 = WRITES | ATOMIC;
/// Another work-item made the same kind of access, and the two were not ordered.
pub const SHARED: u64 = 1 << 6;
/// The other work-item was of another group.
pub const SHARED_ACROSS_GROUPS: u64 = 1 << 7;
/// The access is atomic only within its group or its sub-group.
pub const GROUP_SCOPE: u64 = 1 << 8;
pub const SITE_SHIFT: u32 = 9;
/// A compact cell has its shape's number below its stamp.
pub const LEAST_ITEM_SHIFT: u32 = 14;

/// What a cell of a buffer holds: the last write and one other access, or 0 for none.
pub type Records = [u64; 2];

/// Above the site come the work-item, its group, and the time, which moves on at barriers and releases.
/// Each takes as many bits as the launch needs, and the time gets the rest.
#[derive(Clone, Copy)]
pub struct Layout {
    pub item_shift: u32,
    pub group_shift: u32,
    pub time_shift: u32,
    pub group_mask: u64,
    /// The work-item and its group.
    pub owner_mask: u64,
    /// The top bit of the work-item and of the group.
    top_bits: u64,
    /// In a kernel with asynchronous copies, the bits of the work-item that mark their records. Otherwise 0.
    pub copier: u64,
    /// Whether two atomic operations of one group may race.
    pub has_sub_group_scope: bool,
}

impl Layout {
    pub fn of(kernel: &Kernel, range: &NdRange) -> Option<Layout> {
        let layout = Layout::new(range, kernel.manifest().sites.len(), kernel.facts.has_async_copies)?;
        Some(Layout { has_sub_group_scope: kernel.manifest().has_sub_group_scope, ..layout })
    }

    fn new(range: &NdRange, sites: usize, has_copies: bool) -> Option<Layout> {
        const LEAST_TIME_BITS: u32 = 2;
        let bits = |sizes: [u64; 3]| {
            Some(sizes.into_iter().try_fold(1, u64::checked_mul)?.checked_next_power_of_two()?.ilog2())
        };
        let item_shift = LEAST_ITEM_SHIFT.max(SITE_SHIFT + sites.next_power_of_two().ilog2());
        let group_shift = item_shift + bits(range.local)? + u32::from(has_copies);
        let time_shift =
            Some(group_shift + bits(range.groups())?).filter(|shift| shift + LEAST_TIME_BITS <= u64::BITS)?;
        let up_to_time = |shift: u32| (1u64 << time_shift) - (1 << shift);
        Some(Layout {
            item_shift,
            group_shift,
            time_shift,
            group_mask: up_to_time(group_shift),
            owner_mask: up_to_time(item_shift),
            top_bits: (1 << (group_shift - 1) | 1 << (time_shift - 1)) & up_to_time(item_shift),
            copier: u64::from(has_copies) << (group_shift - 1),
            has_sub_group_scope: false,
        })
    }

    pub fn is_copy(&self, record: u64) -> bool {
        record & self.copier != 0
    }

    /// Times stop here. From then on, all accesses within a group count as ordered.
    pub fn last_time(&self) -> u64 {
        u64::MAX >> self.time_shift
    }

    pub fn site(&self, record: u64) -> u32 {
        ((record & ((1 << self.item_shift) - 1)) >> SITE_SHIFT) as u32
    }

    pub fn item_mask(&self) -> u64 {
        self.owner_mask & !self.group_mask
    }

    /// The linear local id. A copy has that of the work-item that moves its bytes.
    pub fn item(&self, record: u64) -> u64 {
        (record & self.item_mask() & !self.copier) >> self.item_shift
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

    pub fn time(&self, record: u64) -> u64 {
        record >> self.time_shift
    }

    /// The work-item, the group and the time.
    #[inline(always)]
    pub fn stamp(&self, record: u64) -> u64 {
        record & (u64::MAX << self.item_shift)
    }

    /// Takes `stamp` from the record's. Each part wraps on its own, so that the result still tells whether
    /// the groups are the same. An absent record stays so.
    #[inline(always)]
    pub fn relative(&self, record: u64, stamp: u64) -> u64 {
        let tops = self.top_bits;
        if record == 0 { 0 } else { (record | tops).wrapping_sub(stamp & !tops) ^ (record ^ !stamp) & tops }
    }

    /// The inverse of `relative`.
    #[inline(always)]
    pub fn absolute(&self, record: u64, stamp: u64) -> u64 {
        let tops = self.top_bits;
        if record == 0 { 0 } else { (record & !tops).wrapping_add(stamp & !tops) ^ (record ^ stamp) & tops }
    }

    pub fn at_time(&self, record: u64, time: u64) -> u64 {
        record & ((1 << self.time_shift) - 1) | time << self.time_shift
    }
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;

    #[test]
    fn a_relative_record_comes_back_and_tells_whether_its_owner_is_the_same() {
        for (global, local) in [(1, 1), (8, 1), (8, 8), (6, 2), (1000, 100)] {
            let range =
                NdRange { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local: [local, 1, 1] };
            let layout = Layout::new(&range, 100, false).unwrap();
            for seed in 0..2000u64 {
                let [record, other] = [seed, !seed].map(|it| xxh3_64(&it.to_le_bytes()) | 1);
                let stamp = layout.stamp(other);
                let relative = layout.relative(record, stamp);
                assert_eq!(layout.absolute(relative, stamp), record);
                assert_eq!(relative ^ layout.stamp(relative), record ^ layout.stamp(record));
                for mask in [layout.group_mask, layout.owner_mask] {
                    assert_eq!(relative & mask == 0, (record ^ stamp) & mask == 0);
                }
            }
        }
    }
}
