//! Counts each launch that should have been checked by what became of it, and says so if it was not checked.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clgdb_engine::Unsupported;
use clgdb_files::tally::Counter;
use clgdb_model::finding::{Finding, KernelContext, Kind, Severity};
use parking_lot::Mutex;

use super::pause::Ending;
use crate::call::Call;
use crate::process::tally;
use crate::report;
use crate::stack::Stack;

static UNFINISHED: Mutex<BTreeMap<u64, (KernelContext, Stack)>> = Mutex::new(BTreeMap::new());

/// A launch that the engine has taken. It counts as pending until it is dropped, so also if the program is killed.
pub struct PendingLaunch(u64);

impl PendingLaunch {
    pub fn new(context: &KernelContext, stack: Stack) -> PendingLaunch {
        static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);
        let number = LAST_NUMBER.fetch_add(1, Relaxed);
        UNFINISHED.lock().insert(number, (context.clone(), stack));
        tally().add(Counter::PendingLaunches, 1);
        PendingLaunch(number)
    }

    /// `counter` is for a launch that has run to its end.
    pub fn end(self, ending: &Ending, counter: Counter) {
        let Some((context, stack)) = UNFINISHED.lock().get(&self.0).cloned() else { return };
        let is_compared = counter == Counter::ComparedLaunches;
        let (counter, finding) = match ending {
            Ending::Done => (counter, None),
            Ending::GivenUp => (Counter::GivenUpLaunches, None),
            Ending::Cancelled(_) => {
                let cause =
                    "was not checked: its launch was cancelled, since an event that it waited for failed";
                (Counter::CancelledLaunches, Some(about(&context, cause)))
            }
            Ending::Lost(reason) if is_compared => {
                tally().add(Counter::DeviceLaunches, 1);
                (Counter::UncheckedLaunches, Some(unchecked(&context, reason)))
            }
            Ending::Lost(reason) => (Counter::GivenUpLaunches, Some(given_up(&context, reason))),
        };
        tally().add(counter, 1);
        finding.into_iter().for_each(|finding| report::record_and_show(finding, stack));
    }
}

impl Drop for PendingLaunch {
    fn drop(&mut self) {
        if UNFINISHED.lock().remove(&self.0).is_some() {
            tally().subtract(Counter::PendingLaunches, 1);
        }
    }
}

/// Reports the launches that the program leaves behind.
pub fn at_exit() {
    let unfinished = std::mem::take(&mut *UNFINISHED.lock());
    for (context, stack) in unfinished.into_values() {
        let help = Some("wait for it with clFinish before the program ends".into());
        let finding = about(&context, "was not checked to its end: the program ended first");
        report::record_and_show(Finding { help, ..finding }, stack);
        tally().add(Counter::AbandonedLaunches, 1);
        tally().subtract(Counter::PendingLaunches, 1);
    }
}

fn about(context: &KernelContext, predicate: &str) -> Finding {
    let message = format!("kernel {} {predicate}", context.name);
    Finding { kernel: Some(context.clone()), ..Finding::new(Kind::Unsupported, message) }
}

pub fn unchecked(context: &KernelContext, reason: &Unsupported) -> Finding {
    about(context, &format!("ran on the device, unchecked: {reason}"))
}

pub fn given_up(context: &KernelContext, reason: &Unsupported) -> Finding {
    let finding = about(context, &format!("was given up, so its results are incomplete: {reason}"));
    Finding { severity: Severity::Error, ..finding }
}

/// For a launch that went to the device by another way than `clEnqueueNDRangeKernel`, and should not have.
pub fn count_unchecked(call: &mut Call, kernel_name: &str, reason: Unsupported) {
    let device = call.subject().and_then(|queue| queue.queue()?.device?.device());
    let device = device.map_or_else(String::new, |device| device.name.clone());
    tally().add(Counter::DeviceLaunches, 1);
    tally().add(Counter::UncheckedLaunches, 1);
    let context = KernelContext { name: kernel_name.into(), device, launch: 0, work_item: None };
    call.report(unchecked(&context, &reason));
}
