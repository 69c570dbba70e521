//! The commands in each queue that are not known to have finished, and their events.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use clgdb_api::{Args, Entry, Handle, Ptr, Returns, Word};
use clgdb_model::object::{CommandDetail, Detail, ObjectId, ObjectKind};
use clgdb_model::report::Counter;
use opencl_sys as cl;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use super::access::{self, Uses};
use super::order::holdup::{self, Holdup, QueueHoldups};
use super::{contents, creation, svm};
use crate::call::Call;
use crate::checks::api_error;
use crate::driver::{self, Owned, query};
use crate::launch::{self, event::StandIn};
use crate::process::tally;
use crate::publish::Field;
use crate::registry::{Mark, Object, ObjectRef, State};
use crate::stages::Stage;

/// A queue is asked about its commands when it has this many, or twice as many as after the last time.
const FIRST_POLL: usize = 64;
const TURN_TIME: Duration = Duration::from_millis(100);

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

    /// Whether it has failed because the application gave a user event a negative status. Drivers pass on
    /// that status, or else -1 or the code for a failed wait.
    pub fn was_cancelled(status: i32) -> bool {
        let (given, passed_on) =
            (CANCELLATIONS.lock(), [-1, cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]);
        given.contains(&status) || (!given.is_empty() && passed_on.contains(&status))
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

/// An in-order queue of the library's own, for the same device as `queue`.
pub fn companion(queue: &Object) -> Result<Arc<Owned>, i32> {
    let state = queue.queue().map(|state| (state.companion.clone(), state.device));
    let (device, context) = match (state, queue.context()) {
        (Some((Some(companion), _)), _) => return Ok(companion),
        (Some((None, Some(device))), Some(context)) => (device.handle(), context.handle()),
        _ => return Err(cl::CL_INVALID_COMMAND_QUEUE),
    };
    let new =
        driver::create(|errcode| Args::clCreateCommandQueue { context, device, properties: 0, errcode })?;
    let new = Arc::new(Owned::new(ObjectKind::Queue, new));
    let _replaced = queue.queue().and_then(|mut state| state.companion.replace(new.clone()));
    Ok(new)
}

/// Runs `enqueue` while no other thread enqueues on `queue`. A driver may call the application from an
/// enqueue, so no thread waits long for its turn.
pub fn without_interruption<T>(queue: &Object, enqueue: impl FnOnce() -> T) -> T {
    let turnstile = queue.queue().map(|state| state.turnstile.clone()).unwrap_or_default();
    let _alone = turnstile.try_write_for(TURN_TIME);
    enqueue()
}

/// Proceeds with any other enqueue, outside [`without_interruption`].
fn succeeds_in_turn(call: &mut Call) -> bool {
    let is_wanted = launch::is_possible(call.config) && launched_kernel(call).is_none();
    let Some(queue) = call.subject().filter(|_| is_wanted) else { return succeeds(call) };
    set_last_pause(queue, None);
    let turnstile = queue.queue().map(|state| state.turnstile.clone()).unwrap_or_default();
    let turn = turnstile.try_read_for(TURN_TIME);
    // These stay in their call for long, or enqueue launches themselves.
    let _turn = turn.filter(|_| {
        call.word("blocking").is_none_or(|blocking| blocking == 0)
            && !call.entry().name().contains("CommandBuffer")
    });
    let succeeded = succeeds(call);
    set_last_pause(queue, None);
    succeeded
}

pub fn set_last_pause(queue: &Object, number: Option<usize>) {
    queue.queue().into_iter().for_each(|mut state| state.last_pause = number);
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

pub const ENQUEUES: Stage = Stage {
    watches: |entry, _| {
        entry.name().starts_with("clEnqueue") && entry.parameters().iter().any(|(name, _)| *name == "event")
    },
    run: enqueue,
};

fn enqueue(call: &mut Call) {
    let (Some(queue), Some(index)) = (call.subject(), call.position("event")) else { return };
    let uses = access::uses(call);
    // SAFETY: the parameter's name says what the word is.
    let event_out = unsafe { Ptr::<Handle>::at(call.args.words()[index]) };
    // The application may let the new event replace one in the wait list.
    let mut waits_for = SmallVec::new();
    call.wait_list().filter_map(|event| call.find(event)).for_each(|event| waits_for.push(event.weak()));
    let holdup = Holdup::of(call);
    if call.word("blocking").is_some_and(|blocking| blocking != 0) {
        let failures = launch::event::failures_in_wait_list(call);
        let command = add_command(call, queue, &uses, waits_for, None);
        let status = if succeeds_in_turn(call) { cl::CL_COMPLETE } else { call.code() };
        if let Some(mut state) = queue.queue() {
            state.pending.retain(|pending| !std::ptr::eq(pending.command, command));
        }
        call.thread.registry.forget(command);
        if status == cl::CL_COMPLETE {
            add_event(call, queue, event_out).inspect(|event| event.record.status.set(0));
            record_writer(call, &uses);
        }
        retire(call, queue);
        if call.entry().returns() == Returns::Code && event_out.is_null() {
            launch::event::fail_after(call, &failures);
            tell_failure(call, queue);
        }
        return;
    }
    let mut own = Handle::NULL;
    let is_own = event_out.is_null() && call.entry() != Entry::clEnqueueMarker;
    let succeeded = match is_own {
        // SAFETY: `own` outlives the call.
        true => unsafe { call.with_word(index, &raw mut own as usize, succeeds_in_turn) },
        false => succeeds_in_turn(call),
    };
    if !succeeded {
        return;
    }
    let event = match add_event(call, queue, event_out) {
        Some(event) => Owned::retain_event(event.handle()),
        None if own.is_null() => return,
        None => Owned::new(ObjectKind::Event, own),
    };
    record_writer(call, &uses);
    holdup::add(call, queue, holdup);
    add_command(call, queue, &uses, waits_for, Some(event));
    if queue.queue().is_some_and(|state| state.pending.len() >= state.poll_at) {
        retire(call, queue);
    }
}

/// Some drivers allocate a buffer only at its first use.
fn succeeds(call: &mut Call) -> bool {
    if !call.succeeds() && call.code() == cl::CL_MEM_OBJECT_ALLOCATION_FAILURE {
        creation::retry_with_more_memory(call);
    }
    call.code() == cl::CL_SUCCESS
}

fn add_event(call: &mut Call, queue: &'static Object, event_out: Ptr<Handle>) -> Option<&'static Object> {
    let handle = event_out.get().filter(|handle| !handle.is_null())?;
    let (entry, stand_in) = (call.entry(), call.stand_in.clone());
    call.event =
        Some(call.thread.registry.add(ObjectKind::Event, handle, Some(queue), call.stack, |event| {
            describe_event(entry, event);
            stand_in.into_iter().for_each(|stand_in| event.set_state(State::StandIn(*stand_in)));
        }));
    call.event
}

pub fn launched_kernel(call: &Call) -> Option<&'static Object> {
    match *call.args {
        Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } => {
            call.object(kernel)
        }
        _ => None,
    }
}

/// An unmap may bring the host's bytes to the device.
fn unmapped(call: &Call) -> Option<&'static Object> {
    match *call.args {
        Args::clEnqueueUnmapMemObject { memobj, .. } => call.object(memobj),
        Args::clEnqueueSVMUnmap { svm_ptr, .. } => svm::containing(svm_ptr.word()),
        _ => None,
    }
}

