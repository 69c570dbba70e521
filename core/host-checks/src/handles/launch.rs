//! Arguments that were released between `clSetKernelArg` and the launch.

use clgdb_model::finding::{Finding, Kind};
use clgdb_model::shared::ArgumentState;
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::{Call, Kernel, Phase, Stage};
use opencl_sys as cl;

pub fn stage() -> Stage {
    Stage::new(
        Phase::Validate,
        |entry, config| entry.is_launch() && config.checks(Kind::UseAfterRelease),
        |call| {
            if let Some(kernel) = call.launched_kernel()
                && let Some(index) =
                    kernel.state().and_then(|state| state.arguments.iter().position(|it| is_gone(call, it)))
            {
                refuse(call, kernel, index);
            }
        },
    )
}

/// An SVM pointer is only an address, which a new allocation may have made good again.
#[inline]
fn is_gone(call: &Call, argument: &Argument) -> bool {
    argument.object.is_some_and(|object| object.alive().is_none())
        && !(argument.state == ArgumentState::SvmPointer
            && argument.word().and_then(|pointer| call.process.allocations.target_of(pointer)).is_some())
}

#[cold]
fn refuse(call: &mut Call, kernel: Kernel, index: usize) {
    let argument = kernel.state().and_then(|state| state.arguments.get(index).cloned());
    let Some(Argument { object: Some(object), set_by, .. }) = argument else { return };
    let message =
        format!("{} is {}, which was released before this launch", kernel.argument_title(index), object.id);
    let mut finding = Finding::new(Kind::UseAfterRelease, message);
    if let Some(record) = object.remembered() {
        finding = super::with_life_of(record, finding);
    }
    finding.related.extend(set_by.map(|stack| stack.related(format!("argument {index} was set here"))));
    finding.help =
        Some("a kernel does not keep its arguments alive; release this one after the launch".into());
    call.refuse(cl::CL_INVALID_KERNEL_ARGS, finding);
}
