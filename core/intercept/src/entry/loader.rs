//! Finds the functions that the wrappers call: the loader's, or those of a runtime such as Oclgrind.

use std::ffi::CString;

use clgdb_api::Entry;
use clgdb_objects::modules;
use clgdb_sys::linking::{self, Library};

pub fn connect() {
    let open = || {
        let loader = open_loader();
        move |entry: Entry| {
            let name = CString::new(entry.name()).unwrap_or_default();
            linking::next_symbol(&name).or_else(|| loader?.symbol(&name)).unwrap_or(0)
        }
    };
    // SAFETY: each function is found by its entry point's name.
    unsafe { clgdb_driver::dispatch::connect(open) };
    super::no_driver::fall_back();
}

/// The loader that is already in the process, in whatever scope, or else the system's.
fn open_loader() -> Option<Library> {
    match modules::loaders().first() {
        Some(module) => Library::of(module),
        None if linking::next_symbol(c"clGetPlatformIDs").is_some() => None,
        None => Library::open("libOpenCL.so.1").ok(),
    }
}
