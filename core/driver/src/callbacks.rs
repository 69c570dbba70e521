//! The events whose callbacks are running. Rusticl holds an event's lock meanwhile, so asking it for that
//! event's status would hang.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Handle;

use crate::state::DRIVERS;

/// Runs a callback that the driver has called with this event and status.
pub fn during(event: Handle, status: i32, callback: impl FnOnce()) {
    DRIVERS.callbacks.lock().push((event, status));
    DRIVERS.callback_count.fetch_add(1, Relaxed);
    callback();
    DRIVERS.callback_count.fetch_sub(1, Relaxed);
    let mut running = DRIVERS.callbacks.lock();
    if let Some(index) = running.iter().position(|it| *it == (event, status)) {
        running.swap_remove(index);
    }
}

/// The furthest status that a running callback of this event was given.
#[inline]
pub(crate) fn status_of(event: Handle) -> Option<i32> {
    (DRIVERS.callback_count.load(Relaxed) > 0).then_some(())?;
    DRIVERS.callbacks.lock().iter().filter(|(own, _)| *own == event).map(|(_, status)| *status).min()
}
