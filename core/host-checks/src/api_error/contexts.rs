//! The rules for platforms, devices, contexts and queues.

use clgdb_api::names::{DEVICE_TYPES, QUEUE_FLAGS, constant_name, flag_names};
use clgdb_api::{Args, Handle, Ptr};
use clgdb_driver::query;
use clgdb_objects::Device;
use opencl_sys as cl;

use super::inquiry::{Inquiry, device_name, number, rule};

pub fn examine(inquiry: &mut Inquiry) {
    match *inquiry.call.args() {
        Args::clGetPlatformIDs { platforms, num_platforms, .. } => {
            let asks_nothing = platforms.is_null() && num_platforms.is_null();
            rule!(inquiry, asks_nothing, CL_INVALID_VALUE, "platforms and num_platforms are both NULL");
        }
        Args::clGetDeviceIDs { device_type, devices, num_devices, .. } => {
            let asks_nothing = devices.is_null() && num_devices.is_null();
            rule!(inquiry, asks_nothing, CL_INVALID_VALUE, "devices and num_devices are both NULL");
            kind_of_device(inquiry, device_type as u64);
        }
        Args::clCreateContext { properties, num_devices, devices, .. } => {
            context_properties(inquiry, properties);
            one_platform(inquiry, devices.items(num_devices).collect());
        }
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
        Args::clCreateSubDevices { device, properties, .. } => {
            if let Some(device) = inquiry.call.get::<Device>(device) {
                partition(inquiry, device, properties);
            }
        }
        _ => {}
    }
}

fn kind_of_device(inquiry: &mut Inquiry, bits: u64) {
    let name = flag_names(DEVICE_TYPES, bits);
    let is_unknown = bits != cl::CL_DEVICE_TYPE_ALL && (bits == 0 || bits >= 2 * cl::CL_DEVICE_TYPE_CUSTOM);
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
pub fn property_names(inquiry: &mut Inquiry, properties: Ptr<usize>, known: &[u32]) {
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

fn context_properties(inquiry: &mut Inquiry, properties: Ptr<usize>) {
    let lacks_platform = properties.properties().any(|pair| pair == (cl::CL_CONTEXT_PLATFORM as usize, 0));
    rule!(inquiry, lacks_platform, CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is NULL");
    let known = [cl::CL_CONTEXT_PLATFORM as u32, cl::CL_CONTEXT_INTEROP_USER_SYNC as u32];
    property_names(inquiry, properties, &known);
}

fn one_platform(inquiry: &mut Inquiry, devices: Vec<Handle>) {
    let devices: Vec<_> = devices.iter().filter_map(|each| inquiry.call.get::<Device>(*each)).collect();
    let platform = |device: Device| number(device, cl::CL_DEVICE_PLATFORM);
    for &device in &devices {
        let (name, first) = (device_name(device), device_name(devices[0]));
        let is_apart = platform(device) != platform(devices[0]);
        rule!(inquiry, is_apart, CL_INVALID_DEVICE, "{first} and {name} belong to different platforms");
        let is_absent = number(device, cl::CL_DEVICE_AVAILABLE) == Some(0);
        rule!(inquiry, is_absent, CL_DEVICE_NOT_AVAILABLE, "CL_DEVICE_AVAILABLE is false for {name}");
    }
}

fn queue_properties(inquiry: &mut Inquiry, device: Handle, properties: Ptr<usize>) {
    let value = |wanted: u32| properties.properties().find(|(name, _)| *name == wanted as usize);
    let flags = value(cl::CL_QUEUE_PROPERTIES).map_or(0, |(_, flags)| flags as u64);
    let is_sized = value(cl::CL_QUEUE_SIZE).is_some() && flags & cl::CL_QUEUE_ON_DEVICE == 0;
    rule!(inquiry, is_sized, CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for a queue with CL_QUEUE_ON_DEVICE");
    queue_flags(inquiry, device, flags);
    property_names(inquiry, properties, &[cl::CL_QUEUE_PROPERTIES, cl::CL_QUEUE_SIZE]);
}

fn queue_flags(inquiry: &mut Inquiry, device: Handle, flags: u64) {
    let Some(device) = inquiry.call.get::<Device>(device) else { return };
    let (name, has) = (device_name(device), |bit| flags & bit != 0);
    if has(cl::CL_QUEUE_ON_DEVICE) {
        let is_ordered = !has(cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        rule!(
            inquiry,
            is_ordered,
            CL_INVALID_VALUE,
            "CL_QUEUE_ON_DEVICE needs CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
        );
        let has_none = number(device, cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES).unwrap_or(0) == 0;
        rule!(inquiry, has_none, CL_INVALID_QUEUE_PROPERTIES, "{name} has no queues on the device");
    } else if let Some(offered) = number(device, cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) {
        let lacking = flag_names(QUEUE_FLAGS, flags & !offered);
        rule!(
            inquiry,
            has(!offered),
            CL_INVALID_QUEUE_PROPERTIES,
            "{name} does not offer queue property {lacking}"
        );
    }
}

fn partition(inquiry: &mut Inquiry, device: Device, properties: Ptr<usize>) {
    let Some(scheme) = properties.get() else {
        rule!(inquiry, true, CL_INVALID_VALUE, "properties is NULL");
        return;
    };
    let (name, scheme_name) = (device_name(device), constant_name(scheme as u32));
    let offered = query::list::<usize>(query::device(device.handle()), cl::CL_DEVICE_PARTITION_PROPERTIES);
    rule!(inquiry, !offered.contains(&scheme), CL_INVALID_VALUE, "{name} cannot be divided by {scheme_name}");
    let counts = properties.nth(1).items(usize::MAX).take_while(|count| *count != 0);
    let asked = match scheme as isize {
        cl::CL_DEVICE_PARTITION_EQUALLY => counts.take(1).sum(),
        cl::CL_DEVICE_PARTITION_BY_COUNTS => counts.fold(0, usize::saturating_add),
        _ => return,
    };
    let units = number(device, cl::CL_DEVICE_MAX_COMPUTE_UNITS).unwrap_or(u64::MAX);
    let is_wrong = asked == 0 || asked as u64 > units;
    rule!(
        inquiry,
        is_wrong,
        CL_INVALID_DEVICE_PARTITION_COUNT,
        "{scheme_name} asks for {asked} compute units, and {name} has {units}"
    );
}
