//! Makes one of the application's queues wait while the host works on some of its memory.
//!
//! A pause is two markers in that queue. The first waits for all that the launch would wait for. The second
//! also waits for a user event of the library's, the *gate*. In between, a [`Job`] maps the memory on a queue of
//! the library's own, so the driver never sees a map that has to wait, or that is cancelled.

use std::sync::Arc;
use std::time::Duration;

use clgdb_api::{Args, Handle, PtrMut};
use clgdb_driver::{self as driver, Owned, query};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::object::ObjectKind;
use clgdb_model::quirks::Quirk;
use clgdb_objects::commands::markers;
use clgdb_objects::tracking::Tracker;
use clgdb_objects::{Call, Event, Queue, Typed};
use clgdb_runtime::Region;
use opencl_sys as cl;

use crate::deferred::Deferred;
use crate::handover::Outcome;
use crate::job::{Ending, Gate, HostMemory, Job, JobContext, NoPause, Task};
use crate::memory::LaunchMemory;

/// How long a call waits for the commands before its launch.
const PATIENCE: Duration = Duration::from_secs(2);
pub const PATIENCE_IN_DEBUGGER: Duration = Duration::from_secs(60);

pub struct Pauses {
    context: JobContext,
    pub deferred: Deferred,
}

/// The events of a pause's two markers.
pub struct Pause {
    pub first: Arc<Owned>,
    pub last: Owned,
}

impl Pauses {
    pub fn new(tracker: &'static Tracker, before_exit: extern "C" fn()) -> Pauses {
        let deferred = Deferred::new(&tracker.process.queues.deferred_launches, before_exit);
        Pauses { context: JobContext::new(tracker), deferred }
    }

    /// Pauses the call's queue. The regions that `work` gets are valid until it returns. Unless there is no
    /// pause, `on_end` is called once, before the queue goes on.
    pub fn pause<T: Into<Outcome>>(
        &'static self,
        call: &Call,
        memory: &LaunchMemory,
        waits: &[Handle],
        work: impl FnOnce(Vec<Region>) -> T + Send + 'static,
        on_end: impl FnOnce(Ending) + Send + 'static,
    ) -> Result<Pause, NoPause> {
        self.pause_within(None, call, memory, waits, work, on_end)
    }

    /// The same, with another limit on how long the call waits for earlier commands.
    pub fn pause_within<T: Into<Outcome>>(
        &'static self,
        patience: Option<Duration>,
        call: &Call,
        memory: &LaunchMemory,
        waits: &[Handle],
        work: impl FnOnce(Vec<Region>) -> T + Send + 'static,
        on_end: impl FnOnce(Ending) + Send + 'static,
    ) -> Result<Pause, NoPause> {
        let queue = call.queue().ok_or(cl::CL_INVALID_COMMAND_QUEUE)?;
        let context = queue.context().ok_or(cl::CL_INVALID_CONTEXT)?.handle();
        let task = Task {
            work: Box::new(|regions| work(regions).into()),
            on_end: Box::new(on_end),
            memory: HostMemory::new(&self.context, memory, queue, context)?,
        };
        call.process
            .require_whole_records()
            .map_err(|reason| NoPause { reason, ..cl::CL_OUT_OF_RESOURCES.into() })?;
        if !call.thread.is_in_callback() {
            self.deferred.keep_pace();
        }
        // Working at once keeps the application's frames in view.
        let may_work_at_once = call.may_wait() && !memory.has_live_sharing();
        // NVIDIA's driver would confuse that map with one that the application enqueues behind the launch.
        if !may_work_at_once && task.memory.must_map() {
            let reason =
                Unsupported::new("it uses a GPU's coarse-grained SVM, and may have to wait for the program");
            return Err(NoPause { reason, ..cl::CL_OUT_OF_RESOURCES.into() });
        }
        // Tasks that share a pause end together, which only times and a debugger can tell.
        let may_share = !memory.has_live_sharing()
            && queue.is_in_order()
            && !queue.is_timed()
            && !call.config.has_debugger();
        let task = match may_share && !may_work_at_once && are_implied(call, queue, waits) {
            true => match join_last_pause(&self.deferred, queue, task) {
                Ok(pause) => return Ok(pause),
                Err(task) => *task,
            },
            false => task,
        };
        let number = self.deferred.new_number();
        let waits_for: Vec<Event> = waits.iter().filter_map(|event| call.get(*event)).collect();
        // If this launch is cancelled, it is for the driver to say whether the next one is too.
        let may_share = may_share && !waits_for.iter().any(|event| event.is_unset_user_event());
        let (pause, gate) = enqueue_markers(call, queue, context, waits, may_share.then_some(number))?;
        let waits_for = waits_for.into_iter().map(Event::weak).collect();
        let job = Job {
            context: &self.context,
            tasks: vec![task],
            ready: pause.first.clone(),
            waits_for,
            _gate: gate,
        };
        // An earlier command may wait for this thread in a way that clgdb does not know.
        let patience =
            patience.unwrap_or(if call.config.has_debugger() { PATIENCE_IN_DEBUGGER } else { PATIENCE });
        if may_work_at_once && driver::wait_at_most(job.ready.handle(), patience).is_some() {
            job.run_at_once()?;
        } else {
            self.deferred.add(number, job);
        }
        Ok(pause)
    }
}

