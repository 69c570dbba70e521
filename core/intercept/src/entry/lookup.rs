//! Look-ups of functions by name, which would otherwise lead around the wrappers.

use clgdb_api::{Args, Entry, Handle};

pub use super::dlsym::real_symbol;
use super::{loader, trampoline, wrappers};
use crate::call::Call;
use crate::driver::extension;
use crate::stages::Stage;
use crate::track::unknown;
pub use crate::track::unknown::any_called as has_foreign_functions;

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
            extension::note_lookup(entry, Handle(call.word("platform").unwrap_or(0)));
            call.answer(wrappers::address(entry));
        }
        Err(_) if unknown::is_harmless(&name) => {}
        Err(_) => match trampoline::address(&name, target) {
            Some(address) => call.answer(address),
            None => unknown::lose_sight_of(&name, call.stack),
        },
    }
}
