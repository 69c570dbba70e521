//! Tells Valgrind of clgdb's own stacks. Valgrind would take a switch between two unknown stacks for one large
//! frame, and all that lies between for dead. Outside Valgrind a request does nothing and gives 0.

use std::ops::Range;

const RUNNING_ON_VALGRIND: usize = 0x1001;
const STACK_REGISTER: usize = 0x1501;
const STACK_DEREGISTER: usize = 0x1502;
const MAKE_MEM_DEFINED: usize = 0x4d43_0002;

fn request(code: usize, first: usize, second: usize) -> usize {
    let (words, mut answer) = ([code, first, second, 0, 0, 0], 0);
    // SAFETY: the rotations add up to two whole turns, and Valgrind only reads the words.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") answer,
            options(nostack),
        );
    }
    answer
}

pub fn is_present() -> bool {
    request(RUNNING_ON_VALGRIND, 0, 0) != 0
}

/// For memory that is read whole, whether or not the application has written all of it.
pub fn declare_defined(bytes: Range<usize>) {
    request(MAKE_MEM_DEFINED, bytes.start, bytes.len());
}

/// Valgrind knows the stack for as long as this lasts.
pub struct KnownStack(usize);

impl KnownStack {
    /// What an earlier use of the memory left counts as plain memory again.
    pub fn new(stack: Range<usize>) -> KnownStack {
        declare_defined(stack.clone());
        KnownStack(request(STACK_REGISTER, stack.start, stack.end - 1))
    }
}

impl Drop for KnownStack {
    fn drop(&mut self) {
        request(STACK_DEREGISTER, self.0, 0);
    }
}
