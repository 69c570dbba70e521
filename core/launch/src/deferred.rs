//! Runs a pause's work after its call has returned, on threads of the library's own.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use clgdb_driver::{Owned, query};
use opencl_sys as cl;
use parking_lot::{Condvar, Mutex};

use crate::job::{Job, Task};

/// How long an exiting program is held up, so that the launches which it has not waited for get checked.
const EXIT_TIME: Duration = Duration::from_secs(2);
/// How long a driver may take to get from one launch to the next.
const HANDOVER_TIME: Duration = Duration::from_millis(200);

/// With this many jobs, the application's next launch waits for one to end.
const MOST_BEHIND: usize = 64;

#[derive(Default)]
struct Jobs {
    /// Those whose turn has not come, by their numbers.
    held: BTreeMap<usize, Job>,
    due: VecDeque<Job>,
    /// Those that are due or running.
    active: usize,
    idle_threads: usize,
    /// Whether a wait for a job to end has been in vain since the last one did.
    is_stalled: bool,
}

pub struct Deferred {
    jobs: Mutex<Jobs>,
    is_due: Condvar,
    has_ended: Condvar,
    /// The jobs that are not done yet.
    waiting: &'static AtomicUsize,
    last_number: AtomicUsize,
    is_exiting: AtomicBool,
    /// The process that has the threads. A forked child has none.
    owner: OnceLock<u32>,
    before_exit: extern "C" fn(),
}

impl Deferred {
    pub fn new(waiting: &'static AtomicUsize, before_exit: extern "C" fn()) -> Deferred {
        let (jobs, is_due, has_ended, last_number, is_exiting, owner) = Default::default();
        Deferred { jobs, is_due, has_ended, waiting, last_number, is_exiting, owner, before_exit }
    }

    fn is_owner(&self) -> bool {
        self.owner.get() == Some(&std::process::id())
    }

    pub fn is_exiting(&self) -> bool {
        self.is_exiting.load(SeqCst)
    }

    pub fn new_number(&self) -> usize {
        self.last_number.fetch_add(1, SeqCst)
    }

    /// Keeps the application from getting far ahead of the engine. The running job may itself wait for the
    /// application, so this waits only briefly, and once for each job.
    pub fn keep_pace(&self) {
        if self.waiting.load(SeqCst) >= MOST_BEHIND {
            let mut jobs = self.jobs.lock();
            if jobs.active > 0 && !jobs.is_stalled {
                jobs.is_stalled = self.has_ended.wait_for(&mut jobs, HANDOVER_TIME).timed_out();
            }
        }
    }

    /// Adds a task to a job whose turn has not come, and gives the job's first marker.
    pub fn join(&self, number: usize, task: Task) -> Result<Arc<Owned>, Box<Task>> {
        match self.jobs.lock().held.get_mut(&number) {
            Some(job) => {
                job.tasks.push(task);
                Ok(job.ready.clone())
            }
            None => Err(task.into()),
        }
    }

    pub fn add(&'static self, number: usize, job: Job) {
        self.owner.get_or_init(|| {
            clgdb_sys::process::before_exit(self.before_exit);
            std::process::id()
        });
        self.waiting.fetch_add(1, SeqCst);
        let ready = job.ready.clone();
        self.jobs.lock().held.insert(number, job);
        let on_ready = move |status| {
            // Intel's runtime cancels what is held as it shuts down, even in a forked child, and takes no more calls.
            if self.is_owner() && (status >= cl::CL_COMPLETE || !self.is_exiting.load(SeqCst)) {
                self.start(number);
            }
        };
        if clgdb_driver::on_status(ready.handle(), cl::CL_COMPLETE, on_ready).is_err() {
            // Its thread then waits for the event.
            self.start(number);
        }
    }

    /// Ends the jobs whose turn will never come, since some drivers do not call back for a failed command.
    pub fn end_cancelled(&'static self) {
        let held: Vec<_> =
            self.jobs.lock().held.iter().map(|(number, job)| (*number, job.ready.clone())).collect();
        for (number, ready) in held {
            if query::event_status(ready.handle()) < cl::CL_COMPLETE {
                self.start(number);
            }
        }
    }

    /// The work must not be done on a driver's thread, which other commands need. Nor may it wait behind
    /// another job, since two kernels may wait for each other.
    fn start(&'static self, number: usize) {
        let mut jobs = self.jobs.lock();
        let Some(job) = jobs.held.remove(&number) else { return };
        jobs.due.push_back(job);
        jobs.active += 1;
        let needs_thread = jobs.due.len() > jobs.idle_threads;
        drop(jobs);
        if !needs_thread {
            self.is_due.notify_one();
        } else if self.start_thread().is_err() {
            // With no thread to be had, holding the driver up is better than leaving the work undone.
            let job = self.jobs.lock().due.pop_front();
            job.into_iter().for_each(|job| self.run(job));
        }
    }

    fn start_thread(&'static self) -> std::io::Result<()> {
        self.jobs.lock().idle_threads += 1;
        let thread = std::thread::Builder::new().name("clgdb launch".into()).spawn(|| self.serve());
        thread.map(drop).inspect_err(|_| self.jobs.lock().idle_threads -= 1)
    }

    /// The thread stays, since a debugger stops for each new one.
    fn serve(&self) {
        clgdb_sys::signals::leave_to_application();
        loop {
            let mut jobs = self.jobs.lock();
            self.is_due.wait_while(&mut jobs, |jobs| jobs.due.is_empty());
            jobs.idle_threads -= 1;
            let Some(job) = jobs.due.pop_front() else { return };
            drop(jobs);
            self.run(job);
            self.jobs.lock().idle_threads += 1;
        }
    }

    fn run(&self, mut job: Job) {
        _ = catch_unwind(AssertUnwindSafe(|| job.run_late()));
        // Before the gate opens, so that the application's next launch finds nothing waiting.
        self.waiting.fetch_sub(1, SeqCst);
        drop(job);
        let mut jobs = self.jobs.lock();
        (jobs.active, jobs.is_stalled) = (jobs.active - 1, false);
        self.has_ended.notify_all();
    }

    pub fn finish_before_exit(&'static self) {
        if !self.is_owner() {
            return;
        }
        self.is_exiting.store(true, SeqCst);
        self.end_cancelled();
        let (began, mut last_active) = (Instant::now(), Instant::now());
        while began.elapsed() < EXIT_TIME && last_active.elapsed() < HANDOVER_TIME {
            match self.jobs.lock().active {
                0 if self.waiting.load(SeqCst) == 0 => return,
                0 => {}
                _ => last_active = Instant::now(),
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
