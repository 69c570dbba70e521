//! The flags, orders and scopes of barriers, fences and atomic operations, with the numbers that clang gives them.

use serde::{Deserialize, Serialize};

pub const LOCAL_FENCE: u32 = 1;
pub const GLOBAL_FENCE: u32 = 2;
pub const IMAGE_FENCE: u32 = 4;
/// Among a barrier's flags, this says that it has the scope of the device.
pub const DEVICE_SCOPE: u32 = 1 << 31;

/// The flags of a barrier that has this `memory_scope`.
pub fn with_scope(fences: u32, scope: u32) -> u32 {
    if Scope::of(Some(scope.into())) == Scope::Device { fences | DEVICE_SCOPE } else { fences }
}

/// The kinds of memory that are fenced apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Global,
    Local,
    Image,
}

impl Memory {
    pub const ALL: [Memory; 3] = [Memory::Global, Memory::Local, Memory::Image];

    /// Any of these flags orders it. In OpenCL 1.x the global fence is also the one for images.
    pub fn fences(self) -> u32 {
        match self {
            Memory::Global => GLOBAL_FENCE,
            Memory::Local => LOCAL_FENCE,
            Memory::Image => GLOBAL_FENCE | IMAGE_FENCE,
        }
    }

    /// The flag, as the source spells it.
    pub fn fence_name(self) -> &'static str {
        match self {
            Memory::Global => "CLK_GLOBAL_MEM_FENCE",
            Memory::Local => "CLK_LOCAL_MEM_FENCE",
            Memory::Image => "CLK_IMAGE_MEM_FENCE",
        }
    }

    /// For memory that is no image.
    pub fn of_pointer(is_local: bool) -> Memory {
        if is_local { Memory::Local } else { Memory::Global }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
    /// OpenCL 1.x has no orders. This is its counter or flag, which fences must go with.
    Legacy,
    /// An exchange of OpenCL 1.x, which locks are made of.
    LegacyLock,
    /// A compare-and-exchange of OpenCL 1.x between two computed values, as in an addition of floats.
    LegacyLoop,
}

impl Order {
    /// From a `memory_order`. What is not known counts as the strongest.
    pub fn of(number: Option<i64>) -> Order {
        match number {
            Some(0) => Order::Relaxed,
            Some(2) => Order::Acquire,
            Some(3) => Order::Release,
            Some(4) => Order::AcquireRelease,
            _ => Order::Sequential,
        }
    }

    pub fn acquires(self) -> bool {
        matches!(self, Order::Acquire | Order::AcquireRelease | Order::Sequential)
    }

    pub fn releases(self) -> bool {
        matches!(self, Order::Release | Order::AcquireRelease | Order::Sequential)
    }

    pub fn is_legacy(self) -> bool {
        matches!(self, Order::Legacy | Order::LegacyLock | Order::LegacyLoop)
    }
}

/// The narrowest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scope {
    SubGroup,
    /// Also the scope of a work-item, which is only for images.
    Group,
    /// A device, or more.
    Device,
}

impl Scope {
    pub const ALL: [Scope; 3] = [Scope::SubGroup, Scope::Group, Scope::Device];

    /// `memory_scope_work_group`.
    pub const GROUP_NUMBER: u32 = 1;

    /// From a `memory_scope`. What is not known counts as the widest.
    pub fn of(number: Option<i64>) -> Scope {
        match number {
            Some(4) => Scope::SubGroup,
            Some(0 | 1) => Scope::Group,
            _ => Scope::Device,
        }
    }
}

/// What lets an access order others: it is atomic, or it is volatile and used as a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signal {
    pub order: Order,
    /// The order of a compare-and-exchange that fails. For any other access it is `order`.
    pub failure: Order,
    pub scope: Scope,
    /// Whether the value that it reads may decide more than where the work-item stores something.
    pub is_heeded: bool,
}

impl Signal {
    /// Whether a work-item can learn of others' accesses through it.
    pub fn may_acquire(self) -> bool {
        self.is_heeded || self.order.acquires() || self.failure.acquires()
    }
}
