//! Which signals could still wake the program. A timer or another process may send one at any time.

use std::collections::BTreeSet;
use std::ffi::c_int;

use parking_lot::Mutex;

use crate::modules::{self, is_named};

/// A thread brings these on itself, so none comes while all threads are blocked.
const FAULTS: [c_int; 9] = {
    use libc::*;
    [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPIPE, SIGXFSZ]
};

/// Each signal with a handler that it has had. A driver puts its own in front, and passes the signal on.
static EARLIER: Mutex<BTreeSet<(c_int, usize)>> = Mutex::new(BTreeSet::new());

/// Call this before a driver may install its handlers.
pub fn remember_signal_handlers() {
    EARLIER.lock().extend(handlers());
}

fn handlers() -> impl Iterator<Item = (c_int, usize)> {
    (1..=libc::SIGRTMAX()).filter(|signal| !FAULTS.contains(signal)).filter_map(|signal| {
        // SAFETY: zeros are a valid action, and nothing is changed.
        let handler = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction
        };
        (handler != libc::SIG_DFL && handler != libc::SIG_IGN).then_some((signal, handler))
    })
}

/// The signals whose handlers could run the program's code.
pub(super) fn that_could_wake(is_main_thread_held: bool) -> Vec<c_int> {
    let earlier = EARLIER.lock().clone();
    let is_drivers = |handler| modules::containing(handler).is_some_and(|module| module.serves_driver());
    // CPython's handler only leaves word for the main thread, which acts on it when its call has returned.
    let is_put_off = |handler| is_main_thread_held && is_cpythons(handler);
    let could_wake = |handler| !is_drivers(handler) && !is_put_off(handler);
    let hides_one = |signal| earlier.iter().any(|(its, handler)| *its == signal && could_wake(*handler));
    (handlers()
        .filter(|&(signal, handler)| could_wake(handler) || (is_drivers(handler) && hides_one(signal))))
    .map(|(signal, _)| signal)
    .collect()
}

fn is_cpythons(handler: usize) -> bool {
    let file = modules::containing(handler).map(|module| module.file());
    file.is_some_and(|file| is_named(&file, "python3") || is_named(&file, "libpython3"))
}

pub(super) fn name(signal: c_int) -> String {
    match signal {
        libc::SIGHUP => "SIGHUP".into(),
        libc::SIGINT => "SIGINT".into(),
        libc::SIGQUIT => "SIGQUIT".into(),
        libc::SIGUSR1 => "SIGUSR1".into(),
        libc::SIGUSR2 => "SIGUSR2".into(),
        libc::SIGALRM => "SIGALRM".into(),
        libc::SIGTERM => "SIGTERM".into(),
        libc::SIGCHLD => "SIGCHLD".into(),
        _ => format!("signal {signal}"),
    }
}