fn record_writer(call: &Call, uses: &Uses) {
    let kernel =
        launched_kernel(call).and_then(Object::kernel).map_or(0, |kernel| kernel.name.text.address());
    let written = uses.iter().filter(|used| used.writes);
    for object in written.flat_map(|used| std::iter::successors(Some(used.object), |object| object.parent()))
    {
        object.record.writer.set(call.stack.address());
        object.record.writer_entry.set(call.entry() as u64);
        object.record.writer_kernel.set(kernel);
    }
}

fn add_command(
    call: &Call,
    queue: &'static Object,
    uses: &Uses,
    waits_for: SmallVec<[ObjectRef; 2]>,
    event: Option<Owned>,
) -> &'static Object {
    let command = call.thread.registry.add(ObjectKind::Command, Handle::NULL, None, call.stack, |command| {
        command.record.parent.set(queue.record.id.get());
        command.record.context.set(queue.record.context.get());
        describe_event(call.entry(), command);
    });
    let pending = Pending {
        command,
        visible: call.event.map(Object::weak),
        kernel: launched_kernel(call).map(Object::id),
        writes: (uses.iter().filter(|used| used.writes).map(|used| used.object).chain(unmapped(call)))
            .map(Object::id)
            .collect(),
        waits_for,
        event: event.map(Arc::new),
        stand_in: call.stand_in.clone(),
        _open_ended: OpenEnded::of(call, uses),
    };
    // It costs as much as the rest of the call. A debugger that attaches later asks for it, and in
    // a core file it is the waits that matter.
    if call.config.directives.is_some() || !pending.waits_for.is_empty() {
        pending.publish();
    }
    if let Some(mut state) = queue.queue() {
        if state.pending.capacity() == 0 {
            QUEUES.lock().push(queue.weak());
        }
        state.pending.push_back(pending);
    }
    command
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
    let was_cancelled = Pending::was_cancelled(status);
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

