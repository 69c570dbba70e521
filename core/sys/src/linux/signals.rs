//! Signals: their names, their handlers, and which threads receive them.

use std::ffi::{CStr, c_int};
use std::fmt;
use std::mem::zeroed;
use std::ptr::null_mut;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP, SIGXFSZ, sigset_t};

/// Displays as a name such as `SIGINT`, or as `signal 34`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signal(pub(crate) c_int);

impl Signal {
    pub const BROKEN_PIPE: Signal = Signal(SIGPIPE);
    pub const CONTINUE: Signal = Signal(libc::SIGCONT);
    pub const KILL: Signal = Signal(libc::SIGKILL);
    pub const STOP: Signal = Signal(libc::SIGSTOP);
    pub const TERMINATE: Signal = Signal(libc::SIGTERM);

    pub fn number(self) -> i32 {
        self.0
    }

    /// Such as `Segmentation fault`.
    pub fn description(self) -> String {
        // SAFETY: glibc gives a C string for every number.
        unsafe { CStr::from_ptr(libc::strsignal(self.0)) }.to_string_lossy().into()
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.0 {
            libc::SIGHUP => "SIGHUP",
            libc::SIGINT => "SIGINT",
            libc::SIGQUIT => "SIGQUIT",
            libc::SIGUSR1 => "SIGUSR1",
            libc::SIGUSR2 => "SIGUSR2",
            libc::SIGALRM => "SIGALRM",
            libc::SIGTERM => "SIGTERM",
            libc::SIGCHLD => "SIGCHLD",
            number => return write!(out, "signal {number}"),
        })
    }
}

/// Each signal that may come while all threads are blocked, and that has a handler, with the handler's address.
pub fn asynchronous_handlers() -> impl Iterator<Item = (Signal, usize)> {
    const CAUSED_BY_A_THREAD: [c_int; 9] =
        [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPIPE, SIGXFSZ];
    let handlers = all_but(&CAUSED_BY_A_THREAD).map(|signal| (Signal(signal), action(signal).sa_sigaction));
    handlers.filter(|(_, handler)| ![libc::SIG_DFL, libc::SIG_IGN].contains(handler))
}

/// Runs `work` with every signal blocked. A thread that `work` starts never takes one of the application's signals.
pub fn with_all_blocked<T>(work: impl FnOnce() -> T) -> T {
    let old = set_mask(libc::SIG_SETMASK, &set_of(all_but(&[])));
    let result = work();
    set_mask(libc::SIG_SETMASK, &old);
    result
}

/// Keeps the signals that are sent to the process away from the calling thread. The thread still gets its own
/// faults, and a profiler's ticks.
pub fn leave_to_application() {
    set_mask(libc::SIG_BLOCK, &set_of(all_but(&[SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF])));
}

/// Interrupts another thread of this process, and has it call `handler` from a signal that debuggers pass on
/// without a stop. The handler stays installed while `wait` runs. The thread may have that signal blocked.
///
/// # Safety
/// `handler` must be safe to run wherever the thread is, and on any other thread.
pub unsafe fn interrupt(thread: u32, handler: extern "C" fn(c_int), wait: impl FnOnce()) {
    // SAFETY: the handler matches the flags, and the old action is put back.
    unsafe {
        let (mut action, mut old): (libc::sigaction, _) = (zeroed(), zeroed());
        (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_RESTART);
        libc::sigaction(libc::SIGCHLD, &action, &mut old);
        libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, libc::SIGCHLD);
        wait();
        libc::sigaction(libc::SIGCHLD, &old, null_mut());
    }
}

pub(crate) fn all_but(left_out: &[c_int]) -> impl Iterator<Item = c_int> {
    (1..=libc::SIGRTMAX()).filter(|signal| !left_out.contains(signal))
}

pub(crate) fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and nothing is changed.
    unsafe {
        let mut action = zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    }
}

pub(crate) fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: zeros are the empty set, and `sigaddset` refuses a bad or reserved number.
    unsafe {
        let mut set = zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Changes the calling thread's mask, and gives the old mask.
pub(crate) fn set_mask(how: c_int, set: &sigset_t) -> sigset_t {
    let mut old = set_of([]);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(how, set, &mut old) };
    old
}

/// Has a signal ignored, or gives it its default action. Tells whether the signal was ignored before.
pub(crate) fn set_ignored(signal: c_int, is_ignored: bool) -> bool {
    // SAFETY: neither action runs any code.
    unsafe { libc::signal(signal, if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL }) == libc::SIG_IGN }
}
