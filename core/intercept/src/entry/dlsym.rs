//! A `dlsym` that gives the wrappers to a program which loads OpenCL by itself.

use std::ffi::CStr;

use clgdb_objects::modules::is_in_loader;
use clgdb_sys::linking::LookupHook;

use super::wrappers;

struct Wrapping;

clgdb_sys::hook_symbol_lookup!(Wrapping);

impl LookupHook for Wrapping {
    /// A loader looks into drivers and layers, and must get what it asks for.
    fn wants(name: &CStr, caller: usize) -> bool {
        matches!(name.to_bytes(), [b'c', b'l', b'A'..=b'Z', ..]) && !is_in_loader(caller)
    }

    fn replace(name: &CStr, found: usize) -> usize {
        match name.to_str().ok().and_then(|name| name.parse().ok()) {
            Some(entry) if is_in_loader(found) => wrappers::address(entry),
            _ => found,
        }
    }
}
