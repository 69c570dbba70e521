//! Runs a pause's work after its call has returned, on threads of the library's own.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use clgdb_api::{Args, Handle, Ptr};
use opencl_sys as cl;
use parking_lot::{Condvar, Mutex};

use super::job::{Job, Task};
use crate::driver::{self, Owned, query};

/// How long an exiting program is held up, so that the launches which it has not waited for get checked.
const EXIT_TIME: Duration = Duration::from_secs(2);
/// How long a driver may take to get from one launch to the next.
const HANDOVER_TIME: Duration = Duration::from_millis(200);

/// With this many jobs, the application's next launch waits for one to end.
const MOST_BEHIND: usize = 64;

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

static JOBS: Mutex<Jobs> = Mutex::new(Jobs {
    held: BTreeMap::new(),
    due: VecDeque::new(),
    active: 0,
    idle_threads: 0,
    is_stalled: false,
});
static IS_DUE: Condvar = Condvar::new();
static HAS_ENDED: Condvar = Condvar::new();
static WAITING: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// The process that has the threads. A forked child has none.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Whether some work was left for after its call, and is not done yet.
pub fn any_waiting() -> bool {
    WAITING.load(SeqCst) > 0
}

fn is_owner() -> bool {
    OWNER.get() == Some(&std::process::id())
}

pub fn new_number() -> usize {
    static LAST_NUMBER: AtomicUsize = AtomicUsize::new(0);
    LAST_NUMBER.fetch_add(1, SeqCst)
}

/// Keeps the application from getting far ahead of the engine. The running job may itself wait for the
/// application, so this waits only briefly, and once for each job.
pub fn keep_pace() {
    if WAITING.load(SeqCst) >= MOST_BEHIND {
        let mut jobs = JOBS.lock();
        if jobs.active > 0 && !jobs.is_stalled {
            jobs.is_stalled = HAS_ENDED.wait_for(&mut jobs, HANDOVER_TIME).timed_out();
        }
    }
}

/// Adds a task to a job whose turn has not come, and gives the job's first marker.
pub fn join(number: usize, task: Task) -> Result<Arc<Owned>, Box<Task>> {
    match JOBS.lock().held.get_mut(&number) {
        Some(job) => {
            job.tasks.push(task);
            Ok(job.ready.clone())
        }
        None => Err(task.into()),
    }
}

pub fn add(number: usize, job: Job) {
    OWNER.get_or_init(|| {
        // SAFETY: the library is never unloaded. Registered now, it runs before the drivers shut down.
        unsafe { libc::atexit(finish_before_exit) };
        std::process::id()
    });
    WAITING.fetch_add(1, SeqCst);
    let ready = job.ready.clone();
    JOBS.lock().held.insert(number, job);
    let set = driver::run_insisting(Args::clSetEventCallback {
        event: ready.handle(),
        command_exec_callback_type: cl::CL_COMPLETE as usize,
        pfn_notify: on_ready as *const () as usize,
        // SAFETY: it is only handed to the callback, as a number.
        user_data: unsafe { Ptr::at(number) },
    });
    if set.is_err() {
        // Its thread then waits for the event.
        start(number);
    }
}

extern "C" fn on_ready(_event: Handle, status: i32, number: usize) {
    // Intel's runtime cancels what is held as it shuts down, even in a forked child, and takes no more calls.
    if is_owner() && (status >= cl::CL_COMPLETE || !IS_EXITING.load(SeqCst)) {
        _ = catch_unwind(|| start(number));
    }
}

/// Ends the jobs whose turn will never come, since some drivers do not call back for a failed command.
pub fn end_cancelled() {
    let held: Vec<_> = JOBS.lock().held.iter().map(|(number, job)| (*number, job.ready.clone())).collect();
    for (number, ready) in held {
        if query::event_status(ready.handle()) < cl::CL_COMPLETE {
            start(number);
        }
    }
}

/// The work must not be done on a driver's thread, which other commands need. Nor may it wait behind
/// another job, since two kernels may wait for each other.
fn start(number: usize) {
    let mut jobs = JOBS.lock();
    let Some(job) = jobs.held.remove(&number) else { return };
    jobs.due.push_back(job);
    jobs.active += 1;
    let needs_thread = jobs.due.len() > jobs.idle_threads;
    drop(jobs);
    if !needs_thread {
        IS_DUE.notify_one();
    } else if hire().is_err() {
        // With no thread to be had, holding the driver up is better than leaving the work undone.
        run_next();
    }
}

fn hire() -> std::io::Result<()> {
    JOBS.lock().idle_threads += 1;
    let thread = std::thread::Builder::new().name("clgdb launch".into()).spawn(serve);
    thread.map(drop).inspect_err(|_| JOBS.lock().idle_threads -= 1)
}

/// The thread stays, since a debugger stops for each new one.
fn serve() {
    clgdb_engine::leave_signals_to_the_application();
    loop {
        let mut jobs = JOBS.lock();
        IS_DUE.wait_while(&mut jobs, |jobs| jobs.due.is_empty());
        jobs.idle_threads -= 1;
        let Some(job) = jobs.due.pop_front() else { return };
        drop(jobs);
        run(job);
        JOBS.lock().idle_threads += 1;
    }
}

fn run_next() {
    let job = JOBS.lock().due.pop_front();
    job.into_iter().for_each(run);
}

fn run(mut job: Job) {
    _ = catch_unwind(AssertUnwindSafe(|| job.run_late()));
    // Before the gate opens, so that the application's next launch finds nothing waiting.
    WAITING.fetch_sub(1, SeqCst);
    drop(job);
    let mut jobs = JOBS.lock();
    (jobs.active, jobs.is_stalled) = (jobs.active - 1, false);
    HAS_ENDED.notify_all();
}

extern "C" fn finish_before_exit() {
    _ = catch_unwind(|| {
        if !is_owner() {
            return;
        }
        IS_EXITING.store(true, SeqCst);
        end_cancelled();
        let (began, mut last_active) = (Instant::now(), Instant::now());
        while began.elapsed() < EXIT_TIME && last_active.elapsed() < HANDOVER_TIME {
            match JOBS.lock().active {
                0 if !any_waiting() => return,
                0 => {}
                _ => last_active = Instant::now(),
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}
