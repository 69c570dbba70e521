//! Makes a queue wait while the host works on some of its memory.
//!
//! A pause is maps that wait for a wait list, then unmaps that wait for a user event of the library's,
//! the *gate*. The work is done when the maps have finished, and then the gate opens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle, Ptr};
use clgdb_engine::{Region, Unsupported};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::event;
use super::memory::Memory;
use super::window::Window;
use crate::call::Call;
use crate::driver::{self, Owned, trouble};
use crate::registry::Object;
use crate::track::commands;

static WAITING: AtomicUsize = AtomicUsize::new(0);

/// Whether some work was left for after its call, and is not done yet.
pub fn any_waiting() -> bool {
    WAITING.load(Relaxed) > 0
}

/// Whether the library may wait here for the commands before this call: only if they need nothing
/// more from this thread.
pub fn may_wait(call: &Call) -> bool {
    !commands::any_unset_user_event() && !any_waiting() && !call.thread.in_callback.get()
}

/// The events of a pause's first and last command.
pub struct Pause {
    pub first: Owned,
    pub last: Owned,
}

/// A pause that the driver would not make.
pub struct NoPause {
    pub code: i32,
    pub reason: Unsupported,
    /// The last of the commands that give back what was mapped.
    undoing: Option<Owned>,
    /// Whether some memory stays mapped, so that no launch may use it.
    is_stuck: bool,
}

impl From<i32> for NoPause {
    fn from(code: i32) -> NoPause {
        let reason = format!("the driver could not bring its memory to the host ({})", error_name(code));
        NoPause { code, reason: Unsupported(reason), undoing: None, is_stuck: false }
    }
}

impl NoPause {
    /// Has `launch` enqueue the call's launch without the pause, and tells why there was none.
    pub fn go_without(self, call: &mut Call, launch: impl FnOnce(&mut Call)) -> Unsupported {
        match &self.undoing {
            _ if self.is_stuck => call.finish_with(self.code),
            Some(undoing) => event::with_waits(call, &[undoing.handle()], launch),
            None => launch(call),
        }
        self.reason
    }
}

/// Opens when it is dropped, so that not even a panic leaves the queue stuck.
struct Gate {
    event: Owned,
    status: i32,
}

impl Drop for Gate {
    fn drop(&mut self) {
        driver::set_status(self.event.handle(), self.status);
    }
}

struct Job {
    work: Box<dyn FnOnce(Vec<Region>) + Send>,
    regions: Vec<Region>,
    /// Completes when the memory is on the host.
    ready: Owned,
    gate: Gate,
}

/// Pauses the call's queue. The regions that `work` gets are valid until it returns.
pub fn pause(
    call: &Call,
    memory: &Memory,
    waits: &[Handle],
    work: impl FnOnce(Vec<Region>) + Send + 'static,
) -> Result<Pause, NoPause> {
    // Working at once keeps the application's frames in view.
    let is_deferred = !may_wait(call) || memory.has_live_sharing();
    let queue = call.subject().ok_or(cl::CL_INVALID_COMMAND_QUEUE)?;
    let (pause, job) = enqueue(queue, memory, waits, Box::new(work))?;
    if is_deferred {
        job.defer();
    } else {
        job.run();
    }
    Ok(pause)
}

