//! Tells a driver's threads from the program's, by watching the calls in which a driver sets itself up.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use clgdb_api::Entry;
use clgdb_model::finding::Kind;
use parking_lot::Mutex;

use super::signals;
use super::tasks::{self, Sleep, Task};
use crate::call::Call;
use crate::stages::Stage;

static DRIVERS_OWN: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
/// Whether the program has given a driver a callback that runs unseen, such as a destructor's.
static HAS_UNSEEN_CALLBACKS: AtomicBool = AtomicBool::new(false);

pub(super) fn has_thread(id: u32, task: &Task) -> bool {
    // NVIDIA's driver starts its threads before any call can be seen. It names them `cuda-EvtHandlr`, or
    // `cuda` and eleven digits. A program's own threads bear the program's name, which may begin alike.
    let is_serial = |rest: &str| rest.len() == 11 && rest.bytes().all(|digit| digit.is_ascii_hexdigit());
    task.name.strip_prefix("cuda").is_some_and(|rest| rest == "-EvtHandlr" || is_serial(rest))
        || DRIVERS_OWN.lock().contains(&id)
}

/// Whether this is a driver's thread with nothing to do. One that polls may be in a callback instead.
pub(super) fn has_idle_thread(id: u32, task: &Task) -> bool {
    let is_idle = match task.sleep {
        Sleep::Endless => true,
        Sleep::Waiting => !HAS_UNSEEN_CALLBACKS.load(Relaxed),
        Sleep::Awake => false,
    };
    is_idle && has_thread(id, task)
}

/// Watches the calls in which a driver starts threads, installs signal handlers or is given a callback.
pub const DRIVER_THREADS: Stage = Stage {
    watches: |entry, wishes| {
        wishes.checks(Kind::Deadlock) && (may_start_threads(entry) || unseen_callback(entry).is_some())
    },
    run: |call| {
        if unseen_callback(call.entry())
            .and_then(|name| call.word(name))
            .is_some_and(|function| function != 0)
        {
            HAS_UNSEEN_CALLBACKS.store(true, Relaxed);
        }
        if may_install_handlers(call.entry()) {
            signals::remember_signal_handlers();
        }
        if may_start_threads(call.entry()) {
            note_new_threads(call);
        }
    },
};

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
fn note_new_threads(call: &mut Call) {
    const MOST_LOOKS: usize = 16;
    static LOOKS: AtomicUsize = AtomicUsize::new(0);
    if LOOKS.fetch_add(1, Relaxed) >= MOST_LOOKS {
        return;
    }
    let before = tasks::all();
    call.proceed();
    let after = tasks::all();
    let has_slept = |(id, task): (&u32, &Task)| {
        has_thread(*id, task) || (task.sleep != Sleep::Awake && after.get(id) == Some(task))
    };
    if before.iter().all(has_slept) {
        DRIVERS_OWN.lock().extend(after.keys().filter(|id| !before.contains_key(id)));
    }
}
