//! Turns a SIGSEGV in a copy of mapped memory into a finding, and passes every other one on.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use corosensei::stack::DefaultStack;
use libc::{SIG_DFL, SIG_IGN, SIGSEGV, sigaction, siginfo_t, ucontext_t};
use parking_lot::Mutex;

use super::shadow::{self, Shadow};
use crate::stack::Stack;
use crate::{debugger, modules, report};

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// A handler that replaced one of these may pass signals on to it. So getting back on top takes a new
/// one, or the two would call each other for ever.
const HANDLERS: [Handler; 4] = [handle::<0>, handle::<1>, handle::<2>, handle::<3>];
static REPLACED: [OnceLock<sigaction>; HANDLERS.len()] = [const { OnceLock::new() }; HANDLERS.len()];

fn present_action() -> sigaction {
    // SAFETY: zeros are a valid action, and nothing is changed.
    unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(SIGSEGV, std::ptr::null(), &mut action);
        action
    }
}

fn is_own(action: &sigaction) -> bool {
    HANDLERS.iter().any(|handler| *handler as usize == action.sa_sigaction)
}

/// Whether the program or its runtime handles SIGSEGV. A driver, or its LLVM, only cleans up after a crash.
pub(super) fn program_has_handler() -> bool {
    let action = present_action();
    action.sa_sigaction != SIG_DFL
        && !is_own(&action)
        && !modules::containing(action.sa_sigaction).is_some_and(|module| module.serves_driver())
}

/// Tells whether faults now come here first.
pub(super) fn install() -> bool {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock();
    let old = present_action();
    if is_own(&old) {
        return true;
    }
    let Some(index) = REPLACED.iter().position(|slot| slot.set(old).is_ok()) else { return false };
    // With the same mask and stack, the old handler can be called as it is.
    let sa_flags = old.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
    let action = sigaction { sa_sigaction: HANDLERS[index] as usize, sa_flags, ..old };
    // SAFETY: the handler matches the flags.
    unsafe { libc::sigaction(SIGSEGV, &action, std::ptr::null_mut()) == 0 }
}

unsafe extern "C" fn handle<const INDEX: usize>(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    /// The `si_code` of an access that a page's protection forbids.
    const ACCESS_ERROR: c_int = 2;
    // SAFETY: these are the kernel's, or what a handler above has passed on.
    let (facts, machine) = unsafe { (info.as_ref(), context.cast::<ucontext_t>().as_ref()) };
    // SAFETY: a fault has an address.
    let address = facts.filter(|it| it.si_code == ACCESS_ERROR).map(|it| unsafe { it.si_addr() } as usize);
    match (address.and_then(|address| Some((address, shadow::around(address)?))), machine) {
        (Some((address, shadow)), Some(machine)) if explain(&shadow, address, machine) => {}
        // SAFETY: they are passed on as they came.
        _ => unsafe { pass_on(REPLACED[INDEX].get(), signal, info, context) },
    }
}

/// Tells whether the access may be tried again.
fn explain(shadow: &Shadow, address: usize, machine: &ucontext_t) -> bool {
    const WRITE_BIT: i64 = 2;
    let registers = &machine.uc_mcontext.gregs;
    let is_write = registers[libc::REG_ERR as usize] & WRITE_BIT != 0;
    let instruction = registers[libc::REG_RIP as usize] as u64;
    // Reports take an address to stand for the instruction before it, and debuggers want it exact.
    let [for_report, for_debugger] =
        [1, 0].map(|skew| Stack::interrupted_at(instruction, instruction + skew));
    let record = || {
        let finding = shadow.forbidden(address..address + 1, is_write)?;
        Some(report::record(finding, for_report).map(Box::new))
    };
    let explain = || {
        // A stack for signals is too small for reading debug information.
        let reported = corosensei::on_stack(DefaultStack::new(4 << 20).ok()?, record)?;
        reported.iter().for_each(|reported| debugger::on_finding_in(reported, || for_debugger));
        Some(())
    };
    catch_unwind(AssertUnwindSafe(explain)).is_ok_and(|explained| explained.is_some())
}

/// # Safety
/// The arguments must be those of a signal that is being handled.
unsafe fn pass_on(old: Option<&sigaction>, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let (handler, flags) = old.map_or((SIG_DFL, 0), |old| (old.sa_sigaction, old.sa_flags));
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
