//! The thread that decides whether a wait can ever end.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clgdb_api::Entry;
use clgdb_model::object::ObjectKind;
use opencl_sys::CL_COMPLETE;

use super::tasks::{self, Sleep, Task};
use super::{RUNNING_CALLBACKS, WAITS, Waiter, drivers, signals, verdict};
use crate::driver::query;
use crate::publish::Field;
use crate::registry::{self, Object};
use crate::track::order::Graph;

const FIRST_PAUSE: Duration = Duration::from_millis(150);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A wait that may yet end is explained after this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// The program's signals must go to its own threads, so the watchdog starts with all of them blocked.
pub(super) fn start() -> bool {
    // SAFETY: both sets are valid, and the caller's mask is put back.
    unsafe {
        let (mut all, mut old) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut old);
        let started = std::thread::Builder::new().name("clgdb watchdog".into()).spawn(|| catch_unwind(watch));
        libc::pthread_sigmask(libc::SIG_SETMASK, &old, std::ptr::null_mut());
        started.is_ok()
    }
}

/// A moment at which nothing could move: the waits, and the threads that only another could wake.
#[derive(PartialEq)]
struct Standstill {
    waits: Vec<u64>,
    sleepers: BTreeMap<u32, Task>,
}

fn watch() {
    let (mut pause, mut previous) = (FIRST_PAUSE, None);
    let (mut reported, mut explained) = (None, None);
    loop {
        std::thread::sleep(pause);
        let Some(waiters) = waiters_or_leave() else { return };
        let Some(oldest) = waiters.iter().map(|waiter| waiter.since.elapsed()).max() else { continue };
        pause = (oldest / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        if oldest < FIRST_PAUSE {
            continue;
        }
        let graph = Graph::now();
        let held: Vec<_> =
            waiters.iter().filter(|it| graph.prerequisites(&it.wait).holdup().lasts()).collect();
        let Some(first) = held.first().filter(|first| reported != Some(first.serial)) else { continue };
        let (sleepers, movers) = sort_threads(&held);
        let signals = signals::that_could_wake(held.iter().any(|it| it.thread == std::process::id()));
        let is_still = movers.is_empty() && signals.is_empty() && !may_commands_move();
        let present =
            is_still.then(|| Standstill { waits: held.iter().map(|it| it.serial).collect(), sleepers });
        if let Some(standstill) = present.as_ref().filter(|_| present == previous) {
            reported = Some(first.serial);
            verdict::deadlock(&graph, &held, &standstill.sleepers);
        } else if !is_still && first.since.elapsed() > PATIENCE && explained != Some(first.serial) {
            explained = Some(first.serial);
            verdict::long_wait(&graph, first, &movers, &signals);
        }
        previous = present;
    }
}

fn waiters_or_leave() -> Option<Vec<Waiter>> {
    let mut waits = WAITS.lock();
    waits.has_watchdog = !waits.waiters.is_empty();
    waits.has_watchdog.then(|| waits.waiters.clone())
}

/// The program's other threads: those that only another can wake, and those that might yet set an event.
fn sort_threads(held: &[&Waiter]) -> (BTreeMap<u32, Task>, BTreeMap<u32, Task>) {
    let mut threads = tasks::all();
    // Without /proc, or with another namespace's, nothing is known.
    let missing: Vec<_> = held.iter().filter(|waiter| !threads.contains_key(&waiter.thread)).collect();
    if RUNNING_CALLBACKS.load(Relaxed) == 0 {
        // Some drivers spin while they wait. But a release need not wait at all, and may just be slow.
        let is_stuck = |waiter: &Waiter, task: &Task| {
            task.sleep == Sleep::Endless
                || !matches!(waiter.entry, Entry::clReleaseCommandQueue | Entry::clReleaseContext)
        };
        threads.retain(|id, task| match held.iter().find(|waiter| waiter.thread == *id) {
            Some(waiter) => !is_stuck(waiter, task),
            None => !drivers::has_idle_thread(*id, task),
        });
    }
    let unknown = Task { name: String::new(), sleep: Sleep::Awake, switches: 0 };
    threads.extend(missing.into_iter().map(|waiter| (waiter.thread, unknown.clone())));
    threads.into_iter().partition(|(_, task)| task.sleep == Sleep::Endless)
}

/// A command that ends may wake a thread or start a callback. Those of a released queue are in no graph.
fn may_commands_move() -> bool {
    let is_stray = |object: &Object| {
        object.kind() == ObjectKind::Event
            && object.is_alive()
            && object
                .keeper()
                .is_some_and(|it| it.kind() == ObjectKind::Queue && it.record.released.get() != 0)
            && query::event_status(object.handle()) > CL_COMPLETE
    };
    Graph::of_unfinished().has_free_command() || registry::all().any(is_stray)
}
