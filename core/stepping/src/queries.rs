//! Answers `print get_global_id(0)` and its kin, for the work-item of the thread that asks.

use clgdb_runtime::Item;
use strum::FromRepr;

/// In the order of `library.c`.
#[derive(FromRepr)]
#[repr(u32)]
enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    Groups,
    GlobalOffset,
    Dimensions,
    LocalLinearId,
    GlobalLinearId,
    SubGroupId,
    SubGroupLocalId,
}

/// In a thread that is no work-item, the answer is `(size_t)-1`.
pub extern "C" fn answer(what: u32, dimension: u32) -> u64 {
    // SAFETY: a thread's item is set only while its worker lives, or a stepped launch's does.
    let (Some(item), Some(what)) = (unsafe { Item::current().as_ref() }, Query::from_repr(what)) else {
        return u64::MAX;
    };
    let (group, axis) = (&item.worker().group, dimension.min(3) as usize);
    let from_start = |axis: usize| item.global_id()[axis] - group.offset[axis];
    match what {
        Query::GlobalId => item.global_id().get(axis).copied().unwrap_or(0),
        Query::LocalId => item.local_id.get()[axis],
        Query::GroupId => group.id.get()[axis],
        Query::GlobalSize => group.global_size[axis],
        Query::LocalSize => group.size.get()[axis],
        Query::Groups => group.groups[axis],
        Query::GlobalOffset => group.offset[axis],
        Query::Dimensions => group.dimensions,
        Query::LocalLinearId => item.index.get(),
        Query::GlobalLinearId => {
            (0..3).rfold(0, |outer, axis| outer * group.global_size[axis] + from_start(axis))
        }
        Query::SubGroupId => item.index.get() / group.sub_group_size,
        Query::SubGroupLocalId => item.index.get() % group.sub_group_size,
    }
}
