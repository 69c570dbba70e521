//! Says why a call failed: the rule of the specification that it broke, with the actual values.
//!
//! The rules are tested only after the driver has refused the call, so they cost a correct program nothing.

mod common;
mod devices;
mod events;
mod kernels;
mod meanings;
mod programs;
mod queries;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Entry, Handle};
use clgdb_model::finding::{Finding, Kind, Related, Severity};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_objects::kinds::queue::Pending;
use clgdb_objects::{Call, Object, Phase, Stage, stop};
use clgdb_rules::{Conclusion, Reason, rule};
pub use kernels::local_memory_stage;
use opencl_sys as cl;

use crate::build_error;
use crate::overrun::guards_of;

type Inquiry<'a, 'call> = clgdb_rules::Inquiry<'a, Call<'call>>;

/// Each adds the rules that the call breaks.
const FAMILIES: [fn(&mut Inquiry); 8] = [
    common::examine,
    queries::examine,
    |inquiry| clgdb_rules::examine(inquiry),
    devices::examine,
    guarded_storage,
    programs::examine,
    kernels::examine,
    events::examine,
];

fn guarded_storage(inquiry: &mut Inquiry) {
    let (Args::clCreateImage { image_desc, .. } | Args::clCreateImageWithProperties { image_desc, .. }) =
        inquiry.args()
    else {
        return;
    };
    let storage = image_desc.get().and_then(|image| inquiry.call.memory(Handle(image.buffer as usize)));
    let Some(buffer) = storage.filter(|storage| storage.is_buffer()) else { return };
    let is_guarded = guards_of(buffer).is_some() && inquiry.gave(cl::CL_INVALID_MEM_OBJECT);
    rule!(
        inquiry,
        is_guarded,
        CL_INVALID_MEM_OBJECT,
        "device-overrun has made {} a sub-buffer, and this driver makes no image of one",
        buffer.id()
    )
    .help("the call is not at fault; run this program without device-overrun");
}

fn examine(call: &Call) -> Conclusion {
    let mut inquiry = Inquiry::new(call);
    FAMILIES.iter().for_each(|examine| examine(&mut inquiry));
    inquiry.conclusion(call.code())
}

/// Reports a failed call, unless a check has. Tells whether it was only asking what there is.
#[cold]
pub fn explain(call: &mut Call) -> bool {
    let is_wanted = call.config.checks(Kind::ApiError);
    if call.is_explained() || build_error::explain(call) || !(is_wanted || call.config.has_debugger()) {
        return false;
    }
    let (code, conclusion) = (call.code(), examine(call));
    let is_probing = match &conclusion.cause {
        Some(cause) => cause.is_probing,
        None => conclusion.others.is_empty() && meanings::is_probing(code),
    };
    if is_wanted {
        let failure = format!("{} failed with {}", call.entry(), error_name(code));
        let mut finding = Finding { code: Some(code), ..finding(call, failure, code, conclusion) };
        if is_probing {
            finding.severity = Severity::Note;
        }
        call.report(finding);
    }
    is_probing
}

fn finding(call: &Call, failure: String, code: i32, conclusion: Conclusion) -> Finding {
    let Conclusion { cause, others } =
        if clgdb_driver::has_lost_facts() { Conclusion::default() } else { conclusion };
    let mut text = match &cause {
        Some(cause) => format!(": {}", cause.text),
        None => {
            meanings::of(code).map(|text| format!(", which in general means that {text}")).unwrap_or_default()
        }
    };
    for other in &others {
        text += &format!("; also, {}", other.text);
        if ![other.code, cl::CL_SUCCESS].contains(&code) {
            text += &format!(" ({} in the specification)", error_name(other.code));
        }
    }
    let mut finding = Finding::new(Kind::ApiError, failure + &text);
    for reason in cause.into_iter().chain(others) {
        finding.help = finding.help.or(reason.help);
        for related in reason.related {
            if !finding.related.contains(&related) {
                finding.related.push(related);
            }
        }
    }
    finding.related.extend(creations(call, &text));
    finding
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
            let cause = cause.map(|text| Reason::new(status, text));
            finding(call, failure, status, Conclusion { cause, others: Vec::new() })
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
                let Conclusion { mut others, .. } = examine(call);
                let conclusion = Conclusion { cause: (!others.is_empty()).then(|| others.remove(0)), others };
                call.report(finding(call, "clSVMAlloc returned NULL".into(), cl::CL_SUCCESS, conclusion));
            }
        },
    )
}
