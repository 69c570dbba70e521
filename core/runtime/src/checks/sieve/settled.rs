//! Lets compiled code skip the reads of an area that cannot race, where they would tell no check anything new.

use crate::areas::Area;
use crate::checks::{Access, flags, uninitialized};
use crate::launch::Region;

/// A longer search would slow down reads that jump about.
const REACH: u64 = 256;

/// For a read that has been checked. Later ones may skip the bytes around it that are written, and noted as read.
#[inline]
pub fn settle(access: &Access, index: usize, area: &Area, region: &Region) {
    if area.may_race || region.pager.is_some() || !flags::allows_reads(region) {
        return;
    }
    let offset = access.address - region.address as u64;
    let mut bytes = area.touched.as_ref().map_or(0..area.size, |touched| touched.read_around(offset));
    if let Some(known) = uninitialized::heeded_by_reads(access.worker, area) {
        let end = bytes.end.min(offset + REACH);
        let gap = known.first_unwritten(region.root_offset + offset..region.root_offset + end);
        bytes = offset..gap.map_or(end, |gap| gap - region.root_offset);
    }
    let settled = &access.worker.sieves[index].settled;
    settled.start.set(region.address as u64 + bytes.start);
    settled.end.set(region.address as u64 + bytes.end.max(bytes.start));
}
