//! The rules for making programs and for starting their builds. A build that fails is a `build-error`.

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_driver::query;
use clgdb_model::object::ProgramOrigin;
use clgdb_model::spirv;
use clgdb_objects::{Device, Kernel, Program};
use opencl_sys as cl;

use super::Inquiry;
use clgdb_rules::rule;

pub fn examine(inquiry: &mut Inquiry) {
    match *inquiry.call.args() {
        Args::clCreateProgramWithSource { count, strings, .. } => {
            rule!(inquiry, count == 0, CL_INVALID_VALUE, "count is 0");
            filled(inquiry, "strings", strings, count, "NULL");
        }
        Args::clCreateProgramWithBinary { num_devices, lengths, binaries, .. } => {
            filled(inquiry, "lengths", lengths, num_devices, "0");
            filled(inquiry, "binaries", binaries, num_devices, "NULL");
        }
        Args::clCreateProgramWithIL { il, length, .. }
        | Args::clCreateProgramWithILKHR { il, length, .. } => {
            intermediate(inquiry, il, length);
        }
        Args::clCreateProgramWithBuiltInKernels { num_devices, devices, kernel_names, .. } => {
            built_in(inquiry, devices.items(num_devices).collect(), kernel_names);
        }
        Args::clBuildProgram { program, .. } | Args::clCompileProgram { program, .. } => {
            inquiry.call.get::<Program>(program).into_iter().for_each(|program| build(inquiry, program));
        }
        Args::clLinkProgram { num_input_programs, input_programs, .. } => {
            link(inquiry, input_programs.items(num_input_programs).collect());
        }
        Args::clGetProgramInfo { program, .. } if inquiry.gave(cl::CL_INVALID_PROGRAM_EXECUTABLE) => {
            executable(inquiry, program);
        }
        _ => {}
    }
}

/// A list in which nothing may be missing.
fn filled(inquiry: &mut Inquiry, name: &str, list: Ptr<usize>, count: usize, nothing: &str) {
    rule!(inquiry, list.is_null(), CL_INVALID_VALUE, "{name} is NULL");
    if let Some(index) = list.items(count).position(|item| item == 0) {
        rule!(inquiry, true, CL_INVALID_VALUE, "{name}[{index}] is {nothing}");
    }
}

fn intermediate(inquiry: &mut Inquiry, il: Ptr<u8>, length: usize) {
    let takes =
        |device: &Device| !query::text(query::device(device.handle()), cl::CL_DEVICE_IL_VERSION).is_empty();
    let devices = inquiry.call.devices();
    let takes_none = !devices.is_empty() && !devices.iter().any(takes);
    rule!(
        inquiry,
        takes_none,
        CL_INVALID_OPERATION,
        "the device takes no intermediate language: its CL_DEVICE_IL_VERSION is empty"
    );
    rule!(inquiry, il.is_null(), CL_INVALID_VALUE, "il is NULL");
    rule!(inquiry, length == 0, CL_INVALID_VALUE, "length is 0");
    if let Some(first) = (length >= 4).then(|| il.cast::<u32>().get()).flatten() {
        let is_other = first != spirv::MAGIC && first.swap_bytes() != spirv::MAGIC;
        rule!(inquiry, is_other, CL_INVALID_VALUE, "il starts with {first:#010x}, so it is not SPIR-V");
    }
}

fn built_in(inquiry: &mut Inquiry, devices: Vec<Handle>, names: Ptr<u8>) {
    rule!(inquiry, names.is_null(), CL_INVALID_VALUE, "kernel_names is NULL");
    let known = devices.into_iter().filter(|device| inquiry.call.get::<Device>(*device).is_some());
    let lists: Vec<_> =
        known.map(|each| query::text(query::device(each), cl::CL_DEVICE_BUILT_IN_KERNELS)).collect();
    for name in names.text().split_terminator(';').map(str::trim) {
        let is_lacking = !lists.iter().flat_map(|list| list.split(';')).any(|offered| offered.trim() == name);
        rule!(
            inquiry,
            is_lacking,
            CL_INVALID_VALUE,
            "`{name}` is not among the device's CL_DEVICE_BUILT_IN_KERNELS"
        );
    }
}

