//! Tells whether the process has memory at an address, without the risk of touching it.

use std::cell::RefCell;
use std::ptr::null;

use libc::{FUTEX_CMP_REQUEUE, FUTEX_OP, FUTEX_OP_ADD, FUTEX_OP_CMP_EQ, FUTEX_PRIVATE_FLAG, FUTEX_WAKE_OP};
use rustc_hash::FxHashSet;

use crate::runtime::pages::PAGE;

/// The pages that have been found usable, each with whether that was for writing. It lasts for one
/// launch, since the host may unmap them afterwards.
#[derive(Default)]
pub struct HostMemory(RefCell<FxHashSet<(u64, bool)>>);

impl HostMemory {
    pub fn allows(&self, address: u64, size: u64, writes: bool) -> bool {
        let Some(end) = address.checked_add(size) else { return false };
        let mut usable = self.0.borrow_mut();
        (address / PAGE as u64..end.div_ceil(PAGE as u64)).all(|page| {
            usable.contains(&(page, writes))
                || (probe(page * PAGE as u64, writes) && usable.insert((page, writes)))
        })
    }
}

/// Has the kernel read the word, or add 0 to it atomically, so that no write of the host's is lost.
/// Sandboxes that forbid `process_vm_readv` all allow `futex`.
fn probe(address: u64, writes: bool) -> bool {
    let (own, no_waiters) = (0u32, null::<libc::timespec>());
    let (operation, first, second, argument) = match writes {
        true => (
            FUTEX_WAKE_OP,
            &raw const own,
            address as *const u32,
            FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, -1),
        ),
        false => (FUTEX_CMP_REQUEUE, address as *const u32, &raw const own, 0),
    };
    // SAFETY: the kernel checks both addresses and changes no value. At worst it wakes a waiter early,
    // which every user of a futex must expect.
    let result = unsafe {
        libc::syscall(libc::SYS_futex, first, operation | FUTEX_PRIVATE_FLAG, 0, no_waiters, second, argument)
    };
    // `EAGAIN` says that the word was read, and is not 0.
    result >= 0 || std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}
