//! The way in for `clgdb replay`, which needs no loader.

use std::ffi::{CStr, c_char};
use std::panic::catch_unwind;

use crate::lifecycle;

/// The `clgdb` program calls this in a process of its own, and exits with the result.
#[unsafe(no_mangle)]
unsafe extern "C" fn clgdb_replay(file: *const c_char, is_edited: bool) -> i32 {
    const REFUSED: i32 = 2;
    // SAFETY: the caller gives a C string.
    let file = clgdb_sys::os_str::path(unsafe { CStr::from_ptr(file) }.to_bytes());
    let outcome = catch_unwind(|| {
        let library = lifecycle::attach(Vec::new, || {})?;
        library
            .launcher
            .replay(&file, is_edited)
            .inspect_err(|why| library.process.log.warn(&format!("error: {why}")))
            .ok()
    });
    if matches!(outcome, Ok(Some(()))) { 0 } else { REFUSED }
}
