//! Finds a wait for a user event that no thread can set.
//!
//! A wait only signs in. While there are waits and unset user events, a watchdog thread looks now and
//! then whether anything in the process can still move.

mod drivers;
mod signals;
mod tasks;
mod verdict;
mod watchdog;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use clgdb_api::Entry;
use clgdb_model::finding::Kind;
use parking_lot::Mutex;

pub use drivers::DRIVER_THREADS;
pub use signals::remember_signal_handlers;

use crate::call::Call;
use crate::stack::Stack;
use crate::stages::Stage;
use crate::track::order::Wait;
use crate::track::{commands, completion};

#[derive(Clone)]
struct Waiter {
    serial: u64,
    thread: u32,
    entry: Entry,
    stack: Stack,
    wait: Wait,
    since: Instant,
}

struct Waits {
    waiters: Vec<Waiter>,
    has_watchdog: bool,
}

static WAITS: Mutex<Waits> = Mutex::new(Waits { waiters: Vec::new(), has_watchdog: false });
static RUNNING_CALLBACKS: AtomicUsize = AtomicUsize::new(0);

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| wishes.checks(Kind::Deadlock) && completion::can_wait(entry),
    run: |call| {
        if commands::any_unset_user_event() && !completion::is_non_blocking(call) {
            wait(call);
        }
    },
};

fn wait(call: &mut Call) {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let serial = SERIAL.fetch_add(1, Relaxed);
    let (thread, entry, stack) = (call.thread.id(), call.entry(), call.stack);
    let waiter = Waiter { serial, thread, entry, stack, wait: Wait::of(call), since: Instant::now() };
    let mut waits = WAITS.lock();
    waits.waiters.push(waiter);
    waits.has_watchdog = waits.has_watchdog || watchdog::start();
    drop(waits);
    call.proceed();
    WAITS.lock().waiters.retain(|waiter| waiter.serial != serial);
}

/// Runs a callback of the program's. Meanwhile any thread, even a driver's, may set a user event.
pub fn during_callback(callback: impl FnOnce()) {
    RUNNING_CALLBACKS.fetch_add(1, Relaxed);
    callback();
    RUNNING_CALLBACKS.fetch_sub(1, Relaxed);
}
