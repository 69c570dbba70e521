//! The way in for a memory pool: `include/clgdb_pool.h` and the Python package look this function up by name.

use std::panic::catch_unwind;

use clgdb_api::Handle;
use clgdb_objects::tracking::pools;

use crate::library::Library;

/// Users keep copies of the header, so neither the name nor the type may change.
#[unsafe(no_mangle)]
extern "C" fn clgdb_pool_allocated_v1(block: usize, size: usize) {
    note_allocation(Handle(block), Some(size as u64));
}

/// It never panics.
pub fn note_allocation(block: Handle, size: Option<u64>) {
    _ = catch_unwind(|| _ = Library::get().inspect(|it| pools::note_allocation(it.process, block, size)));
}
