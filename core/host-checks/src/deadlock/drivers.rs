//! Tells a driver's threads from the program's, by watching the calls in which a driver sets itself up.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use clgdb_api::Entry;
use clgdb_model::finding::Kind;
use clgdb_model::quirks;
use clgdb_objects::{Call, Phase, Stage};
use clgdb_sys::thread_states::{self, Sleep, ThreadState};
use parking_lot::Mutex;

use super::signals::Handlers;

#[derive(Default)]
pub struct DriverThreads {
    ids: Mutex<BTreeSet<u32>>,
    /// Whether the program has given a driver a callback that runs unseen, such as a destructor's.
    has_unseen_callbacks: AtomicBool,
    /// How many calls have been watched for new threads.
    looks: AtomicUsize,
}

impl DriverThreads {
    pub fn has_thread(&self, id: u32, thread: &ThreadState) -> bool {
        quirks::is_early_driver_thread(&thread.name) || self.ids.lock().contains(&id)
    }

    /// Whether this is a driver's thread with nothing to do. One that polls may be in a callback instead.
    pub fn has_idle_thread(&self, id: u32, thread: &ThreadState) -> bool {
        let is_idle = match thread.sleep {
            Sleep::Endless => true,
            Sleep::Waiting => !self.has_unseen_callbacks.load(Relaxed),
            Sleep::Awake => false,
        };
        is_idle && self.has_thread(id, thread)
    }
}

/// Watches the calls in which a driver starts threads, installs signal handlers or is given a callback.
pub fn stage(threads: &'static DriverThreads, signals: &'static Handlers) -> Stage {
    Stage::new(
        Phase::Watch,
        move |entry, config| {
            config.checks(Kind::Deadlock) && (may_start_threads(entry) || unseen_callback(entry).is_some())
        },
        move |call| {
            if unseen_callback(call.entry())
                .and_then(|name| call.word(name))
                .is_some_and(|function| function != 0)
            {
                threads.has_unseen_callbacks.store(true, Relaxed);
            }
            if may_install_handlers(call.entry()) {
                signals.remember();
            }
            if may_start_threads(call.entry()) {
                note_new_threads(threads, call);
            }
        },
    )
}

/// The name of the parameter. An event's callback is not among these, since `during_callback` sees it.
fn unseen_callback(entry: Entry) -> Option<&'static str> {
    let mut names = entry.parameters().iter().map(|(name, _)| *name);
    names.find(|name| name.starts_with("pfn_") && entry != Entry::clSetEventCallback)
}

fn may_start_threads(entry: Entry) -> bool {
    let starts = ["clGetPlatformIDs", "clGetDeviceIDs", "clCreateContext", "clCreateCommandQueue"];
    starts.iter().any(|start| entry.name().starts_with(start))
}

/// A driver does so when it starts its devices or its compiler.
fn may_install_handlers(entry: Entry) -> bool {
    use Entry::*;
    matches!(
        entry,
        clGetDeviceIDs
            | clCreateContext
            | clCreateContextFromType
            | clBuildProgram
            | clCompileProgram
            | clLinkProgram
    )
}

/// A thread that appears during the call, while all the program's others sleep, is a driver's.
fn note_new_threads(threads: &DriverThreads, call: &mut Call) {
    const MOST_LOOKS: usize = 16;
    if threads.looks.fetch_add(1, Relaxed) >= MOST_LOOKS {
        return;
    }
    let before = thread_states::others();
    call.proceed();
    let after = thread_states::others();
    let has_slept = |(id, thread): (&u32, &ThreadState)| {
        threads.has_thread(*id, thread) || (thread.sleep != Sleep::Awake && after.get(id) == Some(thread))
    };
    if before.iter().all(has_slept) {
        threads.ids.lock().extend(after.keys().filter(|id| !before.contains_key(id)));
    }
}
