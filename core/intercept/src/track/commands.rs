//! The commands in each queue that are not known to have finished, and their events.

mod enqueue;
mod pauses;
mod waits;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clgdb_api::{Args, Entry};
use clgdb_files::tally::Counter;
use clgdb_model::object::{CommandDetail, Detail, ObjectId};
use opencl_sys as cl;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

pub use enqueue::ENQUEUES;
use pauses::drop_companion;
pub use pauses::{companion, set_last_pause, without_interruption};
pub use waits::WAITS;

use super::access::Uses;
use super::order::holdup::{self, QueueHoldups};
use crate::call::Call;
use crate::checks::api_error;
use crate::driver::{Owned, query};
use crate::launch::{self, event::StandIn};
use crate::process::tally;
use crate::publish::Field;
use crate::registry::{Mark, Object, ObjectRef, State};

/// A queue is asked about its commands when it has this many, or twice as many as after the last time.
const FIRST_POLL: usize = 64;

static QUEUES: Mutex<Vec<ObjectRef>> = Mutex::new(Vec::new());
static UNSET_USER_EVENTS: AtomicUsize = AtomicUsize::new(0);
static OPEN_ENDED: AtomicUsize = AtomicUsize::new(0);
/// The negative statuses that the application has given to user events.
static CANCELLATIONS: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());

pub struct QueueState {
    pub device: Option<&'static Object>,
    /// Oldest first.
    pub pending: VecDeque<Pending>,
    /// The user events that its next command would wait for.
    pub holdups: QueueHoldups,
    /// Keeps other threads' commands from between the two markers of a launch on the engine.
    turnstile: Arc<RwLock<()>>,
    /// The number of the pause for the engine that it ends with, if it does.
    pub last_pause: Option<usize>,
    /// The library's own queue for the same device.
    companion: Option<Arc<Owned>>,
    /// The status of a launch that could not finish, and that has no event to tell the application.
    untold_failure: Option<i32>,
    /// The list that the application made it with, if the driver got another.
    pub given_properties: Vec<usize>,
    poll_at: usize,
}

pub struct Pending {
    /// The record that a debugger reads. It has the entry point and the stack.
    pub command: &'static Object,
    /// The event that the application got.
    pub visible: Option<ObjectRef>,
    pub waits_for: SmallVec<[ObjectRef; 2]>,
    kernel: Option<ObjectId>,
    writes: SmallVec<[ObjectId; 2]>,
    /// `None` while a blocking call is in the driver.
    event: Option<Arc<Owned>>,
    stand_in: Option<Box<StandIn>>,
    _open_ended: Option<OpenEnded>,
}

/// Counts a command that may wait for the application's next steps, as a native kernel or a semaphore can.
struct OpenEnded;

impl OpenEnded {
    fn of(call: &Call, uses: &Uses) -> Option<OpenEnded> {
        let is_open = match call.entry() {
            Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask => {
                uses.iter().any(|used| used.object.is_shared_with_host())
            }
            Entry::clEnqueueNativeKernel | Entry::clEnqueueSVMFree => true,
            entry => ["Semaphore", "Acquire", "CommandBuffer"].iter().any(|word| entry.name().contains(word)),
        };
        is_open.then(|| {
            OPEN_ENDED.fetch_add(1, Relaxed);
            OpenEnded
        })
    }
}

impl Drop for OpenEnded {
    fn drop(&mut self) {
        OPEN_ENDED.fetch_sub(1, Relaxed);
    }
}

impl Pending {
    pub fn entry(&self) -> Entry {
        Entry::ALL[self.command.record.flags.get() as usize]
    }

    fn publish(&self) {
        self.command.publish(&Detail::Command(CommandDetail {
            event: self.visible.map(|event| event.id),
            kernel: self.kernel,
            waits_for: self.waits_for.iter().map(|event| event.id).collect(),
            writes: self.writes.to_vec(),
        }));
    }

    pub fn status(&self) -> i32 {
        let status = self.event.as_ref().map_or(cl::CL_RUNNING, |event| query::event_status(event.handle()));
        self.own_failure().filter(|_| status == cl::CL_COMPLETE).unwrap_or(status)
    }

    /// The status of a launch that the engine could not finish.
    fn own_failure(&self) -> Option<i32> {
        self.stand_in.as_ref()?.failure.get().copied()
    }

    fn set_status(&self, status: i32) {
        let records = self.visible.and_then(ObjectRef::record).into_iter().chain([self.command]);
        records.for_each(|object| object.record.status.set(i64::from(status) as u64));
    }
}

pub fn open(queue: &'static Object, device: Option<&'static Object>) {
    let state = QueueState {
        device,
        pending: VecDeque::new(),
        holdups: QueueHoldups::default(),
        turnstile: Arc::default(),
        companion: None,
        last_pause: None,
        untold_failure: None,
        given_properties: Vec::new(),
        poll_at: FIRST_POLL,
    };
    queue.set_state(State::Queue(Box::new(state)));
}

