//! What compiled code reads and writes of the work-item that it runs.

use std::cell::Cell;

use crate::group::Group;

/// The three innermost calls on the way to a barrier. Each is its site plus 1, with the innermost lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct CallPath(u64);

impl CallPath {
    pub const SITE_BITS: u32 = 21;

    /// The outermost first.
    pub fn sites(self) -> impl Iterator<Item = u32> {
        let field = move |depth: u32| (self.0 >> (depth * Self::SITE_BITS)) as u32 % (1 << Self::SITE_BITS);
        (0..u64::BITS / Self::SITE_BITS).rev().filter_map(move |depth| field(depth).checked_sub(1))
    }
}

/// A finding's stack inside the kernel leaves out the functions that have longer chains of calls below them.
pub const CALL_LEVELS: usize = 12;

/// The start of the runtime's record of a work-item.
#[repr(C)]
pub struct ItemHeader {
    pub local_id: Cell<[u64; 4]>,
    /// The linear local id.
    pub index: Cell<u64>,
    pub group: *const Group,
    /// From a byte of its stack to that byte's shadow.
    pub shadow_distance: Cell<u64>,
    /// In a kernel that runs in [rounds](crate::rounds), the address of the first work-item's frame.
    pub frames: Cell<u64>,
    /// There, the bits in which any work-item's key has differed from the first one's.
    pub disagreement: Cell<u64>,
    /// For a built-in function that all its calls share: the address of the latest call's sites.
    pub site_table: Cell<u64>,
    pub calls: Cell<CallPath>,
    /// Of its latest call of the runtime that takes no site as an argument.
    pub site: Cell<u32>,
    /// The site plus 1 of each call that has not returned, innermost first, with zeros between them.
    pub call_stack: [Cell<u32>; CALL_LEVELS],
    /// On the way to a barrier, a hash of the iterations that the loops around it are in.
    pub turns: Cell<u32>,
}

impl ItemHeader {
    pub fn new(group: *const Group) -> ItemHeader {
        ItemHeader {
            local_id: Cell::default(),
            index: Cell::new(0),
            group,
            shadow_distance: Cell::new(0),
            frames: Cell::new(0),
            disagreement: Cell::new(0),
            site_table: Cell::new(0),
            calls: Cell::default(),
            site: Cell::new(0),
            call_stack: Default::default(),
            turns: Cell::new(0),
        }
    }
}

/// The hash of loops' iterations is multiplied by this before the next inner loop's is added.
pub const TURNS_FACTOR: u32 = 0x9e37_79b1;
