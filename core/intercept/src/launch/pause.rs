//! Makes one of the application's queues wait while the host works on some of its memory.
//!
//! A pause is two markers in that queue. The first waits for all that the launch would wait for. The second
//! also waits for a user event of the library's, the *gate*. In between, a [`Job`] maps the memory on a queue of
//! the library's own, so the driver never sees a map that has to wait, or that is cancelled.

use std::sync::Arc;
use std::time::Duration;

use clgdb_api::{Args, Handle, Ptr};
use clgdb_engine::{Region, Unsupported};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::deferred;
pub use super::job::{Ending, NoPause};
use super::job::{Gate, HostMemory, Job, Task};
use super::memory::Memory;
use crate::call::Call;
use crate::driver::{self, Owned, query, trouble};
use crate::publish::Field;
use crate::registry::{Mark, Object};
use crate::track::{commands, completion};

/// Whether the library may wait here for the commands before this call: only if they need nothing
/// more from this thread.
pub fn may_wait(call: &Call) -> bool {
    !commands::any_open_ended() && !deferred::any_waiting() && !call.thread.in_callback.get()
}

/// The events of a pause's two markers.
pub struct Pause {
    pub first: Arc<Owned>,
    pub last: Owned,
}

impl NoPause {
    /// Has `launch` enqueue the call's launch without the pause, and tells why there was none.
    pub fn go_without(self, call: &mut Call, launch: impl FnOnce(&mut Call)) -> Unsupported {
        match self.is_stuck {
            true => call.finish_with(self.code),
            false => launch(call),
        }
        self.reason
    }
}

/// Pauses the call's queue. The regions that `work` gets are valid until it returns. Unless there is no
/// pause, `on_end` is called once, before the queue goes on.
pub fn pause(
    call: &Call,
    memory: &Memory,
    waits: &[Handle],
    work: impl FnOnce(Vec<Region>) -> bool + Send + 'static,
    on_end: impl FnOnce(Ending) + Send + 'static,
) -> Result<Pause, NoPause> {
    let queue = call.subject().ok_or(cl::CL_INVALID_COMMAND_QUEUE)?;
    let context = queue.context().ok_or(cl::CL_INVALID_CONTEXT)?.handle();
    let task = Task {
        work: Box::new(work),
        on_end: Box::new(on_end),
        memory: HostMemory::new(memory, queue, context)?,
    };
    trouble::require_whole_records()
        .map_err(|reason| NoPause { reason, ..cl::CL_OUT_OF_RESOURCES.into() })?;
    if !call.thread.in_callback.get() {
        deferred::keep_pace();
    }
    // Working at once keeps the application's frames in view.
    let may_work_at_once = may_wait(call) && !memory.has_live_sharing();
    // NVIDIA's driver would confuse that map with one that the application enqueues behind the launch.
    if !may_work_at_once && task.memory.must_map() {
        let reason =
            Unsupported("it uses a GPU's coarse-grained SVM, and may have to wait for the program".into());
        return Err(NoPause { reason, ..cl::CL_OUT_OF_RESOURCES.into() });
    }
    // Tasks that share a pause end together, which only times and a debugger can tell.
    let may_share = !memory.has_live_sharing()
        && completion::is_in_order(queue)
        && !is_timed(queue)
        && call.config.directives.is_none();
    let task = match may_share && !may_work_at_once && are_implied(call, queue, waits) {
        true => match join_last_pause(queue, context, task) {
            Ok(pause) => return Ok(pause),
            Err(task) => *task,
        },
        false => task,
    };
    let number = deferred::new_number();
    let waits_for: Vec<_> = waits.iter().filter_map(|event| call.object(*event)).collect();
    // If this launch is cancelled, it is for the driver to say whether the next one is too.
    let may_share = may_share && !waits_for.iter().any(|event| event.has(Mark::UnsetUserEvent));
    let (pause, gate) = enqueue_markers(call, queue, context, waits, may_share.then_some(number))?;
    let waits_for = waits_for.into_iter().map(Object::weak).collect();
    let job = Job { tasks: vec![task], ready: pause.first.clone(), waits_for, _gate: gate };
    // An earlier command may wait for this thread in a way that clgdb does not know.
    let patience = Duration::from_secs(if call.config.directives.is_some() { 60 } else { 2 });
    if may_work_at_once && completion::wait_at_most(job.ready.handle(), patience).is_some() {
        job.run_at_once()?;
    } else {
        deferred::add(number, job);
    }
    Ok(pause)
}

