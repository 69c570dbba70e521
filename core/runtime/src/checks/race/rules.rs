//! What an atomic operation or a fence releases and acquires, by its order, its scope and its address space.
//!
//! OpenCL C 2.0 is held to the specification. The functions of 1.x promise next to nothing between groups, and
//! programs count on them all the same, so what they usually achieve goes into the weak relations.

use clgdb_kernel_abi::fences::{GLOBAL_FENCE, Memory, Order, Scope, Signal};

use super::clock::{ALL, OBSERVED, Relations, WEAK, fenced_by, relations_of};
use super::releases::Reach;

/// A fence, or the one in a barrier.
#[derive(Clone, Copy, PartialEq)]
pub struct Fence {
    pub flags: u32,
    pub scope: Scope,
    /// `mem_fence` and its kin, and barriers.
    pub is_legacy: bool,
}

impl Fence {
    /// For an acquire fence, and for a release fence before an atomic operation on memory that it fences.
    pub fn reach(self) -> Reach {
        let own = fenced_by(self.flags);
        match self.scope {
            Scope::Device => [own; _],
            Scope::SubGroup => [own, 0, 0],
            Scope::Group => [own, own, if self.is_legacy { own & WEAK } else { 0 }],
        }
    }

    /// What a later atomic operation on `memory` releases because of this fence.
    pub fn reach_through(self, memory: Memory) -> Reach {
        match self.flags & memory.fences() {
            0 => within(self.reach(), if self.is_legacy { WEAK } else { 0 }),
            _ => self.reach(),
        }
    }
}

pub fn within(reach: Reach, relations: Relations) -> Reach {
    reach.map(|own| own & relations)
}

pub fn union(one: Reach, other: Reach) -> Reach {
    std::array::from_fn(|side| one[side] | other[side])
}

pub fn common(one: Reach, other: Reach) -> Reach {
    std::array::from_fn(|side| one[side] & other[side])
}

/// All that an operation's scope allows.
pub fn scope_reach(scope: Scope) -> Reach {
    Scope::ALL.map(|side| if side <= scope { ALL } else { OBSERVED })
}

/// What an order of C11 applies to. Only the strongest joins global and local memory.
fn ordered(order: Order, memory: Memory) -> Relations {
    match memory {
        _ if order == Order::Sequential => ALL,
        Memory::Local => relations_of(memory),
        Memory::Global | Memory::Image => fenced_by(GLOBAL_FENCE),
    }
}

/// What a write to `memory` releases without a fence.
pub fn released(order: Order, memory: Memory) -> Relations {
    OBSERVED
        | match order {
            Order::LegacyLock => ALL,
            Order::LegacyLoop => WEAK,
            _ if order.releases() => ordered(order, memory),
            _ => 0,
        }
}

/// What a read of `memory` acquires without a fence. In OpenCL 1.x it is usual to have none.
pub fn acquired(signal: Signal, memory: Memory) -> Relations {
    OBSERVED
        | match signal.order {
            order if order.is_legacy() => ALL,
            order if order.acquires() => ordered(order, memory),
            _ => 0,
        }
}
