//! The one device.

use clgdb_api::{Args, Handle, PtrMut};
use clgdb_devices::queries::{Query, name_versions, packed_version};
use clgdb_model::text::joined;
use opencl_sys as cl;

use crate::platform::platform;
use crate::reply::{DONE, Refusal, Reply, answer, many, one, require, text, unknown_query};

pub fn handle() -> Handle {
    platform().device_identity.handle
}

/// The profile's answer, or 0.
pub fn limit(query: u32) -> u64 {
    platform().profile.number(query)
}

/// In nanoseconds.
pub fn now() -> u64 {
    clgdb_sys::clock::monotonic().as_nanos() as u64
}

pub fn require_type(bits: usize) -> Result<(), Refusal> {
    require(
        bits as u64 & (platform().device.type_bits | cl::CL_DEVICE_TYPE_DEFAULT) != 0,
        cl::CL_DEVICE_NOT_FOUND,
    )
}

pub fn list(type_bits: usize, devices: PtrMut<Handle>, count: PtrMut<u32>) -> Reply {
    count.set(0);
    require_type(type_bits)?;
    devices.set(handle());
    count.set(1);
    DONE
}

pub fn timer(times: &[PtrMut<u8>]) -> Reply {
    require(times.iter().all(|time| !time.is_null()), cl::CL_INVALID_VALUE)?;
    let now = now();
    times.iter().for_each(|time| time.cast().set(now));
    DONE
}

pub fn has_sub_groups() -> bool {
    let device = &platform().device;
    device.extensions.iter().chain(&device.features).any(|name| name.ends_with("_subgroups"))
}

pub fn info(args: &Args) -> Reply {
    answer(args, |code| {
        let query = Query::with_code(code).filter(|query| !query.is_for_platform());
        let from_profile = query.and_then(|query| query.encode(&platform().profile.answer(code)?));
        from_profile.or_else(|| derived(code)).map_or_else(unknown_query, Ok)
    })
}

/// The answers that are the same for every profile, or that follow from its others.
fn derived(query: u32) -> Option<Vec<u8>> {
    let device = &platform().device;
    let since = |version, answer: Vec<u8>| (device.version >= version).then_some(answer);
    match query {
        cl::CL_DEVICE_PLATFORM => Some(one(platform().identity.handle)),
        cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Some(one(3u32)),
        cl::CL_DEVICE_ADDRESS_BITS => Some(one(device.address_bits)),
        cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION => Some(one(1usize)),
        cl::CL_DEVICE_ENDIAN_LITTLE
        | cl::CL_DEVICE_AVAILABLE
        | cl::CL_DEVICE_COMPILER_AVAILABLE
        | cl::CL_DEVICE_LINKER_AVAILABLE
        | cl::CL_DEVICE_REFERENCE_COUNT
        | cl::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Some(one(1u32)),
        cl::CL_DEVICE_BUILT_IN_KERNELS => Some(text("")),
        cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Some(one(0u32)),
        cl::CL_DEVICE_PARENT_DEVICE
        | cl::CL_DEVICE_PARTITION_PROPERTIES
        | cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | cl::CL_DEVICE_PARTITION_TYPE => Some(one(0u64)),
        cl::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => since(200, one(0u64)),
        cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            since(200, one(limit(cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE)))
        }
        cl::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | cl::CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | cl::CL_DEVICE_MAX_PIPE_ARGS
        | cl::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | cl::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => since(200, one(0u32)),
        // A 2.0 device of a 2.1 platform is asked too.
        cl::CL_DEVICE_IL_VERSION => {
            since(200, text(joined(spirv_versions().map(|it| format!("SPIR-V_1.{it}")), " ")))
        }
        cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => since(210, one(u32::from(has_sub_groups()))),
        cl::CL_DEVICE_NUMERIC_VERSION => since(300, one(packed_version(device.version))),
        cl::CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            since(300, name_versions(device.extensions.iter().map(|name| (name.as_str(), 100))))
        }
        cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            since(300, name_versions([100, 110, 120, 300].map(|it| ("OpenCL C", it))))
        }
        cl::CL_DEVICE_ILS_WITH_VERSION => {
            since(300, name_versions(spirv_versions().map(|it| ("SPIR-V", 100 + 10 * it))))
        }
        cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => since(300, Vec::new()),
        cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => since(300, one(0u64)),
        cl::CL_DEVICE_PIPE_SUPPORT => since(300, one(0u32)),
        // It has passed no run of Khronos's tests.
        cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => since(300, text("v0000-01-01-00")),
        _ => of_vendor(query),
    }
}

/// The rest of the vendors' extensions for queries. Programs give up on a device that refuses one.
fn of_vendor(query: u32) -> Option<Vec<u8>> {
    const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: u32 = 0x4007;
    let device = &platform().device;
    Some(match query {
        CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV if device.has_extension("cl_nv_device_attribute_query") => {
            one(1u32)
        }
        _ if !device.has_extension("cl_amd_device_attribute_query") => return None,
        // PCIe, on bus 0.
        cl::CL_DEVICE_TOPOLOGY_AMD => many(&[1u32, 0, 0, 0, 0, 0]),
        // In KiB: all of it, and the largest block.
        cl::CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => many(&[limit(cl::CL_DEVICE_GLOBAL_MEM_SIZE) / 1024; 2]),
        cl::CL_DEVICE_PROFILING_TIMER_OFFSET_AMD => one(0u64),
        cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD | cl::CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD => {
            one(device.max_work_group_size)
        }
        cl::CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD => {
            one(limit(cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE))
        }
        cl::CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD => one(limit(cl::CL_DEVICE_LOCAL_MEM_SIZE) as u32),
        cl::CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD
        | cl::CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD
        | cl::CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD
        | cl::CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD => one(1u32),
        cl::CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD | cl::CL_DEVICE_PCIE_ID_AMD => one(0u32),
        _ => return None,
    })
}

/// The minor versions of SPIR-V that the device takes.
pub fn spirv_versions() -> std::ops::Range<u32> {
    if platform().device.has_extension("cl_khr_il_program") { 0..5 } else { 0..0 }
}
