//! Says why a call failed: the rule of the specification that it broke, with the actual values.
//!
//! The rules are tested only after the driver has refused the call, so they cost a correct program nothing.

mod buffers;
mod common;
mod contexts;
mod events;
mod images;
mod inquiry;
mod kernels;
mod meanings;
mod programs;
mod queries;
mod svm;

use clgdb_api::Entry;
use clgdb_api::names::error_name;
use clgdb_model::finding::{Finding, Kind, Related, Severity};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_objects::kinds::queue::Pending;
use clgdb_objects::{Call, Object, Phase, Stage, stop};
use inquiry::{Inquiry, Reason};
pub use kernels::local_memory_stage;
use opencl_sys as cl;

use crate::build_error;

/// Each adds the rules that the call breaks. The first reason with the call's code counts.
const FAMILIES: [fn(&mut Inquiry); 9] = [
    common::examine,
    queries::examine,
    contexts::examine,
    buffers::examine,
    images::examine,
    programs::examine,
    kernels::examine,
    events::examine,
    svm::examine,
];

fn reason(call: &Call) -> Option<Reason> {
    let mut inquiry = Inquiry::new(call);
    FAMILIES.iter().for_each(|examine| examine(&mut inquiry));
    inquiry.conclusion()
}

/// Reports a failed call, unless a check has. Tells whether it was only asking what there is.
#[cold]
pub fn explain(call: &mut Call) -> bool {
    let is_wanted = call.config.checks(Kind::ApiError);
    if call.is_explained() || build_error::explain(call) || !(is_wanted || call.config.has_debugger()) {
        return false;
    }
    let (code, reason) = (call.code(), reason(call));
    let is_probing = reason.as_ref().map_or_else(|| meanings::is_probing(code), |reason| reason.is_probing);
    if is_wanted {
        let failure = format!("{} failed with {}", call.entry(), error_name(code));
        let mut finding = Finding { code: Some(code), ..finding(call, failure, code, reason) };
        if is_probing {
            finding.severity = Severity::Note;
        }
        call.report(finding);
    }
    is_probing
}

fn finding(call: &Call, failure: String, code: i32, reason: Option<Reason>) -> Finding {
    match reason.filter(|_| !clgdb_driver::has_lost_facts()) {
        Some(Reason { text, help, mut related, .. }) => {
            related.extend(creations(call, &text));
            Finding { help, related, ..Finding::new(Kind::ApiError, format!("{failure}: {text}")) }
        }
        None => {
            let meaning = meanings::of(code).map(|text| format!(", which in general means that {text}"));
            Finding::new(Kind::ApiError, failure + &meaning.unwrap_or_default())
        }
    }
}

/// Where the objects that a text names were made.
fn creations(call: &Call, text: &str) -> Vec<Related> {
    let mut named: Vec<ObjectId> = Vec::new();
    for id in text.split([' ', ',', ';', '(', ')']).filter_map(|word| word.parse::<ObjectId>().ok()) {
        if !named.contains(&id) && !matches!(id.kind, ObjectKind::Platform | ObjectKind::Device) {
            named.push(id);
        }
    }
    named.into_iter().filter_map(|id| call.process.registry.by_id::<Object>(id)?.created_here()).collect()
}

/// Reports a command that was enqueued well and failed later. `call` is the one that found out.
#[cold]
pub fn explain_failed_command(call: &mut Call, pending: &Pending, status: i32, was_cancelled: bool) {
    call.stop_reasons().failed_command.get_or_insert_with(|| stop::failure(pending.entry, status));
    if call.config.checks(Kind::ApiError) {
        let cause = events::failed_dependency(pending);
        let mut finding = if was_cancelled {
            // That is how a program takes a command back, so it is no error.
            let cause = cause.unwrap_or_else(|| "an earlier command was".into());
            let message = format!("the command of {} was cancelled: {cause}", pending.entry);
            Finding { severity: Severity::Note, ..Finding::new(Kind::ApiError, message) }
        } else {
            let failure = format!("the command of {} failed with {}", pending.entry, error_name(status));
            finding(call, failure, status, cause.map(|text| Reason::new(status, text)))
        };
        (finding.call, finding.code) = (Some(pending.entry.name().into()), Some(status));
        finding.related.push(call.stack.related(format!("the failure showed at this {}", call.entry())));
        call.report_at(pending.stack, finding);
    }
}

/// `clSVMAlloc` has no error code.
pub fn allocation_stage() -> Stage {
    Stage::new(
        Phase::Validate,
        |entry, config| entry == Entry::clSVMAlloc && config.checks(Kind::ApiError),
        |call| {
            if call.succeeds() && call.result() == 0 {
                let reason = reason(call);
                call.report(finding(call, "clSVMAlloc returned NULL".into(), cl::CL_SUCCESS, reason));
            }
        },
    )
}
