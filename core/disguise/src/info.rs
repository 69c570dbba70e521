//! Describes the platforms and devices, as the application will see them.

use clgdb_api::Handle;
use clgdb_api::names::{DEVICE_TYPES, constant_name, flag_names};
use clgdb_driver::{disguise, query};
use clgdb_model::settings::Settings;
use clgdb_model::text::{byte_size, joined};
use clgdb_objects::Process;
use opencl_sys as cl;

use crate::forced;

type Show = fn(&[u8]) -> String;

const PLATFORM: [u32; 5] = [
    cl::CL_PLATFORM_NAME,
    cl::CL_PLATFORM_VENDOR,
    cl::CL_PLATFORM_VERSION,
    cl::CL_PLATFORM_PROFILE,
    cl::CL_PLATFORM_EXTENSIONS,
];

const DEVICE: &[(u32, Show)] = &[
    (cl::CL_DEVICE_NAME, text),
    (cl::CL_DEVICE_TYPE, |bytes| flag_names(DEVICE_TYPES, number(bytes))),
    (cl::CL_DEVICE_VENDOR, text),
    (cl::CL_DEVICE_VERSION, text),
    (cl::CL_DRIVER_VERSION, text),
    (cl::CL_DEVICE_OPENCL_C_VERSION, text),
    (cl::CL_DEVICE_PROFILE, text),
    (cl::CL_DEVICE_MAX_COMPUTE_UNITS, numbers),
    (cl::CL_DEVICE_MAX_CLOCK_FREQUENCY, |bytes| format!("{} MHz", number(bytes))),
    (cl::CL_DEVICE_ADDRESS_BITS, numbers),
    (cl::CL_DEVICE_MAX_WORK_GROUP_SIZE, numbers),
    (cl::CL_DEVICE_MAX_WORK_ITEM_SIZES, numbers),
    (cl::CL_DEVICE_GLOBAL_MEM_SIZE, size),
    (cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE, size),
    (cl::CL_DEVICE_LOCAL_MEM_SIZE, size),
    (cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, size),
    (cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN, |bytes| format!("{} bits", number(bytes))),
    (cl::CL_DEVICE_IMAGE_SUPPORT, |bytes| if number(bytes) == 0 { "no" } else { "yes" }.into()),
    (cl::CL_DEVICE_IMAGE2D_MAX_WIDTH, numbers),
    (cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT, numbers),
    (cl::CL_DEVICE_IMAGE3D_MAX_DEPTH, numbers),
    (cl::CL_DEVICE_EXTENSIONS, text),
];

fn text(bytes: &[u8]) -> String {
    joined(query::until_null(bytes).split_whitespace(), " ")
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn numbers(bytes: &[u8]) -> String {
    joined(bytes.chunks(size_of::<u64>()).map(number), " x ")
}

fn size(bytes: &[u8]) -> String {
    byte_size(number(bytes))
}

pub fn log(process: &Process) {
    let settings = &process.config().settings;
    let (mut page, mut device_number) = (String::new(), 0..);
    let row = |name, value: String| format!("    {:34}  {value}\n", constant_name(name));
    for (index, platform) in forced::visible_platforms(process).into_iter().enumerate() {
        page += &format!("clgdb: platform {index}\n");
        for name in PLATFORM {
            page += &row(name, text(&answer(settings, query::platform, platform, name)));
        }
        for (device, index) in forced::visible_devices(process, platform).into_iter().zip(&mut device_number)
        {
            page += &format!("  device {index}\n");
            for (name, show) in DEVICE {
                page += &row(*name, show(&answer(settings, query::device, device, *name)));
            }
        }
    }
    process.log.write(&clgdb_model::text::harmless(if page.is_empty() {
        "clgdb: there is no platform\n"
    } else {
        &page
    }));
}

fn answer<Q: query::Query>(settings: &Settings, ask: fn(Handle) -> Q, handle: Handle, name: u32) -> Vec<u8> {
    let real = || query::list(ask(handle), name);
    disguise::changed(settings, name, real).unwrap_or_else(real)
}
