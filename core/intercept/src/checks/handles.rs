//! Refuses handles that are garbage, of the wrong kind or released, on which a driver would crash.

use clgdb_api::roles::Wanted;
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::call::{Call, HandleUse};
use crate::entry::lookup;
use crate::track::devices;

/// Runs before the stages, for a call with a doubtful handle.
#[cold]
pub fn examine(call: &mut Call) {
    for used in call.handles().into_iter().filter(|used| !used.handle.is_null()) {
        let is_device = matches!(used.wanted, Wanted::Only(ObjectKind::Platform | ObjectKind::Device));
        if is_device && call.find(used.handle).is_none() {
            devices::discover(call);
        }
        if let Some(finding) = fault(call, used).filter(|finding| call.config.checks(finding.kind)) {
            return call.refuse(error_code(used), finding);
        }
    }
}

fn fault(call: &Call, used: HandleUse) -> Option<Finding> {
    let subject = format!("{} of {}", used.parameter, call.entry());
    let Some(object) = call.find(used.handle) else {
        let message = format!("{subject} is {:#x}, which is no OpenCL object", used.handle.0);
        return (!lookup::has_foreign_functions()).then(|| Finding::new(Kind::InvalidHandle, message));
    };
    let id = object.id();
    let mut finding = match used.wanted {
        _ if !object.is_alive() => {
            Finding::new(Kind::UseAfterRelease, format!("{subject} is {id}, which has been released"))
        }
        wanted if wanted.accepts(id.kind) => return None,
        _ => Finding::new(Kind::InvalidHandle, format!("{subject} is {id}, an object of the wrong kind")),
    };
    finding.related.extend(object.created().map(|stack| stack.related(format!("{id} was created here"))));
    finding.related.extend(object.released().map(|stack| stack.related(format!("{id} was released here"))));
    Some(finding)
}

fn error_code(used: HandleUse) -> i32 {
    match used.wanted {
        Wanted::Only(ObjectKind::Platform) => cl::CL_INVALID_PLATFORM,
        Wanted::Only(ObjectKind::Device) => cl::CL_INVALID_DEVICE,
        Wanted::Only(ObjectKind::Context) => cl::CL_INVALID_CONTEXT,
        Wanted::Only(ObjectKind::Queue) => cl::CL_INVALID_COMMAND_QUEUE,
        Wanted::Only(ObjectKind::Sampler) => cl::CL_INVALID_SAMPLER,
        Wanted::Only(ObjectKind::Program) => cl::CL_INVALID_PROGRAM,
        Wanted::Only(ObjectKind::Kernel) => cl::CL_INVALID_KERNEL,
        Wanted::Only(ObjectKind::Event) if used.position.is_some() => cl::CL_INVALID_EVENT_WAIT_LIST,
        Wanted::Only(ObjectKind::Event) => cl::CL_INVALID_EVENT,
        _ => cl::CL_INVALID_MEM_OBJECT,
    }
}