fn drop_companion(queue: &Object) {
    let companion = queue.queue().and_then(|mut state| state.companion.take());
    drop(companion);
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

/// The calls by which an application learns, or says, that something has finished.
pub const WAITS: Stage = Stage {
    watches: |entry, _| {
        use Entry::*;
        matches!(entry, clFinish | clWaitForEvents | clGetEventInfo | clSetUserEventStatus)
    },
    run: wait,
};

fn wait(call: &mut Call) {
    let subject = call.subject();
    let queues: SmallVec<[_; 2]> = match *call.args {
        Args::clSetUserEventStatus { execution_status, .. } => {
            return set_user_event(call, execution_status as i32);
        }
        Args::clGetEventInfo { param_name, .. }
            if param_name as u32 != cl::CL_EVENT_COMMAND_EXECUTION_STATUS =>
        {
            return;
        }
        Args::clGetEventInfo { .. } => {
            subject.and_then(Object::keeper).map(Object::weak).into_iter().collect()
        }
        Args::clFinish { .. } => subject.map(Object::weak).into_iter().collect(),
        _ => call.wait_list().filter_map(|event| call.object(event)?.keeper()).map(Object::weak).collect(),
    };
    match subject.filter(|_| call.entry() == Entry::clFinish && launch::is_possible(call.config)) {
        Some(queue) => finish(call, queue),
        None => call.proceed(),
    }
    queues.into_iter().filter_map(ObjectRef::alive).for_each(|queue| retire(call, queue));
    if let Some(queue) = subject.filter(|_| call.entry() == Entry::clFinish) {
        tell_failure(call, queue);
    }
}

/// Rusticl's `clFinish` does not wait for commands that were flushed before, and a launch on the engine flushes.
fn finish(call: &mut Call, queue: &Object) {
    let last = queue.queue().and_then(|state| state.pending.back()?.event.clone());
    if call.succeeds()
        && let Some(last) = last.filter(|last| query::event_status(last.handle()) > cl::CL_COMPLETE)
    {
        _ = driver::wait(&[last.handle()]);
    }
}

/// The records change first, since the driver may run what waited for the event before it returns.
fn set_user_event(call: &mut Call, status: i32) {
    let Some(event) =
        call.subject().filter(|event| status <= cl::CL_COMPLETE && event.unmark(Mark::UnsetUserEvent))
    else {
        return;
    };
    event.record.status.set(i64::from(status) as u64);
    if status < 0 {
        CANCELLATIONS.lock().insert(status);
    }
    contents::catch_up();
    if call.succeeds() {
        UNSET_USER_EVENTS.fetch_sub(1, Relaxed);
    } else {
        event.record.status.set(cl::CL_SUBMITTED as u64);
        event.mark(Mark::UnsetUserEvent);
    }
}
