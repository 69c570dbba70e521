//! Lets one launch at a time be stepped, without holding up a launch that the stepped one waits for.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// The wait is counted in rounds, so that the time that the program spends at a stop is only one of them.
const ROUND: Duration = Duration::from_millis(50);
const PATIENT_ROUNDS: u32 = 20;

/// Whether the launch that is being stepped, if there is one, shares memory and so may wait for another.
static STEPPED: Mutex<Option<bool>> = Mutex::new(None);
static HAS_ENDED: Condvar = Condvar::new();

pub struct Turn;

impl Turn {
    /// Gives `None` if the launch must run without its turn.
    pub fn wait(shares_memory: bool) -> Option<Turn> {
        let (mut stepped, mut rounds) = (STEPPED.lock(), 0);
        while let Some(may_wait) = *stepped {
            rounds += u32::from(HAS_ENDED.wait_for(&mut stepped, ROUND).timed_out() && may_wait);
            if rounds > PATIENT_ROUNDS {
                return None;
            }
        }
        *stepped = Some(shares_memory);
        Some(Turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *STEPPED.lock() = None;
        HAS_ENDED.notify_one();
    }
}
