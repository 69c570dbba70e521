//! Makes one of the application's queues wait while the host works on some of its memory.
//!
//! A pause is two markers in that queue. The first waits for all that the launch would wait for. The second
//! also waits for a user event of the library's, the *gate*. In between, a [`Job`] maps the memory on a queue of
//! the library's own, so the driver never sees a map that has to wait, or that is cancelled.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle};
use clgdb_engine::{Region, Unsupported};
use clgdb_model::inject;
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::deferred;
use super::memory::Memory;
use super::window::{Opened, Transfer, Window};
use crate::call::Call;
use crate::driver::{self, Owned, trouble};
use crate::publish::Field;
use crate::registry::{Mark, Object};
use crate::track::{commands, completion, contents};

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

/// How a pause's work has ended.
pub enum Ending {
    Done,
    /// The work has stopped half-way, and has said why.
    GivenUp,
    /// A command that it waited for has failed with this status, so it never began.
    Cancelled(i32),
    /// The driver or clgdb itself has failed when it was too late to do without the pause.
    Lost(Unsupported),
}

/// A pause that the driver would not make. No memory has been changed.
pub struct NoPause {
    pub code: i32,
    pub reason: Unsupported,
    /// Whether some memory stays mapped, so that no launch may use it.
    is_stuck: bool,
}

impl From<i32> for NoPause {
    fn from(code: i32) -> NoPause {
        let reason = format!("the driver could not bring its memory to the host ({})", error_name(code));
        NoPause { code, reason: Unsupported(reason), is_stuck: false }
    }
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

/// Opens when it is dropped, so that not even a panic leaves the queue stuck. It never fails, since
/// drivers abort or hang when a failure spreads through a queue.
struct Gate {
    event: Owned,
    /// PoCL frees a cancelled command's event although the gate still lists it.
    _waiter: Option<Owned>,
}

impl Drop for Gate {
    fn drop(&mut self) {
        driver::set_status(self.event.handle(), cl::CL_COMPLETE);
    }
}

/// The host's work in a pause. The gate opens when the job is dropped.
pub struct Job {
    /// Tells whether it ran to its end.
    work: Box<dyn FnOnce(Vec<Region>) -> bool + Send>,
    on_end: Box<dyn FnOnce(Ending) + Send>,
    memory: HostMemory,
    /// The first marker.
    pub ready: Arc<Owned>,
    gate: Gate,
}

/// A launch's memory, and the means to bring it to the host.
struct HostMemory {
    /// Their addresses count from the starts of their windows.
    regions: Vec<Region>,
    /// Each with the indices of its regions.
    transfers: Vec<(Transfer, Vec<usize>)>,
    queue: Arc<Owned>,
    /// Intel's runtime refuses a context after its last release, even while a queue keeps it alive.
    _context: Owned,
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
    let host_memory = HostMemory::new(memory, queue, context)?;
    trouble::require_whole_records()
        .map_err(|reason| NoPause { reason, ..cl::CL_OUT_OF_RESOURCES.into() })?;
    // Working at once keeps the application's frames in view.
    let may_work_at_once = may_wait(call) && !memory.has_live_sharing();
    let (pause, gate) = enqueue_markers(call, queue, context, waits)?;
    let (work, on_end, ready) = (Box::new(work), Box::new(on_end), pause.first.clone());
    let job = Job { work, on_end, memory: host_memory, ready, gate };
    // An earlier command may wait for this thread in a way that clgdb does not know.
    let patience = Duration::from_secs(if call.config.directives.is_some() { 60 } else { 2 });
    if may_work_at_once && completion::wait_at_most(job.ready.handle(), patience).is_some() {
        job.run().map_err(|(_, failure)| failure)?;
    } else {
        deferred::add(job);
    }
    Ok(pause)
}

fn enqueue_markers(
    call: &Call,
    queue: &Object,
    context: Handle,
    waits: &[Handle],
) -> Result<(Pause, Gate), i32> {
    let gate = driver::create(|errcode| Args::clCreateUserEvent { context, errcode })?;
    let mut gate = Gate { event: Owned::new(ObjectKind::Event, gate), _waiter: None };
    let flush = |queue: &Object| _ = driver::run_insisting(Args::clFlush { queue: queue.handle() });
    let marker = |after: &[Handle]| enqueue_marker(queue, context, after);
    let (first, last) = commands::without_interruption(queue, || {
        let first = marker(waits)?;
        // On rusticl, no command counts as complete before all that were flushed with it.
        flush(queue);
        let last = marker(&[first.handle(), gate.event.handle()])?;
        Ok::<_, i32>((first, last))
    })?;
    gate._waiter = Some(Owned::retain_event(last.handle()));
    let others = waits.iter().filter_map(|event| call.object(*event)?.keeper());
    others.filter(|other| other.kind() == ObjectKind::Queue && !std::ptr::eq(*other, queue)).for_each(flush);
    Ok((Pause { first: first.into(), last }, gate))
}

/// OpenCL 1.1 has no such marker, in an out-of-order queue one may wait for more than a launch would, and some
/// drivers do not time it. There a write of one byte stands in.
pub fn enqueue_marker(queue: &Object, context: Handle, after: &[Handle]) -> Result<Owned, i32> {
    let device = queue.queue().and_then(|state| state.device).and_then(Object::device);
    let is_timed =
        queue.record.flags.get() & cl::CL_QUEUE_PROFILING_ENABLE != 0 || queue.has(Mark::SecretlyProfiled);
    let has_markers =
        completion::is_in_order(queue) && !is_timed && device.is_some_and(|device| device.version >= 120);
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
    driver::enqueue(|event| Args::clEnqueueWriteBuffer {
        queue,
        buffer: buffer.handle(),
        blocking: 0,
        offset: 0,
        size: 1,
        ptr: (&0).into(),
        num_events,
        wait_list,
        event,
    })
}

impl Job {
    /// The same job, which calls `last` just before its gate opens.
    pub fn then(self, last: fn()) -> Job {
        let on_end = self.on_end;
        let on_end = Box::new(move |ending| {
            _ = catch_unwind(AssertUnwindSafe(|| on_end(ending)));
            last();
        });
        Job { on_end, ..self }
    }

