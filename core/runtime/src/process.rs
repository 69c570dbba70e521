//! All that the runtime keeps from one launch to the next, for the whole process.

use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use crate::config::Config;
use crate::pages::Pages;
use crate::pool::Pool;

pub(crate) static PROCESS: Process = Process {
    config: RwLock::new(Config {
        compiler: clgdb_compiler::Config::DEFAULT,
        threads: 0,
        schedule: None,
        same_value_races: false,
    }),
    cores: OnceLock::new(),
    pool: Mutex::new(None),
    spare_stacks: Mutex::new(Vec::new()),
};

pub(crate) struct Process {
    pub config: RwLock<Config>,
    cores: OnceLock<usize>,
    /// With the id of the process that started its threads.
    pool: Mutex<Option<(u32, Arc<Pool>)>>,
    /// The stacks of finished groups, each with the distance from one stack to the next.
    pub spare_stacks: Mutex<Vec<(Pages, usize)>>,
}

impl Config {
    /// Applies to all that is compiled or launched from now on.
    pub fn install(self) {
        self.compiler.clone().install();
        *PROCESS.config.write() = self;
    }
}

/// The most threads that run one launch, the caller among them.
pub fn most_threads() -> usize {
    let threads = PROCESS.config.read().threads;
    match threads {
        0 => *PROCESS.cores.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from)),
        threads => threads,
    }
}

/// A forked child has none of its parent's threads, and starts anew.
fn pool() -> Arc<Pool> {
    let mut pool = PROCESS.pool.lock();
    pool.take_if(|(owner, _)| *owner != std::process::id());
    pool.get_or_insert_with(|| (std::process::id(), Arc::default())).1.clone()
}

/// Runs `own` here, and meanwhile `work` on up to `helpers` other threads. Returns when all have returned.
pub(crate) fn with_helpers<T>(helpers: usize, work: &(dyn Fn() + Sync), own: impl FnOnce() -> T) -> T {
    // SAFETY: the job is dropped before this returns.
    let _queued = (helpers > 0).then(|| unsafe { pool().offer(helpers, work) });
    own()
}

/// Like [`with_helpers`] with one helper, which comes only if `own` calls the function that it is given.
pub(crate) fn with_helper_on_call<T>(
    work: &(dyn Fn() + Sync),
    own: impl FnOnce(&(dyn Fn() + Sync)) -> T,
) -> T {
    let queued = OnceLock::new();
    // SAFETY: the job is dropped before this returns.
    own(&|| _ = queued.get_or_init(|| unsafe { pool().offer(1, work) }))
}
