//! One launch's findings under a debugger, which both the twin and the engine may make.
//!
//! Only the engine can stop in a work-item. So the twin's findings are held while the engine looks for the same
//! bugs, and those that it does not find stop on the host.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clgdb_kernel_abi::Unsupported;
use clgdb_model::control::Event;
use clgdb_model::finding::{CheckedOn, Finding};
use clgdb_model::stepping::Id;
use clgdb_objects::{Process, Stack, stop};
use parking_lot::Mutex;

use super::twin::is_same_bug;
use crate::plan::Inquiry;

pub struct Case {
    process: &'static Process,
    kernel: &'static str,
    stack: Stack,
    /// What the engine has reported.
    seen: Mutex<Vec<Finding>>,
    /// The twin's findings so far, or why the engine will not look for any more.
    held: Mutex<Result<Vec<Finding>, Unsupported>>,
}

impl Case {
    pub fn new(process: &'static Process, kernel: &'static str, stack: Stack) -> Arc<Case> {
        Arc::new(Case { process, kernel, stack, seen: Mutex::default(), held: Mutex::new(Ok(Vec::new())) })
    }

    /// Takes one of the twin's findings.
    pub fn add(&self, finding: Finding) {
        let reason = match &mut *self.held.lock() {
            Ok(held) => return held.push(finding),
            Err(reason) => reason.clone(),
        };
        self.report(finding, &reason);
    }

    /// The held findings for which the debugger has yet to stop.
    pub fn open_findings(&self) -> Vec<Finding> {
        let mut held = self.held.lock().clone().unwrap_or_default();
        held.retain(|it| self.process.reporter.would_stop(self.placed(it.clone(), |_| true), self.stack));
        held
    }

    /// Reports the twin's findings, now and from now on. `reason` is why a stop for one is on the host.
    pub fn close(&self, reason: Unsupported) {
        let held = std::mem::replace(&mut *self.held.lock(), Err(reason.clone()));
        held.into_iter().flatten().for_each(|finding| self.report(finding, &reason));
    }

    fn report(&self, mut finding: Finding, reason: &Unsupported) {
        let seen: u64 =
            self.seen.lock().iter().filter(|it| is_same_bug(it, &finding)).map(|it| it.count).sum();
        finding.count = finding.count.saturating_sub(seen);
        if finding.count == 0 {
            return;
        }
        let (finding, reporter) = (self.placed(finding, |_| true), &self.process.reporter);
        if reporter.would_stop(finding.clone(), self.stack) {
            stop::notify(Event::Notice(format!("cannot stop inside kernel {}: {reason}", self.kernel)));
        }
        reporter.submit(finding, self.stack);
    }

    /// The reporter tells findings apart by their columns too, so a repeat takes the place of its bug's first
    /// finding, if that was made where `counts` says.
    fn placed(&self, finding: Finding, counts: impl Fn(CheckedOn) -> bool) -> Finding {
        let first = self.process.reporter.find(|first| {
            let kernel = first.kernel.as_ref().filter(|kernel| kernel.name == self.kernel);
            kernel.and_then(|kernel| kernel.checked_on).is_some_and(&counts) && is_same_bug(first, &finding)
        });
        match first {
            Some(first) => Finding { location: first.location.clone(), ..finding },
            None => finding,
        }
    }
}

/// One run of the launch on the engine.
pub struct Search {
    case: Arc<Case>,
    first_item: Option<Id>,
    /// Whether it ends once the case has no open findings.
    is_for_open_findings: bool,
    /// How many of the case's findings earlier runs have made.
    earlier: usize,
    limit: Duration,
    /// It moves on by the time that the user spends at stops.
    began: Mutex<Instant>,
    is_out_of_time: AtomicBool,
}

impl Search {
    /// For any fault in the whole launch.
    pub fn for_any(case: &Arc<Case>, limit: Duration) -> Search {
        Search {
            case: case.clone(),
            first_item: None,
            is_for_open_findings: false,
            earlier: case.seen.lock().len(),
            limit,
            began: Instant::now().into(),
            is_out_of_time: false.into(),
        }
    }

    /// For the twin's findings, from the launch's first group on.
    pub fn in_launch(case: &Arc<Case>, limit: Duration) -> Search {
        Search { is_for_open_findings: true, ..Search::for_any(case, limit) }
    }

    /// In this work-item's group alone.
    pub fn in_group_of(case: &Arc<Case>, item: Id) -> Search {
        Search { first_item: Some(item), ..Search::for_any(case, Duration::ZERO) }
    }

    pub fn time_spent(&self) -> Duration {
        self.began.lock().elapsed()
    }

    /// Whether it has left groups out for lack of time.
    pub fn is_out_of_time(&self) -> bool {
        self.is_out_of_time.load(Relaxed)
    }
}

impl Inquiry for Search {
    fn first_item(&self) -> Option<Id> {
        self.first_item
    }

    fn admit(&self, finding: Finding) -> Option<Finding> {
        let mut seen = self.case.seen.lock();
        if seen[..self.earlier].iter().any(|earlier| is_same_bug(earlier, &finding)) {
            return None;
        }
        seen.push(finding.clone());
        drop(seen);
        Some(self.case.placed(finding, |place| place == CheckedOn::Device))
    }

    fn note_stop(&self, time: Duration) {
        *self.began.lock() += time;
    }

    fn wants_more_groups(&self) -> bool {
        let has_news = self.is_for_open_findings && self.case.seen.lock().len() > self.earlier;
        if has_news && self.case.open_findings().is_empty() {
            return false;
        }
        self.is_out_of_time.store(self.time_spent() >= self.limit, Relaxed);
        !self.is_out_of_time()
    }
}
