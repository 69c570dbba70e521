//! The threads that help with launches. They never end, since a debugger stops for each new thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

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
pub struct Pool {
    queue: Mutex<JobQueue>,
    has_work: Condvar,
    has_finished: Condvar,
}

/// A job in the queue. Dropping it waits for its helpers.
pub struct QueuedJob {
    pool: Arc<Pool>,
    id: u64,
}

impl Pool {
    /// Has up to `helpers` threads call `work`.
    ///
    /// # Safety
    /// The job must be dropped before `work`.
    pub unsafe fn offer(self: Arc<Pool>, helpers: usize, work: &(dyn Fn() + Sync)) -> QueuedJob {
        // SAFETY: `drop` waits, also when unwinding, until no helper has `work` any more.
        let work = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
        let mut queue = self.queue.lock();
        let id = queue.next_id;
        queue.next_id += 1;
        queue.jobs.push(Job { work, wanted: helpers, helping: 0, id });
        let needed = queue.jobs.iter().map(|job| job.wanted + job.helping).sum();
        while queue.threads < needed && spawn(self.clone()) {
            queue.threads += 1;
        }
        drop(queue);
        (0..helpers).for_each(|_| _ = self.has_work.notify_one());
        QueuedJob { pool: self, id }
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
