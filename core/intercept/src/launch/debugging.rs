//! The launches that a debugger wants to look into.

use clgdb_engine::{Aborted, Host, Launch};

use super::Candidate;
use super::plan::Plan;
use crate::config::Wishes;

/// Whether any breakpoint is in a kernel.
pub fn is_active(_wishes: &Wishes) -> bool {
    false
}

/// Whether a breakpoint may stop this launch.
pub fn wants(_wishes: &Wishes, _candidate: &Candidate) -> bool {
    false
}

/// Runs a launch on the engine.
///
/// # Safety
/// As for [`clgdb_engine::Kernel::run`].
pub unsafe fn run(plan: &Plan, launch: &Launch, host: &dyn Host) -> Result<(), Aborted> {
    // SAFETY: the caller vouches for the memory.
    unsafe { plan.kernel.run(launch, host) }
}
