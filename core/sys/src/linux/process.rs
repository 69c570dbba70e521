//! This process: its start and end, and what it was given.

use std::ffi::{c_int, c_void};
use std::fs;
use std::path::PathBuf;

use super::{os_str, proc_files};

/// Has an `extern "C" fn()` run when the module is loaded. Other modules' constructors may run earlier.
#[macro_export]
macro_rules! on_load {
    ($function:path) => {
        const _: () = {
            #[used]
            #[unsafe(link_section = ".init_array")]
            static ON_LOAD: extern "C" fn() = $function;
        };
    };
}

/// Has a `fn(status: i32)` run last when the process exits, after the destructors of the application and its
/// libraries. The module must never be unloaded.
#[macro_export]
macro_rules! last_at_exit {
    ($function:path) => {
        const _: () = {
            // A handler that is registered during exit runs last.
            extern "C" fn register() {
                $crate::process::at_exit($function);
            }
            #[used]
            #[unsafe(link_section = ".fini_array")]
            static ON_UNLOAD: extern "C" fn() = register;
        };
    };
}

/// Has `function` run with the exit status, before the exit handlers that are registered already. The module
/// must never be unloaded.
pub fn at_exit(function: fn(i32)) {
    unsafe extern "C" {
        fn on_exit(handler: unsafe extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    }
    unsafe extern "C" fn run(status: c_int, function: *mut c_void) {
        // SAFETY: the data is the function given below.
        let function = unsafe { std::mem::transmute::<*mut c_void, fn(i32)>(function) };
        _ = std::panic::catch_unwind(|| function(status));
    }
    // SAFETY: the handler matches its data.
    unsafe { on_exit(run, function as *mut c_void) };
}

/// Like [`at_exit`], through the C library's `atexit`, whose handlers sanitizers keep in their order.
pub fn before_exit(function: extern "C" fn()) {
    // SAFETY: the handler has the type that `atexit` calls.
    unsafe { libc::atexit(function) };
}

/// Ends the process without running exit handlers or flushing streams.
pub fn exit_at_once(status: u8) -> ! {
    // SAFETY: it takes only a number.
    unsafe { libc::_exit(status.into()) }
}

/// Whether the kernel says that no debugger is attached.
pub fn has_no_debugger() -> bool {
    proc_files::number(&proc_files::text("/proc/self/status"), "TracerPid:") == Some(0)
}

pub fn open_files() -> impl Iterator<Item = PathBuf> {
    let descriptors = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| descriptor.path().read_link().ok())
}

/// The words after the program's name, split again at each `=`. Any of them may name a file.
pub fn argument_parts() -> Vec<PathBuf> {
    let command_line = fs::read("/proc/self/cmdline").unwrap_or_default();
    command_line.split(|byte| matches!(byte, 0 | b'=')).skip(1).map(os_str::path).collect()
}
