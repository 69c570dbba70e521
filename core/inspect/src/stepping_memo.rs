//! What the kernel commands remember from one stop to the next.

use std::collections::BTreeMap;

use clgdb_model::stepping::{Id, ItemPosition, SteppedLaunch};

#[derive(Default)]
pub struct SteppingMemo {
    /// The number of the last message that was posted to the process.
    pub last_message: u64,
    /// The kernel, launch and work-item that the user was last told of.
    pub introduced: Option<(String, u64, Id)>,
    /// Why the last move of the focus did not end as asked.
    pub move_note: Option<String>,
    pub memory: Option<MemorySnapshot>,
    pub registers: Option<RegisterSnapshot>,
    /// A launch, and the user's change to it that the process cannot make again.
    pub unrepeatable: Option<(SteppedLaunch, String)>,
}

/// The group's memory as it was before the user could change it.
pub struct MemorySnapshot {
    pub running: ItemPosition,
    pub regions: Vec<Region>,
}

pub struct Region {
    pub start: u64,
    pub bytes: Vec<u8>,
    /// A stack may hold pointers, which the process must get whole.
    pub is_stack: bool,
}

/// Each register's words by its name, the low word first.
pub type RegisterValues = BTreeMap<String, Vec<u64>>;

/// The running work-item's registers, as they were when the program stopped.
pub struct RegisterSnapshot {
    pub running: ItemPosition,
    pub thread: u64,
    pub is_at_line_start: bool,
    pub values: RegisterValues,
}
