//! Stand-ins for extension functions whose parameters are unknown. Each tells of the call, and then jumps
//! to the driver's function with the registers and the stack as the application left them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use clgdb_api::Handle;
use clgdb_objects::Process;

use super::unknown::Function;

const COUNT: usize = 256;

static FUNCTIONS: [OnceLock<(usize, Function)>; COUNT] = [const { OnceLock::new() }; COUNT];

/// The stand-in for the function at `target`; `None` if all are taken.
pub fn address(process: &'static Process, name: &str, target: usize) -> Option<usize> {
    let index = FUNCTIONS.iter().position(|slot| {
        let (own_target, function) = slot.get_or_init(|| (target, Function::new(process, name)));
        *own_target == target && function.name == name
    })?;
    Some(trampoline(index))
}

clgdb_sys::trampolines!(fn trampoline, COUNT, notice);

/// Gives the driver's function.
extern "C" fn notice(first: usize, second: usize, index: usize) -> usize {
    let (target, function) = FUNCTIONS[index].wait();
    _ = catch_unwind(AssertUnwindSafe(|| function.is_called_with([first, second].map(Handle))));
    *target
}
