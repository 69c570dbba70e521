//! Platforms, devices and contexts, whose handles reach the application in many ways.

use std::sync::Arc;

use clgdb_api::Handle;
use clgdb_model::object::{Detail, ObjectKind};
use clgdb_model::program::Device;
use opencl_sys as cl;
use parking_lot::ReentrantMutex;

use crate::call::Call;
use crate::disguise;
use crate::driver::{self, query};
use crate::publish::Field;
use crate::registry::{Mark, Object, State};

/// Two threads may meet the same device at once.
static REGISTERING: ReentrantMutex<()> = ReentrantMutex::new(());

fn known(call: &Call, handle: Handle, kind: ObjectKind) -> Option<&'static Object> {
    call.object(handle).filter(|object| object.kind() == kind)
}

pub fn platform(call: &Call, handle: Handle) -> &'static Object {
    let _registering = REGISTERING.lock();
    known(call, handle, ObjectKind::Platform).unwrap_or_else(|| {
        call.thread.registry.add(ObjectKind::Platform, handle, None, call.stack, |object| {
            let [name, version] = [cl::CL_PLATFORM_NAME, cl::CL_PLATFORM_VERSION]
                .map(|name| query::text(query::platform(handle), name));
            object.mark(Mark::Permanent);
            object.publish(&Detail::Platform { name, version });
        })
    })
}

/// A whole device, or a sub-device that is already known.
pub fn device(call: &Call, handle: Handle) -> &'static Object {
    let _registering = REGISTERING.lock();
    known(call, handle, ObjectKind::Device).unwrap_or_else(|| {
        let owner =
            query::value(query::device(handle), cl::CL_DEVICE_PLATFORM).map(|owner| platform(call, owner));
        let device = add_device(call, handle, owner);
        device.mark(Mark::Permanent);
        device
    })
}

pub fn add_device(call: &Call, handle: Handle, parent: Option<&'static Object>) -> &'static Object {
    let description = disguise::device(&call.config.settings, driver::describe_device(handle));
    let is_unified = query::value(query::device(handle), cl::CL_DEVICE_HOST_UNIFIED_MEMORY);
    let has_system_svm = reaches_system_memory(handle, &description);
    call.thread.registry.add(ObjectKind::Device, handle, parent, call.stack, |object| {
        if is_unified == Some(cl::CL_FALSE) {
            object.mark(Mark::SeparateMemory);
        }
        if has_system_svm {
            object.mark(Mark::SystemSvm);
        }
        object.publish(&Detail::Device(description.clone()));
        object.set_state(State::Device(Arc::new(description)));
    })
}

/// Drivers may print a complaint about a query that they do not know.
fn reaches_system_memory(handle: Handle, device: &Device) -> bool {
    let bits = |name| query::value::<u64>(query::device(handle), name).unwrap_or(0);
    let has_usm = device.extensions.iter().any(|name| name == "cl_intel_unified_shared_memory");
    (device.version >= 200 && bits(cl::CL_DEVICE_SVM_CAPABILITIES) & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0)
        || (has_usm && bits(cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) != 0)
}

/// Whether the device's own addresses are the host's.
pub fn is_cpu(device: &Object) -> bool {
    !device.has(Mark::SeparateMemory)
        && device.device().is_some_and(|device| device.type_bits & cl::CL_DEVICE_TYPE_CPU != 0)
}

/// Registers every platform and device, to tell whether a handle that came by an unseen way is one.
pub fn discover(call: &Call) {
    for platform in query::platforms() {
        self::platform(call, platform);
        for device_type in [cl::CL_DEVICE_TYPE_ALL, cl::CL_DEVICE_TYPE_CUSTOM] {
            query::devices(platform, device_type).into_iter().for_each(|handle| _ = device(call, handle));
        }
    }
}

pub fn describe_context(call: &Call, context: &Object) {
    let handles = query::list(query::context(context.handle()), cl::CL_CONTEXT_DEVICES);
    let devices: Vec<_> = handles.into_iter().map(|handle| device(call, handle)).collect();
    devices.iter().for_each(|device| device.pin());
    context.publish(&Detail::Context { devices: devices.iter().map(|device| device.id()).collect() });
    context.set_state(State::Context(devices));
}

pub fn describe_queue(call: &Call, queue: &'static Object) {
    let info = query::queue(queue.handle());
    let device = query::value(info, cl::CL_QUEUE_DEVICE).map(|handle| device(call, handle));
    queue.record.parent.set(device.map_or(0, |device| device.record.id.get()));
    queue.record.flags.set(query::value(info, cl::CL_QUEUE_PROPERTIES).unwrap_or(0));
    super::commands::open(queue, device);
}
