//! Makes chosen calls fail without reaching the driver, to try the application's error paths.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;
use clgdb_api::faults::{self, Fault};
use clgdb_api::names::error_name;
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_objects::{Call, Config, Phase, Process, Stage};

/// How often each entry point that is to fail has been called.
pub type CallCounts = [AtomicU64; Entry::COUNT];

pub fn stage(calls: &'static CallCounts) -> Stage {
    Stage::new(
        Phase::Intervene,
        move |entry, config| planned(config).any(|fault| fault.entry == entry),
        move |call| {
            let (entry, nth) = (call.entry(), calls[call.entry() as usize].fetch_add(1, Relaxed) + 1);
            if let Some(fault) = planned(call.config).find(|fault| (fault.entry, fault.nth) == (entry, nth)) {
                inject(call, fault);
            }
        },
    )
}

fn planned(config: &Config) -> impl Iterator<Item = Fault> {
    config.settings.fail.chunks(1).filter_map(|one| faults::resolve(one).ok()).flatten()
}

/// It is a note, since the program has done nothing wrong.
fn inject(call: &mut Call, Fault { entry, nth, code }: Fault) {
    let message = format!("--fail made call {nth} of {entry} fail with {}", error_name(code));
    let place = call.stack.location().map(|location| format!(" at {location}"));
    call.process.log.warn(&format!("{message}{}", place.unwrap_or_default()));
    call.refuse(code, Finding { severity: Severity::Note, ..Finding::new(Kind::ApiError, message) });
}

/// Names what cannot be resolved, which no launcher has checked when the library is preloaded by hand.
pub fn check_settings(process: &Process) {
    if let Err(error) = faults::resolve(&process.config().settings.fail) {
        process.log.warn(&format!("fail: {error}"));
    }
}

/// A failure that never came leaves its error path untried.
pub fn at_exit(process: &Process, calls: &CallCounts) {
    for Fault { entry, nth, .. } in planned(process.config()) {
        let count = calls[entry as usize].load(Relaxed);
        if count < nth {
            process.log.warn(&format!(
                "--fail was to fail call {nth} of {entry}, but the program made only {count}"
            ));
        }
    }
}
