//! The events whose callbacks are running. Rusticl holds an event's lock meanwhile, so asking it for that
//! event's status would hang.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clgdb_api::Handle;
use parking_lot::Mutex;

static RUNNING: Mutex<Vec<(Handle, i32)>> = Mutex::new(Vec::new());
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// Runs a callback that the driver has called with this event and status.
pub fn during(event: Handle, status: i32, callback: impl FnOnce()) {
    RUNNING.lock().push((event, status));
    COUNT.fetch_add(1, Relaxed);
    callback();
    COUNT.fetch_sub(1, Relaxed);
    let mut running = RUNNING.lock();
    if let Some(index) = running.iter().position(|it| *it == (event, status)) {
        running.swap_remove(index);
    }
}

/// The furthest status that a running callback of this event was given.
#[inline]
pub(super) fn status_of(event: Handle) -> Option<i32> {
    (COUNT.load(Relaxed) > 0).then_some(())?;
    RUNNING.lock().iter().filter(|(own, _)| *own == event).map(|(_, status)| *status).min()
}