/// Whether an in-order queue waits for these events anyway.
fn are_implied(call: &Call, queue: &Object, waits: &[Handle]) -> bool {
    waits.iter().all(|event| {
        call.object(*event).and_then(Object::keeper).is_some_and(|keeper| std::ptr::eq(keeper, queue))
            && query::event_status(*event) >= cl::CL_COMPLETE
    })
}

/// Adds a task to the held pause at the end of the queue, if there is one. On NVIDIA's driver, each call takes
/// longer with every gate that is shut.
fn join_last_pause(queue: &Object, context: Handle, task: Task) -> Result<Pause, Box<Task>> {
    commands::without_interruption(queue, || {
        let number = queue.queue().and_then(|state| state.last_pause);
        match number.and_then(|number| Some((number, enqueue_marker(queue, context, &[]).ok()?))) {
            Some((number, last)) => deferred::join(number, task).map(|first| Pause { first, last }),
            None => Err(task.into()),
        }
    })
}

/// `number` is for a pause that later tasks may join.
fn enqueue_markers(
    call: &Call,
    queue: &Object,
    context: Handle,
    waits: &[Handle],
    number: Option<usize>,
) -> Result<(Pause, Gate), i32> {
    let gate = driver::create(|errcode| Args::clCreateUserEvent { context, errcode })?;
    let mut gate = Gate { event: Owned::new(ObjectKind::Event, gate), waiter: None };
    let flush = |queue: &Object| _ = driver::run_insisting(Args::clFlush { queue: queue.handle() });
    let marker = |after: &[Handle]| enqueue_marker(queue, context, after);
    let (first, last) = commands::without_interruption(queue, || {
        commands::set_last_pause(queue, number);
        let first = marker(waits)?;
        // On rusticl, no command counts as complete before all that were flushed with it.
        flush(queue);
        let last = match aborts_over_two_waits(queue) && completion::is_in_order(queue) {
            true => marker(&[gate.event.handle()])?,
            false => marker(&[first.handle(), gate.event.handle()])?,
        };
        Ok::<_, i32>((first, last))
    })?;
    gate.waiter = Some(Owned::retain_event(last.handle()));
    let others = waits.iter().filter_map(|event| call.object(*event)?.keeper());
    others.filter(|other| other.kind() == ObjectKind::Queue && !std::ptr::eq(*other, queue)).for_each(flush);
    Ok((Pause { first: first.into(), last }, gate))
}

/// Intel's CPU runtime aborts at exit if a held command waits for two events. Other drivers need both, to
/// pass a cancellation on.
fn aborts_over_two_waits(queue: &Object) -> bool {
    let device = queue.queue().and_then(|state| state.device).and_then(Object::device);
    device.is_some_and(|device| device.platform == "Intel(R) OpenCL")
}

fn is_timed(queue: &Object) -> bool {
    queue.record.flags.get() & cl::CL_QUEUE_PROFILING_ENABLE != 0 || queue.has(Mark::SecretlyProfiled)
}

/// OpenCL 1.1 has no such marker, in an out-of-order queue one may wait for more than a launch would, and some
/// drivers do not time it. There a write of one byte stands in.
pub fn enqueue_marker(queue: &Object, context: Handle, after: &[Handle]) -> Result<Owned, i32> {
    let device = queue.queue().and_then(|state| state.device).and_then(Object::device);
    let is_old = device.is_none_or(|device| device.version < 120);
    let has_markers = completion::is_in_order(queue) && !is_timed(queue) && !is_old;
    let (queue, num_events, wait_list) = (queue.handle(), after.len(), after.into());
    if has_markers {
        return driver::enqueue(|event| Args::clEnqueueMarkerWithWaitList {
            queue,
            num_events,
            wait_list,
            event,
        });
    }
    let buffer = driver::create_buffer(context, 1)?;
    let written = driver::enqueue(|event| Args::clEnqueueWriteBuffer {
        queue,
        buffer: buffer.handle(),
        blocking: 0,
        offset: 0,
        size: 1,
        ptr: (&0).into(),
        num_events,
        wait_list,
        event,
    })?;
    if is_old {
        keep_until(written.handle(), buffer);
    }
    Ok(written)
}

/// Mesa's Clover frees a released buffer even while a command needs it.
fn keep_until(event: Handle, buffer: Owned) {
    extern "C" fn release(_event: Handle, _status: i32, buffer: Handle) {
        drop(Owned::new(ObjectKind::Buffer, buffer));
    }
    _ = driver::run_insisting(Args::clSetEventCallback {
        event,
        command_exec_callback_type: cl::CL_COMPLETE as usize,
        pfn_notify: release as *const () as usize,
        // SAFETY: it is only handed to the callback.
        user_data: unsafe { Ptr::at(buffer.into_handle().0) },
    });
}
