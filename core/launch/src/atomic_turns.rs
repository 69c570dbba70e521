//! Keeps a trial apart from other launches that update the same memory with atomic operations. Those may run at
//! once, but taking one's writes back would lose the others' updates.
//!
//! A launch on the engine has its turn while it runs. One that goes straight to the device has it only during its
//! call; after that, a trial finds it among the commands of its queue.

use std::cell::LazyCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use clgdb_api::Entry;
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::{access, order};
use clgdb_objects::kinds::event::Failure;
use clgdb_objects::{Call, Config, Memory, Phase, Process, Queue, Stage};
use clgdb_runtime::Trial;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use crate::plan::Plan;

/// How long a trial and a launch that is none wait for each other. Either may need the other to go on.
const PATIENCE: Duration = Duration::from_secs(2);
/// Nothing tells when a trial becomes final, or when the device ends a launch.
const LOOK_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct AtomicTurns {
    running: Mutex<Vec<Arc<Updates>>>,
    has_ended: Condvar,
    any_device_launch: AtomicBool,
}

type Roots = SmallVec<[ObjectId; 4]>;

/// What one launch may update.
pub struct Updates {
    /// `None` for any memory.
    roots: Option<Roots>,
    /// Its queue, if that runs one command at a time.
    in_order_queue: Option<ObjectId>,
    trial: Option<Arc<Trial>>,
    /// Tells a launch on the engine from the other commands.
    failure: Failure,
    /// The thread of its call.
    caller: ThreadId,
    /// Set under the lock. From then on the trial cannot be made final.
    is_being_taken_back: AtomicBool,
    is_taken_back: AtomicBool,
}

/// Ends when it is dropped.
pub struct AtomicTurn(&'static AtomicTurns, Arc<Updates>);

/// The object that owns the storage.
fn root_of(process: &Process, object: Memory) -> ObjectId {
    process.allocations.under(object).map_or(object.root(), |(allocation, _)| allocation).id()
}

impl Updates {
    /// Must be asked in the launch's call, while its objects are alive.
    pub fn of(call: &Call, plan: &Plan, failure: &Failure) -> Option<Updates> {
        let roots = || plan.memory.written().map(|object| root_of(call.process, object)).collect();
        let new = || Updates {
            trial: plan.launch.trial.clone(),
            failure: failure.clone(),
            ..Updates::new(call, Some(roots()))
        };
        plan.kernel.accesses.has_atomics.then(new)
    }

    fn new(call: &Call, roots: Option<Roots>) -> Updates {
        Updates {
            roots,
            in_order_queue: call.queue().filter(|queue| queue.is_in_order()).map(|queue| queue.id()),
            trial: None,
            failure: Failure::default(),
            caller: std::thread::current().id(),
            is_being_taken_back: false.into(),
            is_taken_back: false.into(),
        }
    }

    fn may_be_taken_back(&self) -> bool {
        self.is_being_taken_back.load(Relaxed) || self.trial.as_ref().is_some_and(|trial| !trial.is_final())
    }

    fn make_final(&self) {
        self.trial.iter().for_each(|trial| trial.make_final());
    }

    fn has_root(&self, root: ObjectId) -> bool {
        self.roots.as_ref().is_none_or(|roots| roots.contains(&root))
    }

    fn may_meet(&self, other: &Updates) -> bool {
        (self.in_order_queue.is_none() || self.in_order_queue != other.in_order_queue)
            && self.roots.as_ref().is_none_or(|roots| roots.iter().any(|root| other.has_root(*root)))
    }

    /// Asks the driver.
    fn may_meet_device(&self, process: &Process) -> bool {
        let may_run_beside = |queue: Queue| Some(queue.id()) != self.in_order_queue;
        let parts = LazyCell::new(|| {
            let all = process.registry.all::<Memory>();
            all.filter(|it| self.has_root(root_of(process, *it))).map(|it| it.id()).collect::<Vec<_>>()
        });
        order::may_device_write_beside(process, &self.failure, may_run_beside, |object| {
            parts.contains(&object)
        })
    }
}

impl AtomicTurns {
    /// For the launches that reach the driver as the application has made them.
    pub fn stage(&'static self) -> Stage {
        let watches = |entry: Entry, config: &Config| {
            (entry.is_launch() || entry == Entry::clEnqueueCommandBufferKHR) && config.may_use_engine()
        };
        Stage::new(Phase::Driver, watches, |call| self.take_for_device(call))
    }

    /// A trial that cannot be alone becomes final. So does one that waits for another launch, so this wait ends.
    pub fn take(&'static self, process: &Process, own: Updates) -> AtomicTurn {
        let (mut running, began) = (self.running.lock(), Instant::now());
        loop {
            let rivals = || running.iter().filter(|other| other.may_meet(&own));
            if !rivals().any(|other| other.may_be_taken_back()) {
                if !own.may_be_taken_back() || rivals().next().is_none() {
                    break;
                }
                if began.elapsed() > PATIENCE {
                    own.make_final();
                    break;
                }
            }
            self.has_ended.wait_for(&mut running, LOOK_INTERVAL);
        }
        let turn = AtomicTurn(self, Arc::new(own));
        running.push(turn.1.clone());
        drop(running);
        if self.any_device_launch.load(SeqCst) {
            wait_for_device(process, &turn.1, began);
        }
        turn
    }

    /// For a call that is about to give its launches to the device, which may update whatever they can write.
    pub fn take_for_device(&'static self, call: &mut Call) {
        let written = || access::uses(call).into_iter().filter(|used| used.writes);
        let roots =
            call.entry().is_launch().then(|| written().map(|it| root_of(call.process, it.object)).collect());
        let own = Arc::new(Updates::new(call, roots));
        self.any_device_launch.store(true, SeqCst);
        let (mut running, mut began) = (self.running.lock(), None);
        loop {
            let is_open = |other: &&Arc<Updates>| {
                other.may_be_taken_back() && !other.is_taken_back.load(SeqCst) && other.may_meet(&own)
            };
            if running.iter().find(is_open).is_none() {
                break;
            }
            if began.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                running.iter().filter(is_open).for_each(|other| other.make_final());
            }
            self.has_ended.wait_for(&mut running, LOOK_INTERVAL);
        }
        running.push(own.clone());
        drop(running);
        call.device_turn = Some(Box::new(AtomicTurn(self, own)));
    }
}

/// Once a trial's call has returned, the device's launch may be waiting for the application.
fn wait_for_device(process: &Process, own: &Updates, began: Instant) {
    while own.may_be_taken_back() && own.may_meet_device(process) {
        match own.caller == std::thread::current().id() && began.elapsed() < PATIENCE {
            true => std::thread::sleep(LOOK_INTERVAL),
            false => own.make_final(),
        }
    }
}

impl AtomicTurn {
    /// Tells whether the trial may be taken back. If so, no other launch makes it final any more.
    pub fn begin_taking_back(&self) -> bool {
        let _running = self.0.running.lock();
        self.1.is_being_taken_back.store(self.1.may_be_taken_back(), Relaxed);
        self.1.may_be_taken_back()
    }

    /// The memory is back with the device.
    pub fn end_taking_back(&self) {
        self.1.is_taken_back.store(true, SeqCst);
        self.0.has_ended.notify_all();
    }
}

impl Drop for AtomicTurn {
    fn drop(&mut self) {
        self.0.running.lock().retain(|other| !Arc::ptr_eq(other, &self.1));
        self.0.has_ended.notify_all();
    }
}
