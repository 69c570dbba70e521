//! Moves a launch on the engine onto a copy of its memory, so that it leaves no trace.

use clgdb_kernel_abi::Unsupported;
use clgdb_model::text::byte_size;
use clgdb_runtime::{Aborted, Region, Snapshot};

use super::twin::BuiltTwin;
use crate::layout::Layout;
use crate::pause::Pauses;
use crate::plan::{Plan, Planner};
use crate::runner::Runner;

/// What it takes to run a launch on the engine.
#[derive(Clone, Copy)]
pub struct Engine {
    pub planner: &'static Planner,
    pub pauses: &'static Pauses,
    pub runner: &'static Runner,
}

pub const FOLLOWS_POINTERS: &str =
    "it keeps pointers or events in memory, and a pointer there may lead to shared virtual memory";
pub const USES_HOST_MEMORY: &str = "it uses the host's own memory";
pub const MAY_TALK_TO_HOST: &str = "the host may talk to it while it runs";

/// Why the launch cannot run on a copy.
pub fn obstacle(plan: &Plan, twin: &BuiltTwin) -> Option<&'static str> {
    // Code that can be stepped keeps all its pointers in memory.
    let follows_pointers =
        if plan.steppable.is_some() { twin.code.follows_pointers } else { plan.kernel.follows_pointers() };
    if plan.memory.has_system_pointer() {
        Some(USES_HOST_MEMORY)
    } else if follows_pointers && plan.memory.has_fixed_addresses() {
        Some(FOLLOWS_POINTERS)
    } else if plan.memory.has_live_sharing() && plan.kernel.accesses.has_atomics {
        Some(MAY_TALK_TO_HOST)
    } else {
        None
    }
}

/// Gives the plan regions that lie in the result.
///
/// # Safety
/// `regions` must be valid.
pub unsafe fn make(plan: &mut Plan, regions: &[Region]) -> Result<Snapshot, Unsupported> {
    let layout = Layout::of(regions);
    // SAFETY: the caller's promise.
    let mut copy = unsafe { Snapshot::take(&layout.stretches) }.map_err(|_| {
        Unsupported::new(format!("there is no room for a copy of {}", byte_size(plan.memory.bytes())))
    })?;
    let starts: Vec<_> = copy.addresses().collect();
    let moved = |(region, view): (&Region, &clgdb_capture::View)| Region {
        address: starts[view.stretch] + view.offset as usize,
        is_shared: false,
        ..region.clone()
    };
    plan.launch.regions = regions.iter().zip(&layout.views).map(moved).collect();
    (plan.launch.reaches_host_memory, plan.is_trial) = (false, true);
    Ok(copy)
}

pub fn given_up(Aborted(reason): Aborted) -> Unsupported {
    Unsupported::new(format!("the engine gave it up: {reason}"))
}