/// The live queues that have had a command.
pub fn queues() -> Vec<&'static Object> {
    let mut queues = QUEUES.lock();
    queues.retain(|queue| queue.alive().is_some());
    queues.iter().filter_map(|queue| queue.alive()).collect()
}

/// Whether a command might wait for something that only the application's next steps bring about.
pub fn any_unset_user_event() -> bool {
    UNSET_USER_EVENTS.load(Relaxed) > 0
}

/// Whether some command might wait for the application's next steps, through a user event or otherwise.
pub fn any_open_ended() -> bool {
    any_unset_user_event() || OPEN_ENDED.load(Relaxed) > 0
}

/// Whether a command has failed because the application gave a user event a negative status. Drivers pass on
/// that status, or else -1 or the code for a failed wait.
pub fn was_cancelled(status: i32) -> bool {
    let (given, passed_on) = (CANCELLATIONS.lock(), [-1, cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]);
    given.contains(&status) || (!given.is_empty() && passed_on.contains(&status))
}

pub fn launched_kernel(call: &Call) -> Option<&'static Object> {
    match *call.args {
        Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } => {
            call.object(kernel)
        }
        _ => None,
    }
}

pub fn describe_event(entry: Entry, event: &Object) {
    event.record.flags.set(entry as u64);
    event.record.status.set(cl::CL_QUEUED as u64);
    if entry == Entry::clCreateUserEvent {
        event.record.status.set(cl::CL_SUBMITTED as u64);
        event.mark(Mark::UnsetUserEvent);
        UNSET_USER_EVENTS.fetch_add(1, Relaxed);
    }
}

/// Takes out the next command that has finished, with its status. The first `passed` have not.
fn take_finished(queue: &Object, passed: &mut usize) -> Option<(Pending, i32)> {
    let mut state = queue.queue()?;
    let is_in_order = queue.record.flags.get() & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
    while let Some(pending) = state.pending.get(*passed) {
        match pending.status() {
            status @ ..=cl::CL_COMPLETE if *passed == 0 => return Some((state.pending.pop_front()?, status)),
            status @ ..=cl::CL_COMPLETE => return Some((state.pending.remove(*passed)?, status)),
            _ if is_in_order => break,
            _ => *passed += 1,
        }
    }
    state.poll_at = FIRST_POLL.max(2 * state.pending.len());
    None
}

/// Forgets a queue's finished commands, and reports those that failed.
pub fn retire(call: &mut Call, queue: &Object) {
    let (mut passed, mut any_failed) = (0, false);
    while let Some((pending, status)) = take_finished(queue, &mut passed) {
        pending.set_status(status);
        if status < 0 {
            any_failed = true;
            note_failure(call, queue, &pending, status);
        }
        pending.visible.inspect(|event| holdup::forget(event.id));
        call.thread.registry.forget(pending.command);
    }
    if any_failed {
        launch::end_cancelled();
    }
}

#[cold]
fn note_failure(call: &mut Call, queue: &Object, pending: &Pending, status: i32) {
    let was_cancelled = was_cancelled(status);
    if was_cancelled && pending.kernel.is_some() && !launch::is_possible(call.config) {
        tally().subtract(Counter::DeviceLaunches, 1);
        tally().add(Counter::CancelledLaunches, 1);
    }
    if was_cancelled || pending.own_failure() != Some(status) {
        api_error::explain_failed_command(call, pending, status, was_cancelled);
    } else if let Some(mut state) = queue.queue().filter(|_| pending.visible.is_none()) {
        state.untold_failure = Some(status);
    }
}

/// Fails a call that has waited for a launch which could not finish, as a GPU's driver would.
fn tell_failure(call: &mut Call, queue: &Object) {
    let failure = queue.queue().and_then(|mut state| state.untold_failure.take());
    if let Some(status) = failure.filter(|_| call.code() == cl::CL_SUCCESS) {
        call.fail_as_explained(status);
    }
}

/// Also gives up the library's own queues, which the application could see in a reference count.
pub fn retire_everywhere(call: &mut Call) {
    for queue in queues() {
        retire(call, queue);
        drop_companion(queue);
    }
}

/// Brings the records up to date for a debugger. A failure stays for the application's next wait to find.
pub fn refresh() {
    for state in queues().into_iter().filter_map(Object::queue) {
        for pending in &state.pending {
            pending.set_status(pending.status());
            pending.publish();
        }
    }
}

/// Stops following a queue that the application gives up. Its events would keep it from being destroyed.
pub fn abandon(call: &mut Call, queue: &Object) {
    retire(call, queue);
    drop_companion(queue);
    let pending = queue.queue().map(|mut state| state.pending.drain(..).collect::<Vec<_>>());
    let unowned = pending.into_iter().flatten().filter(|pending| pending.event.is_some());
    unowned.for_each(|pending| call.thread.registry.forget(pending.command));
}

/// Whether the library has a reference of its own to the application's event.
pub fn holds_event(event: &Object) -> bool {
    let is_for_it = |pending: &Pending| pending.visible.is_some_and(|visible| visible.id == event.id());
    event.keeper().and_then(Object::queue).is_some_and(|state| state.pending.iter().any(is_for_it))
}
