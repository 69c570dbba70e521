//! All that this crate knows of the drivers in the process. It is static, like a dynamic linker's table of
//! imports, so that a call or the drop of a reference needs no context.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use clgdb_api::{Entry, Handle};
use parking_lot::Mutex;

/// The layer above, which knows the application's objects and reports findings.
pub trait Client: Sync {
    /// The platform that owns one of the application's objects.
    fn platform_of(&self, object: Handle) -> Option<Handle>;
    /// The driver, short of memory or without its device, has failed a call of clgdb's own.
    /// `loses_facts` says that clgdb's records now lack what the call would have given.
    fn on_failure(&self, entry: Entry, code: i32, loses_facts: bool);
}

/// A platform's extension functions, each looked up at its first use.
pub(crate) struct PlatformFunctions {
    pub platform: Handle,
    pub functions: [OnceLock<usize>; Entry::COUNT],
    /// Each with its version.
    pub extensions: OnceLock<Vec<(String, u32)>>,
}

pub(crate) struct Drivers {
    /// The function that each entry point's calls are forwarded to, or 0.
    pub next: [AtomicUsize; Entry::COUNT],
    /// Once this is set a second loader in the process changes nothing. The first serves both, since
    /// a loader only forwards a call to the driver that owns its object.
    pub is_connected: AtomicBool,
    pub platforms: Mutex<Vec<&'static PlatformFunctions>>,
    /// For each extension function, the platform that the application last asked for it.
    pub last_asked: [AtomicUsize; Entry::COUNT],
    /// The events whose callbacks are running, each with the status that its callback was given.
    pub callbacks: Mutex<Vec<(Handle, i32)>>,
    pub callback_count: AtomicUsize,
    has_lost_facts: AtomicBool,
    pub client: OnceLock<&'static dyn Client>,
}

pub(crate) static DRIVERS: Drivers = Drivers {
    next: [const { AtomicUsize::new(0) }; _],
    is_connected: AtomicBool::new(false),
    platforms: Mutex::new(Vec::new()),
    last_asked: [const { AtomicUsize::new(0) }; _],
    callbacks: Mutex::new(Vec::new()),
    callback_count: AtomicUsize::new(0),
    has_lost_facts: AtomicBool::new(false),
    client: OnceLock::new(),
};

/// Names the one client.
pub fn serve(client: &'static dyn Client) {
    _ = DRIVERS.client.set(client);
}

/// Whether clgdb's records have gaps, because a query or clgdb itself has failed. The checks and the engine
/// rely on those records, so they are given up.
#[inline]
pub fn has_lost_facts() -> bool {
    DRIVERS.has_lost_facts.load(SeqCst)
}

/// Tells whether this is the first loss.
pub fn note_lost_facts() -> bool {
    !DRIVERS.has_lost_facts.swap(true, SeqCst)
}
