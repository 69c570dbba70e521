//! Notices a debugger that comes or goes with no word, as LLDB does, by its breakpoint on the stop function.

use std::time::{Duration, Instant};

use super::mailbox::DIRECTIVES;
use crate::config::{self, Config};

const BREAKPOINT: u8 = 0xcc;

/// The configuration for a call that is about to begin.
#[inline(always)]
pub fn config() -> &'static Config {
    let config = config::current();
    if is_listening() == config.directives.is_some() { config } else { look_again() }
}

#[inline(always)]
fn is_listening() -> bool {
    // SAFETY: code is readable. The read is volatile since the debugger writes there.
    unsafe { (super::clgdb_stop as *const u8).read_volatile() == BREAKPOINT }
}

#[cold]
fn look_again() -> &'static Config {
    if is_listening() {
        super::announce();
    } else if has_no_tracer() {
        // A debugger that is still there also lifts its breakpoints now and then.
        DIRECTIVES.withdraw();
    }
    config::current()
}

fn has_no_tracer() -> bool {
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    status.split(|byte| *byte == b'\n').any(|line| line == b"TracerPid:\t0")
}

/// For the end of the process. A debugger resumes the threads one by one, and if the first ends the process
/// meanwhile, LLDB loses its connection and gdb complains.
pub fn await_resumption() {
    /// The user may hold a thread on purpose.
    const PATIENCE: Duration = Duration::from_secs(2);
    let start = Instant::now();
    while is_listening() && is_any_thread_held() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn is_any_thread_held() -> bool {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let mut facts = threads.filter_map(|thread| std::fs::read(thread.path().join("stat")).ok());
    // The state follows the name, which is in parentheses.
    facts.any(|facts| facts.rsplit(|byte| *byte == b')').next().is_some_and(|rest| rest.starts_with(b" t")))
}
