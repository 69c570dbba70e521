//! The threads that help with launches. They never end, since a debugger stops for each new thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex};

use crate::config::Config;

struct Job {
    work: &'static (dyn Fn() + Sync),
    wanted: usize,
    helping: usize,
    id: u64,
}

#[derive(Default)]
struct JobQueue {
    jobs: Vec<Job>,
    threads: usize,
    next_id: u64,
}

#[derive(Default)]
struct Pool {
    queue: Mutex<JobQueue>,
    has_work: Condvar,
    has_finished: Condvar,
}

/// The most threads that run one launch, the caller among them.
pub fn size() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    match Config::read(|config| config.threads) {
        0 => *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from)),
        threads => threads,
    }
}

/// A forked child has none of its parent's threads, and starts anew.
fn pool() -> Arc<Pool> {
    static POOL: Mutex<Option<(u32, Arc<Pool>)>> = Mutex::new(None);
    let mut pool = POOL.lock();
    pool.take_if(|(owner, _)| *owner != std::process::id());
    pool.get_or_insert_with(|| (std::process::id(), Arc::default())).1.clone()
}

/// Runs `own` here, and meanwhile `work` on up to `helpers` other threads. Returns when all have returned.
pub fn with_helpers<T>(helpers: usize, work: &(dyn Fn() + Sync), own: impl FnOnce() -> T) -> T {
    let _queued = (helpers > 0).then(|| QueuedJob::new(helpers, work));
    own()
}

/// Like [`with_helpers`] with one helper, which comes only if `own` calls the function that it is given.
pub fn with_helper_on_call<T>(work: &(dyn Fn() + Sync), own: impl FnOnce(&(dyn Fn() + Sync)) -> T) -> T {
    let queued = OnceLock::new();
    own(&|| _ = queued.get_or_init(|| QueuedJob::new(1, work)))
}

/// A job in the queue. It must be dropped before the closure that it runs.
struct QueuedJob {
    pool: Arc<Pool>,
    id: u64,
}

impl QueuedJob {
    fn new(helpers: usize, work: &(dyn Fn() + Sync)) -> QueuedJob {
        let pool = pool();
        // SAFETY: `drop` waits, also when unwinding, until no helper has `work` any more.
        let work = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
        let mut queue = pool.queue.lock();
        let id = queue.next_id;
        queue.next_id += 1;
        queue.jobs.push(Job { work, wanted: helpers, helping: 0, id });
        let needed = queue.jobs.iter().map(|job| job.wanted + job.helping).sum();
        while queue.threads < needed && spawn(pool.clone()) {
            queue.threads += 1;
        }
        drop(queue);
        (0..helpers).for_each(|_| _ = pool.has_work.notify_one());
        QueuedJob { pool, id }
    }
}

impl Drop for QueuedJob {
    fn drop(&mut self) {
        let mut queue = self.pool.queue.lock();
        while let Some(job) = queue.jobs.iter_mut().find(|job| job.id == self.id && job.helping > 0) {
            job.wanted = 0;
            self.pool.has_finished.wait(&mut queue);
        }
        queue.jobs.retain(|job| job.id != self.id);
    }
}

fn spawn(pool: Arc<Pool>) -> bool {
    std::thread::Builder::new().name("clgdb-engine".into()).spawn(move || serve(&pool)).is_ok()
}

fn serve(pool: &Pool) {
    clgdb_sys::signals::leave_to_application();
    let mut queue = pool.queue.lock();
    loop {
        let Some(job) = queue.jobs.iter_mut().find(|job| job.wanted > 0) else {
            pool.has_work.wait(&mut queue);
            continue;
        };
        (job.wanted, job.helping) = (job.wanted - 1, job.helping + 1);
        let (work, id) = (job.work, job.id);
        _ = parking_lot::MutexGuard::unlocked(&mut queue, || catch_unwind(AssertUnwindSafe(work)));
        queue.jobs.iter_mut().filter(|job| job.id == id).for_each(|job| job.helping -= 1);
        pool.has_finished.notify_all();
    }
}
