//! Remembers which Python lines created an object, since the native stack shows only the interpreter.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;

use crate::call::{Phase, Stage};
use crate::stack::python;

/// A traceback costs far more than making a buffer does, so later objects keep their native stacks.
const MOST_TRACEBACKS: u32 = 2_000;

pub(super) fn stage() -> Stage {
    let taken = AtomicU32::new(0);
    Stage::new(
        Phase::Intervene,
        |entry, _| {
            (entry.name().starts_with("clCreate") || entry == Entry::clSVMAlloc) && python::is_present()
        },
        move |call| {
            if taken.load(Relaxed) < MOST_TRACEBACKS {
                taken.fetch_add(1, Relaxed);
                call.stack = call.stack.with_python_lines();
            }
        },
    )
}
