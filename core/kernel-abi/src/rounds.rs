//! What compiled code leaves of a work-item that has come to a barrier, in a kernel that runs in rounds.
//!
//! In a round, the code takes each work-item of the group from one barrier to the next. A work-item has no stack of its
//! own then, only a *frame*: its [`Stop`], followed by its private variables and the values that outlast a barrier.

use crate::item::{CALL_LEVELS, CallPath};

/// All zeros stand for the kernel's start. A work-item that finishes leaves that for the next group's.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Stop {
    pub key: Key,
    /// These are the work-item's header's, as they were at the barrier. They follow from the barrier's number.
    pub site: u32,
    pub call_stack: [u32; CALL_LEVELS],
    pub calls: CallPath,
}

/// Work-items that agree in this word have come to a barrier alike.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Key {
    /// The barrier's number in the code, from 1 on. A work-item with an unknown number does not run.
    pub barrier: u16,
    pub fences: u8,
    /// The barrier's `memory_scope`.
    pub scope: u8,
    /// As in the header.
    pub turns: u32,
}
