//! What each of the application's threads keeps for itself, so that a call takes no shared lock.

use std::cell::Cell;
use std::collections::VecDeque;

use clgdb_sys::thread::ExitHook;
use parking_lot::Mutex;

use crate::history::{Clock, History};
use crate::kinds::queue::SpareCommands;
use crate::registry::{LocalRegistry, Registry};
use crate::stack::StackCache;
use crate::sync::lasting;

/// The calls of this many ended threads stay in the history.
const KEPT_IDLE: usize = 8;

pub struct Thread {
    id: Cell<u32>,
    pub(crate) history: History,
    pub(crate) stacks: StackCache,
    pub(crate) registry: LocalRegistry,
    pub(crate) spare_commands: SpareCommands,
    pub(crate) in_callback: Cell<bool>,
    pool: &'static Threads,
}

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

impl Thread {
    /// This thread's state, if it has made a call before.
    #[inline]
    pub fn existing() -> Option<&'static Thread> {
        CURRENT.get()
    }

    /// The kernel's id of this thread.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id.get()
    }

    /// Whether a driver has called the application on this thread. Waiting here could block the driver.
    #[inline]
    pub fn is_in_callback(&self) -> bool {
        self.in_callback.get()
    }
}

/// The state of a thread that has ended.
struct Idle(&'static Thread);

// SAFETY: the thread that used it is gone, and the next has it alone.
unsafe impl Send for Idle {}

/// Gives each thread its state, which may be that of an ended thread.
pub struct Threads {
    registry: &'static Registry,
    clock: Clock,
    idle: Mutex<VecDeque<Idle>>,
}

impl Threads {
    pub(crate) fn new(registry: &'static Registry) -> Threads {
        Threads { registry, clock: Clock::default(), idle: Mutex::default() }
    }

    pub fn current(&'static self) -> &'static Thread {
        Thread::existing().unwrap_or_else(|| self.start())
    }

    #[cold]
    fn start(&'static self) -> &'static Thread {
        // The destructors of C++ thread-locals may still call OpenCL, and this runs after them.
        static ON_EXIT: ExitHook = ExitHook::new(|| {
            CURRENT.take().into_iter().for_each(|it| it.pool.idle.lock().push_back(Idle(it)))
        });
        let reused = {
            let mut idle = self.idle.lock();
            if idle.len() > KEPT_IDLE { idle.pop_front() } else { None }
        };
        let thread = reused.map_or_else(|| self.allocate(), |idle| idle.0);
        thread.id.set(clgdb_sys::thread::id());
        thread.history.restart(thread.id());
        thread.stacks.clear();
        CURRENT.set(Some(thread));
        ON_EXIT.arm();
        thread
    }

    fn allocate(&'static self) -> &'static Thread {
        lasting(Thread {
            id: Cell::new(0),
            history: History::new(&self.clock),
            stacks: StackCache::default(),
            registry: LocalRegistry::new(self.registry),
            spare_commands: SpareCommands::default(),
            in_callback: Cell::new(false),
            pool: self,
        })
    }
}
