//! What the library does around the stages of a call.

use clgdb_objects::passage::Host;
use clgdb_objects::{Call, Process, Routes, Shortcut, Thread};

use super::{loader, lookup, pyopencl};
use crate::library::Library;
use crate::{breakpoints, lifecycle};

impl Host for Library {
    #[inline(always)]
    fn enter() -> Option<(&'static Process, &'static Thread, &'static Routes)> {
        let (thread, library) = match (Thread::existing(), Library::get()) {
            (Some(thread), Some(library)) => (thread, library),
            _ => first_call()?,
        };
        Some((library.process, thread, library.routes()))
    }

    #[inline(always)]
    fn take_shortcut<const VARIANT: usize>(call: &mut Shortcut<VARIANT>) -> Option<()> {
        Library::get()?.tracker.take_shortcut(call)
    }

    #[cold]
    fn supervise(call: &mut Call, proceed: fn(&mut Call)) {
        let trace =
            Library::get().map(|library| library.trace).filter(|_| call.config.settings.trace.is_on());
        let line = trace.and_then(|trace| trace.begin(call));
        if call.has_doubtful_handle {
            clgdb_host_checks::examine_handles(call);
        }
        proceed(call);
        if let Some((trace, line)) = trace.zip(line) {
            trace.end(call, &line);
        }
    }

    fn conclude(call: &mut Call) {
        breakpoints::after_call(call);
    }
}

/// For a thread's first call.
#[cold]
fn first_call() -> Option<(&'static Thread, &'static Library)> {
    let library = lifecycle::attach(
        || pyopencl::stages().into_iter().chain([lookup::stage()]).collect(),
        loader::connect,
    )?;
    Some((library.process.threads.current(), library))
}
