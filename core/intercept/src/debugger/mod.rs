//! Decides when to stop, and tells the debugger why.

pub mod access;
pub mod host_copies;
pub mod launches;
pub mod mailbox;
pub mod presence;
mod resume;
pub mod serve;

use clgdb_api::Entry;
use clgdb_api::names::error_name;
use clgdb_model::control::{Event, Failure, Stop, Trigger};
use clgdb_model::finding::Severity;
use glob::{MatchOptions, Pattern};
use opencl_sys::CL_SUCCESS;

use crate::call::{Call, News};
use crate::config::{self, Wishes};
use crate::publish::Blob;
use crate::report::{self, Reported};
use crate::stack::Stack;
use crate::stages::Stage;
use crate::{checks, track};

/// The debugger keeps a breakpoint here.
#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn clgdb_stop(blob: u64) {
    std::arch::naked_asm!(".cfi_startproc", "nop", "ret", ".cfi_endproc")
}

/// Stops this thread in the debugger, and returns when the user lets it go on.
pub fn stop(event: Event, breakpoints: Vec<u32>, stack: Stack) {
    stop_at(event, breakpoints, stack.addresses());
}

/// As [`stop`], with the return addresses of the stack, innermost first.
pub fn stop_at(event: Event, breakpoints: Vec<u32>, stack: &[u64]) {
    let blob = Blob::new(&Stop { event, breakpoints, stack: stack.to_vec() });
    clgdb_stop(blob.address());
}

/// Gives a debugger the chance to write its directives, as before the first call.
pub fn announce() {
    stop(Event::Attached, Vec::new(), Stack::empty());
}

/// The numbers of the breakpoints whose trigger passes `test`.
pub fn matching(wishes: &Wishes, test: impl Fn(&Trigger) -> bool) -> Vec<u32> {
    let all = wishes.directives.iter().flat_map(|directives| &directives.breakpoints);
    all.filter(|breakpoint| test(&breakpoint.trigger)).map(|breakpoint| breakpoint.number).collect()
}

fn glob_matches(glob: &str, text: &str) -> bool {
    let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    Pattern::new(glob).is_ok_and(|pattern| pattern.matches_with(text, any_case))
}

fn breaks_before(trigger: &Trigger, entry: Entry) -> bool {
    matches!(trigger, Trigger::Call { glob, .. } if glob_matches(glob, entry.name()))
}

pub const CALL_BREAKPOINTS: Stage = Stage {
    watches: |entry, wishes| !matching(wishes, |trigger| breaks_before(trigger, entry)).is_empty(),
    run: |call| {
        let numbers = matching(call.config, |trigger| match trigger {
            Trigger::Call { on: Some(id), .. } if !track::access::objects(call).contains(id) => false,
            _ => breaks_before(trigger, call.entry()),
        });
        if !numbers.is_empty() {
            stop(Event::BeforeCall(call.describe()), numbers, call.stack);
        }
    },
};

fn breaks_on_failure(trigger: &Trigger, failure: &Failure, is_probing: bool) -> bool {
    let Trigger::Error { globs } = trigger else { return false };
    let names = [&failure.name, &failure.code.to_string(), &failure.function];
    let is_named = |glob: &String| names.iter().any(|name| glob_matches(glob, name));
    if globs.is_empty() { !is_probing } else { globs.iter().any(is_named) }
}

/// A fault stops once; its repeats are only counted.
pub fn breaks_on_finding(trigger: &Trigger, reported: &Reported) -> bool {
    let finding = &reported.finding;
    match trigger {
        Trigger::Finding { kinds } if kinds.is_empty() => {
            reported.is_first && finding.severity == Severity::Error && finding.code.is_none()
        }
        Trigger::Finding { kinds } => reported.is_first && kinds.contains(&finding.kind),
        _ => false,
    }
}

/// Explains a call that failed, and stops for that, for the findings that the call brought, or to end a step.
#[cold]
pub fn after_call(call: &mut Call) {
    let failed = call.code() != CL_SUCCESS;
    let is_probing = failed && checks::api_error::explain(call);
    let News { findings, failed_command, stepped_off, .. } = std::mem::take(call.news());
    let config = config::current();
    if config.directives.is_none() {
        return;
    }
    let own = failed.then(|| failure(call.entry(), call.code()));
    let is_probing = is_probing && failed_command.is_none();
    let error = failed_command.or(own.clone());
    let numbers = matching(config, |trigger| {
        error.iter().chain(&own).any(|error| breaks_on_failure(trigger, error, is_probing))
            || findings.iter().any(|reported| breaks_on_finding(trigger, reported))
    });
    if numbers.is_empty() {
        findings.iter().for_each(report::show);
        return stepped_off
            .into_iter()
            .for_each(|launch| stop(Event::LaunchEnded(launch), Vec::new(), call.stack));
    }
    let findings = findings.into_iter().map(|reported| reported.finding).collect();
    stop(Event::AfterCall { call: call.describe(), error, findings }, numbers, call.stack);
}

/// Stops where this thread is for a finding that no returning call carries, or else shows it.
pub fn on_finding(reported: &Reported) {
    on_finding_in(reported, Stack::here);
}

/// For a signal handler, whose own stack starts in libc.
pub fn on_finding_in(reported: &Reported, stack: impl FnOnce() -> Stack) {
    let config = config::current();
    let numbers = matching(config, |trigger| breaks_on_finding(trigger, reported));
    if !numbers.is_empty() {
        stop(Event::Finding(reported.finding.clone()), numbers, stack());
    } else if config.directives.is_some() {
        report::show(reported);
    }
}

pub fn failure(entry: Entry, code: i32) -> Failure {
    Failure { function: entry.name().into(), code, name: error_name(code) }
}
