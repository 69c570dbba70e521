//! The words for a barrier that not all work-items reach.

use clgdb_model::finding::{Kind, Location};
use clgdb_model::launch::NdRange;

use crate::launch::Fault;

/// As a work-item that waits at the barrier sees it.
pub struct Divergence {
    pub arrived: u32,
    pub members: u32,
    pub group: [u64; 3],
    pub is_sub_group: bool,
    /// The global id of a work-item that does not wait there.
    pub other_id: [u64; 3],
    pub other: OtherItem,
}

pub enum OtherItem {
    HasLeft,
    /// At another barrier.
    WaitsAt(Option<Location>),
    /// It waits at the same barrier, and came there through this other call.
    CameBy(Option<Location>),
    /// It waits at the same barrier, in another iteration of a loop.
    IsInOtherIteration,
}

impl Divergence {
    pub fn fault(self, range: &NdRange) -> Fault {
        let Divergence { arrived, members, .. } = self;
        let team = if self.is_sub_group { "a sub-group of group" } else { "group" };
        let (group, other) = (range.coordinates(self.group), range.item_name(self.other_id));
        let (fate, label, location) = match self.other {
            OtherItem::HasLeft => ("has left the kernel", "", None),
            OtherItem::WaitsAt(barrier) => ("waits at another one", "waits here", barrier),
            OtherItem::CameBy(call) => ("comes to it through another call", "makes this call", call),
            OtherItem::IsInOtherIteration => ("comes to it in another iteration of a loop", "", None),
        };
        let message = format!(
            "only {arrived} of the {members} work-items of {team} {group} reach this barrier; {other} {fate}"
        );
        Fault::new(Kind::BarrierDivergence, message).related(format!("{other} {label}"), location).help(
            "all work-items must reach the same barriers, equally often: keep barriers out of conditions that \
             differ between them, and do not return before one",
        )
    }
}
