//! What compiled code leaves of a work-item that has come to a barrier, in a kernel that runs in rounds.
//!
//! In a round, the code takes each work-item of the group from one barrier to the next. A work-item has no stack of its
//! own then, only a *frame*: its [`Stop`], followed by its private variables and the values that outlast a barrier.

use bytemuck::{Pod, Zeroable};

use crate::item::{CALL_LEVELS, CallPath};

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Stop {
    pub place: Place,
    /// These two are the work-item's header's, as they were at the barrier.
    pub calls: CallPath,
    pub call_stack: [u32; CALL_LEVELS],
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Place {
    /// Where the work-item goes on: 0 for the kernel's start, else a barrier's number or [`Stop::DONE`].
    pub resume: u32,
    pub fences: u16,
    /// The barrier's `memory_scope`.
    pub scope: u16,
    /// These two are the header's too.
    pub site: u32,
    pub turns: u32,
}

impl Stop {
    pub const DONE: u32 = u32::MAX;
}
