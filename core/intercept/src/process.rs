//! The library's start and end in a process.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::panic::catch_unwind;
use std::sync::OnceLock;

use clgdb_files::tally::{Counter, Tally};

use crate::entry::loader;
use crate::modules::{self, Module};
use crate::publish::{Field, ROOT};
use crate::thread::Thread;
use crate::{checks, config, debugger, fail, info, profile, report};

/// The process that made the first OpenCL call. A forked child has its state, but not its objects.
static OWNER: OnceLock<u32> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = debugger::mailbox::publish;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_UNLOAD: extern "C" fn() = defer_exit;

/// Readies the process and this thread for a call. `None` for a call that connecting to the loader causes.
#[cold]
pub fn attach() -> Option<&'static Thread> {
    attach_with(loader::connect)
}

/// For a replay, which must work where there is no loader.
pub fn attach_without_driver() {
    attach_with(|| {});
}

fn attach_with(connect: fn()) -> Option<&'static Thread> {
    thread_local! {
        static CONNECTING: Cell<bool> = const { Cell::new(false) };
    }
    if CONNECTING.replace(true) {
        return None;
    }
    OWNER.get_or_init(|| {
        std::panic::set_hook(Box::new(|panic| eprintln!("clgdb: internal error, please report it: {panic}")));
        // A constructor of the application's may call OpenCL before this library's has run.
        debugger::mailbox::publish();
        checks::deadlock::remember_signal_handlers();
        connect();
        ROOT.attached.set(1);
        debugger::announce();
        tally().add(Counter::Attached, 1);
        report::begin();
        fail::check_settings(config::current());
        if config::current().settings.info {
            info::log(&config::current().settings);
        }
        std::process::id()
    });
    CONNECTING.set(false);
    Some(Thread::current())
}

pub fn tally() -> Tally {
    static TALLY: OnceLock<Tally> = OnceLock::new();
    *TALLY.get_or_init(Tally::attach)
}

/// A handler that is registered during exit runs last, after the destructors of the application and
/// its libraries, which may still release objects.
extern "C" fn defer_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    }
    // SAFETY: the library is never unloaded.
    unsafe { on_exit(exit, std::ptr::null_mut()) };
}

/// The drivers have shut down by now, so nothing here may call them.
extern "C" fn exit(status: c_int, _: *mut c_void) {
    let _ = catch_unwind(|| match OWNER.get() {
        Some(owner) if *owner == std::process::id() => {
            crate::launch::at_exit();
            crate::launch::debugging::end();
            checks::mapping::at_exit(status);
            checks::leak::at_exit(status);
            fail::at_exit(config::current());
            conclude();
        }
        Some(_) => {}
        None => warn_if_bypassed(),
    });
    debugger::presence::await_resumption();
}

/// Writes what is left to say about this process.
pub fn conclude() {
    profile::conclude();
    report::end();
}

/// This runs in every process that never called OpenCL, such as a shell or a compiler, and must not disturb it.
fn warn_if_bypassed() {
    // The `oclgrind` command preloads its runtime into every child, which need not use it.
    let is_preloaded = |driver: &Module| {
        let list = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        std::env::split_paths(&list).any(|entry| entry.file_name() == driver.path.file_name())
    };
    if let Some(driver) = modules::drivers().iter().find(|driver| !is_preloaded(driver)) {
        tally().add(Counter::Gaps, 1);
        report::warn(&format!(
            "the program loaded the OpenCL driver {}, but clgdb was not attached and saw none of its calls; \
             `clgdb doctor` may tell why",
            driver.path.display()
        ));
    }
}
