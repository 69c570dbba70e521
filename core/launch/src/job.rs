//! The host's work in a pause: brings the memory, works on it, takes it back, and lets the queue go on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle};
use clgdb_driver as driver;
use clgdb_driver::Owned;
use clgdb_files::inject;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::object::ObjectKind;
use clgdb_objects::tracking::Tracker;
use clgdb_objects::{Call, Event, Queue, Weak};
use clgdb_runtime::Region;
use opencl_sys as cl;
use parking_lot::{Mutex, MutexGuard};

use crate::handover::{Handover, Outcome};
use crate::memory::LaunchMemory;
use crate::window::{Opened, Transfer, Window};

/// What all jobs share.
pub struct JobContext {
    pub tracker: &'static Tracker,
    /// PoCL's unmap frees any map of its address, also another thread's that has yet to run. The commands that are
    /// enqueued under this lock neither wait for the application nor call it.
    mapping: Mutex<()>,
    /// Two launches may write different parts of one buffer at once, and their copies would undo each other.
    /// One that may wait for the host takes no turn, so each turn ends.
    turn_to_copy: Mutex<()>,
}

impl JobContext {
    pub fn new(tracker: &'static Tracker) -> JobContext {
        JobContext { tracker, mapping: Mutex::new(()), turn_to_copy: Mutex::new(()) }
    }
}

pub fn internal_error() -> Unsupported {
    Unsupported::new("clgdb had an internal error")
}

fn contained<T>(work: impl FnOnce() -> T) -> Result<T, Unsupported> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| internal_error())
}

/// How a pause has ended.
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
    pub is_stuck: bool,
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

impl From<i32> for NoPause {
    fn from(code: i32) -> NoPause {
        let reason = format!("the driver could not bring its memory to the host ({})", error_name(code));
        NoPause { code, reason: Unsupported::new(reason), is_stuck: false }
    }
}

/// Opens when it is dropped, so that not even a panic leaves the queue stuck. It never fails, since
/// drivers abort or hang when a failure spreads through a queue.
pub struct Gate {
    pub event: Owned,
    /// PoCL frees a cancelled command's event although the gate still lists it.
    pub waiter: Option<Owned>,
}

impl Drop for Gate {
    fn drop(&mut self) {
        driver::set_status(self.event.handle(), cl::CL_COMPLETE);
    }
}

/// One launch's part of a pause.
pub struct Task {
    pub work: Box<dyn FnOnce(Vec<Region>) -> Outcome + Send>,
    pub on_end: Box<dyn FnOnce(Ending) + Send>,
    pub memory: HostMemory,
}

/// The tasks that share one pause, in their order. The gate opens when the job is dropped.
pub struct Job {
    pub context: &'static JobContext,
    pub tasks: Vec<Task>,
    /// The first marker.
    pub ready: Arc<Owned>,
    /// The application's events in the wait list.
    pub waits_for: Vec<Weak<Event>>,
    pub _gate: Gate,
}

/// A launch's memory, and the means to bring it to the host.
pub struct HostMemory {
    shared: &'static JobContext,
    /// Their addresses count from the starts of their windows.
    regions: Vec<Region>,
    /// Each with the indices of its regions.
    transfers: Vec<(Transfer, Vec<usize>)>,
    has_live_sharing: bool,
    queue: Arc<Owned>,
    /// Intel's runtime refuses a context after its last release, even while a queue keeps it alive.
    _context: Owned,
}

impl Job {
    /// Waits for the first marker, and gives its status if it has failed.
    fn cancellation(&self) -> Result<Option<i32>, NoPause> {
        const CANCELLED: i32 = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let mut known = self.waits_for.iter().filter_map(|event| Some(event.remembered()?.known_status()));
        if let Some(status) = known.find(|status| self.context.tracker.process.queues.was_cancelled(*status))
        {
            return Ok(Some(status));
        }
        // Intel's runtime may tell of a failed command only when it is waited for. On rusticl, a wait takes a lock
        // that the application's blocking calls hold.
        let status = || driver::query::event_status(self.ready.handle());
        let waited = if status() > cl::CL_COMPLETE { driver::wait(&[self.ready.handle()]) } else { Ok(()) };
        match (status(), waited) {
            (status @ ..cl::CL_COMPLETE, _) | (_, Err(status @ CANCELLED)) => Ok(Some(status)),
            _ => Ok(waited.map(|()| None)?),
        }
    }

    /// For a job of one task, in its own call. After an error the launch may still go to the device.
    pub fn run_at_once(mut self) -> Result<(), NoPause> {
        let cancellation = self.cancellation()?;
        self.tasks
            .drain(..)
            .try_for_each(|task| task.run(cancellation, false).map_err(|(_, failure)| failure))
    }

    /// For a job whose calls have returned.
    pub fn run_late(&mut self) {
        let cancellation = self.cancellation();
        for task in self.tasks.drain(..) {
            let failure = match &cancellation {
                Ok(cancellation) => {
                    task.run(*cancellation, true).err().map(|(task, failure)| (*task, failure.reason))
                }
                Err(failure) => Some((task, failure.reason.clone())),
            };
            failure.into_iter().for_each(|(task, reason)| task.end(Ending::Lost(reason)));
        }
    }
}