    /// Waits for the first marker, and does the work. After an error the launch may still go to the device.
    fn run(self) -> Result<(), (Box<Job>, NoPause)> {
        const CANCELLED: i32 = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        // Intel's runtime tells of a failed command only when it is waited for. On rusticl, a wait takes a lock
        // that the application's blocking calls hold.
        let status = || driver::query::event_status(self.ready.handle());
        let waited = if status() > cl::CL_COMPLETE { driver::wait(&[self.ready.handle()]) } else { Ok(()) };
        match (status(), waited) {
            (status @ ..cl::CL_COMPLETE, _) | (_, Err(status @ CANCELLED)) => {
                self.end(Ending::Cancelled(status))
            }
            _ => match waited.map_err(NoPause::from).and_then(|()| self.memory.open()) {
                Ok(opened) => self.work_on(opened),
                Err(failure) => return Err((self.into(), failure)),
            },
        }
        Ok(())
    }

    /// For a job whose call has returned.
    pub fn run_late(self) {
        if let Err((job, failure)) = self.run() {
            job.end(Ending::Lost(failure.reason));
        }
    }

    fn end(self, ending: Ending) {
        drop((self.work, self.memory));
        _ = catch_unwind(AssertUnwindSafe(|| (self.on_end)(ending)));
    }

    /// From here on the launch must not go to the device, so no panic gets out.
    fn work_on(self, opened: Vec<Opened>) {
        let Job { work, on_end, memory, gate, .. } = self;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            contents::catch_up();
            inject::panic_at("before-work");
            let is_done = work(memory.regions_in(&opened));
            inject::panic_at("after-work");
            is_done
        }));
        let ending = match (outcome, memory.close(opened)) {
            (Err(_), _) => Ending::Lost(super::internal_error()),
            (_, Err(code)) => Ending::Lost(Unsupported(format!(
                "the driver could not take its memory back ({})",
                error_name(code)
            ))),
            (Ok(true), _) => Ending::Done,
            (Ok(false), _) => Ending::GivenUp,
        };
        drop(memory);
        _ = catch_unwind(AssertUnwindSafe(|| on_end(ending)));
        drop(gate);
    }
}

impl HostMemory {
    fn new(memory: &Memory, queue: &Object, context: Handle) -> Result<HostMemory, i32> {
        let windows = memory.windows();
        let transfer = |window: &Window| {
            Ok::<_, i32>((window.transfer()?, window.members.iter().map(|(index, _)| *index).collect()))
        };
        Ok(HostMemory {
            regions: memory.regions(&windows),
            transfers: windows.iter().map(transfer).collect::<Result<_, _>>()?,
            queue: commands::companion(queue)?,
            _context: driver::run_insisting(Args::clRetainContext { context })
                .map(|()| Owned::new(ObjectKind::Context, context))?,
        })
    }

    fn open(&self) -> Result<Vec<Opened>, NoPause> {
        let mut opened = Vec::new();
        let enqueued = self.transfers.iter().try_for_each(|(transfer, _)| {
            opened.push(driver::insist(|| transfer.open(self.queue.handle()))?);
            Ok(())
        });
        let arrived = wait_for(opened.iter().flat_map(|window| &window.arrival));
        match enqueued.and(arrived) {
            Ok(()) => Ok(opened),
            Err(code) => Err(NoPause { is_stuck: self.close(opened).is_err(), ..code.into() }),
        }
    }

    fn regions_in(&self, opened: &[Opened]) -> Vec<Region> {
        let mut regions = self.regions.clone();
        for ((_, members), window) in self.transfers.iter().zip(opened) {
            members.iter().for_each(|index| regions[*index].address += window.address);
        }
        regions
    }

    /// One failure does not keep the other windows open.
    fn close(&self, opened: Vec<Opened>) -> Result<(), i32> {
        let windows = self.transfers.iter().zip(&opened);
        let closings: Vec<_> =
            windows.map(|((transfer, _), window)| transfer.close(self.queue.handle(), window)).collect();
        wait_for(closings.iter().flatten().flatten())?;
        closings.into_iter().try_for_each(|closing| closing.map(drop))
    }
}

fn wait_for<'a>(events: impl Iterator<Item = &'a Owned>) -> Result<(), i32> {
    let events: Vec<Handle> = events.map(Owned::handle).collect();
    if events.is_empty() { Ok(()) } else { driver::wait(&events) }
}
