//! Finds a wait for a user event that no thread can set.
//!
//! A wait only signs in. While there are waits and unset user events, a watchdog thread looks now and
//! then whether anything in the process can still move.

mod drivers;
mod signals;
mod verdict;
mod watchdog;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use clgdb_api::Entry;
use clgdb_model::finding::Kind;
use clgdb_objects::commands::ledger;
use clgdb_objects::commands::order::Wait;
use clgdb_objects::stack::Stack;
use clgdb_objects::{Call, Phase, Process, Stage};
use parking_lot::Mutex;

#[derive(Clone)]
struct Waiter {
    serial: u64,
    thread: u32,
    entry: Entry,
    stack: Stack,
    wait: Wait,
    since: Instant,
}

#[derive(Default)]
struct Waits {
    last_serial: u64,
    waiters: Vec<Waiter>,
    has_watchdog: bool,
}

pub struct Deadlocks {
    process: &'static Process,
    conclude: fn(),
    waits: Mutex<Waits>,
    running_callbacks: AtomicUsize,
    driver_threads: drivers::DriverThreads,
    handlers: signals::Handlers,
}

impl Deadlocks {
    pub fn new(process: &'static Process, conclude: fn()) -> Deadlocks {
        let (waits, running_callbacks, driver_threads, handlers): (_, _, _, signals::Handlers) =
            Default::default();
        handlers.remember();
        Deadlocks { process, conclude, waits, running_callbacks, driver_threads, handlers }
    }

    pub fn stages(&'static self) -> [Stage; 2] {
        let waits = Stage::new(
            Phase::Watch,
            |entry, config| config.checks(Kind::Deadlock) && ledger::can_wait(entry),
            |call| {
                if self.process.queues.any_unset_user_event() && !call.is_non_blocking() {
                    self.wait(call);
                }
            },
        );
        [drivers::stage(&self.driver_threads, &self.handlers), waits]
    }

    fn wait(&'static self, call: &mut Call) {
        let (thread, entry, stack, wait) = (call.thread.id(), call.entry(), call.stack, Wait::of(call));
        let mut waits = self.waits.lock();
        waits.last_serial += 1;
        let serial = waits.last_serial;
        waits.waiters.push(Waiter { serial, thread, entry, stack, wait, since: Instant::now() });
        waits.has_watchdog = waits.has_watchdog || watchdog::start(self);
        drop(waits);
        call.proceed();
        self.waits.lock().waiters.retain(|waiter| waiter.serial != serial);
    }

    /// Runs a callback of the program's. Meanwhile any thread, even a driver's, may set a user event.
    pub fn during_callback(&self, callback: impl FnOnce()) {
        self.running_callbacks.fetch_add(1, Relaxed);
        callback();
        self.running_callbacks.fetch_sub(1, Relaxed);
    }
}
