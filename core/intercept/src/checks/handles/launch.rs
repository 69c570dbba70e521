//! Arguments that were released between `clSetKernelArg` and the launch.

use clgdb_api::{Args, Entry};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::shared::ArgumentState;
use opencl_sys as cl;

use crate::call::Call;
use crate::checks::arguments;
use crate::registry::Object;
use crate::stages::Stage;
use crate::track::indirect;
use crate::track::kernel::Argument;

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| {
        matches!(entry, Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask)
            && wishes.checks(Kind::UseAfterRelease)
    },
    run: |call| {
        if let Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } = *call.args
            && let Some(kernel) = call.object(kernel)
            && let Some(index) = kernel.kernel().and_then(|state| state.arguments.iter().position(is_gone))
        {
            refuse(call, kernel, index);
        }
    },
};

/// An SVM pointer is only an address, which a new allocation may have made good again.
#[inline]
fn is_gone(argument: &Argument) -> bool {
    argument.object.is_some_and(|object| object.alive().is_none())
        && !(argument.state == ArgumentState::SvmPointer
            && argument.word().and_then(indirect::target_of).is_some())
}

#[cold]
fn refuse(call: &mut Call, kernel: &'static Object, index: usize) {
    let argument = kernel.kernel().and_then(|state| state.arguments.get(index).cloned());
    let Some(Argument { object: Some(object), set_by, .. }) = argument else { return };
    let message =
        format!("{} is {}, which was released before this launch", arguments::name(kernel, index), object.id);
    let mut finding = Finding::new(Kind::UseAfterRelease, message);
    if let Some(record) = object.record() {
        finding = super::with_life_of(record, finding);
    }
    finding.related.extend(set_by.map(|stack| stack.related(format!("argument {index} was set here"))));
    finding.help =
        Some("a kernel does not keep its arguments alive; release this one after the launch".into());
    call.refuse(cl::CL_INVALID_KERNEL_ARGS, finding);
}
