//! Enqueues a command buffer as ordinary commands, which pass through the stages like the application's own.
//!
//! They run one after another, in the order of recording. That honours every sync point, since a command
//! can only wait for earlier ones.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_engine::Unsupported;
use clgdb_model::object::ObjectKind;
use clgdb_model::program::Access;
use opencl_sys as cl;

use super::command::Command;
use super::given_queues;
use crate::call::Call;
use crate::driver::extension::Platform;
use crate::driver::{self, Owned, query};
use crate::launch;
use crate::launch::event::{Failure, StandIn};
use crate::publish::Field;
use crate::registry::Object;
use crate::stages::Stage;
use crate::track::{bypass, completion};

/// Until this version, a command buffer that is running has a state of its own, and cannot be enqueued again.
const HAS_NO_PENDING_STATE: u32 = cl::make_version(0, 9, 8);
const CL_COMMAND_BUFFER_STATE_PENDING_KHR: u32 = 2;

thread_local! {
    /// That of the replay which this thread is enqueueing. With a destructor, it could not be used in exit handlers.
    static FAILURE: ManuallyDrop<RefCell<Option<Failure>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Where a launch notes that it could not finish. All those of one replay share the command buffer's event.
pub fn failure_for_launch() -> Failure {
    FAILURE.with(|failure| failure.borrow().clone()).unwrap_or_default()
}

/// To the stages after this one, a command buffer is a command in its first queue.
pub const QUEUE: Stage = Stage {
    watches: |entry, _| entry == Entry::clEnqueueCommandBufferKHR,
    run: |call| {
        if let Some(queue) = enqueued(call).and_then(|it| queues(call, it).first().copied()) {
            call.set_subject(queue);
        }
    },
};

pub const STAGE: Stage = Stage { watches: QUEUE.watches, run: enqueue };

fn enqueued(call: &Call) -> Option<&'static Object> {
    call.object(Handle(call.word("command_buffer")?))
}

fn recorded_queues(command_buffer: &Object) -> Vec<&'static Object> {
    command_buffer.command_buffer().map_or_else(Vec::new, |it| it.queues.iter().map(|it| it.object).collect())
}

fn queues(call: &Call, command_buffer: &Object) -> Vec<&'static Object> {
    Some(given_queues(call))
        .filter(|given| !given.is_empty())
        .unwrap_or_else(|| recorded_queues(command_buffer))
}

fn enqueue(call: &mut Call) {
    let Some(command_buffer) = enqueued(call) else { return };
    let state = command_buffer.command_buffer();
    let Some((commands, obstacle, is_simultaneous)) =
        state.map(|it| (it.commands.clone(), it.obstacle.clone(), it.allows_simultaneous_use))
    else {
        return;
    };
    let queues = queues(call, command_buffer);
    if !is_simultaneous && is_pending(command_buffer) {
        return call.finish_with(cl::CL_INVALID_OPERATION);
    }
    if let Some(obstacle) = obstacle.or_else(|| fault(call, command_buffer, &queues).map(String::from)) {
        return leave_to_driver(call, &commands, &obstacle);
    }
    if !launch::is_possible(call.config) || commands.iter().all(|command| command.kernel().is_none()) {
        return leave_to_driver(call, &commands, "the engine is not in use");
    }
    // Should clgdb panic from here on, the driver must not run the commands a second time.
    call.finish_with(cl::CL_OUT_OF_HOST_MEMORY);
    let failure = Failure::default();
    let outer = FAILURE.with(|current| current.replace(Some(failure.clone())));
    let outcome = catch_unwind(AssertUnwindSafe(|| replay(call, &commands, &queues)));
    FAILURE.with(|current| current.replace(outer));
    match outcome.unwrap_or_else(|panic| resume_unwind(panic)) {
        Ok((first, last)) => {
            let stand_in = StandIn { first: first.into(), ending: None, is_on_engine: true, failure };
            finish(call, command_buffer, last, stand_in);
        }
        Err(code) => call.finish_with(code),
    }
}

