//! Puts an engine launch in the application's queue.
//!
//! It becomes: maps that wait for the launch's wait list, then unmaps that wait for a user event of
//! the library's, the *gate*. The engine runs when the maps have finished, and opens the gate. The
//! last unmap's event is the launch's.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::event::StandIn;
use super::host;
use super::memory::Window;
use super::plan::Plan;
use crate::call::Call;
use crate::driver::{self, Owned};
use crate::registry::Object;
use crate::track::commands;

static WAITING: AtomicUsize = AtomicUsize::new(0);

/// Whether the engine has a launch that its call left for later.
pub fn any_waiting() -> bool {
    WAITING.load(Relaxed) > 0
}

/// Opens when it is dropped, so that not even a panic leaves the queue stuck.
struct Gate {
    event: Owned,
    status: i32,
}

impl Drop for Gate {
    fn drop(&mut self) {
        let _ = driver::run(Args::clSetUserEventStatus {
            event: self.event.handle(),
            execution_status: self.status as usize,
        });
    }
}

struct Job {
    plan: Plan,
    /// Completes when the memory is on the host.
    ready: Owned,
    gate: Gate,
}

pub fn submit(call: &mut Call, plan: Plan) {
    let Some(queue) = call.subject() else { return };
    // Running at once keeps the application's frames in view. That means waiting for the commands
    // before this one, which is safe only if they need nothing more from this thread.
    let is_deferred = commands::any_unset_user_event()
        || any_waiting()
        || call.thread.in_callback.get()
        || plan.memory.has_live_sharing();
    match enqueue(call, queue, plan) {
        Ok(job) if is_deferred => job.defer(),
        Ok(job) => job.run(),
        Err(code) => return call.finish_with(code),
    }
    call.finish_with(cl::CL_SUCCESS);
}

fn enqueue(call: &mut Call, queue: &Object, mut plan: Plan) -> Result<Job, i32> {
    let (Args::clEnqueueNDRangeKernel { num_events, wait_list, event, .. }
    | Args::clEnqueueTask { num_events, wait_list, event, .. }) = *call.args
    else {
        return Err(cl::CL_INVALID_OPERATION);
    };
    if (num_events == 0) != wait_list.is_null() {
        return Err(cl::CL_INVALID_EVENT_WAIT_LIST);
    }
    let context = queue.context().ok_or(cl::CL_INVALID_CONTEXT)?.handle();
    let gate = driver::create(|errcode| Args::clCreateUserEvent { context, errcode })?;
    let gate = Gate { event: Owned::new(ObjectKind::Event, gate), status: cl::CL_COMPLETE };
    let order = queue.queue().map(|state| state.order.clone()).unwrap_or_default();
    let _together = order.lock();
    let (queue, mut windows) = (queue.handle(), plan.memory.windows());
    let waits: Vec<Handle> = wait_list.items(num_events).collect();
    let (opened, outcome) = open(queue, &mut windows, &waits);
    let closed = close(queue, &windows[..opened.len()], opened.last(), &gate);
    outcome?;
    let ready = match opened.last() {
        Some(last) => Owned::retain_event(last.handle()),
        None => Window::placeholder(queue, context, &waits)?,
    };
    let done = match closed? {
        Some(done) => done,
        None => Window::placeholder(queue, context, &[ready.handle(), gate.event.handle()])?,
    };
    plan.launch.regions = plan.memory.regions(&windows);
    let first = opened.into_iter().next().unwrap_or_else(|| Owned::retain_event(ready.handle()));
    call.stand_in = Some(Box::new(StandIn { first }));
    if !event.is_null() {
        event.set(done.into_handle());
    }
    Ok(Job { plan, ready, gate })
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
            Ok(()) => host::run(&self.plan),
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

/// The engine must not run on a driver's thread, which other commands need.
unsafe extern "C" fn on_ready(_event: Handle, _status: i32, job: *mut Job) {
    // SAFETY: this is called once, with the job that `defer` gave.
    let job = unsafe { Box::from_raw(job) };
    let _ = catch_unwind(AssertUnwindSafe(|| {
        std::thread::Builder::new().name("clgdb launch".into()).spawn(move || {
            job.run();
            WAITING.fetch_sub(1, Relaxed);
        })
    }));
}
