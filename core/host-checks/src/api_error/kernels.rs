//! The rules for making kernels, setting their arguments and launching them.

use clgdb_api::{Args, Handle, Ptr};
use clgdb_driver::query;
use clgdb_model::finding::Kind;
use clgdb_model::program::{AddressSpace, ParameterKind};
use clgdb_model::text::{counted, did_you_mean, joined};
use clgdb_objects::commands::launch_rules;
use clgdb_objects::{Call, Kernel, Memory, Object, Phase, Program, Stage};
use opencl_sys as cl;

use super::Inquiry;
use super::{common, programs};
use crate::arguments;
use clgdb_rules::{Reason, rule};

pub fn examine(inquiry: &mut Inquiry) {
    match *inquiry.call.args() {
        Args::clCreateKernel { program, kernel_name, .. } => {
            programs::executable(inquiry, program);
            name(inquiry, program, kernel_name);
        }
        Args::clCreateKernelsInProgram { program, num_kernels, kernels, .. } => {
            programs::executable(inquiry, program);
            let count = inquiry.call.get(program).map_or(0, |program: Program| program.kernel_names().len());
            let is_short = !kernels.is_null() && num_kernels < count;
            rule!(
                inquiry,
                is_short,
                CL_INVALID_VALUE,
                "num_kernels is {num_kernels}, but the program has {count}"
            );
        }
        Args::clSetKernelArg { kernel, arg_index, .. }
        | Args::clSetKernelArgSVMPointer { kernel, arg_index, .. }
        | Args::clGetKernelArgInfo { kernel, arg_index, .. } => {
            if let Some(kernel) = inquiry.call.get::<Kernel>(kernel) {
                argument(inquiry, kernel, arg_index);
            }
        }
        Args::clGetKernelWorkGroupInfo { device: Handle::NULL, .. } => {
            let count = inquiry.call.devices().len();
            rule!(
                inquiry,
                count > 1,
                CL_INVALID_DEVICE,
                "device is NULL, but the kernel has {count} devices"
            );
        }
        Args::clEnqueueNDRangeKernel { .. } | Args::clEnqueueTask { .. } => launch(inquiry),
        Args::clEnqueueNativeKernel { user_func, args, cb_args, .. } => {
            native(inquiry, user_func, args, cb_args)
        }
        _ => {}
    }
}

fn name(inquiry: &mut Inquiry, program: Handle, name: Ptr<u8>) {
    const LISTED: usize = 12;
    rule!(inquiry, name.is_null(), CL_INVALID_VALUE, "kernel_name is NULL");
    let Some(program) = inquiry.call.get::<Program>(program) else { return };
    let (id, name, known) = (program.id(), name.text(), program.kernel_names());
    let hint = match did_you_mean(&name, known.iter().map(String::as_str)) {
        _ if known.is_empty() => ", nor any other".into(),
        hint if !hint.is_empty() => hint,
        _ if known.len() > LISTED => format!("; it has {} and more", joined(&known[..LISTED], ", ")),
        _ => format!("; it has {}", joined(&known, ", ")),
    };
    let is_lacking = !known.contains(&name) && inquiry.gave(cl::CL_INVALID_KERNEL_NAME);
    let added = rule!(inquiry, is_lacking, CL_INVALID_KERNEL_NAME, "{id} has no kernel `{name}`{hint}");
    // PyOpenCL takes any attribute that a program lacks, such as `_source`, for a kernel's name.
    if name.starts_with('_') && !hint.contains('?') {
        added.probing();
    }
}

fn argument(inquiry: &mut Inquiry, kernel: Kernel, index: usize) {
    let (name, count) = (kernel.name(), kernel.argument_count());
    rule!(
        inquiry,
        index >= count,
        CL_INVALID_ARG_INDEX,
        "arg_index is {index}, but kernel {} has {}, counted from 0",
        name,
        counted(count as u64, "parameter")
    )
    .related(|| arguments::declared_here(kernel));
    if let Args::clSetKernelArg { arg_size, arg_value, .. } = *inquiry.call.args() {
        let code = inquiry.call.code();
        let mismatch = arguments::mismatch_text(inquiry.call, kernel, index, arg_size, arg_value);
        inquiry
            .add(mismatch.map(|text| Reason::new(code, text)))
            .related(|| arguments::declared_here(kernel));
        rule!(
            inquiry,
            inquiry.gave(cl::CL_INVALID_ARG_SIZE),
            CL_INVALID_ARG_SIZE,
            "parameter {index} of kernel {} does not take {}",
            name,
            counted(arg_size as u64, "byte")
        )
        .fallback();
    }
}