/// Whether an in-order queue waits for these events anyway.
fn are_implied(call: &Call, queue: Queue, waits: &[Handle]) -> bool {
    waits.iter().all(|event| {
        call.get(*event).and_then(Event::queue) == Some(queue)
            && query::event_status(*event) >= cl::CL_COMPLETE
    })
}

/// Adds a task to the held pause at the end of the queue, if there is one. On NVIDIA's driver, each call takes
/// longer with every gate that is shut.
fn join_last_pause(deferred: &Deferred, queue: Queue, task: Task) -> Result<Pause, Box<Task>> {
    queue.without_interruption(|| {
        let number = queue.last_pause();
        match number.and_then(|number| Some((number, markers::enqueue(queue, &[]).ok()?))) {
            Some((number, last)) => deferred.join(number, task).map(|first| Pause { first, last }),
            None => Err(task.into()),
        }
    })
}

/// `number` is for a pause that later tasks may join.
fn enqueue_markers(
    call: &Call,
    queue: Queue,
    context: Handle,
    waits: &[Handle],
    number: Option<usize>,
) -> Result<(Pause, Gate), i32> {
    let gate = driver::create(Args::clCreateUserEvent { context, errcode: PtrMut::NULL })?;
    let mut gate = Gate { event: Owned::new(ObjectKind::Event, gate), waiter: None };
    let marker = |after: &[Handle]| markers::enqueue(queue, after);
    let (first, last) = queue.without_interruption(|| {
        queue.set_last_pause(number);
        let first = marker(waits)?;
        // On rusticl, no command counts as complete before all that were flushed with it.
        flush(queue);
        // Other drivers need both waits, to pass a cancellation on.
        let last = match queue.device().is_some_and(|device| device.has_quirk(Quirk::AbortsOverTwoWaits))
            && queue.is_in_order()
        {
            true => marker(&[gate.event.handle()])?,
            false => marker(&[first.handle(), gate.event.handle()])?,
        };
        Ok::<_, i32>((first, last))
    })?;
    gate.waiter = Some(Owned::retain_event(last.handle()));
    flush_other_queues(call, queue, waits);
    Ok((Pause { first: first.into(), last }, gate))
}

pub fn flush(queue: Queue) {
    _ = driver::run_insisting(Args::clFlush { queue: queue.handle() });
}

/// Flushes the queues, other than `own`, that these events belong to.
pub fn flush_other_queues(call: &Call, own: Queue, waits: &[Handle]) {
    let queues = waits.iter().filter_map(|event| call.get(*event).and_then(Event::queue));
    queues.filter(|other| *other != own).for_each(flush);
}
