//! The threads that run the commands which wait for nothing any more.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use clgdb_model::shuffle::mixed;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::platform::platform;

/// A command may wait for another that is behind it, so several run at once.
const MOST_THREADS: usize = 16;
/// With a seed one command runs at a time, unless it takes longer than this.
const PATIENCE: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce() + Send>;

struct State {
    ready: VecDeque<Job>,
    /// With a seed, jobs wait here for a flush, so that there are several to choose from.
    held: Vec<Job>,
    threads: usize,
    idle: usize,
    running: usize,
    started: u64,
}

static STATE: Mutex<State> = Mutex::new(State {
    ready: VecDeque::new(),
    held: Vec::new(),
    threads: 0,
    idle: 0,
    running: 0,
    started: 0,
});
static HAS_CHANGED: Condvar = Condvar::new();

/// Whether a command may run in the call that enqueues it.
pub fn allows_shortcuts() -> bool {
    platform().schedule.is_none()
}

/// For a command that waits for nothing when it is enqueued.
pub fn enqueue(job: Job) {
    if allows_shortcuts() { submit([job]) } else { STATE.lock().held.push(job) }
}

pub fn flush() {
    let held = std::mem::take(&mut STATE.lock().held);
    submit(held);
}

pub fn submit(jobs: impl IntoIterator<Item = Job>) {
    let mut state = STATE.lock();
    let before = state.ready.len();
    state.ready.extend(jobs);
    for _ in before..state.ready.len() {
        if state.idle < state.ready.len() && state.threads < MOST_THREADS {
            let is_started = std::thread::Builder::new().name("clgdb-virtual".into()).spawn(work).is_ok();
            state.threads += usize::from(is_started);
            state.idle += usize::from(is_started);
        }
        HAS_CHANGED.notify_one();
    }
}

fn work() {
    let mut state = STATE.lock();
    loop {
        let job = next(&mut state);
        (state.idle, state.running, state.started) = (state.idle - 1, state.running + 1, state.started + 1);
        MutexGuard::unlocked(&mut state, || _ = catch_unwind(AssertUnwindSafe(job)));
        (state.idle, state.running) = (state.idle + 1, state.running - 1);
    }
}

fn next(state: &mut MutexGuard<State>) -> Job {
    loop {
        let place = match platform().schedule {
            _ if state.ready.is_empty() => {
                HAS_CHANGED.wait(state);
                continue;
            }
            None => 0,
            Some(seed) => {
                let started = state.started;
                if state.running > 0
                    && !(HAS_CHANGED.wait_for(state, PATIENCE).timed_out() && started == state.started)
                {
                    continue;
                }
                mixed(seed, started) as usize % state.ready.len().max(1)
            }
        };
        if let Some(job) = state.ready.remove(place) {
            return job;
        }
    }
}