fn launch(inquiry: &mut Inquiry) {
    let Some((_, _, kernel)) = launch_rules::participants(inquiry.call) else { return };
    for broken in launch_rules::all_broken(inquiry.call) {
        let added = inquiry.add(Some(Reason::new(broken.code, broken.reason)));
        match broken.help {
            Some(help) => added.help(help),
            None => added.related(|| arguments::declared_here(kernel)),
        }
    }
    let values = kernel.arguments();
    let most = inquiry.limit(cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).unwrap_or(u64::MAX);
    for (index, value) in values.iter().enumerate() {
        let Some(object) = value.live::<Object>() else { continue };
        let set_here = || value.set_by.map(|stack| stack.related(format!("argument {index} was set here")));
        let apart = common::apart(*kernel, object).map(|text| Reason::new(cl::CL_INVALID_CONTEXT, text));
        inquiry.add(apart).related(set_here);
        let parameter = kernel.signature().and_then(|signature| signature.parameters.get(index));
        let is_constant = parameter.is_some_and(|found| {
            matches!(found.kind, ParameterKind::Pointer { space: AddressSpace::Constant, .. })
        });
        let size = object.cast().map_or(0, Memory::size);
        rule!(
            inquiry,
            is_constant && size > most,
            CL_OUT_OF_RESOURCES,
            "constant argument {index} is {}, whose {size} bytes are over the device's \
             CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE of {most}",
            object.id()
        )
        .related(set_here);
    }
}

/// PoCL accepts a launch that needs more local memory than there is, and then aborts.
pub fn local_memory_stage() -> Stage {
    Stage::new(
        Phase::Validate,
        |entry, config| entry.is_launch() && config.checks(Kind::ApiError),
        |call| {
            if lacks_local_memory(call) == Some(true)
                && launch_rules::check(call).is_err_and(|broken| broken.code == cl::CL_OUT_OF_RESOURCES)
                && !clgdb_driver::has_lost_facts()
            {
                call.finish_with(cl::CL_OUT_OF_RESOURCES);
            }
        },
    )
}

#[inline]
fn lacks_local_memory(call: &Call) -> Option<bool> {
    /// Some drivers count a few bytes of their own, and still run the kernel.
    const SLACK: u64 = 1024;
    let (queue, device, kernel) = launch_rules::participants(call).filter(|_| !call.has_doubtful_handle)?;
    (kernel.state()?.fits_local_memory_of != Some(device.id()) && kernel.shares_context_with(*queue))
        .then_some(())?;
    let needed: u64 =
        query::value(query::work_group(kernel.handle(), device.handle()), cl::CL_KERNEL_LOCAL_MEM_SIZE)?;
    let lacks = needed.saturating_sub(SLACK) > device.info()?.local_memory_size;
    kernel.state()?.fits_local_memory_of = (!lacks).then(|| device.id());
    Some(lacks)
}

fn native(inquiry: &mut Inquiry, function: usize, args: Ptr<u8>, size: usize) {
    rule!(inquiry, function == 0, CL_INVALID_VALUE, "user_func is NULL");
    rule!(inquiry, args.is_null() && size > 0, CL_INVALID_VALUE, "cb_args is {size}, but args is NULL");
    rule!(inquiry, !args.is_null() && size == 0, CL_INVALID_VALUE, "cb_args is 0, but args is not NULL");
    let abilities = inquiry.limit(cl::CL_DEVICE_EXECUTION_CAPABILITIES);
    let cannot = abilities.is_some_and(|bits| bits & cl::CL_EXEC_NATIVE_KERNEL == 0);
    rule!(inquiry, cannot, CL_INVALID_OPERATION, "the device cannot run native kernels");
}
