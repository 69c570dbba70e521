//! What follows when the driver, short of memory or without its device, fails a call of the library's own.
//!
//! Any call may fail in that way. A command can be done without, or tried again. A query that fails leaves a
//! gap in the records on which the checks and the engine rely, so the library gives those up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use clgdb_api::Entry;
use clgdb_api::names::error_name;
use clgdb_engine::Unsupported;
use clgdb_model::finding::{Finding, Group, Kind};
use opencl_sys as cl;

use crate::stack::Stack;
use crate::{config, report};

static HAS_GAPS: AtomicBool = AtomicBool::new(false);

/// Whether a code tells of the driver's state, and not of a mistake in the call.
pub fn is_shortage(code: i32) -> bool {
    matches!(code, cl::CL_OUT_OF_RESOURCES | cl::CL_OUT_OF_HOST_MEMORY | cl::CL_MEM_OBJECT_ALLOCATION_FAILURE)
}

#[inline]
pub fn records_have_gaps() -> bool {
    HAS_GAPS.load(SeqCst)
}

pub fn require_whole_records() -> Result<(), Unsupported> {
    match records_have_gaps() {
        true => Err(Unsupported("an earlier failure has left gaps in clgdb's records".into())),
        false => Ok(()),
    }
}

/// Whether a finding of this kind could be false now.
pub fn casts_doubt_on(kind: Kind) -> bool {
    records_have_gaps() && !matches!(kind, Kind::ApiError | Kind::BuildError | Kind::Unsupported)
}

/// Whether a check is turned off now. The others stay on, so that each launch says why it is not checked.
pub fn rules_out(kind: Kind) -> bool {
    casts_doubt_on(kind) && kind.group() == Group::Host
}

fn failure(entry: Entry, code: i32) -> String {
    format!("the driver failed clgdb's own {entry} with {}", error_name(code))
}

#[cold]
pub(super) fn note(entry: Entry, code: i32) {
    static IS_TOLD: [AtomicBool; Entry::COUNT] = [const { AtomicBool::new(false) }; Entry::COUNT];
    match () {
        _ if !is_shortage(code) || records_have_gaps() => {}
        _ if entry.name().starts_with("clGet") => give_up(entry, code),
        _ if IS_TOLD[entry as usize].swap(true, Relaxed) => {}
        _ => report::warn(&format!("{}, so a check may have been left out", failure(entry, code))),
    }
}

#[cold]
pub(super) fn give_up(entry: Entry, code: i32) {
    give_up_because(&failure(entry, code));
}

/// A panic may have left an object unregistered.
#[cold]
pub fn give_up_after_panic() {
    give_up_because("clgdb had an internal error");
}

fn give_up_because(cause: &str) {
    let is_first = !HAS_GAPS.swap(true, SeqCst);
    config::outdate();
    if is_first {
        let message = format!(
            "{cause}; from here on only failing calls are reported, and every launch runs on the device"
        );
        report::record_and_show(Finding::new(Kind::Unsupported, message), Stack::empty());
    }
}

/// For a call without which a queue would hang, or an object be lost.
#[inline]
pub fn insist<T>(mut attempt: impl FnMut() -> Result<T, i32>) -> Result<T, i32> {
    let mut tries_left = 3;
    loop {
        match attempt() {
            Err(code) if tries_left > 0 && is_shortage(code) => tries_left -= 1,
            outcome => return outcome,
        }
    }
}
