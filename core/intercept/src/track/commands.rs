//! The commands in each queue that are not known to have finished, and their events.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_model::object::{CommandDetail, Detail, ObjectId, ObjectKind};
use opencl_sys as cl;
use parking_lot::{Mutex, ReentrantMutex};
use smallvec::SmallVec;

use super::access::{self, Uses};
use super::creation;
use crate::call::Call;
use crate::checks::api_error;
use crate::driver::{Owned, query};
use crate::publish::Field;
use crate::registry::{Mark, Object, ObjectRef, State};
use crate::stages::Stage;

/// A queue is asked about its commands when it has this many, or twice as many as after the last time.
const FIRST_POLL: usize = 64;

static QUEUES: Mutex<Vec<ObjectRef>> = Mutex::new(Vec::new());
static UNSET_USER_EVENTS: AtomicUsize = AtomicUsize::new(0);

pub struct QueueState {
    pub device: Option<&'static Object>,
    /// Oldest first.
    pub pending: VecDeque<Pending>,
    /// Held while the commands that stand for one engine launch are enqueued, to keep them together.
    pub order: Arc<ReentrantMutex<()>>,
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
    event: Option<Owned>,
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
        self.event.as_ref().map_or(cl::CL_RUNNING, |event| query::event_status(event.handle()))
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
        order: Arc::default(),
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
    if call.word("blocking").is_some_and(|blocking| blocking != 0) {
        let command = add_command(call, queue, &uses, waits_for, None);
        let status = if succeeds(call) { cl::CL_COMPLETE } else { call.code() };
        if let Some(mut state) = queue.queue() {
            state.pending.retain(|pending| !std::ptr::eq(pending.command, command));
        }
        call.thread.registry.forget(command);
        if status == cl::CL_COMPLETE {
            add_event(call, queue, event_out).inspect(|event| event.record.status.set(0));
            record_writer(call, &uses);
        }
        return retire(call, queue);
    }
    let mut own = Handle::NULL;
    let is_own = event_out.is_null() && call.entry() != Entry::clEnqueueMarker;
    let succeeded = match is_own {
        // SAFETY: `own` outlives the call.
        true => unsafe { call.with_word(index, &raw mut own as usize, succeeds) },
        false => succeeds(call),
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
    let (entry, stand_in) = (call.entry(), call.stand_in.take());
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
        writes: uses.iter().filter(|used| used.writes).map(|used| used.object.id()).collect(),
        waits_for,
        event,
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
    let mut passed = 0;
    while let Some((pending, status)) = take_finished(queue, &mut passed) {
        pending.set_status(status);
        if status < 0 {
            api_error::explain_failed_command(call, &pending, status);
        }
        call.thread.registry.forget(pending.command);
    }
}

pub fn retire_everywhere(call: &mut Call) {
    queues().into_iter().for_each(|queue| retire(call, queue));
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
    call.proceed();
    queues.into_iter().filter_map(ObjectRef::alive).for_each(|queue| retire(call, queue));
}

/// The records change first, since the driver may run what waited for the event before it returns.
fn set_user_event(call: &mut Call, status: i32) {
    let Some(event) =
        call.subject().filter(|event| status <= cl::CL_COMPLETE && event.unmark(Mark::UnsetUserEvent))
    else {
        return;
    };
    event.record.status.set(i64::from(status) as u64);
    if call.succeeds() {
        UNSET_USER_EVENTS.fetch_sub(1, Relaxed);
    } else {
        event.record.status.set(cl::CL_SUBMITTED as u64);
        event.mark(Mark::UnsetUserEvent);
    }
}