impl Task {
    /// Comes back if its memory could not be had.
    fn run(self, cancellation: Option<i32>, is_late: bool) -> Result<(), (Box<Task>, NoPause)> {
        if let Some(status) = cancellation {
            self.end(Ending::Cancelled(status));
            return Ok(());
        }
        let overwrites = self.memory.transfers.iter().any(|(transfer, _)| transfer.overwrites(is_late));
        let turn =
            (overwrites && !self.memory.has_live_sharing).then(|| self.memory.shared.turn_to_copy.lock());
        match self.memory.open(is_late) {
            Ok(opened) => self.work_on(opened, turn, is_late),
            Err(failure) => return Err((self.into(), failure)),
        }
        Ok(())
    }

    fn end(self, ending: Ending) {
        drop((self.work, self.memory));
        _ = catch_unwind(AssertUnwindSafe(|| (self.on_end)(ending)));
    }

    /// From here on the launch's call must not go to the driver, so no panic gets out.
    fn work_on(self, opened: Vec<Opened>, turn: Option<MutexGuard<()>>, is_late: bool) {
        let Task { work, on_end, memory } = self;
        let outcome = memory.work_and_close(opened, |regions| {
            memory.shared.tracker.catch_up();
            inject::panic_at("before-work");
            let outcome = work(regions);
            inject::panic_at("after-work");
            outcome
        });
        let ending = match outcome {
            Ok(Outcome::Done) => Ending::Done,
            Ok(Outcome::GivenUp) => Ending::GivenUp,
            Ok(Outcome::Handover(handover)) => {
                let handed = contained(|| memory.hand_over(*handover, is_late));
                handed.flatten().map_or_else(Ending::Lost, |()| Ending::Done)
            }
            Err(reason) => Ending::Lost(reason),
        };
        drop((turn, memory));
        _ = catch_unwind(AssertUnwindSafe(|| on_end(ending)));
    }
}

impl HostMemory {
    pub fn new(
        shared: &'static JobContext,
        memory: &LaunchMemory,
        queue: Queue,
        context: Handle,
    ) -> Result<HostMemory, i32> {
        let windows = memory.windows();
        let transfer = |window: &Window| {
            Ok::<_, i32>((
                window.transfer(memory.paging)?,
                window.members.iter().map(|(index, _)| *index).collect(),
            ))
        };
        Ok(HostMemory {
            shared,
            regions: memory.regions(&windows),
            transfers: windows.iter().map(transfer).collect::<Result<_, _>>()?,
            has_live_sharing: memory.has_live_sharing(),
            queue: queue.companion()?,
            _context: driver::run_insisting(Args::clRetainContext { context })
                .map(|()| Owned::new(ObjectKind::Context, context))?,
        })
    }

    pub fn must_map(&self) -> bool {
        self.transfers.iter().any(|(transfer, _)| transfer.must_map())
    }

    fn open(&self, is_late: bool) -> Result<Vec<Opened>, NoPause> {
        let (mut opened, alone) = (Vec::new(), self.shared.mapping.lock());
        let enqueued = self.transfers.iter().try_for_each(|(transfer, _)| {
            opened.push(driver::insist(|| transfer.open(self.queue.handle(), is_late))?);
            Ok(())
        });
        let arrived = wait_for(opened.iter().flat_map(|window| &window.arrival));
        drop(alone);
        match enqueued.and(arrived) {
            Ok(()) => Ok(opened),
            Err(code) => Err(NoPause { is_stuck: self.close(opened).is_err(), ..code.into() }),
        }
    }

    fn work_and_close<T>(
        &self,
        opened: Vec<Opened>,
        work: impl FnOnce(Vec<Region>) -> T,
    ) -> Result<T, Unsupported> {
        let (outcome, closed) = (contained(|| work(self.regions_in(&opened))), self.close(opened));
        let stuck =
            |code| Unsupported::new(format!("the driver could not move its memory ({})", error_name(code)));
        outcome.and_then(|outcome| closed.map(|()| outcome).map_err(stuck))
    }

    /// If the device does not run the launch, the engine's results come back.
    fn hand_over(&self, mut handover: Handover, is_late: bool) -> Result<(), Unsupported> {
        let has_run = handover.run(self.queue.handle(), is_late).is_ok();
        if has_run && !handover.has_gaps() {
            return Ok(());
        }
        let opened = self.open(is_late).map_err(|failure| failure.reason)?;
        // SAFETY: they are the same regions, and their windows are open.
        self.work_and_close(opened, |regions| unsafe {
            match has_run {
                true => handover.compare_gaps(&regions),
                false => handover.restore(&regions),
            }
        })
    }

    fn regions_in(&self, opened: &[Opened]) -> Vec<Region> {
        let mut regions = self.regions.clone();
        for ((_, members), window) in self.transfers.iter().zip(opened) {
            for index in members {
                regions[*index].address += window.address;
                regions[*index].pager = window.pager();
            }
        }
        regions
    }

    /// One failure does not keep the other windows open.
    fn close(&self, opened: Vec<Opened>) -> Result<(), i32> {
        let _alone = self.shared.mapping.lock();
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