/// What the driver is likely to refuse the call for. It has the last word, and its own error code.
fn fault(call: &Call, command_buffer: &Object, queues: &[&'static Object]) -> Option<&'static str> {
    let recorded = recorded_queues(command_buffer);
    let device = |queue: &Object| queue.queue().and_then(|state| state.device).map(Object::id);
    let traits = |queue: &&Object| (queue.record.context.get(), device(queue), queue.record.flags.get());
    let is_whole = |count, list| (call.word(count) == Some(0)) == (call.word(list) == Some(0));
    let is_foreign = |event| {
        call.object(event).is_none_or(|it| it.record.context.get() != command_buffer.record.context.get())
    };
    if state_in_driver(command_buffer) != Some(cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR) {
        Some("the driver does not call it executable")
    } else if !is_whole("num_events", "wait_list") || call.wait_list().any(is_foreign) {
        Some("its wait list is not valid")
    } else if !is_whole("num_queues", "queues")
        || call.word("num_queues") != Some(given_queues(call).len())
        || recorded.is_empty()
        || !queues.iter().map(traits).eq(recorded.iter().map(traits))
    {
        Some("its queues are unlike those that it was recorded for")
    } else {
        None
    }
}

fn state_in_driver(command_buffer: &Object) -> Option<u32> {
    query::value(query::command_buffer(command_buffer.handle()), cl::CL_COMMAND_BUFFER_STATE_KHR)
}

/// Whether a replay is running, and the driver would tell that of its own commands.
fn is_pending(command_buffer: &'static Object) -> bool {
    let last = command_buffer.command_buffer().and_then(|state| state.last_replay.clone());
    let version = || Platform::of(command_buffer)?.version_of("cl_khr_command_buffer");
    last.is_some_and(|last| query::event_status(last.handle()) > cl::CL_COMPLETE)
        && version().is_some_and(|version| version < HAS_NO_PENDING_STATE)
}

fn leave_to_driver(call: &mut Call, commands: &[Arc<Command>], obstacle: &str) {
    if !call.succeeds() {
        return;
    }
    for command in commands {
        let is_written = |it: &&Object| command.kernel().is_none() || it.kernel_access() != Access::ReadOnly;
        command
            .outputs()
            .filter(is_written)
            .for_each(|object| object.mark_written(0..object.record.size.get()));
        let Some(kernel) = command.kernel() else { continue };
        if let Err(finding) = command.keep_variables_on_device() {
            call.report(*finding);
        }
        let Some(name) = bypass::count_device_launch(kernel, call.config) else { continue };
        let reason = Unsupported(format!("its command buffer cannot be replayed: {obstacle}"));
        launch::count_unchecked(call, name, reason);
    }
}

/// Gives the events of a marker before the commands, and of one after them.
fn replay(call: &mut Call, commands: &[Arc<Command>], queues: &[&Object]) -> Result<(Owned, Owned), i32> {
    let context = queues[0].context().ok_or(cl::CL_INVALID_CONTEXT)?.handle();
    let marker = |waits: &[Handle]| driver::insist(|| launch::enqueue_marker(queues[0], context, waits));
    let needs_events = queues.len() > 1 || !completion::is_in_order(queues[0]);
    let mut waits: Vec<Handle> = call.wait_list().collect();
    let first = marker(&waits)?;
    let mut previous = None;
    let outcome = commands.iter().filter(|command| !command.is_barrier()).try_for_each(|command| {
        let (queue, mut event) = (queues[command.queue % queues.len()].handle(), Handle::NULL);
        call.replay(&mut command.enqueue(
            queue,
            &waits,
            if needs_events { (&mut event).into() } else { Ptr::NULL },
        ))?;
        waits = needs_events.then_some(event).into_iter().collect();
        release(call, std::mem::replace(&mut previous, needs_events.then_some(event)));
        // A command may wait for another queue's only once that has been flushed.
        if queues.len() > 1 { driver::run(Args::clFlush { queue }) } else { Ok(()) }
    });
    let last = outcome.and_then(|()| marker(&waits));
    release(call, previous);
    Ok((first, last?))
}

fn release(call: &mut Call, event: Option<Handle>) {
    event.into_iter().for_each(|event| _ = call.replay(&mut Args::clReleaseEvent { event }));
}

fn finish(call: &mut Call, command_buffer: &Object, last: Owned, stand_in: StandIn) {
    if let Args::clEnqueueCommandBufferKHR { event, .. } = *call.args
        && !event.is_null()
    {
        event.set(Owned::retain_event(last.handle()).into_handle());
        call.stand_in = Some(Box::new(stand_in));
    }
    let earlier = command_buffer.command_buffer().map(|mut state| state.last_replay.replace(last.into()));
    drop(earlier);
    call.finish_with(cl::CL_SUCCESS);
}

/// Answers for a replay as the driver would for the command buffer.
pub const QUERIES: Stage = Stage {
    watches: |entry, _| matches!(entry, Entry::clGetEventInfo | Entry::clGetCommandBufferInfoKHR),
    run: |call| {
        let (Args::clGetEventInfo { param_name, param_value, .. }
        | Args::clGetCommandBufferInfoKHR { param_name, param_value, .. }) = *call.args
        else {
            return;
        };
        let Some(subject) = call.subject() else { return };
        let answer = match (subject.kind(), param_name as u32) {
            (ObjectKind::Event, cl::CL_EVENT_COMMAND_TYPE)
                if subject.record.flags.get() == Entry::clEnqueueCommandBufferKHR as u64 =>
            {
                cl::CL_COMMAND_COMMAND_BUFFER_KHR
            }
            (ObjectKind::CommandBuffer, cl::CL_COMMAND_BUFFER_STATE_KHR) if is_pending(subject) => {
                CL_COMMAND_BUFFER_STATE_PENDING_KHR
            }
            _ => return,
        };
        if call.succeeds() {
            param_value.cast().set(answer);
        }
    },
};
