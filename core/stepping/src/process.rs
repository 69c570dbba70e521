//! What stepping keeps for the whole process, in which one launch at a time is stepped.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;

use parking_lot::Mutex;

use crate::item_threads::WorkItemThread;

pub static PROCESS: Process = Process {
    session: AtomicPtr::new(null_mut()),
    shown: AtomicPtr::new(null_mut()),
    lingering: Mutex::new(None),
};

/// A function that the debugger calls has no other way to the launch. The pointers have no types, since what
/// they point to borrows from the launch.
pub struct Process {
    /// The session of the launch that is being stepped, or null.
    pub session: AtomicPtr<()>,
    /// The scheduler whose group the user sees, or null.
    pub shown: AtomicPtr<()>,
    /// A debugger gives up a step when its thread ends, so that thread stays until the next group is shown.
    pub lingering: Mutex<Option<WorkItemThread>>,
}
