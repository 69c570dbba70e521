//! The threads that help with launches. They stay, since a debugger stops for each new thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex};

use crate::Config;

struct Job {
    work: &'static (dyn Fn() + Sync),
    wanted: usize,
    helping: usize,
    id: u64,
}

#[derive(Default)]
struct Board {
    jobs: Vec<Job>,
    threads: usize,
    next_id: u64,
}

#[derive(Default)]
struct Pool {
    board: Mutex<Board>,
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
    let _posted = (helpers > 0).then(|| Posted::new(helpers, work));
    own()
}

/// The same with one helper, which comes only if `own` calls the function that it is given.
pub fn with_helper_on_call<T>(work: &(dyn Fn() + Sync), own: impl FnOnce(&(dyn Fn() + Sync)) -> T) -> T {
    let posted = OnceLock::new();
    own(&|| _ = posted.get_or_init(|| Posted::new(1, work)))
}

/// A job on the board. It must be dropped before its work is.
struct Posted {
    pool: Arc<Pool>,
    id: u64,
}

impl Posted {
    fn new(helpers: usize, work: &(dyn Fn() + Sync)) -> Posted {
        let pool = pool();
        // SAFETY: `drop` waits, also when unwinding, until no helper has `work` any more.
        let work = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
        let mut board = pool.board.lock();
        let id = board.next_id;
        board.next_id += 1;
        board.jobs.push(Job { work, wanted: helpers, helping: 0, id });
        let needed = board.jobs.iter().map(|job| job.wanted + job.helping).sum();
        while board.threads < needed && hire(pool.clone()) {
            board.threads += 1;
        }
        drop(board);
        (0..helpers).for_each(|_| _ = pool.has_work.notify_one());
        Posted { pool, id }
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        let mut board = self.pool.board.lock();
        while let Some(job) = board.jobs.iter_mut().find(|job| job.id == self.id && job.helping > 0) {
            job.wanted = 0;
            self.pool.has_finished.wait(&mut board);
        }
        board.jobs.retain(|job| job.id != self.id);
    }
}

fn hire(pool: Arc<Pool>) -> bool {
    std::thread::Builder::new().name("clgdb-engine".into()).spawn(move || serve(&pool)).is_ok()
}

/// Keeps the signals that are sent to the process away from the calling thread.
pub fn leave_signals_to_the_application() {
    // SAFETY: the set is plain data, and only this thread's mask changes.
    unsafe {
        let mut blocked: libc::sigset_t = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        for own in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGPROF] {
            libc::sigdelset(&mut blocked, own);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
    }
}

fn serve(pool: &Pool) {
    leave_signals_to_the_application();
    let mut board = pool.board.lock();
    loop {
        let Some(job) = board.jobs.iter_mut().find(|job| job.wanted > 0) else {
            pool.has_work.wait(&mut board);
            continue;
        };
        (job.wanted, job.helping) = (job.wanted - 1, job.helping + 1);
        let (work, id) = (job.work, job.id);
        _ = parking_lot::MutexGuard::unlocked(&mut board, || catch_unwind(AssertUnwindSafe(work)));
        board.jobs.iter_mut().filter(|job| job.id == id).for_each(|job| job.helping -= 1);
        pool.has_finished.notify_all();
    }
}
