//! Look-ups of functions by name, which would otherwise lead around the wrappers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clgdb_api::{Args, Entry};

pub use super::dlsym::{real_symbol, symbol_in};
use super::{loader, wrappers};
use crate::call::Call;
use crate::stages::Stage;

static FOREIGN_FUNCTIONS: AtomicBool = AtomicBool::new(false);

/// Whether the application holds an extension function that is not in the table. Through it, objects
/// may be made, used and written unseen.
pub fn has_foreign_functions() -> bool {
    FOREIGN_FUNCTIONS.load(Relaxed)
}

pub const EXTENSION_ADDRESSES: Stage = Stage {
    watches: |entry, _| {
        matches!(
            entry,
            Entry::clGetExtensionFunctionAddress | Entry::clGetExtensionFunctionAddressForPlatform
        )
    },
    run: wrap_extension,
};

fn wrap_extension(call: &mut Call) {
    let (Args::clGetExtensionFunctionAddress { func_name }
    | Args::clGetExtensionFunctionAddressForPlatform { func_name, .. }) = *call.args
    else {
        return;
    };
    call.proceed();
    let (name, target) = (func_name.text(), call.result());
    match name.parse::<Entry>() {
        _ if target == 0 => {}
        Ok(entry) => {
            if entry.slot().is_some() && target != wrappers::address(entry) {
                loader::offer(entry, target);
            }
            call.answer(wrappers::address(entry));
        }
        // Queries make nothing and write no memory object.
        Err(_) if name.starts_with("clGet") => {}
        Err(_) => FOREIGN_FUNCTIONS.store(true, Relaxed),
    }
}
