//! Catches accesses that a page's protection forbids, and passes every other SIGSEGV on.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, OnceLock};

use libc::{SIG_DFL, SIG_IGN, SIGSEGV, sigaction, siginfo_t, ucontext_t};

use super::signals;
use crate::x86_64::fault_context;

/// An access that a page's protection forbids.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub address: usize,
    pub is_write: bool,
    /// The address of the instruction that made the access.
    pub instruction: usize,
}

/// Gives `true` to have the access tried again, and `false` to pass the fault on. It runs in a signal
/// handler, perhaps on a small stack.
pub type Catcher = fn(Fault) -> bool;

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// A foreign handler that replaced one of these may pass signals on to it. So getting back on top takes the
/// next of these, or the two would call each other for ever.
const HANDLERS: [Handler; 4] = [handle::<0>, handle::<1>, handle::<2>, handle::<3>];

/// For each of [`HANDLERS`] that has been installed, its catcher and the action that it replaced.
static INSTALLED: [OnceLock<(Catcher, sigaction)>; HANDLERS.len()] =
    [const { OnceLock::new() }; HANDLERS.len()];

fn is_own(action: &sigaction) -> bool {
    HANDLERS.iter().any(|handler| *handler as usize == action.sa_sigaction)
}

/// The address of the handler that gets faults first, unless there is none or it comes from [`catch`].
pub fn foreign_handler() -> Option<usize> {
    let action = signals::action(SIGSEGV);
    (action.sa_sigaction != SIG_DFL && !is_own(&action)).then_some(action.sa_sigaction)
}

/// Has faults go first to `catcher`, which must be the same in every call. Tells whether that worked.
///
/// # Safety
/// `catcher` must be safe to run in a signal handler.
pub unsafe fn catch(catcher: Catcher) -> bool {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock();
    let old = signals::action(SIGSEGV);
    if is_own(&old) {
        return true;
    }
    let Some(index) = INSTALLED.iter().position(|slot| slot.set((catcher, old)).is_ok()) else {
        return false;
    };
    // With the same mask and stack, the old handler can be called as it is.
    let sa_flags = old.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
    let action = sigaction { sa_sigaction: HANDLERS[index] as usize, sa_flags, ..old };
    // SAFETY: the handler matches the flags.
    unsafe { libc::sigaction(SIGSEGV, &action, std::ptr::null_mut()) == 0 }
}

unsafe extern "C" fn handle<const INDEX: usize>(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    /// The `si_code` of an access that a page's protection forbids.
    const ACCESS_ERROR: c_int = 2;
    let Some((catcher, old)) = INSTALLED[INDEX].get() else { return };
    // SAFETY: the arguments are the kernel's, or what another handler has passed on. A fault has an address.
    unsafe {
        let forbidden = info.as_ref().filter(|info| info.si_code == ACCESS_ERROR);
        let fault = forbidden.zip(context.cast::<ucontext_t>().as_ref()).map(|(info, context)| Fault {
            address: info.si_addr() as usize,
            is_write: fault_context::is_write(context),
            instruction: fault_context::instruction(context),
        });
        let errno = *libc::__errno_location();
        let is_caught = fault.is_some_and(catcher);
        *libc::__errno_location() = errno;
        if !is_caught {
            pass_on(old, signal, info, context);
        }
    }
}

/// # Safety
/// The arguments must be those of a signal that is being handled.
unsafe fn pass_on(old: &sigaction, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let (handler, flags) = (old.sa_sigaction, old.sa_flags);
    // SAFETY: a handler is called as its flags say, and the rest takes only numbers.
    unsafe {
        let was_sent = info.as_ref().is_some_and(|info| info.si_code <= 0);
        if flags & libc::SA_RESETHAND != 0 || handler == SIG_DFL || (handler == SIG_IGN && !was_sent) {
            libc::signal(signal, SIG_DFL);
        }
        match handler {
            SIG_DFL if was_sent => _ = libc::raise(signal),
            // The access is tried again, and ends the process.
            SIG_DFL | SIG_IGN => {}
            _ if flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            _ => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
