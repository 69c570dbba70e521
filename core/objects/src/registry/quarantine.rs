//! Keeps released objects from the driver for a while. A driver soon gives a freed address to a new
//! object, and a stale handle would then pass for that one.

use clgdb_api::Handle;
use clgdb_driver::Owned;

use crate::sync::BriefLock;

const MAX_OBJECTS: usize = 32;
/// The most device memory that one thread keeps back.
pub const MAX_BYTES: u64 = 32 << 20;

/// Each thread has its own. Another thread takes its lock only to empty it.
#[derive(Default)]
pub struct Quarantine(BriefLock<Held>);

#[derive(Default)]
struct Held {
    /// A ring, in which the next object takes the place of the oldest.
    objects: [Option<(Owned, u64)>; MAX_OBJECTS],
    next: usize,
    bytes: u64,
}

impl Held {
    fn iter(&self) -> impl Iterator<Item = &Owned> {
        self.objects.iter().flatten().map(|(object, _)| object)
    }

    #[inline(always)]
    fn take(&mut self, place: usize) -> Option<Owned> {
        let (object, bytes) = self.objects[place % MAX_OBJECTS].take()?;
        self.bytes -= bytes;
        Some(object)
    }
}

impl Quarantine {
    /// Takes an object's last reference, and releases the oldest ones in its place.
    #[inline(always)]
    pub fn hold(&self, object: Owned, bytes: u64) {
        let mut held = self.0.lock();
        let place = held.next % MAX_OBJECTS;
        let oldest = held.take(place);
        held.objects[place] = Some((object, bytes));
        (held.next, held.bytes) = (place + 1, held.bytes + bytes);
        let is_heavy = held.bytes > MAX_BYTES;
        drop(held);
        drop(oldest);
        if is_heavy {
            self.lighten();
        }
    }

    #[cold]
    fn lighten(&self) {
        let mut held = self.0.lock();
        let mut oldest = Vec::new();
        for place in held.next..held.next + MAX_OBJECTS {
            if held.bytes > MAX_BYTES {
                oldest.extend(held.take(place));
            }
        }
        drop(held);
    }

    pub(super) fn holds(&self, handle: Handle) -> bool {
        self.0.lock().iter().any(|held| held.handle() == handle)
    }

    /// Releases all that it holds. Tells whether there was any.
    pub(super) fn empty(&self) -> bool {
        let held = std::mem::take(&mut *self.0.lock());
        held.iter().next().is_some()
    }
}
