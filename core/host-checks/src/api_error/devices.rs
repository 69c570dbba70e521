//! The rules for putting devices together in a context, and for dividing one.

use clgdb_api::names::constant_name;
use clgdb_api::{Args, Handle, Ptr};
use clgdb_driver::query;
use clgdb_objects::Device;
use clgdb_rules::rule;
use opencl_sys as cl;

use super::Inquiry;

pub fn examine(inquiry: &mut Inquiry) {
    match inquiry.args() {
        Args::clCreateContext { num_devices, devices, .. } => {
            one_platform(inquiry, devices.items(num_devices).collect())
        }
        Args::clCreateSubDevices { device, properties, .. } => {
            if let Some(device) = inquiry.call.get::<Device>(device) {
                partition(inquiry, device, properties);
            }
        }
        _ => {}
    }
}

fn one_platform(inquiry: &mut Inquiry, devices: Vec<Handle>) {
    let devices: Vec<_> = devices.iter().filter_map(|each| inquiry.call.get::<Device>(*each)).collect();
    let platform = |device: Device| device.number(cl::CL_DEVICE_PLATFORM);
    for &device in &devices {
        let (name, first) = (device.label(), devices[0].label());
        let is_apart = platform(device) != platform(devices[0]);
        rule!(inquiry, is_apart, CL_INVALID_DEVICE, "{first} and {name} belong to different platforms");
        let is_absent = device.number(cl::CL_DEVICE_AVAILABLE) == Some(0);
        rule!(inquiry, is_absent, CL_DEVICE_NOT_AVAILABLE, "CL_DEVICE_AVAILABLE is false for {name}");
    }
}

fn partition(inquiry: &mut Inquiry, device: Device, properties: Ptr<usize>) {
    let Some(scheme) = properties.get() else {
        rule!(inquiry, true, CL_INVALID_VALUE, "properties is NULL");
        return;
    };
    let (name, scheme_name) = (device.label(), constant_name(scheme as u32));
    let offered = query::list::<usize>(query::device(device.handle()), cl::CL_DEVICE_PARTITION_PROPERTIES);
    rule!(inquiry, !offered.contains(&scheme), CL_INVALID_VALUE, "{name} cannot be divided by {scheme_name}");
    let counts = properties.nth(1).items(usize::MAX).take_while(|count| *count != 0);
    let asked = match scheme as isize {
        cl::CL_DEVICE_PARTITION_EQUALLY => counts.take(1).sum(),
        cl::CL_DEVICE_PARTITION_BY_COUNTS => counts.fold(0, usize::saturating_add),
        _ => return,
    };
    let units = device.number(cl::CL_DEVICE_MAX_COMPUTE_UNITS).unwrap_or(u64::MAX);
    let is_wrong = asked == 0 || asked as u64 > units;
    rule!(
        inquiry,
        is_wrong,
        CL_INVALID_DEVICE_PARTITION_COUNT,
        "{scheme_name} asks for {asked} compute units, and {name} has {units}"
    );
}