/// One number about a program's build, for each of its devices.
fn of_builds(program: Program, name: u32) -> Vec<i32> {
    let devices = query::list::<Handle>(query::program(program.handle()), cl::CL_PROGRAM_DEVICES);
    devices
        .into_iter()
        .filter_map(|device| query::value(query::build(program.handle(), device), name))
        .collect()
}

fn build(inquiry: &mut Inquiry, program: Program) {
    let id = program.id();
    let is_own = |kernel: &Kernel| kernel.keeper().is_some_and(|keeper| keeper.id() == id);
    if let Some(kernel) = inquiry.call.process.registry.all::<Kernel>().find(is_own) {
        rule!(
            inquiry,
            true,
            CL_INVALID_OPERATION,
            "{id} still has {}, so it cannot be built again",
            kernel.id()
        );
    }
    let is_busy = of_builds(program, cl::CL_PROGRAM_BUILD_STATUS).contains(&cl::CL_BUILD_IN_PROGRESS);
    rule!(inquiry, is_busy, CL_INVALID_OPERATION, "an earlier build of {id} has not finished");
    let is_compile = inquiry.call.entry() == Entry::clCompileProgram;
    let origin = program.origin();
    let has_source = matches!(origin, Some(ProgramOrigin::Source | ProgramOrigin::Il));
    rule!(inquiry, is_compile && !has_source, CL_INVALID_OPERATION, "{id} has no source to compile");
    let is_linked = origin == Some(ProgramOrigin::Linked);
    rule!(inquiry, is_linked, CL_INVALID_OPERATION, "{id} was made by clLinkProgram, so it cannot be built");
    if let Args::clCompileProgram { num_input_headers: 1.., header_include_names, .. } = *inquiry.call.args()
    {
        rule!(inquiry, header_include_names.is_null(), CL_INVALID_VALUE, "header_include_names is NULL");
    }
    for device in inquiry.call.devices() {
        let lacks_compiler = has_source && device.number(cl::CL_DEVICE_COMPILER_AVAILABLE) == Some(0);
        rule!(inquiry, lacks_compiler, CL_COMPILER_NOT_AVAILABLE, "{} has no compiler", device.label());
    }
}

fn link(inquiry: &mut Inquiry, inputs: Vec<Handle>) {
    let parts = [cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, cl::CL_PROGRAM_BINARY_TYPE_LIBRARY];
    for input in inputs {
        let Some(input) = inquiry.call.get::<Program>(input) else { continue };
        let types = of_builds(input, cl::CL_PROGRAM_BINARY_TYPE);
        let is_no_part = !types.is_empty() && !types.iter().any(|kind| parts.contains(&(*kind as u32)));
        rule!(
            inquiry,
            is_no_part,
            CL_INVALID_OPERATION,
            "{} is neither a compiled object nor a library",
            input.id()
        )
        .help("a link takes what clCompileProgram has compiled, not what clBuildProgram has built");
    }
}

/// Kernels come only from a program that is built.
pub fn executable(inquiry: &mut Inquiry, program: Handle) {
    let Some(program) = inquiry.call.get::<Program>(program) else { return };
    let (id, statuses) = (program.id(), of_builds(program, cl::CL_PROGRAM_BUILD_STATUS));
    let is_built = |kind: &i32| *kind as u32 == cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    let text = match () {
        () if program.latest_build().is_none() => "has not been built",
        () if statuses.contains(&cl::CL_BUILD_IN_PROGRESS) => "is still being built",
        () if statuses.contains(&cl::CL_BUILD_ERROR) => "failed to build",
        () if !of_builds(program, cl::CL_PROGRAM_BINARY_TYPE).iter().any(is_built) => {
            "is compiled, but not linked"
        }
        () => return,
    };
    rule!(
        inquiry,
        inquiry.gave(cl::CL_INVALID_PROGRAM_EXECUTABLE),
        CL_INVALID_PROGRAM_EXECUTABLE,
        "{id} {text}"
    );
}
