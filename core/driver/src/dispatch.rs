//! The functions that calls are forwarded to: the loader's, or those of a runtime such as Oclgrind.

use std::mem::transmute;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, PtrMut, roles};

use crate::state::DRIVERS;

macro_rules! invoke {
    ($([$($slot:literal)?] $name:ident($($parameter:ident: $role:ident),*) -> $returns:ident $(($kind:ident))?;)*) => {
        /// # Safety
        /// `function` must be the address of the entry point that `args` are for.
        #[inline(always)]
        pub(crate) unsafe fn invoke(function: usize, args: &Args) -> usize {
            match *args {$(
                // SAFETY: the caller vouches for the function; each of its parameters is passed as one word.
                Args::$name { $($parameter),* } => unsafe {
                    transmute::<usize, extern "C" fn($(roles::$role<'_>),*) -> usize>(function)($($parameter),*)
                },
            )*}
        }
    };
}

clgdb_api::entry_points!(invoke);

/// Calls the next implementation of an entry point; `None` if there is none.
#[inline(always)]
pub(crate) fn forward(args: &Args) -> Option<usize> {
    let function = DRIVERS.next[args.entry() as usize].load(Relaxed);
    // SAFETY: the table holds each entry point's own function.
    if function == 0 { None } else { Some(unsafe { invoke(function, args) }) }
}

/// Forwards to the table behind clgdb's layer, in place of the loader's exports, which would lead back to the layer.
///
/// # Safety
/// `table` must be a dispatch table of the loader's.
pub unsafe fn use_layer_table(table: &[usize]) {
    if !DRIVERS.is_connected.swap(true, Relaxed) {
        // SAFETY: the caller's promise.
        unsafe { use_table(table) };
    }
}

/// # Safety
/// `table` must be a dispatch table.
pub unsafe fn use_table(table: &[usize]) {
    for &entry in Entry::ALL {
        let function = entry.slot().and_then(|slot| table.get(slot));
        DRIVERS.next[entry as usize].store(function.copied().unwrap_or(0), Relaxed);
    }
}

/// Keeps a function that only a look-up by name gives.
///
/// # Safety
/// `function` must be the address of that entry point.
pub unsafe fn offer(entry: Entry, function: usize) {
    _ = DRIVERS.next[entry as usize].compare_exchange(0, function, Relaxed, Relaxed);
}

/// Forwards to the loader's exports, unless a loader has already started clgdb's layer. Calls that come back to
/// the wrappers meanwhile must be forwarded unseen.
///
/// # Safety
/// The function that `open_loader` gives must find the address of each entry point, or else give 0.
pub unsafe fn connect<Find: Fn(Entry) -> usize>(open_loader: impl FnOnce() -> Find) {
    if DRIVERS.is_connected.load(Relaxed) {
        return;
    }
    let find = open_loader();
    for &entry in Entry::ALL.iter().filter(|entry| entry.slot().is_some()) {
        DRIVERS.next[entry as usize].store(find(entry), Relaxed);
    }
    // A loader starts its layers at its first call.
    forward(&Args::clGetPlatformIDs {
        num_entries: 0,
        platforms: PtrMut::NULL,
        num_platforms: (&mut 0).into(),
    });
    DRIVERS.is_connected.store(true, Relaxed);
}
