//! Enqueues a command buffer as ordinary commands, which pass through the stages like the application's own.
//!
//! They run one after another, in the order of recording. That honours every sync point, since a command
//! can only wait for earlier ones.

use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, PtrMut};
use clgdb_driver::{self as driver, Owned, extension, query};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::KernelContext;
use clgdb_model::program::Access;
use clgdb_model::quirks;
use clgdb_objects::commands::{markers, stand_in};
use clgdb_objects::kinds::event::{Failure, StandIn};
use clgdb_objects::{Call, Device, Memory, Phase, Queue, Stage};
use opencl_sys as cl;

use super::CommandBuffer;
use super::command::Command;
use crate::{bypass, verdict};

const CL_COMMAND_BUFFER_STATE_PENDING_KHR: u32 = 2;

pub(super) fn stages() -> [Stage; 3] {
    let is_enqueue = |entry, _: &_| entry == Entry::clEnqueueCommandBufferKHR;
    [
        Stage::new(Phase::Resolve, is_enqueue, resolve_queue),
        Stage::new(Phase::Execute, is_enqueue, enqueue),
        Stage::new(Phase::Execute, |entry, _| entry == Entry::clGetCommandBufferInfoKHR, answer_state),
    ]
}

/// To the later stages, a command buffer is a command in its first queue.
fn resolve_queue(call: &mut Call) {
    if let Some(queue) = enqueued(call).and_then(|it| queues(call, it).first().copied()) {
        call.set_queue(queue);
    }
}

fn enqueued(call: &Call) -> Option<CommandBuffer> {
    call.get(Handle(call.word("command_buffer")?))
}

fn recorded_queues(command_buffer: CommandBuffer) -> Vec<Queue> {
    command_buffer.recording().map_or_else(Vec::new, |it| it.queues.iter().map(|it| it.object).collect())
}

fn queues(call: &Call, command_buffer: CommandBuffer) -> Vec<Queue> {
    Some(call.all::<Queue>())
        .filter(|given| !given.is_empty())
        .unwrap_or_else(|| recorded_queues(command_buffer))
}

fn enqueue(call: &mut Call) {
    let Some(command_buffer) = enqueued(call) else { return };
    let state = command_buffer.recording();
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
    if !call.config.may_use_engine() || commands.iter().all(|command| command.kernel().is_none()) {
        return leave_to_driver(call, &commands, "the engine is not in use");
    }
    // Should clgdb panic from here on, the driver must not run the commands a second time.
    call.finish_with(cl::CL_OUT_OF_HOST_MEMORY);
    let failure = Failure::default();
    match replay(call, &commands, &queues, &failure) {
        Ok((first, last)) => {
            let stand_in = StandIn { first: first.into(), ending: None, is_on_engine: true, failure };
            finish(call, command_buffer, last, stand_in);
        }
        Err(code) => call.finish_with(code),
    }
}

/// What the driver is likely to refuse the call for. It has the last word, and its own error code.
fn fault(call: &Call, command_buffer: CommandBuffer, queues: &[Queue]) -> Option<&'static str> {
    let recorded = recorded_queues(command_buffer);
    let traits =
        |queue: &Queue| (queue.context_id(), queue.device().map(|device| device.id()), queue.properties());
    let is_whole = |count, list| (call.word(count) == Some(0)) == (call.word(list) == Some(0));
    let is_foreign = |event| call.object(event).is_none_or(|it| !it.shares_context_with(*command_buffer));
    if state_in_driver(command_buffer) != Some(cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR) {
        Some("the driver does not call it executable")
    } else if !is_whole("num_events", "wait_list") || call.args().wait_list().any(is_foreign) {
        Some("its wait list is not valid")
    } else if !is_whole("num_queues", "queues")
        || call.word("num_queues") != Some(call.all::<Queue>().len())
        || recorded.is_empty()
        || !queues.iter().map(traits).eq(recorded.iter().map(traits))
    {
        Some("its queues are unlike those that it was recorded for")
    } else {
        None
    }
}

