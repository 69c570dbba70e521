//! Look-ups of functions by name, which would otherwise lead around the wrappers.

use clgdb_api::{Args, Entry, Handle};
use clgdb_driver::{dispatch, extension};
use clgdb_objects::{Call, Phase, Stage};

use super::{trampoline, unknown, wrappers};

pub fn stage() -> Stage {
    Stage::new(
        Phase::Disguise,
        |entry, _| entry.name().starts_with("clGetExtensionFunctionAddress"),
        wrap_extension,
    )
}

fn wrap_extension(call: &mut Call) {
    let (Args::clGetExtensionFunctionAddress { func_name }
    | Args::clGetExtensionFunctionAddressForPlatform { func_name, .. }) = *call.args()
    else {
        return;
    };
    call.proceed();
    let (name, target) = (func_name.text(), call.result());
    match name.parse::<Entry>() {
        _ if target == 0 => {}
        Ok(entry) => {
            if entry.slot().is_some() && target != wrappers::address(entry) {
                // SAFETY: the driver has given it for this name.
                unsafe { dispatch::offer(entry, target) };
            }
            extension::note_lookup(entry, Handle(call.word("platform").unwrap_or(0)));
            call.answer(wrappers::address(entry));
        }
        Err(_) if unknown::is_harmless(&name) => {}
        Err(_) => match trampoline::address(call.process, &name, target) {
            Some(address) => call.answer(address),
            None => call.process.lose_sight_of(&name, call.stack),
        },
    }
}