fn enqueue(
    queue: &Object,
    memory: &Memory,
    waits: &[Handle],
    work: Box<dyn FnOnce(Vec<Region>) + Send>,
) -> Result<(Pause, Job), NoPause> {
    let mut windows = memory.windows();
    trouble::require_whole_records()
        .map_err(|reason| NoPause { reason, ..cl::CL_OUT_OF_RESOURCES.into() })?;
    let context = queue.context().ok_or(cl::CL_INVALID_CONTEXT)?.handle();
    let gate = driver::create(|errcode| Args::clCreateUserEvent { context, errcode })?;
    let gate = Gate { event: Owned::new(ObjectKind::Event, gate), status: cl::CL_COMPLETE };
    let order = queue.queue().map(|state| state.order.clone()).unwrap_or_default();
    let _together = order.lock();
    let queue = queue.handle();
    let (opened, outcome) = open(queue, &mut windows, waits);
    let closed = close(queue, &windows[..opened.len()], opened.last(), &gate)
        .map_err(|code| NoPause { is_stuck: true, ..code.into() })?;
    if let Err(code) = outcome {
        return Err(NoPause { undoing: closed, ..code.into() });
    }
    let ready = match opened.last() {
        Some(last) => Owned::retain_event(last.handle()),
        None => Window::placeholder(queue, context, waits)?,
    };
    let last = match closed {
        Some(last) => last,
        None => Window::placeholder(queue, context, &[ready.handle(), gate.event.handle()])?,
    };
    let first = opened.into_iter().next().unwrap_or_else(|| Owned::retain_event(ready.handle()));
    Ok((Pause { first, last }, Job { work, regions: memory.regions(&windows), ready, gate }))
}

/// Each command waits for the one before, since the queue may be out of order. After a failure, the
/// windows that did open must still be closed.
fn open(queue: Handle, windows: &mut [Window], waits: &[Handle]) -> (Vec<Owned>, Result<(), i32>) {
    let mut opened: Vec<Owned> = Vec::new();
    let outcome = windows.iter_mut().try_for_each(|window| {
        let previous = opened.last().map(|event| [event.handle()]);
        opened.push(window.open(queue, previous.as_ref().map_or(waits, |previous| previous))?);
        Ok(())
    });
    (opened, outcome)
}

fn close(
    queue: Handle,
    windows: &[Window],
    ready: Option<&Owned>,
    gate: &Gate,
) -> Result<Option<Owned>, i32> {
    windows.iter().try_fold(None, |previous: Option<Owned>, window| {
        let after: Vec<Handle> = match &previous {
            Some(previous) => vec![previous.handle()],
            None => ready.map(Owned::handle).into_iter().chain([gate.event.handle()]).collect(),
        };
        window.close(queue, &after).map(Some)
    })
}

impl Job {
    fn run(mut self) {
        match driver::wait(&[self.ready.handle()]) {
            Ok(()) => (self.work)(self.regions),
            // The unmaps wait for the maps, so they fail too, as the launch would have.
            Err(code) => self.gate.status = code.min(cl::CL_COMPLETE),
        }
    }

    fn defer(self) {
        WAITING.fetch_add(1, Relaxed);
        let event = self.ready.handle();
        let job = Box::into_raw(Box::new(self));
        // SAFETY: it is only handed to the callback.
        let user_data = unsafe { Ptr::at(job as usize) };
        let (command_exec_callback_type, pfn_notify) =
            (cl::CL_COMPLETE as usize, on_ready as *const () as usize);
        if driver::run(Args::clSetEventCallback { event, command_exec_callback_type, pfn_notify, user_data })
            .is_err()
        {
            // SAFETY: the driver has not taken the job.
            unsafe { on_ready(event, cl::CL_QUEUED, job) };
        }
    }
}

/// The work must not be done on a driver's thread, which other commands need.
unsafe extern "C" fn on_ready(_event: Handle, _status: i32, job: *mut Job) {
    // SAFETY: this is called once, with the job that `defer` gave.
    let job = unsafe { Box::from_raw(job) };
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let finish = |job: Box<Job>| {
            job.run();
            WAITING.fetch_sub(1, Relaxed);
        };
        let (sender, receiver) = mpsc::channel();
        _ = std::thread::Builder::new()
            .name("clgdb launch".into())
            .spawn(move || receiver.recv().map(finish));
        // With no thread to be had, holding the driver up is better than leaving the work undone.
        _ = sender.send(job).map_err(|unsent| finish(unsent.0));
    }));
}
