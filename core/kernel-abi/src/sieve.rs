//! What lets a guard pass a watched access without a call of the runtime. Each worker has one for each area.
//!
//! The runtime's `checks::sieve` says what the fields prove, and `prelude/sieve.ll` in the compiler tests them.

use std::cell::Cell;

use crate::manifest::{MemoryAccess, Operation};

/// A stamp is a time, with a work-item's number below this. No group has so many.
pub const TICK: u64 = 1 << 20;
/// In place of a work-item's number: several readers, or atomic operations alone.
pub const SEVERAL: u64 = TICK - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Read,
    Write,
    /// An atomic operation that always writes, and has one operand.
    Update,
    /// No sieve passes such an access.
    Other,
}

impl Class {
    pub fn of(access: &MemoryAccess) -> Class {
        match (access.operation, access.is_atomic) {
            (Operation::Read, false) => Class::Read,
            (Operation::Write, false) => Class::Write,
            (Operation::Update | Operation::Exchange, true) => Class::Update,
            _ => Class::Other,
        }
    }
}

/// Addresses that have been accessed without a gap. The stretch may grow up to `limit`.
#[derive(Default)]
#[repr(C)]
pub struct Stretch {
    pub start: Cell<u64>,
    pub end: Cell<u64>,
    pub limit: Cell<u64>,
}

/// All zeros pass nothing.
#[derive(Default)]
#[repr(C)]
pub struct Sieve {
    /// No check has anything to learn from a read of these addresses.
    pub settled: Stretch,
    /// For global memory: what is read, and what is written.
    pub accessed: [Stretch; 2],
    /// Both of those together.
    pub claimed: Stretch,
    /// The work-item that has claimed the end of that stretch, and the address from which it has.
    pub owner: Cell<u64>,
    pub owned_from: Cell<u64>,
    /// For local memory: the address of the cells. Each is the stamp of the last write, and that of the reads.
    pub cells: Cell<u64>,
    /// The size of the area, or 0 while no access may pass.
    pub stamped_bytes: Cell<u64>,
    /// No stamp of an earlier group is this late, and none of this group's is earlier.
    pub group_time: Cell<u64>,
    /// The same for the accesses since the last barrier.
    pub time: Cell<u64>,
}
