//! Decides when the twins' logs are read: when the application waits anyway, and now and then without a wait.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use clgdb_api::Entry;
use clgdb_objects::commands::ledger;
use clgdb_objects::{Call, Phase, Process, Queue, Stage};
use opencl_sys::CL_EVENT_REFERENCE_COUNT;
use parking_lot::Mutex;

use super::batch::Batch;
use super::maps::Maps;
use super::shadows::Shadows;
use super::twin::BuiltTwin;

/// How long a call that has waited may take for a log whose launches have ended.
const READ_TIME: Duration = Duration::from_millis(500);
/// How long an exiting program is held up. A driver may still have to compile the kernel for its group size.
const EXIT_TIME: Duration = Duration::from_secs(10);

pub struct Logs {
    process: &'static Process,
    /// The oldest first. A thread takes out those that it works on, so that no lock is held in the driver.
    batches: Mutex<Vec<Batch>>,
    /// The length of `batches`, for calls that find none.
    count: AtomicUsize,
    /// The process that launched the twins. A forked child has no driver's threads to wait for.
    owner: OnceLock<u32>,
    before_exit: extern "C" fn(),
    pub shadows: Shadows,
    pub maps: Maps,
}

impl Logs {
    pub fn new(process: &'static Process, before_exit: extern "C" fn()) -> Logs {
        Logs {
            process,
            batches: Mutex::default(),
            count: 0.into(),
            owner: OnceLock::new(),
            before_exit,
            shadows: Shadows::default(),
            maps: Maps::new(process),
        }
    }

    pub fn stage(&'static self) -> Stage {
        Stage::new(
            Phase::Watch,
            // In a debugger the settings may change while launches are pending.
            |entry, config| {
                ledger::may_reveal(entry) && (config.settings.checks_on_device(true) || config.has_debugger())
            },
            |call| {
                if is_about_references(call) && !call.thread.is_in_callback() {
                    self.shadows.release();
                    self.maps.release();
                }
                // In a callback a driver may hold its events' locks.
                if self.count.load(Relaxed) > 0 && !call.thread.is_in_callback() && !call.is_non_blocking() {
                    self.around_wait(call);
                }
            },
        )
    }

    fn around_wait(&self, call: &mut Call) {
        let is_about_references = is_about_references(call);
        // Drivers abort or hang when a failure spreads through a queue.
        let is_smooth = || call.may_wait() && !self.process.queues.any_cancellation();
        let drained = call.queue().filter(|_| call.entry() == Entry::clFinish || call.is_blocking());
        if is_about_references {
            self.poll(|_| true, READ_TIME);
        } else if let Some(queue) = drained {
            let now = Instant::now();
            let mut own = self.take(|batch| batch.is_in(queue) && !batch.is_young(now) && is_smooth());
            own.iter_mut().for_each(|batch| batch.read_behind_launches(queue));
            self.restore(own);
        }
        call.proceed();
        let now = Instant::now();
        let batches = self.take(|batch| is_about_references || !batch.is_young(now));
        if let Some(queue) = drained.filter(|_| call.succeeds()) {
            let own = batches.iter().filter(|batch| batch.is_in(queue));
            own.for_each(|batch| batch.await_read_behind(READ_TIME));
        }
        self.finish_or_restore(batches, READ_TIME);
    }

    /// A batch that takes one more launch. It is this thread's until [`put_back`](Logs::put_back).
    pub fn batch_for(&self, call: &Call, queue: Queue, twin: &Arc<BuiltTwin>) -> Result<Batch, i32> {
        self.owner.get_or_init(|| {
            clgdb_sys::process::before_exit(self.before_exit);
            std::process::id()
        });
        let mut batches = self.batches.lock();
        if let Some(place) = batches.iter().rposition(|batch| batch.takes(twin, queue)) {
            return Ok(batches.remove(place));
        }
        let is_due = batches.iter().any(Batch::is_full) && !call.thread.is_in_callback();
        // While the device is far behind, asking after each new batch would take ever longer.
        let is_due = is_due && (batches.len() < 64 || batches.len().is_power_of_two());
        drop(batches);
        if is_due {
            self.poll(Batch::is_full, Duration::ZERO);
        }
        Batch::open(self.process, twin, queue)
    }

    pub fn put_back(&self, batch: Batch) {
        if !batch.is_empty() {
            let mut batches = self.batches.lock();
            batches.push(batch);
            self.count.store(batches.len(), Relaxed);
        }
    }

    fn take(&self, is_wanted: impl Fn(&Batch) -> bool) -> Vec<Batch> {
        let mut batches = self.batches.lock();
        let taken = batches.extract_if(.., |batch| is_wanted(batch)).collect();
        self.count.store(batches.len(), Relaxed);
        taken
    }

    fn restore(&self, older: Vec<Batch>) {
        if older.is_empty() {
            return;
        }
        let mut batches = self.batches.lock();
        batches.splice(..0, older);
        self.count.store(batches.len(), Relaxed);
    }

    /// Reports those of the wanted batches whose launches have ended.
    fn poll(&self, is_wanted: impl Fn(&Batch) -> bool, patience: Duration) {
        self.finish_or_restore(self.take(is_wanted), patience);
    }

    fn finish_or_restore(&self, mut batches: Vec<Batch>, patience: Duration) {
        batches.retain_mut(|batch| !batch.try_finish(patience));
        self.restore(batches);
    }

    pub fn finish_before_exit(&self) {
        if self.owner.get() != Some(&std::process::id()) {
            return;
        }
        let (mut batches, began) = (self.take(|_| true), Instant::now());
        batches.iter().for_each(Batch::flush);
        loop {
            batches.retain_mut(|batch| !batch.try_finish(READ_TIME));
            if batches.iter().all(Batch::is_held) || began.elapsed() > EXIT_TIME {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let deadline = Instant::now() + READ_TIME;
        batches
            .iter_mut()
            .for_each(|batch| batch.finish_now(deadline.saturating_duration_since(Instant::now())));
        // A driver may wait for a queue that is released.
        std::mem::forget(batches);
    }

    /// For launches from exit handlers. The drivers have shut down by now.
    pub fn at_exit(&self) {
        let mut batches = self.take(|_| true);
        batches.iter_mut().for_each(Batch::abandon);
        std::mem::forget(batches);
    }
}

/// The application must find that nothing of clgdb's keeps its objects alive.
fn is_about_references(call: &Call) -> bool {
    matches!(call.entry(), Entry::clReleaseCommandQueue | Entry::clReleaseContext)
        || call.word("param_name") == Some(CL_EVENT_REFERENCE_COUNT as usize)
}
