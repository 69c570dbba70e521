//! The calling thread: its id, name, stack and end, and sleeping on a word.

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use rustix::thread::futex;

/// The kernel's id of the calling thread, as debuggers show it.
pub fn id() -> u32 {
    rustix::thread::gettid().as_raw_pid() as u32
}

pub const LONGEST_NAME: usize = 15;

/// The kernel keeps the first [`LONGEST_NAME`] bytes.
pub fn set_name(name: &CStr) {
    _ = rustix::thread::set_name(name);
}

/// The addresses of the thread's own stack. A coroutine or a signal handler may be running on another stack.
pub fn stack() -> Option<Range<usize>> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are filled in before they are read and destroyed.
    unsafe {
        let mut attributes = std::mem::zeroed();
        (libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0).then_some(())?;
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    Some(start as usize..start as usize + size)
}

/// Sleeps while `word` holds `value`. It may return early. A signal handler may call this.
#[inline]
pub fn wait(word: &AtomicU32, value: u32) {
    _ = futex::wait(word, futex::Flags::PRIVATE, value, None);
}

/// Wakes one thread that [`wait`]s on `word`. A signal handler may call this.
#[inline]
pub fn wake_one(word: &AtomicU32) {
    _ = futex::wake(word, futex::Flags::PRIVATE, 1);
}

/// A function that runs at the end of each thread that asks for it.
///
/// Unlike a Rust thread-local's destructor, the function runs after the destructors of C++ thread-locals,
/// and not at all in a thread that calls `exit`.
pub struct ExitHook {
    function: fn(),
    key: OnceLock<Option<libc::pthread_key_t>>,
}

impl ExitHook {
    pub const fn new(function: fn()) -> ExitHook {
        ExitHook { function, key: OnceLock::new() }
    }

    /// Asks for the function to run at the end of the calling thread.
    pub fn arm(&'static self) {
        unsafe extern "C" fn run(hook: *mut c_void) {
            // SAFETY: the key's only value is the static hook.
            (unsafe { &*hook.cast::<ExitHook>() }.function)();
        }
        let key = self.key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: both arguments are valid.
            (unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0).then_some(key)
        });
        if let Some(key) = key {
            // SAFETY: the key is valid, and its destructor takes this kind of value.
            unsafe { libc::pthread_setspecific(*key, std::ptr::from_ref(self).cast()) };
        }
    }
}
