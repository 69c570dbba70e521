//! What the property list of a new buffer or image means for the checks.

use clgdb_api::Ptr;
use clgdb_model::finding::{Finding, Kind};
use opencl_sys as cl;

use crate::call::Call;

// Two of Intel's that `opencl_sys` lacks.
const CL_MEM_FLAGS_INTEL: u64 = 0x10001;
const CL_MEM_DEVICE_ID_INTEL: u64 = 0x4219;

/// These say where or how the driver allocates, and give the memory no contents.
const PLACEMENTS: [u64; 9] = [
    cl::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT,
    cl::CL_MEM_DEVICE_HANDLE_LIST_KHR,
    cl::CL_MEM_ALLOC_FLAGS_IMG,
    cl::CL_MEM_ALLOC_FLAGS_INTEL,
    cl::CL_MEM_ALLOC_BUFFER_LOCATION_INTEL,
    cl::CL_MEM_CHANNEL_INTEL as u64,
    cl::CL_MEM_FLAGS as u64,
    CL_MEM_FLAGS_INTEL,
    CL_MEM_DEVICE_ID_INTEL,
];

/// The handles of `cl_khr_external_memory`, through which another API writes the memory.
const IMPORTS: [u32; 5] = [
    cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
    cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
    cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR,
    cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR,
    cl::CL_EXTERNAL_MEMORY_HANDLE_ANDROID_HARDWARE_BUFFER_KHR,
];

/// The name and first value of each of the call's properties.
fn listed(call: &Call) -> impl Iterator<Item = (u64, u64)> {
    // SAFETY: the parameter's name says what the word is.
    let mut rest = unsafe { Ptr::<u64>::at(call.word("properties").unwrap_or(0)) };
    std::iter::from_fn(move || {
        let (name, values) = (rest.get().filter(|name| *name != 0)?, rest.nth(1));
        // A list of devices has an end of its own.
        let is_list = name == cl::CL_MEM_DEVICE_HANDLE_LIST_KHR;
        let more = if is_list { values.items(usize::MAX).take_while(|it| *it != 0).count() } else { 0 };
        rest = values.nth(1 + more);
        Some((name, values.get()?))
    })
}

pub fn is_empty(call: &Call) -> bool {
    listed(call).next().is_none()
}

pub fn asks_for_device_address(call: &Call) -> bool {
    listed(call).any(|(name, value)| name == cl::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT && value != 0)
}

/// Whether the memory may be written from outside OpenCL. Says so if that is only for lack of knowledge.
pub fn may_import(call: &Call) -> bool {
    let Some((name, _)) = listed(call).find(|(name, _)| !PLACEMENTS.contains(name)) else { return false };
    if !IMPORTS.map(u64::from).contains(&name) {
        say_unchecked(call, name, "does not know it", "reads of unwritten bytes");
    }
    true
}

/// For a buffer that gets no guard zones, since its properties would be lost.
pub fn say_unguarded(call: &Call) {
    if let Some((name, _)) = listed(call).next() {
        say_unchecked(call, name, "cannot add guard zones to it", "overruns on the device");
    }
}

fn say_unchecked(call: &Call, property: u64, reason: &str, check: &str) {
    let message =
        format!("{check} are not checked in memory with property {property:#x}, since clgdb {reason}");
    if call.process.log.is_new_topic(&message) {
        let finding = Finding::new(Kind::Unsupported, message);
        call.process
            .reporter
            .submit(Finding { call: Some(call.entry().name().into()), ..finding }, call.stack);
    }
}
