//! Keeps a trial apart from other launches that update the same memory with atomic operations. Those may run at
//! once, but taking one's writes back would lose the others' updates.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clgdb_model::object::ObjectId;
use clgdb_runtime::Trial;
use parking_lot::{Condvar, Mutex};

use crate::plan::Plan;

/// How long a trial waits for a launch that is none. That launch may be waiting for the trial.
const PATIENCE: Duration = Duration::from_secs(2);
/// Nothing tells when a trial becomes final.
const LOOK_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct AtomicTurns {
    running: Mutex<Vec<Arc<Updates>>>,
    has_ended: Condvar,
}

/// What one launch may update.
pub struct Updates {
    roots: Vec<ObjectId>,
    trial: Option<Arc<Trial>>,
}

/// Ends when it is dropped.
pub struct AtomicTurn(&'static AtomicTurns, Arc<Updates>);

impl Updates {
    /// Must be asked in the launch's call, while its objects are alive.
    pub fn of(plan: &Plan) -> Option<Updates> {
        let roots = || plan.memory.written().map(|object| object.root().id()).collect();
        plan.kernel.accesses.has_atomics.then(|| Updates { roots: roots(), trial: plan.launch.trial.clone() })
    }

    fn may_be_taken_back(&self) -> bool {
        self.trial.as_ref().is_some_and(|trial| !trial.is_final())
    }
}

impl AtomicTurns {
    /// A trial that cannot be alone becomes final. So does one that waits for another launch, so this wait ends.
    pub fn take(&'static self, own: Updates) -> AtomicTurn {
        let (mut running, began) = (self.running.lock(), Instant::now());
        loop {
            let rivals =
                || running.iter().filter(|other| other.roots.iter().any(|root| own.roots.contains(root)));
            if !rivals().any(|other| other.may_be_taken_back()) {
                if !own.may_be_taken_back() || rivals().next().is_none() {
                    break;
                }
                if began.elapsed() > PATIENCE {
                    own.trial.iter().for_each(|trial| trial.make_final());
                    break;
                }
            }
            self.has_ended.wait_for(&mut running, LOOK_INTERVAL);
        }
        let own = Arc::new(own);
        running.push(own.clone());
        AtomicTurn(self, own)
    }
}

impl Drop for AtomicTurn {
    fn drop(&mut self) {
        self.0.running.lock().retain(|other| !Arc::ptr_eq(other, &self.1));
        self.0.has_ended.notify_all();
    }
}