fn state_in_driver(command_buffer: CommandBuffer) -> Option<u32> {
    let mut state = 0u32;
    let asked = driver::run(Args::clGetCommandBufferInfoKHR {
        command_buffer: command_buffer.handle(),
        param_name: cl::CL_COMMAND_BUFFER_STATE_KHR as usize,
        param_value_size: size_of::<u32>(),
        param_value: PtrMut::from(&mut state).cast(),
        param_value_size_ret: PtrMut::NULL,
    });
    asked.ok().map(|()| state)
}

/// Whether a replay is running, and the driver would tell that of its own commands.
fn is_pending(command_buffer: CommandBuffer) -> bool {
    let last = command_buffer.recording().and_then(|state| state.last_replay.clone());
    last.is_some_and(|last| query::event_status(last.handle()) > cl::CL_COMPLETE)
        && extension::has_revision(command_buffer.handle(), quirks::NO_PENDING_STATE) == Some(false)
}

fn leave_to_driver(call: &mut Call, commands: &[Arc<Command>], obstacle: &str) {
    if !call.succeeds() {
        return;
    }
    for command in commands {
        let is_written = |it: &Memory| command.kernel().is_none() || it.kernel_access() != Access::ReadOnly;
        command
            .outputs()
            .filter(is_written)
            .for_each(|object| call.process.mark_written(object, 0..object.size()));
        let Some(kernel) = command.kernel() else { continue };
        if let Err(finding) = command.keep_variables_on_device() {
            call.report(*finding);
        }
        if bypass::count_device_launch(call.process, kernel, call.config) {
            let device = call.queue().and_then(Queue::device).map(Device::name).unwrap_or_default();
            let context = KernelContext::new(kernel.name(), device, 0);
            let reason = Unsupported::new(format!("its command buffer cannot be replayed: {obstacle}"));
            verdict::count_unchecked(call.process);
            call.report(verdict::unchecked(&context, &reason));
        }
    }
}

/// Gives the events of a marker before the commands, and of one after them.
fn replay(
    call: &mut Call,
    commands: &[Arc<Command>],
    queues: &[Queue],
    failure: &Failure,
) -> Result<(Owned, Owned), i32> {
    let marker = |waits: &[Handle]| driver::insist(|| markers::enqueue(queues[0], waits));
    let needs_events = queues.len() > 1 || !queues[0].is_in_order();
    let mut waits: Vec<Handle> = call.args().wait_list().collect();
    let first = marker(&waits)?;
    let mut previous = None;
    let outcome = commands.iter().filter(|command| !command.is_barrier()).try_for_each(|command| {
        let (queue, mut event) = (queues[command.queue % queues.len()].handle(), Handle::NULL);
        let event_out = if needs_events { (&mut event).into() } else { PtrMut::NULL };
        call.replay(command.enqueue(queue, &waits, event_out), Some(failure))?;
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
    event.into_iter().for_each(|event| _ = call.replay(Args::clReleaseEvent { event }, None));
}

fn finish(call: &mut Call, command_buffer: CommandBuffer, last: Owned, stand_in: StandIn) {
    stand_in::finish(call, Owned::retain_event(last.handle()), stand_in);
    let earlier = command_buffer.recording().map(|mut state| state.last_replay.replace(last.into()));
    drop(earlier);
}

/// Answers for a replay as the driver would for the command buffer.
fn answer_state(call: &mut Call) {
    if let Args::clGetCommandBufferInfoKHR { param_name, param_value, .. } = *call.args()
        && param_name as u32 == cl::CL_COMMAND_BUFFER_STATE_KHR
        && call.subject_as().is_some_and(is_pending)
        && call.succeeds()
    {
        param_value.cast().set(CL_COMMAND_BUFFER_STATE_PENDING_KHR);
    }
}
