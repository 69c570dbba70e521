//! Applies the specification's rules to a launch. One that breaks a rule goes to the driver, to be refused there.

use clgdb_api::Handle;
use clgdb_driver::query;
use clgdb_model::finding::KernelContext;
use clgdb_model::launch::NdRange;
use clgdb_model::program::Device as DeviceInfo;
use clgdb_model::quirks::Quirk;
use clgdb_model::shared::ArgumentState;
use clgdb_model::text::joined;
use clgdb_rules::launch::{Broken, KernelLimits, Rules, require};
use opencl_sys as cl;

use crate::call::Call;
use crate::kinds::{Device, Kernel, Memory, Queue};
use crate::registry::Object;

/// A launch's queue, device and kernel.
pub fn participants(call: &Call) -> Option<(Queue, Device, Kernel)> {
    let queue = call.queue()?;
    Some((queue, queue.device()?, call.launched_kernel()?))
}

/// For a stage that comes after the launch has been counted: which launch the call is.
pub fn context_of(call: &Call) -> Option<KernelContext> {
    let (_, device, kernel) = participants(call)?;
    Some(KernelContext::new(kernel.name(), device.name(), kernel.launch_count()))
}

/// The launch's work-items; `None` if it has none, or the call is no launch.
pub fn check(call: &Call) -> Result<Option<NdRange>, Broken> {
    check_with(call, None)
}

/// [`check`], with the local size that the driver chooses if the call gives none.
pub fn check_with(call: &Call, chosen: Option<[u64; 3]>) -> Result<Option<NdRange>, Broken> {
    let mut broken = Vec::new();
    let outcome = examine(call, chosen, &mut broken);
    broken.into_iter().next().map_or(outcome, Err)
}

/// Every rule that the launch breaks, where [`check`] gives the first.
pub fn all_broken(call: &Call) -> Vec<Broken> {
    let mut broken = Vec::new();
    let last = examine(call, None, &mut broken).err();
    broken.into_iter().chain(last).collect()
}

/// Adds broken rules to `broken`, and ends with an error at one that makes the rest meaningless.
fn examine(
    call: &Call,
    chosen: Option<[u64; 3]>,
    broken: &mut Vec<Broken>,
) -> Result<Option<NdRange>, Broken> {
    let Some((queue, device, kernel)) = participants(call) else { return Ok(None) };
    let Some(limits) = device.info() else { return Ok(None) };
    require(queue.shares_context_with(*kernel), cl::CL_INVALID_CONTEXT, || {
        let context = |object: Object| object.context_id().map_or("no context".into(), |id| id.to_string());
        format!("{} belongs to {}, but {} to {}", queue.id(), context(*queue), kernel.id(), context(*kernel))
    })?;
    let build = kernel.program().and_then(|program| program.build_for(device));
    require(build.is_some(), cl::CL_INVALID_PROGRAM_EXECUTABLE, || {
        format!("the program of {} was not built for {} ({})", kernel.id(), device.id(), limits.name)
    })?;
    broken.extend(check_arguments(kernel, &limits).err());
    let kernel = kernel_limits(kernel, device, &limits);
    Rules { kernel, chosen, limits: &limits, code: call.code() }.examine(call.args(), broken)
}

fn kernel_limits(kernel: Kernel, device: Device, limits: &DeviceInfo) -> KernelLimits {
    let ask = |name| query::value::<u64>(query::work_group(kernel.handle(), device.handle()), name);
    let most_items = ask(cl::CL_KERNEL_WORK_GROUP_SIZE);
    let are_false = Quirk::MayStateFalseKernelLimits.affects(limits)
        && most_items == ask(cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    KernelLimits {
        required_group: required_group(kernel.handle(), device.handle()),
        most_items: most_items.filter(|_| !are_false).unwrap_or(limits.max_work_group_size),
        local_bytes: ask(cl::CL_KERNEL_LOCAL_MEM_SIZE).filter(|_| !are_false).unwrap_or(0),
        may_be_uneven: may_be_uneven(kernel, device),
    }
}

/// Whether the local size need not divide the global size.
pub fn may_be_uneven(kernel: Kernel, device: Device) -> bool {
    let build = || kernel.program()?.build_for(device);
    device.info().is_some_and(|limits| limits.non_uniform_groups)
        && build().is_some_and(|(build, _)| build.allows_uneven_groups())
}

/// From `reqd_work_group_size`.
pub fn required_group(kernel: Handle, device: Handle) -> Option<[u64; 3]> {
    query::value::<[u64; 3]>(query::work_group(kernel, device), cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
        .filter(|size| size[0] != 0)
}

fn check_arguments(kernel: Kernel, limits: &DeviceInfo) -> Result<(), Broken> {
    let (arguments, name) = (kernel.arguments(), |index| kernel.argument_label(index));
    let unset = arguments.iter().enumerate().filter(|(_, argument)| argument.state == ArgumentState::Unset);
    let unset: Vec<_> = unset.map(|(index, _)| name(index)).collect();
    require(unset.is_empty(), cl::CL_INVALID_KERNEL_ARGS, || {
        let (noun, verb) = if unset.len() == 1 { ("argument", "is") } else { ("arguments", "are") };
        format!("{noun} {} of kernel {} {verb} not set", joined(&unset, ", "), kernel.name())
    })?;
    // With one device, the driver had its say when it made the sub-buffer, and NVIDIA's takes any offset.
    if kernel.context_devices().len() <= 1 {
        return Ok(());
    }
    for (index, object) in
        arguments.iter().enumerate().filter_map(|(index, set)| Some((index, set.live::<Memory>()?)))
    {
        let (offset, alignment) = (object.offset(), limits.base_address_alignment.max(1));
        require(offset.is_multiple_of(alignment), cl::CL_MISALIGNED_SUB_BUFFER_OFFSET, || {
            format!(
                "argument {}, {}, starts at byte {offset}, but the device needs a multiple of {alignment}",
                name(index),
                object.id()
            )
        })?;
    }
    Ok(())
}
