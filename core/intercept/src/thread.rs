//! What each of the application's threads keeps for itself, so that a call takes no shared lock.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::history::History;
use crate::registry::LocalRegistry;
use crate::stack::StackCache;

pub struct Thread {
    id: Cell<u32>,
    pub history: History,
    pub stacks: StackCache,
    pub registry: LocalRegistry,
    /// Whether a driver has called the application on this thread. Waiting here could block the driver.
    pub in_callback: Cell<bool>,
}

/// The state of a thread that has ended.
struct Idle(&'static Thread);

// SAFETY: the thread that used it is gone, and the next has it alone.
unsafe impl Send for Idle {}

static IDLE: Mutex<VecDeque<Idle>> = Mutex::new(VecDeque::new());
/// The calls of this many ended threads stay in the history.
const KEPT_IDLE: usize = 8;

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

impl Thread {
    /// This thread's state, if it has made a call before.
    #[inline]
    pub fn existing() -> Option<&'static Thread> {
        CURRENT.get()
    }

    pub fn current() -> &'static Thread {
        Thread::existing().unwrap_or_else(Thread::start)
    }

    /// The kernel's id of this thread.
    pub fn id(&self) -> u32 {
        self.id.get()
    }

    #[cold]
    fn start() -> &'static Thread {
        let reused = {
            let mut idle = IDLE.lock();
            if idle.len() > KEPT_IDLE { idle.pop_front() } else { None }
        };
        let thread = reused.map_or_else(Thread::allocate, |idle| idle.0);
        // SAFETY: it has no preconditions.
        thread.id.set(unsafe { libc::gettid() } as u32);
        thread.history.restart(thread.id());
        thread.stacks.clear();
        CURRENT.set(Some(thread));
        if let Some(key) = exit_key() {
            // SAFETY: the key is valid, and its destructor takes this kind of value.
            unsafe { libc::pthread_setspecific(key, std::ptr::from_ref(thread).cast()) };
        }
        thread
    }

    fn allocate() -> &'static Thread {
        Box::leak(Box::new(Thread {
            id: Cell::new(0),
            history: History::new(),
            stacks: StackCache::default(),
            registry: LocalRegistry::new(),
            in_callback: Cell::new(false),
        }))
    }
}

/// A pthread key's destructor runs after those of C++ thread-locals, which may still call OpenCL,
/// and not at all for a thread that calls `exit`.
fn exit_key() -> Option<libc::pthread_key_t> {
    extern "C" fn retire(_: *mut c_void) {
        IDLE.lock().extend(CURRENT.take().map(Idle));
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: both arguments are valid.
        (unsafe { libc::pthread_key_create(&mut key, Some(retire)) } == 0).then_some(key)
    })
}
