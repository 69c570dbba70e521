//! Which signals could still wake the program. A timer or another process may send one at any time.

use clgdb_objects::modules::{is_in_driver, is_named};
use clgdb_sys::modules;
use clgdb_sys::signals::{Signal, asynchronous_handlers};
use parking_lot::Mutex;

/// Each signal with a handler that it has had. A driver puts its own in front, and passes the signal on.
#[derive(Default)]
pub struct Handlers(Mutex<Vec<(Signal, usize)>>);

impl Handlers {
    /// Call this before a driver may install its handlers.
    pub fn remember(&self) {
        let mut earlier = self.0.lock();
        let new: Vec<_> = asynchronous_handlers().filter(|handler| !earlier.contains(handler)).collect();
        earlier.extend(new);
    }

    /// The signals whose handlers could run the program's code.
    pub fn that_could_wake(&self, is_main_thread_held: bool) -> Vec<Signal> {
        let earlier = self.0.lock().clone();
        // CPython's handler only leaves word for the main thread, which acts on it when its call has returned.
        let is_put_off = |handler| is_main_thread_held && is_cpythons(handler);
        let could_wake = |handler| !is_in_driver(handler) && !is_put_off(handler);
        let hides_one = |signal| earlier.iter().any(|(its, handler)| *its == signal && could_wake(*handler));
        let wakes =
            |&(signal, handler): &_| could_wake(handler) || (is_in_driver(handler) && hides_one(signal));
        asynchronous_handlers().filter(wakes).map(|(signal, _)| signal).collect()
    }
}

fn is_cpythons(handler: usize) -> bool {
    let file = modules::containing(handler).map(|module| module.file());
    file.is_some_and(|file| is_named(&file, "python3") || is_named(&file, "libpython3"))
}
