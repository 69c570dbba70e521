//! Keeps released objects from the driver for a while. A driver soon gives a freed address to a new
//! object, and a stale handle would then pass for that one.

use std::collections::VecDeque;

use clgdb_api::Handle;
use parking_lot::Mutex;

use super::BriefLock;
use crate::driver::Owned;

const MAX_OBJECTS: usize = 32;
/// The most device memory that one thread keeps back.
pub const MAX_BYTES: u64 = 32 << 20;

/// One thread's. Another takes its lock only to empty it.
pub struct Quarantine(BriefLock<Held>);

#[derive(Default)]
struct Held {
    objects: VecDeque<(Owned, u64)>,
    bytes: u64,
}

static ALL: Mutex<Vec<&'static Quarantine>> = Mutex::new(Vec::new());

impl Quarantine {
    pub(super) fn leak() -> &'static Quarantine {
        let quarantine = Box::leak(Box::new(Quarantine(BriefLock::default())));
        ALL.lock().push(quarantine);
        quarantine
    }

    /// Takes an object's last reference, and releases the oldest ones in its place.
    #[inline]
    pub fn hold(&self, object: Owned, bytes: u64) {
        let mut held = self.0.lock();
        held.objects.push_back((object, bytes));
        held.bytes += bytes;
        while held.objects.len() > MAX_OBJECTS || held.bytes > MAX_BYTES {
            let Some((oldest, bytes)) = held.objects.pop_front() else { return };
            held.bytes -= bytes;
            let is_last = held.bytes <= MAX_BYTES;
            drop(held);
            drop(oldest);
            if is_last {
                return;
            }
            held = self.0.lock();
        }
    }
}

/// Whether a released object is being kept back, so that no other can have its handle.
pub fn holds(handle: Handle) -> bool {
    let all = ALL.lock().clone();
    all.iter().any(|quarantine| quarantine.0.lock().objects.iter().any(|(held, _)| held.handle() == handle))
}

/// Releases all that every thread holds, before the application could notice it. Tells whether there was any.
pub fn empty() -> bool {
    let all = ALL.lock().clone();
    let held: Vec<Held> = all.iter().map(|quarantine| std::mem::take(&mut *quarantine.0.lock())).collect();
    held.iter().any(|held| !held.objects.is_empty())
}
