//! Stops a thread in the debugger, and notices a debugger that comes or goes.
//!
//! The debugger keeps a breakpoint on one function. LLDB attaches and detaches with no word to its plugin, so
//! that breakpoint also shows whether a debugger is there.

use std::time::{Duration, Instant};

use clgdb_api::Entry;
use clgdb_api::names::error_name;
use clgdb_model::control::{Event, Failure, Stop};
use clgdb_sys::{cpu, process, thread_states};

use crate::config::{Config, ConfigSource};
use crate::mailbox::DIRECTIVES;
use crate::publish::{Blob, ROOT, address_of};

clgdb_sys::stop_function!(fn clgdb_stop);

/// Stops this thread, and returns when the user lets it go on. `stack` has return addresses, innermost first.
pub fn stop(event: Event, breakpoints: Vec<u32>, stack: &[u64]) {
    PreparedStop::new(event, breakpoints, stack).insist();
}

/// Tells the debugger of something for which it does not hand control to the user.
pub fn notify(event: Event) {
    stop(event, Vec::new(), &[]);
}

/// A stop that one thread prepares for another, which is in a signal handler and must not allocate.
pub struct PreparedStop(Blob);

impl PreparedStop {
    pub fn new(event: Event, breakpoints: Vec<u32>, stack: &[u64]) -> PreparedStop {
        PreparedStop(Blob::new(&Stop { event, breakpoints, stack: stack.to_vec() }))
    }

    /// Stops this thread. A signal handler may call this.
    pub fn make(&self) {
        // The debugger would take long to look the root up by its name.
        clgdb_stop(self.0.address(), address_of(&ROOT));
    }

    /// gdb 12 lifts all breakpoints while another thread starts a child, so this waits for them first.
    pub fn insist(&self) {
        const PATIENCE: Duration = Duration::from_secs(1);
        let start = Instant::now();
        while !is_debugger_listening() && start.elapsed() < PATIENCE && !process::has_no_debugger() {
            std::thread::yield_now();
        }
        self.make();
    }
}

pub fn failure(entry: Entry, code: i32) -> Failure {
    Failure { function: entry.name().into(), code, name: error_name(code) }
}

#[inline(always)]
fn is_debugger_listening() -> bool {
    cpu::has_breakpoint(clgdb_stop)
}

/// Whether [`config_for_call`] would give this one again.
#[inline(always)]
pub fn still_applies(config: &Config) -> bool {
    config.is_current() && is_debugger_listening() == config.has_debugger()
}

/// The configuration for a call that is about to begin.
pub fn config_for_call(configs: &ConfigSource) -> &'static Config {
    let config = configs.current();
    if is_debugger_listening() == config.has_debugger() { config } else { follow_debugger(configs) }
}

#[cold]
fn follow_debugger(configs: &ConfigSource) -> &'static Config {
    if is_debugger_listening() {
        // That gives the debugger the chance to write its directives.
        notify(Event::Attached);
    } else if process::has_no_debugger() {
        // A debugger that is still there also lifts its breakpoints now and then.
        DIRECTIVES.withdraw();
    }
    configs.current()
}

/// For the end of the process. A debugger resumes the threads one by one, and if the first ends the process
/// meanwhile, LLDB loses its connection and gdb complains.
pub fn await_resumption() {
    /// The user may hold a thread on purpose.
    const PATIENCE: Duration = Duration::from_secs(2);
    let start = Instant::now();
    while is_debugger_listening() && thread_states::is_any_held_by_debugger() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}
