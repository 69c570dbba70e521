//! The rules for the `clGet*Info` calls.

use clgdb_api::Entry;
use clgdb_api::names::constant_name;
use clgdb_driver as driver;
use clgdb_model::text::counted;
use clgdb_objects::Call;
use opencl_sys as cl;

use super::Inquiry;
use clgdb_rules::{Reason, rule};

pub fn examine(inquiry: &mut Inquiry) {
    let (call, entry) = (inquiry.call, inquiry.call.entry());
    if !entry.name().starts_with("clGet") || call.has_doubtful_handle {
        return;
    }
    if entry == Entry::clGetGLContextInfoKHR {
        let reason = Reason::new(call.code(), "this platform cannot share with that OpenGL context".into());
        let is_refusal = [cl::CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, cl::CL_INVALID_OPERATION];
        return inquiry.add(is_refusal.contains(&call.code()).then_some(reason)).probing();
    }
    let is_for_device_queue = call.word("param_name") == Some(cl::CL_QUEUE_SIZE as usize);
    rule!(
        inquiry,
        is_for_device_queue,
        CL_INVALID_COMMAND_QUEUE,
        "only a queue on the device has a CL_QUEUE_SIZE"
    )
    .probing();
    let lacks_feature = inquiry.gave(cl::CL_INVALID_OPERATION);
    rule!(inquiry, lacks_feature, CL_INVALID_OPERATION, "the driver does not offer this query").probing();
    if let Some(name) = call.word("param_name").filter(|_| inquiry.gave(cl::CL_INVALID_VALUE)) {
        refused_query(inquiry, &constant_name(name as u32));
    }
}

fn refused_query(inquiry: &mut Inquiry, name: &str) {
    let (call, entry) = (inquiry.call, inquiry.call.entry());
    if let Some(needed) = answer_size(call) {
        let room = call.word("param_value_size").unwrap_or(0);
        let (is_short, needed) = (room < needed, counted(needed as u64, "byte"));
        return rule!(
            inquiry,
            is_short,
            CL_INVALID_VALUE,
            "{name} needs {needed}, but param_value_size is {room}"
        )
        .help("with param_value NULL, the call gives the size in param_value_size_ret");
    }
    let is_misplaced =
        name.starts_with("CL_") && !own_prefixes(entry).iter().any(|own| name.starts_with(own));
    rule!(inquiry, is_misplaced, CL_INVALID_VALUE, "{name} is not one of this function's queries");
    // A sub-group query may also fail for its input.
    if call.entry().position("input_value").is_none() {
        rule!(inquiry, true, CL_INVALID_VALUE, "the driver has no answer to query {name}").probing();
    }
}

fn own_prefixes(entry: Entry) -> &'static [&'static str] {
    match entry {
        Entry::clGetPlatformInfo => &["CL_PLATFORM_"],
        Entry::clGetDeviceInfo => &["CL_DEVICE_", "CL_DRIVER_"],
        Entry::clGetContextInfo => &["CL_CONTEXT_"],
        Entry::clGetCommandQueueInfo => &["CL_QUEUE_"],
        Entry::clGetMemObjectInfo => &["CL_MEM_"],
        Entry::clGetImageInfo => &["CL_IMAGE_"],
        Entry::clGetPipeInfo => &["CL_PIPE_"],
        Entry::clGetSamplerInfo => &["CL_SAMPLER_"],
        Entry::clGetProgramInfo => &["CL_PROGRAM_"],
        Entry::clGetProgramBuildInfo => &["CL_PROGRAM_BUILD_", "CL_PROGRAM_BINARY_TYPE"],
        Entry::clGetKernelArgInfo => &["CL_KERNEL_ARG_"],
        Entry::clGetKernelInfo | Entry::clGetKernelWorkGroupInfo => &["CL_KERNEL_"],
        Entry::clGetEventInfo => &["CL_EVENT_"],
        Entry::clGetEventProfilingInfo => &["CL_PROFILING_"],
        _ => &["CL_"],
    }
}

/// Asks the same again, for the size alone.
fn answer_size(call: &Call) -> Option<usize> {
    if let Some(answer) = clgdb_driver::disguise::answer(&call.config.settings, call.args()) {
        return Some(answer.len());
    }
    call.entry().position("param_value_size_ret")?;
    let (index, mut args, mut size) = (call.entry().position("param_value_size")?, *call.args(), 0usize);
    // SAFETY: the size, the value and the size returned follow one another, and `size` outlives the call.
    unsafe { args.words_mut()[index..index + 3].copy_from_slice(&[0, 0, &raw mut size as usize]) };
    driver::run(args).ok().map(|()| size)
}
