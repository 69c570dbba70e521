//! Reads the registers that the kernel saves for the handler of a page fault.

use libc::ucontext_t;

pub fn is_write(context: &ucontext_t) -> bool {
    const WRITE_BIT: i64 = 2;
    context.uc_mcontext.gregs[libc::REG_ERR as usize] & WRITE_BIT != 0
}

pub fn instruction(context: &ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}
