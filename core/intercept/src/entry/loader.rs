//! Finds the functions that the wrappers call: the loader's, or those of a runtime such as Oclgrind.

use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use clgdb_api::{Args, Entry, Ptr};

use super::{lookup, wrappers};
use crate::modules;

static NEXT: [AtomicUsize; Entry::COUNT] = [const { AtomicUsize::new(0) }; Entry::COUNT];
/// Once this is set a second loader in the process changes nothing. The first serves both, since
/// a loader only forwards a call to the driver that owns its object.
static SETTLED: AtomicBool = AtomicBool::new(false);

/// Calls the next implementation of an entry point; `None` if there is none.
#[inline(always)]
pub fn forward(args: &Args) -> Option<usize> {
    let target = NEXT[args.entry() as usize].load(Relaxed);
    // SAFETY: `NEXT` holds each entry point's own function.
    if target == 0 { None } else { Some(unsafe { wrappers::invoke(target, args) }) }
}

/// Calls a function that a driver gave for this entry point.
///
/// # Safety
/// `target` must be that function.
pub unsafe fn call_at(target: usize, args: &Args) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { wrappers::invoke(target, args) }
}

/// The table behind this layer. It replaces the loader's exports, which would lead back here.
pub fn use_dispatch_table(table: &[usize]) {
    if !SETTLED.swap(true, Relaxed) {
        for &entry in Entry::ALL {
            let target = entry.slot().and_then(|slot| table.get(slot));
            NEXT[entry as usize].store(target.copied().unwrap_or(0), Relaxed);
        }
    }
}

/// Keeps a function that only a look-up by name gives.
pub fn offer(entry: Entry, target: usize) {
    let _ = NEXT[entry as usize].compare_exchange(0, target, Relaxed, Relaxed);
}

/// Fills the table, unless a loader has done so by starting the layer. Calls that come back to the
/// wrappers meanwhile must be forwarded unseen.
pub fn connect() {
    if SETTLED.load(Relaxed) {
        return;
    }
    let library = open_loader();
    for &entry in Entry::ALL.iter().filter(|entry| entry.slot().is_some()) {
        let name = CString::new(entry.name()).unwrap_or_default();
        let mut targets =
            [libc::RTLD_NEXT].into_iter().chain(library).map(|scope| lookup::real_symbol(scope, &name));
        NEXT[entry as usize].store(targets.find(|target| *target != 0).unwrap_or(0), Relaxed);
    }
    // A loader starts its layers at its first call.
    forward(&Args::clGetPlatformIDs { num_entries: 0, platforms: Ptr::NULL, num_platforms: (&mut 0).into() });
    SETTLED.store(true, Relaxed);
}

/// The loader that is already in the process, in whatever scope, or else the system's. It stays for good.
fn open_loader() -> Option<*mut c_void> {
    match modules::all().iter().find(|module| module.is_loader()) {
        Some(module) => module.pin(),
        None if lookup::real_symbol(libc::RTLD_NEXT, c"clGetPlatformIDs") != 0 => None,
        None => modules::open(c"libOpenCL.so.1", 0),
    }
}
