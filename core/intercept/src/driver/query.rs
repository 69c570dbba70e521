//! The `clGet*Info` calls, with their size-then-value pattern written once.

use bytemuck::Pod;
use clgdb_api::{Args, Handle, Ptr};

use super::{callbacks, run, trouble};

/// One object's `clGet*Info` call, lacking only the name, the size, the value and the size returned.
pub trait Query: Fn(usize, usize, Ptr<u8>, Ptr<usize>) -> Args {}

impl<F: Fn(usize, usize, Ptr<u8>, Ptr<usize>) -> Args> Query for F {}

macro_rules! queries {
    ($($name:ident: $entry:ident($($object:ident),*);)*) => {$(
        pub fn $name($($object: Handle),*) -> impl Query + Copy {
            move |param_name, param_value_size, param_value, param_value_size_ret| {
                Args::$entry { $($object,)* param_name, param_value_size, param_value, param_value_size_ret }
            }
        }
    )*};
}

queries! {
    platform: clGetPlatformInfo(platform);
    device: clGetDeviceInfo(device);
    context: clGetContextInfo(context);
    queue: clGetCommandQueueInfo(queue);
    memory: clGetMemObjectInfo(memobj);
    image: clGetImageInfo(image);
    sampler: clGetSamplerInfo(sampler);
    program: clGetProgramInfo(program);
    build: clGetProgramBuildInfo(program, device);
    kernel: clGetKernelInfo(kernel);
    work_group: clGetKernelWorkGroupInfo(kernel, device);
    event: clGetEventInfo(event);
    command_buffer: clGetCommandBufferInfoKHR(command_buffer);
    profiling: clGetEventProfilingInfo(event);
}

/// `cl_name_version`.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct NameVersion {
    pub version: u32,
    pub name: [u8; 64],
}

pub fn parameter(kernel: Handle, arg_index: usize) -> impl Query + Copy {
    move |param_name, param_value_size, param_value, param_value_size_ret| Args::clGetKernelArgInfo {
        kernel,
        arg_index,
        param_name,
        param_value_size,
        param_value,
        param_value_size_ret,
    }
}

pub fn value<T: Pod>(query: impl Query, name: u32) -> Option<T> {
    let mut value = T::zeroed();
    run(query(name as usize, size_of::<T>(), Ptr::from(&mut value).cast(), Ptr::NULL)).ok()?;
    Some(value)
}

/// Empty when the query fails.
pub fn list<T: Pod>(query: impl Query, name: u32) -> Vec<T> {
    let mut size = 0;
    if run(query(name as usize, 0, Ptr::NULL, (&mut size).into())).is_err() || size == 0 {
        return Vec::new();
    }
    let mut items = vec![T::zeroed(); size.div_ceil(size_of::<T>())];
    let filled = run(query(name as usize, size, Ptr::from(&mut items[..]).cast(), Ptr::NULL));
    filled.map_or(Vec::new(), |()| items)
}

/// Empty when the query fails.
pub fn text(query: impl Query, name: u32) -> String {
    until_null(&list(query, name))
}

pub fn until_null(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

/// An event's execution status. One that cannot be asked counts as complete, unless the driver is in trouble:
/// then the command may still use its memory.
pub fn event_status(handle: Handle) -> i32 {
    use opencl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_RUNNING};
    callbacks::status_of(handle)
        .or_else(|| value(event(handle), CL_EVENT_COMMAND_EXECUTION_STATUS))
        .unwrap_or_else(|| if trouble::records_have_gaps() { CL_RUNNING } else { CL_COMPLETE })
}

pub fn platforms() -> Vec<Handle> {
    handles(|num_entries, platforms, num_platforms| Args::clGetPlatformIDs {
        num_entries,
        platforms,
        num_platforms,
    })
}

pub fn devices(platform: Handle, type_bits: u64) -> Vec<Handle> {
    let device_type = type_bits as usize;
    handles(|num_entries, devices, num_devices| Args::clGetDeviceIDs {
        platform,
        device_type,
        num_entries,
        devices,
        num_devices,
    })
}

/// The answer of a `clGet*IDs` call, which `args` makes from the room, the handles and their count.
fn handles(args: impl Fn(usize, Ptr<Handle>, Ptr<u32>) -> Args) -> Vec<Handle> {
    let mut count = 0;
    let _ = run(args(0, Ptr::NULL, (&mut count).into()));
    let mut handles = vec![Handle::NULL; count as usize];
    if count == 0 || run(args(handles.len(), (&mut handles[..]).into(), Ptr::NULL)).is_err() {
        handles.clear();
    }
    handles
}
