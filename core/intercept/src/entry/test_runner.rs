//! The way in for the pytest plugin, which looks this function up by name.

use std::panic::catch_unwind;

use crate::library::Library;

/// Brings the report up to date, so that a fault that repeats shows in each test that meets it.
#[unsafe(no_mangle)]
extern "C" fn clgdb_store_counts_v1() {
    _ = catch_unwind(|| _ = Library::get().map(|library| library.process.reporter.store_counts()));
}
