//! Says why a call failed.

use clgdb_api::Entry;
use clgdb_api::names::error_name;
use clgdb_model::finding::{Finding, Kind, Severity};
use opencl_sys as cl;

use super::build_error;
use crate::call::Call;
use crate::debugger;
use crate::launch::rules;
use crate::track::commands::Pending;

/// Whether a failure is the usual way to ask what there is.
pub fn is_probing(call: &Call) -> bool {
    match call.code() {
        cl::CL_DEVICE_NOT_FOUND | cl::CL_PLATFORM_NOT_FOUND_KHR | cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE => {
            true
        }
        cl::CL_INVALID_VALUE | cl::CL_INVALID_OPERATION => {
            matches!(
                call.entry(),
                Entry::clGetPlatformInfo | Entry::clGetDeviceInfo | Entry::clGetKernelWorkGroupInfo
            )
        }
        _ => false,
    }
}

/// Reports a failed call, unless a check has.
pub fn explain(call: &mut Call) {
    if call.is_explained() || build_error::explain(call) || !call.config.checks(Kind::ApiError) {
        return;
    }
    let broken = rules::check(call).err().filter(|broken| broken.code == call.code());
    let reason = broken.map_or(String::new(), |broken| format!(": {}", broken.reason));
    let mut finding = Finding::new(
        Kind::ApiError,
        format!("{} failed with {}{reason}", call.entry(), error_name(call.code())),
    );
    finding.code = Some(call.code());
    if is_probing(call) {
        finding.severity = Severity::Note;
    }
    call.report(finding);
}

/// Reports a command that was enqueued well and failed later. `call` is the one that found out.
pub fn explain_failed_command(call: &mut Call, pending: &Pending, status: i32) {
    call.news().failed_command.get_or_insert_with(|| debugger::failure(pending.entry(), status));
    if let Some(stack) = pending.command.created().filter(|_| call.config.checks(Kind::ApiError)) {
        let message = format!("the command of {} failed with {}", pending.entry(), error_name(status));
        let mut finding = Finding::new(Kind::ApiError, message);
        (finding.call, finding.code) = (Some(pending.entry().name().into()), Some(status));
        finding.related.push(call.stack.related(format!("the failure showed at this {}", call.entry())));
        call.report_at(stack, finding);
    }
}
