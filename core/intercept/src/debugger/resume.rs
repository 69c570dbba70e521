//! Code at which the debugger points a stopped thread.
//!
//! To stop on the user's line, the debugger takes clgdb's frames off the thread's stack and keeps them
//! here. When the thread goes on, it seems to call `clgdb_resume` from that line, which puts them back.
//! So `next` steps over the rest of the OpenCL call like any other.

use std::sync::atomic::AtomicU64;

use clgdb_model::shared::{KEPT_STACK_BYTES, KEPT_STACKS};

const WORDS: usize = KEPT_STACKS * KEPT_STACK_BYTES / size_of::<u64>();

/// Pages that no debugger has written take no memory.
#[unsafe(export_name = "clgdb_kept_stacks")]
static KEPT: [AtomicU64; WORDS] = [const { AtomicU64::new(0) }; WORDS];

/// For a call instruction that reads its target from a table.
#[unsafe(export_name = "clgdb_resume_pointer")]
static POINTER: unsafe extern "C" fn() = clgdb_resume;

clgdb_sys::resume_function!(fn clgdb_resume);

clgdb_sys::park_function! {
    /// gdb can run one thread or all of them, so this is where the application's threads wait while the driver's run.
    fn clgdb_park
}
