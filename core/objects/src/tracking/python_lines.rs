//! Remembers which Python lines made a call, since the native stack shows only the interpreter.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;

use crate::call::{Phase, Stage};
use crate::stack::python;

/// A traceback costs far more than most calls do. So without a debugger, later calls keep their native stacks.
const MOST_TRACEBACKS: u32 = 2_000;

/// The starts of the names of the calls that a later finding or command may point back to. Each has its own count.
const REMEMBERED: [&str; 5] = ["clCreate", "clSVMAlloc", "clEnqueue", "clRelease", "clSetKernelArg"];

fn family(entry: Entry) -> Option<usize> {
    REMEMBERED.iter().position(|start| entry.name().starts_with(start))
}

pub(super) fn stage() -> Stage {
    let taken = REMEMBERED.map(|_| AtomicU32::new(0));
    Stage::new(
        Phase::Intervene,
        // Only a debugger shows where an argument was set, and that call is the most frequent.
        |entry, config| {
            family(entry).is_some()
                && (entry != Entry::clSetKernelArg || config.has_debugger())
                && python::is_present()
        },
        move |call| {
            let Some(taken) = family(call.entry()).map(|family| &taken[family]) else { return };
            if call.config.has_debugger() || taken.load(Relaxed) < MOST_TRACEBACKS {
                taken.fetch_add(1, Relaxed);
                call.stack = call.stack.with_python_lines();
            }
        },
    )
}
