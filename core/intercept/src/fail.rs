//! Makes chosen calls fail without reaching the driver, to try the application's error paths.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clgdb_api::Entry;
use clgdb_api::faults::{self, Fault};
use clgdb_api::names::error_name;
use clgdb_model::finding::{Finding, Kind, Severity};

use crate::call::Call;
use crate::config::Wishes;
use crate::report;
use crate::stages::Stage;

static CALLS: [AtomicU64; Entry::COUNT] = [const { AtomicU64::new(0) }; Entry::COUNT];

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| planned(wishes).any(|fault| fault.entry == entry),
    run: |call| {
        let (entry, nth) = (call.entry(), CALLS[call.entry() as usize].fetch_add(1, Relaxed) + 1);
        if let Some(fault) = planned(call.config).find(|fault| (fault.entry, fault.nth) == (entry, nth)) {
            inject(call, fault);
        }
    },
};

fn planned(wishes: &Wishes) -> impl Iterator<Item = Fault> {
    wishes.settings.fail.chunks(1).filter_map(|one| faults::resolve(one).ok()).flatten()
}

/// It is a note, since the program has done nothing wrong.
fn inject(call: &mut Call, Fault { entry, nth, code }: Fault) {
    let message = format!("--fail made call {nth} of {entry} fail with {}", error_name(code));
    let place = call.stack.location().map(|location| format!(" at {location}"));
    report::warn(&format!("{message}{}", place.unwrap_or_default()));
    call.refuse(code, Finding { severity: Severity::Note, ..Finding::new(Kind::ApiError, message) });
}

/// Names what cannot be resolved, which no launcher has checked when the library is preloaded by hand.
pub fn check_settings(wishes: &Wishes) {
    if let Err(error) = faults::resolve(&wishes.settings.fail) {
        report::warn(&format!("fail: {error}"));
    }
}

/// A failure that never came leaves its error path untried.
pub fn at_exit(wishes: &Wishes) {
    for Fault { entry, nth, .. } in planned(wishes) {
        let count = CALLS[entry as usize].load(Relaxed);
        if count < nth {
            report::warn(&format!(
                "--fail was to fail call {nth} of {entry}, but the program made only {count}"
            ));
        }
    }
}
