//! Asks a device what it is and what it can do.

use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_model::program::{Device, version_in};
use opencl_sys as cl;

use crate::calls::run;
use crate::query::{self, NameVersion, list, text, value};

pub fn describe_device(handle: Handle) -> Device {
    let device = query::device(handle);
    let number = |name| value::<u64>(device, name).unwrap_or(0);
    let small = |name| value::<u32>(device, name).unwrap_or(0);
    let version = version_in(&text(device, cl::CL_DEVICE_VERSION));
    // Drivers may print a complaint about a query from a later version.
    let newer = |name| if version >= 300 { list::<NameVersion>(device, name) } else { Vec::new() };
    let c_versions = newer(cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS);
    let listed = c_versions.iter().map(|c| (c.version >> 22) * 100 + (c.version >> 12 & 0x3ff) * 10).max();
    let item_sizes = list::<u64>(device, cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
    let platform = query::platform(value(device, cl::CL_DEVICE_PLATFORM).unwrap_or_default());
    Device {
        name: text(device, cl::CL_DEVICE_NAME).trim().into(),
        vendor: text(device, cl::CL_DEVICE_VENDOR),
        platform: text(platform, cl::CL_PLATFORM_NAME),
        type_bits: number(cl::CL_DEVICE_TYPE),
        version,
        c_version: version_in(&text(device, cl::CL_DEVICE_OPENCL_C_VERSION)).max(listed.unwrap_or(100)),
        extensions: text(device, cl::CL_DEVICE_EXTENSIONS).split_whitespace().map(String::from).collect(),
        features: newer(cl::CL_DEVICE_OPENCL_C_FEATURES).iter().map(NameVersion::name).collect(),
        embedded_profile: text(device, cl::CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE",
        image_support: small(cl::CL_DEVICE_IMAGE_SUPPORT) != 0,
        address_bits: small(cl::CL_DEVICE_ADDRESS_BITS),
        max_work_group_size: number(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE),
        max_work_item_sizes: std::array::from_fn(|axis| item_sizes.get(axis).copied().unwrap_or(1)),
        local_memory_size: number(cl::CL_DEVICE_LOCAL_MEM_SIZE),
        max_allocation_size: number(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        base_address_alignment: u64::from(small(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8),
        non_uniform_groups: match version {
            ..200 => false,
            200..300 => true,
            _ => small(cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0,
        },
    }
}

/// The local size that the driver would choose for a launch on this device, if it can tell.
pub fn suggested_local_size(
    device: &Device,
    queue: Handle,
    kernel: Handle,
    dimensions: usize,
    offset: [u64; 3],
    global: [u64; 3],
) -> Option<[u64; 3]> {
    let mut local = [1; 3];
    macro_rules! ask {
        ($entry:ident) => {
            run(Args::$entry {
                queue,
                kernel,
                work_dim: dimensions,
                global_work_offset: Ptr::from(&offset).cast(),
                global_work_size: Ptr::from(&global).cast(),
                suggested_local_work_size: PtrMut::from(&mut local).cast(),
            })
        };
    }
    // The extension's function works with a loader from before OpenCL 3.1 too.
    if device.has_extension("cl_khr_suggested_local_work_size") || device.is_virtual() {
        ask!(clGetKernelSuggestedLocalWorkSizeKHR).ok()?;
    } else {
        (device.version >= 310).then(|| ask!(clGetKernelSuggestedLocalWorkSize))?.ok()?;
    }
    Some(local).filter(|local| !local.contains(&0))
}
