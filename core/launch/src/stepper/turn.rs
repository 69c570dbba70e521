//! Lets one launch at a time be stepped, without holding up a launch that the stepped one waits for.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// The wait is counted in rounds, so that the time that the program spends at a stop is only one of them.
const ROUND: Duration = Duration::from_millis(50);
const PATIENT_ROUNDS: u32 = 20;

#[derive(Default)]
pub struct Turns {
    /// Whether the launch that is being stepped, if there is one, shares memory and so may wait for another.
    stepped: Mutex<Option<bool>>,
    has_ended: Condvar,
}

pub struct Turn<'a>(&'a Turns);

impl Turns {
    /// Gives `None` if the launch must run without its turn.
    pub fn wait(&self, shares_memory: bool) -> Option<Turn<'_>> {
        let (mut stepped, mut rounds) = (self.stepped.lock(), 0);
        while let Some(may_wait) = *stepped {
            rounds += u32::from(self.has_ended.wait_for(&mut stepped, ROUND).timed_out() && may_wait);
            if rounds > PATIENT_ROUNDS {
                return None;
            }
        }
        *stepped = Some(shares_memory);
        Some(Turn(self))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.stepped.lock() = None;
        self.0.has_ended.notify_one();
    }
}
