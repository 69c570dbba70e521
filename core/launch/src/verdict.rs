//! Counts each launch that should have been checked by what became of it, and says so if it was not checked.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_files::tally::Counter;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::{Checks, Finding, KernelContext, Kind, Severity};
use clgdb_objects::Process;
use clgdb_objects::stack::Stack;
use parking_lot::Mutex;

use crate::job::Ending;

pub struct Verdicts {
    process: &'static Process,
    unfinished: Mutex<BTreeMap<u64, (KernelContext, Stack)>>,
    last_number: AtomicU64,
}

/// A launch that the engine has taken. It counts as pending until it is dropped, so also if the program is killed.
pub struct PendingLaunch {
    verdicts: &'static Verdicts,
    number: u64,
}

impl Verdicts {
    pub fn new(process: &'static Process) -> Verdicts {
        Verdicts { process, unfinished: Mutex::default(), last_number: 0.into() }
    }

    pub fn begin(&'static self, context: &KernelContext, stack: Stack) -> PendingLaunch {
        let number = self.last_number.fetch_add(1, Relaxed);
        self.unfinished.lock().insert(number, (context.clone(), stack));
        self.process.tally.add(Counter::PendingLaunches, 1);
        PendingLaunch { verdicts: self, number }
    }

    /// Reports the launches that the program leaves behind.
    pub fn at_exit(&self) {
        let unfinished = std::mem::take(&mut *self.unfinished.lock());
        for (context, stack) in unfinished.into_values() {
            self.process.reporter.record_and_show(abandoned(&context), stack);
            self.process.tally.add(Counter::AbandonedLaunches, 1);
            self.process.tally.subtract(Counter::PendingLaunches, 1);
        }
    }
}

impl PendingLaunch {
    /// `counter` is for a launch that has run to its end.
    pub fn end(self, ending: &Ending, counter: Counter) {
        let Some((context, stack)) = self.verdicts.unfinished.lock().get(&self.number).cloned() else {
            return;
        };
        if matches!(ending, Ending::Done) {
            self.verdicts.process.reporter.note_checked(&context.name, Checks::NONE);
        }
        let is_compared = counter == Counter::ComparedLaunches;
        let (counter, finding) = match ending {
            Ending::Done => (counter, None),
            Ending::GivenUp => (Counter::GivenUpLaunches, None),
            Ending::Cancelled(_) => (Counter::CancelledLaunches, Some(cancelled(&context))),
            Ending::Lost(reason) if is_compared => {
                self.verdicts.process.tally.add(Counter::DeviceLaunches, 1);
                (Counter::UncheckedLaunches, Some(unchecked(&context, reason)))
            }
            Ending::Lost(reason) => (Counter::GivenUpLaunches, Some(given_up(&context, reason))),
        };
        self.verdicts.process.tally.add(counter, 1);
        finding
            .into_iter()
            .for_each(|finding| self.verdicts.process.reporter.record_and_show(finding, stack));
    }
}

impl Drop for PendingLaunch {
    fn drop(&mut self) {
        if self.verdicts.unfinished.lock().remove(&self.number).is_some() {
            self.verdicts.process.tally.subtract(Counter::PendingLaunches, 1);
        }
    }
}

/// Whether no error can be missed for lack of these checks.
pub fn only_warn(lacking: Checks) -> bool {
    lacking.kinds().all(|kind| kind.usual_severity() < Severity::Error)
}

pub fn about(context: &KernelContext, predicate: &str) -> Finding {
    let message = format!("kernel {} {predicate}", context.name);
    Finding { kernel: Some(context.clone()), ..Finding::new(Kind::Unsupported, message) }
}

pub fn abandoned(context: &KernelContext) -> Finding {
    let help = Some("wait for it with clFinish before the program ends".into());
    Finding { help, ..about(context, "was not checked to its end: the program ended first") }
}

pub fn cancelled(context: &KernelContext) -> Finding {
    about(context, "was not checked: its launch was cancelled, since an event that it waited for failed")
}

pub fn unchecked(context: &KernelContext, reason: &Unsupported) -> Finding {
    about(context, &format!("ran on the device, unchecked: {reason}"))
}

pub fn optimised(context: &KernelContext) -> Finding {
    let predicate =
        "is checked only in part: optimised SPIR-V hides type punning and most unwritten private variables";
    Finding { help: Some("compile it with `-g -O0`".into()), ..about(context, predicate) }
}

pub fn given_up(context: &KernelContext, reason: &Unsupported) -> Finding {
    let finding = about(context, &format!("was given up, so its results are incomplete: {reason}"));
    Finding { severity: Severity::Error, ..finding }
}

/// For a launch that has gone to the device, and should not have.
pub fn count_unchecked(process: &Process) {
    process.tally.add(Counter::DeviceLaunches, 1);
    process.tally.add(Counter::UncheckedLaunches, 1);
}
