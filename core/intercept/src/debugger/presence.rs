//! Notices a debugger that comes or goes with no word, as LLDB does, by its breakpoint on the stop function.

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
