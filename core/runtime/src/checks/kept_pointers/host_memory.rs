//! Tells whether the process has memory at an address, without the risk of touching it.

use std::cell::RefCell;

use clgdb_sys::memory;
use clgdb_sys::pages::PAGE;
use rustc_hash::FxHashSet;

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
                || (memory::allows(page as usize * PAGE, writes) && usable.insert((page, writes)))
        })
    }
}
