//! The rules for platforms, devices, contexts and queues.

use clgdb_api::names::{DEVICE_TYPES, QUEUE_FLAGS, constant_name, flag_names};
use clgdb_api::{Args, Handle, Ptr};
use opencl_sys as cl;

use crate::facts::Facts;
use crate::inquiry::Inquiry;
use crate::rule;

pub fn examine(inquiry: &mut Inquiry<impl Facts>) {
    match inquiry.args() {
        Args::clGetPlatformIDs { platforms, num_platforms, .. } => {
            let asks_nothing = platforms.is_null() && num_platforms.is_null();
            rule!(inquiry, asks_nothing, CL_INVALID_VALUE, "platforms and num_platforms are both NULL");
        }
        Args::clGetDeviceIDs { device_type, devices, num_devices, .. } => {
            let asks_nothing = devices.is_null() && num_devices.is_null();
            rule!(inquiry, asks_nothing, CL_INVALID_VALUE, "devices and num_devices are both NULL");
            kind_of_device(inquiry, device_type as u64);
        }
        Args::clCreateContext { properties, .. } => context_properties(inquiry, properties),
        Args::clCreateContextFromType { properties, device_type, .. } => {
            context_properties(inquiry, properties);
            kind_of_device(inquiry, device_type as u64);
            let is_unnamed =
                inquiry.gave(cl::CL_INVALID_PLATFORM) && properties.properties().next().is_none();
            rule!(
                inquiry,
                is_unnamed,
                CL_INVALID_PLATFORM,
                "no platform is named, and the loader has no default"
            )
            .probing();
        }
        Args::clCreateCommandQueue { device, properties, .. } => {
            queue_flags(inquiry, device, properties as u64)
        }
        Args::clCreateCommandQueueWithProperties { device, properties, .. }
        | Args::clCreateCommandQueueWithPropertiesKHR { device, properties, .. } => {
            queue_properties(inquiry, device, properties);
        }
        _ => {}
    }
}

fn kind_of_device(inquiry: &mut Inquiry<impl Facts>, bits: u64) {
    let name = flag_names(DEVICE_TYPES, bits);
    // OpenCV extends the sign of CL_DEVICE_TYPE_ALL, and drivers take that.
    let is_unknown = bits as u32 != u32::MAX && (bits == 0 || bits >= 2 * cl::CL_DEVICE_TYPE_CUSTOM);
    rule!(inquiry, is_unknown, CL_INVALID_DEVICE_TYPE, "device_type is {name}, which is no type of device");
    let is_too_new = bits == cl::CL_DEVICE_TYPE_CUSTOM;
    rule!(inquiry, is_too_new, CL_INVALID_DEVICE_TYPE, "the driver does not know {name}").probing();
    rule!(inquiry, true, CL_DEVICE_NOT_FOUND, "the platform has no device of {name}").probing();
}

/// The first name that a list of properties has twice.
fn repeated(properties: Ptr<usize>) -> Option<String> {
    let names: Vec<_> = properties.properties().map(|(name, _)| name).collect();
    let again = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name));
    again.map(|(_, name)| constant_name(*name as u32))
}

/// Notes a repeated name, or the one name that is not among those of OpenCL itself.
pub fn property_names(inquiry: &mut Inquiry<impl Facts>, properties: Ptr<usize>, known: &[u32]) {
    if let Some(name) = repeated(properties) {
        rule!(inquiry, true, CL_INVALID_PROPERTY, "properties has {name} twice");
    }
    let is_refused = inquiry.gave(cl::CL_INVALID_PROPERTY) || inquiry.gave(cl::CL_INVALID_VALUE);
    let others: Vec<_> =
        properties.properties().filter(|(name, _)| !known.contains(&(*name as u32))).collect();
    if let [(name, _)] = others[..] {
        let name = constant_name(name as u32);
        rule!(
            inquiry,
            is_refused,
            CL_INVALID_PROPERTY,
            "property {name} is none that core OpenCL has for this call"
        )
        .help("the list is pairs of a name and a value, and ends with 0");
    }
}

fn context_properties(inquiry: &mut Inquiry<impl Facts>, properties: Ptr<usize>) {
    let lacks_platform = properties.properties().any(|pair| pair == (cl::CL_CONTEXT_PLATFORM as usize, 0));
    rule!(inquiry, lacks_platform, CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is NULL");
    let known = [cl::CL_CONTEXT_PLATFORM as u32, cl::CL_CONTEXT_INTEROP_USER_SYNC as u32];
    property_names(inquiry, properties, &known);
}

fn queue_properties(inquiry: &mut Inquiry<impl Facts>, device: Handle, properties: Ptr<usize>) {
    let value = |wanted: u32| properties.properties().find(|(name, _)| *name == wanted as usize);
    let flags = value(cl::CL_QUEUE_PROPERTIES).map_or(0, |(_, flags)| flags as u64);
    let is_sized = value(cl::CL_QUEUE_SIZE).is_some() && flags & cl::CL_QUEUE_ON_DEVICE == 0;
    rule!(inquiry, is_sized, CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for a queue with CL_QUEUE_ON_DEVICE");
    queue_flags(inquiry, device, flags);
    property_names(inquiry, properties, &[cl::CL_QUEUE_PROPERTIES, cl::CL_QUEUE_SIZE]);
}

fn queue_flags(inquiry: &mut Inquiry<impl Facts>, device: Handle, flags: u64) {
    let (call, has) = (inquiry.call, |bit| flags & bit != 0);
    let Some(name) = call.device_name(device) else { return };
    // Vendors' flags lie in the upper bits.
    let undefined = flags & 0xfff0;
    rule!(inquiry, undefined != 0, CL_INVALID_VALUE, "{undefined:#x} is no queue property");
    if has(cl::CL_QUEUE_ON_DEVICE) {
        let is_ordered = !has(cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        rule!(
            inquiry,
            is_ordered,
            CL_INVALID_VALUE,
            "CL_QUEUE_ON_DEVICE needs CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
        );
        let has_none = call.device_number(device, cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES).unwrap_or(0) == 0;
        rule!(inquiry, has_none, CL_INVALID_QUEUE_PROPERTIES, "{name} has no queues on the device");
    } else if let Some(offered) = call.device_number(device, cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) {
        let lacking = flag_names(QUEUE_FLAGS, flags & !offered);
        rule!(
            inquiry,
            has(!offered),
            CL_INVALID_QUEUE_PROPERTIES,
            "{name} does not offer queue property {lacking}"
        );
    }
}
