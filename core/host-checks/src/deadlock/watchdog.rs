//! The thread that decides whether a wait can ever end.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clgdb_api::Entry;
use clgdb_driver::query;
use clgdb_objects::commands::order::Graph;
use clgdb_objects::{Event, Process};
use clgdb_sys::signals;
use clgdb_sys::thread_states::{self, Sleep, ThreadState};
use opencl_sys::CL_COMPLETE;

use super::{Deadlocks, Waiter, verdict};

const FIRST_PAUSE: Duration = Duration::from_millis(150);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A wait that may yet end is explained after this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// The program's signals must go to its own threads, so the watchdog starts with all of them blocked.
pub(super) fn start(check: &'static Deadlocks) -> bool {
    let builder = std::thread::Builder::new().name("clgdb watchdog".into());
    signals::with_all_blocked(|| builder.spawn(|| watch(check))).is_ok()
}

/// A moment at which nothing could move: the waits, and the threads that only another could wake.
#[derive(PartialEq)]
struct Standstill {
    waits: Vec<u64>,
    sleepers: BTreeMap<u32, ThreadState>,
}

fn watch(check: &Deadlocks) {
    let (mut pause, mut previous) = (FIRST_PAUSE, None);
    let (mut reported, mut explained) = (None, None);
    loop {
        std::thread::sleep(pause);
        let Some(waiters) = waiters_or_leave(check) else { return };
        let Some(oldest) = waiters.iter().map(|waiter| waiter.since.elapsed()).max() else { continue };
        pause = (oldest / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        if oldest < FIRST_PAUSE {
            continue;
        }
        let graph = Graph::now(check.process);
        let held: Vec<_> =
            waiters.iter().filter(|it| graph.prerequisites(&it.wait).holdup().lasts()).collect();
        let Some(first) = held.first().filter(|first| reported != Some(first.serial)) else { continue };
        let (sleepers, movers) = sort_threads(check, &held);
        let signals = check.handlers.that_could_wake(held.iter().any(|it| it.thread == std::process::id()));
        let is_still = movers.is_empty() && signals.is_empty() && !may_commands_move(check.process);
        let present =
            is_still.then(|| Standstill { waits: held.iter().map(|it| it.serial).collect(), sleepers });
        if let Some(standstill) = present.as_ref().filter(|_| present == previous) {
            reported = Some(first.serial);
            verdict::deadlock(check, &graph, &held, &standstill.sleepers);
        } else if !is_still && first.since.elapsed() > PATIENCE && explained != Some(first.serial) {
            explained = Some(first.serial);
            verdict::long_wait(check.process.log, &graph, first, &movers, &signals);
        }
        previous = present;
    }
}

fn waiters_or_leave(check: &Deadlocks) -> Option<Vec<Waiter>> {
    let mut waits = check.waits.lock();
    waits.has_watchdog = !waits.waiters.is_empty();
    waits.has_watchdog.then(|| waits.waiters.clone())
}

/// The program's other threads: those that only another can wake, and those that might yet set an event.
fn sort_threads(
    check: &Deadlocks,
    held: &[&Waiter],
) -> (BTreeMap<u32, ThreadState>, BTreeMap<u32, ThreadState>) {
    let mut threads = thread_states::others();
    // Without /proc, or with another namespace's, nothing is known.
    let missing: Vec<_> = held.iter().filter(|waiter| !threads.contains_key(&waiter.thread)).collect();
    if check.running_callbacks.load(Relaxed) == 0 {
        // Some drivers spin while they wait. But a release need not wait at all, and may just be slow.
        let is_stuck = |waiter: &Waiter, thread: &ThreadState| {
            thread.sleep == Sleep::Endless
                || !matches!(waiter.entry, Entry::clReleaseCommandQueue | Entry::clReleaseContext)
        };
        threads.retain(|id, thread| match held.iter().find(|waiter| waiter.thread == *id) {
            Some(waiter) => !is_stuck(waiter, thread),
            None => !check.driver_threads.has_idle_thread(*id, thread),
        });
    }
    threads.extend(missing.into_iter().map(|waiter| (waiter.thread, ThreadState::default())));
    threads.into_iter().partition(|(_, thread)| thread.sleep == Sleep::Endless)
}

/// A command that ends may wake a thread or start a callback. Those of a released queue are in no graph.
fn may_commands_move(process: &Process) -> bool {
    let is_stray = |event: Event| {
        event.is_alive()
            && event.queue().is_some_and(|queue| queue.is_released())
            && query::event_status(event.handle()) > CL_COMPLETE
    };
    Graph::of_unfinished(process).has_free_command() || process.registry.all().any(is_stray)
}
