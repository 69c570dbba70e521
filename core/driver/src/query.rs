//! The `clGet*Info` calls, with their size-then-value pattern written once.

use bytemuck::Pod;
use clgdb_api::{Args, Handle, PtrMut};
use opencl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_INVALID_OPERATION, CL_RUNNING};

use crate::outcome::outcome;
use crate::state::has_lost_facts;
use crate::{callbacks, dispatch};

/// One object's `clGet*Info` call, lacking only the name, the size, the value and the size returned.
pub trait Query: for<'a> Fn(usize, usize, PtrMut<'a, u8>, PtrMut<'a, usize>) -> Args<'a> + Copy {}

impl<F: for<'a> Fn(usize, usize, PtrMut<'a, u8>, PtrMut<'a, usize>) -> Args<'a> + Copy> Query for F {}

/// Has the compiler see a closure as a query.
#[inline(always)]
fn as_query<F>(query: F) -> F
where
    F: for<'a> Fn(usize, usize, PtrMut<'a, u8>, PtrMut<'a, usize>) -> Args<'a>,
{
    query
}

macro_rules! queries {
    ($($name:ident: $entry:ident($($object:ident),*);)*) => {$(
        #[inline]
        pub fn $name($($object: Handle),*) -> impl Query {
            as_query(move |param_name, param_value_size, param_value, param_value_size_ret| {
                Args::$entry { $($object,)* param_name, param_value_size, param_value, param_value_size_ret }
            })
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
    profiling: clGetEventProfilingInfo(event);
}

/// `cl_name_version`.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct NameVersion {
    pub version: u32,
    pub name: [u8; 64],
}

impl NameVersion {
    pub fn name(&self) -> String {
        until_null(&self.name)
    }
}

pub fn parameter(kernel: Handle, arg_index: usize) -> impl Query {
    as_query(move |param_name, param_value_size, param_value, param_value_size_ret| {
        Args::clGetKernelArgInfo {
            kernel,
            arg_index,
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
        }
    })
}

/// The queries here all have slots in the loader's table.
#[inline(always)]
fn run(args: Args) -> Result<(), i32> {
    outcome(args.entry(), dispatch::forward(&args).map_or(CL_INVALID_OPERATION, |code| code as i32))
}

#[inline]
pub fn value<T: Pod>(query: impl Query, name: u32) -> Option<T> {
    let mut value = T::zeroed();
    run(query(name as usize, size_of::<T>(), PtrMut::from(&mut value).cast(), PtrMut::NULL)).ok()?;
    Some(value)
}

/// Empty when the query fails.
pub fn list<T: Pod>(query: impl Query, name: u32) -> Vec<T> {
    let mut size = 0;
    if run(query(name as usize, 0, PtrMut::NULL, (&mut size).into())).is_err() || size == 0 {
        return Vec::new();
    }
    let mut items = vec![T::zeroed(); size.div_ceil(size_of::<T>())];
    let filled = run(query(name as usize, size, PtrMut::from(&mut items[..]).cast(), PtrMut::NULL));
    filled.map_or(Vec::new(), |()| items)
}

/// Empty when the query fails.
pub fn text(query: impl Query, name: u32) -> String {
    until_null(&list(query, name))
}

pub fn until_null(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

/// An event's execution status. An event that cannot be asked counts as complete, unless the driver has
/// been failing: then the command may still use its memory.
#[inline]
pub fn event_status(handle: Handle) -> i32 {
    callbacks::status_of(handle)
        .or_else(|| value(event(handle), CL_EVENT_COMMAND_EXECUTION_STATUS))
        .unwrap_or_else(|| if has_lost_facts() { CL_RUNNING } else { CL_COMPLETE })
}

/// Whether the loader says that the machine has none. A call that fails otherwise says nothing.
pub fn has_no_platform() -> bool {
    let mut count = 0;
    let args = Args::clGetPlatformIDs {
        num_entries: 0,
        platforms: PtrMut::NULL,
        num_platforms: (&mut count).into(),
    };
    match dispatch::forward(&args).map(|code| code as i32) {
        Some(code) => {
            code == opencl_sys::CL_PLATFORM_NOT_FOUND_KHR || (code == opencl_sys::CL_SUCCESS && count == 0)
        }
        None => true,
    }
}

/// Pairs of a channel order and a channel type.
pub fn image_formats(context: Handle, flags: u64, image_type: u32) -> Option<Vec<[u32; 2]>> {
    const ROOM: usize = 1024;
    let (mut formats, mut count) = (vec![[0u32; 2]; ROOM], 0);
    run(Args::clGetSupportedImageFormats {
        context,
        flags: flags as usize,
        image_type: image_type as usize,
        num_entries: ROOM,
        image_formats: PtrMut::from(&mut formats[..]).cast(),
        num_image_formats: (&mut count).into(),
    })
    .ok()?;
    formats.get(..count as usize).map(Vec::from)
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
fn handles(args: impl for<'a> Fn(usize, PtrMut<'a, Handle>, PtrMut<'a, u32>) -> Args<'a>) -> Vec<Handle> {
    let mut count = 0;
    let _ = run(args(0, PtrMut::NULL, (&mut count).into()));
    let mut handles = vec![Handle::NULL; count as usize];
    if count == 0 || run(args(handles.len(), (&mut handles[..]).into(), PtrMut::NULL)).is_err() {
        handles.clear();
    }
    handles
}
