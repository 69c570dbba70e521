//! What the work-items of one group share. Compiled code reads it.

use std::cell::{Cell, UnsafeCell};

use clgdb_model::launch::NdRange;

use crate::object::Object;

/// The room for the provenances and shadows of one call's arguments.
pub const PASSING_BYTES: usize = 2048;

/// Each array has a fourth element: the answer for any axis beyond the third.
#[repr(C)]
pub struct Group {
    pub dimensions: u64,
    pub offset: [u64; 4],
    pub global_size: [u64; 4],
    pub enqueued_size: [u64; 4],
    pub groups: [u64; 4],
    pub id: Cell<[u64; 4]>,
    pub size: Cell<[u64; 4]>,
    /// The global id of the first work-item.
    pub origin: Cell<[u64; 4]>,
    pub sub_group_size: u64,
    pub objects: *const Object,
    pub arguments: *const u64,
    /// As many as the largest access has bytes.
    pub zeros: *const u8,
    pub passing: UnsafeCell<[u8; PASSING_BYTES]>,
}

/// Splits a linear index into ids, the first axis running fastest.
#[inline]
pub fn ids(index: u64, sizes: [u64; 3]) -> [u64; 3] {
    if index < sizes[0] {
        return [index, 0, 0];
    }
    [index % sizes[0], index / sizes[0] % sizes[1], index / sizes[0] / sizes[1]]
}

/// The global id of a group's first work-item, and the group's size.
#[inline]
pub fn extent(range: &NdRange, id: [u64; 3]) -> ([u64; 3], [u64; 3]) {
    let start = |axis: usize| id[axis] * range.local[axis];
    let size = |axis: usize| range.local[axis].min(range.global[axis] - start(axis));
    ([0, 1, 2].map(|axis| range.offset[axis].wrapping_add(start(axis))), [0, 1, 2].map(size))
}

fn padded([x, y, z]: [u64; 3], beyond: u64) -> [u64; 4] {
    [x, y, z, beyond]
}

impl Group {
    #[inline]
    pub fn new(
        range: &NdRange,
        sub_group_size: u32,
        objects: *const Object,
        arguments: *const u64,
        zeros: *const u8,
    ) -> Group {
        Group {
            dimensions: range.dimensions.into(),
            offset: padded(range.offset, 0),
            global_size: padded(range.global, 1),
            enqueued_size: padded(range.local, 1),
            groups: padded(range.groups(), 1),
            id: Cell::default(),
            size: Cell::default(),
            origin: Cell::default(),
            sub_group_size: if sub_group_size == 0 {
                range.local.iter().product()
            } else {
                sub_group_size.into()
            },
            objects,
            arguments,
            zeros,
            passing: [0; PASSING_BYTES].into(),
        }
    }

    /// Becomes the group with this linear index, and returns its size.
    #[inline]
    pub fn move_to(&self, range: &NdRange, index: u64) -> [u64; 3] {
        let id = ids(index, [self.groups[0], self.groups[1], self.groups[2]]);
        let (origin, size) = extent(range, id);
        self.id.set(padded(id, 0));
        self.origin.set(padded(origin, 0));
        self.size.set(padded(size, 1));
        size
    }
}

/// The global id of a work-item, from its group's linear index and its own.
#[inline]
pub fn global_id(range: &NdRange, group: u64, item: u64) -> [u64; 3] {
    let (origin, size) = extent(range, ids(group, range.groups()));
    let local = ids(item, size);
    [0, 1, 2].map(|axis| origin[axis].wrapping_add(local[axis]))
}
