//! Switches a thread from one stack to another.
//!
//! Any fiber can switch straight to any other. Coroutine libraries go back to a parent in between, which is
//! several times slower for work-items that take turns at a barrier.

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::valgrind::KnownStack;
use crate::pages::{Mapping, PAGE, Protection};

/// The registers that `switch` keeps on a stack.
const SAVED_REGISTERS: usize = 6;

/// Where a fiber starts. It gets the argument of the first switch to the fiber.
pub type Entry = unsafe extern "C" fn(usize) -> !;

/// Where a suspended fiber, or the thread's own code, goes on: its stack pointer.
#[derive(Clone, Default)]
pub struct Context(Cell<usize>);

impl Context {
    /// Has the next switch to this context call `entry`. Frames that were on the stack are not unwound.
    ///
    /// # Safety
    /// `top` must be the end of a writable stack on which nothing runs, and a multiple of 16.
    #[inline]
    pub unsafe fn prepare(&self, top: usize, entry: Entry) {
        // `switch` returns to `entry`, whose own return address of 0 ends a backtrace.
        let frame = top - size_of::<[usize; 2]>();
        // SAFETY: the caller vouches for the stack.
        unsafe { (frame as *mut [usize; 2]).write([entry as usize, 0]) };
        self.0.set(frame - SAVED_REGISTERS * size_of::<usize>());
    }

    /// A suspended fiber uses nothing below this address.
    pub fn stack_pointer(&self) -> usize {
        self.0.get()
    }

    /// Suspends the caller in this context, and goes on in `next`. Returns at the next switch to this context.
    ///
    /// # Safety
    /// `next` must be this context, or else have been prepared or suspended since it last ran. Its stack must
    /// be alive, and large enough for all that runs there.
    #[inline(always)]
    pub unsafe fn switch_to(&self, next: &Context, argument: usize) {
        // SAFETY: the caller's promise.
        unsafe { switch(argument, self.0.as_ptr(), next.0.as_ptr()) }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn switch(argument: usize, save: *mut usize, next: *const usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rsi], rsp",
        "mov rsp, [rdx]",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    )
}

/// Starts the running fiber over, with the argument 0. Its frames are not unwound.
///
/// # Safety
/// `top` must be the end of the fiber's stack, and nothing on the stack may be in use.
pub unsafe fn restart(top: usize, entry: Entry) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        asm!("mov rsp, {}", "push 0", "jmp {}", in(reg) top, in(reg) entry, in("rdi") 0usize, options(noreturn))
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let address;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags)) };
    address
}

/// Runs `work` on a new stack of this size, which has a guard page.
pub fn with_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> io::Result<T> {
    struct Call<'a> {
        work: &'a mut dyn FnMut(),
        caller: &'a Context,
    }
    unsafe extern "C" fn enter(call: usize) -> ! {
        // SAFETY: the caller is suspended, and has passed the address of its `Call`.
        let call = unsafe { &mut *(call as *mut Call) };
        (call.work)();
        // SAFETY: as above.
        unsafe { Context::default().switch_to(call.caller, 0) };
        unreachable!("a finished fiber is never resumed")
    }
    let mapping = Mapping::inaccessible(PAGE + bytes.next_multiple_of(PAGE))?;
    let Range { start, end } = mapping.addresses();
    mapping.protect(start + PAGE..end, Protection::ReadWrite)?;
    let _known = KnownStack::new(start + PAGE..end);
    let (caller, fiber, mut work, mut outcome) = (Context::default(), Context::default(), Some(work), None);
    let mut run = || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    let mut call = Call { work: &mut run, caller: &caller };
    // SAFETY: the stack is new, and the fiber has finished with it and with `call` when it switches back.
    unsafe {
        fiber.prepare(end, enter);
        caller.switch_to(&fiber, &raw mut call as usize);
    }
    Ok(outcome.expect("the fiber has run").unwrap_or_else(|panic| resume_unwind(panic)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_runs_on_another_stack_and_gives_its_result_or_its_panic() {
        let inner = with_stack(1 << 20, stack_pointer).unwrap();
        assert!(!crate::thread::stack().unwrap().contains(&inner));
        assert!(catch_unwind(|| with_stack(1 << 20, || panic!("on purpose"))).is_err());
    }
}
