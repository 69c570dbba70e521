//! Hands a launch's faults to the host: at its end, and during a long launch soon after they are made.
//!
//! At the end all faults are known, so each bug gives one finding, the same on every run. A long launch
//! may be interrupted before that.

use std::time::{Duration, Instant};

use clgdb_model::finding::Finding;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::checks::Run;
use crate::findings::{Bug, MergedFault};
use crate::launch::{Fault, Host};

const DELAY: Duration = Duration::from_millis(800);
/// For a fault that a later one may explain.
const LONG_DELAY: Duration = Duration::from_secs(3);

/// The host, for all the threads of a launch.
pub struct Reporter<'a> {
    host: Mutex<&'a dyn Host>,
    pending: Mutex<Pending>,
    has_changed: Condvar,
}

// SAFETY: the promise of `Reporter::new`. The lock lets one call through at a time.
unsafe impl Sync for Reporter<'_> {}

#[derive(Default)]
struct Pending {
    bugs: Vec<FirstFault>,
    has_ended: bool,
}

struct FirstFault {
    bug: Bug,
    fault: Fault,
    /// The threads of its run, and its group. The lowest has the words that the end of the launch would give.
    rank: (usize, u64),
    /// `None` once the host has the fault.
    due: Option<Instant>,
}

impl<'a> Reporter<'a> {
    /// # Safety
    /// `host` must be safe to call on any thread, one call at a time.
    pub unsafe fn new(host: &'a dyn Host) -> Reporter<'a> {
        Reporter { host: Mutex::new(host), pending: Mutex::default(), has_changed: Condvar::new() }
    }

    /// A worker has met this bug for the first time, in `group`.
    pub fn note(&self, run: &Run, group: u64, bug: Bug, fault: &Fault) {
        let (bugs, rank) = (&mut self.pending.lock().bugs, (run.threads, group));
        bugs.retain(|effect| effect.due.is_none() || !bug.explains(&effect.bug, &run.areas));
        if bugs.iter().any(|cause| cause.bug.explains(&bug, &run.areas)) {
            return;
        }
        match bugs.iter_mut().find(|known| bug.repeats(&known.bug)) {
            Some(known) if known.due.is_some() && rank < known.rank => {
                *known = FirstFault { bug, fault: fault.clone(), rank, due: known.due };
            }
            Some(_) => {}
            None => {
                let delay =
                    if bug.may_follow_from_another(run.kernel, &run.areas) { LONG_DELAY } else { DELAY };
                bugs.push(FirstFault { bug, fault: fault.clone(), rank, due: Some(Instant::now() + delay) });
                self.has_changed.notify_one();
            }
        }
    }

    /// Hands over each fault when it is due, until [`Reporter::stop_watching`].
    pub fn watch(&self) {
        let mut pending = self.pending.lock();
        while !pending.has_ended {
            match pending.bugs.iter_mut().filter_map(|it| Some((it.due?, it))).min_by_key(|(due, _)| *due) {
                None => self.has_changed.wait(&mut pending),
                Some((due, _)) if Instant::now() < due => _ = self.has_changed.wait_until(&mut pending, due),
                Some((_, first)) => {
                    first.due = None;
                    let fault = first.fault.clone();
                    MutexGuard::unlocked(&mut pending, || self.fault(fault));
                }
            }
        }
    }

    pub fn stop_watching(&self) {
        self.pending.lock().has_ended = true;
        self.has_changed.notify_one();
    }

    /// Hands over what the host lacks of each fault: all of it, or the rest of its count.
    pub fn finish(&self, faults: impl Iterator<Item = MergedFault>) {
        self.stop_watching();
        let mut told = std::mem::take(&mut self.pending.lock().bugs);
        told.retain(|first| first.due.is_none());
        for MergedFault { bugs, mut fault } in faults {
            let own: Vec<_> =
                told.extract_if(.., |first| bugs.iter().any(|bug| bug.repeats(&first.bug))).collect();
            let rest = fault.finding.count.saturating_sub(own.len() as u64);
            // The host adds up the counts of faults at the same place.
            fault = own.into_iter().next().map_or(fault, |first| first.fault);
            fault.finding.count = rest;
            if rest > 0 {
                self.fault(fault);
            }
        }
    }
}

impl Host for Reporter<'_> {
    fn fault(&self, fault: Fault) {
        self.host.lock().fault(fault);
    }

    fn complete(&self, fault: Fault) -> Finding {
        self.host.lock().complete(fault)
    }

    fn print(&self, text: &[u8]) {
        self.host.lock().print(text);
    }

    fn progress(&self, groups_done: u64, groups: u64) {
        self.host.lock().progress(groups_done, groups);
    }

    fn deadline(&self) -> Option<Instant> {
        self.host.lock().deadline()
    }
}
