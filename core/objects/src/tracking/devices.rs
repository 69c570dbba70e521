//! Platforms, devices and contexts, whose handles reach the application in many ways.

use clgdb_api::Handle;
use clgdb_driver::{disguise, query};
use clgdb_model::object::{Detail, ObjectKind};
use clgdb_model::program::Device as DeviceInfo;
use opencl_sys as cl;

use crate::call::Call;
use crate::kinds::{Context, Device, Platform, Queue};
use crate::registry::{Mark, Object, Typed};

/// Registers a platform or a whole device, unless another thread has done so while this one asked the driver.
fn add_once<T: Typed>(
    call: &Call,
    kind: ObjectKind,
    handle: Handle,
    owner: Option<Object>,
    describe: impl FnOnce(T),
) -> T {
    let _alone = call.process.registry.adding_devices.lock();
    call.get(handle).unwrap_or_else(|| {
        call.thread.registry.add(kind, handle, owner, call.stack, |new: T| {
            new.object().mark(Mark::Permanent);
            describe(new);
        })
    })
}

pub(super) fn platform(call: &Call, handle: Handle) -> Platform {
    call.get(handle).unwrap_or_else(|| {
        let [name, version] = [cl::CL_PLATFORM_NAME, cl::CL_PLATFORM_VERSION]
            .map(|it| query::text(query::platform(handle), it));
        add_once(call, ObjectKind::Platform, handle, None, |new: Platform| {
            new.publish(&Detail::Platform { name, version })
        })
    })
}

/// A whole device, or a sub-device that is already known.
pub(super) fn device(call: &Call, handle: Handle) -> Device {
    call.get(handle).unwrap_or_else(|| {
        let owner =
            query::value(query::device(handle), cl::CL_DEVICE_PLATFORM).map(|it| platform(call, it).object());
        add_once(call, ObjectKind::Device, handle, owner, description(call, handle))
    })
}

pub(super) fn add_sub_device(call: &Call, handle: Handle) -> Device {
    call.thread.registry.add(
        ObjectKind::Device,
        handle,
        call.subject(),
        call.stack,
        description(call, handle),
    )
}

/// Asks the driver now, and gives what fills in the record.
fn description(call: &Call, handle: Handle) -> impl FnOnce(Device) + use<> {
    let info = disguise::device(&call.config.settings, clgdb_driver::describe_device(handle));
    let is_separate = query::value(query::device(handle), cl::CL_DEVICE_HOST_UNIFIED_MEMORY)
        == Some(cl::CL_FALSE)
        && !info.is_virtual();
    let marks = [
        is_separate.then_some(Mark::SeparateMemory),
        reaches_system_memory(handle, &info).then_some(Mark::SystemSvm),
    ];
    move |device| {
        marks.into_iter().flatten().for_each(|mark| device.mark(mark));
        device.describe(info);
    }
}

/// Drivers may print a complaint about a query that they do not know.
fn reaches_system_memory(handle: Handle, device: &DeviceInfo) -> bool {
    let bits = |name| query::value::<u64>(query::device(handle), name).unwrap_or(0);
    let has_usm = device.extensions.iter().any(|name| name == "cl_intel_unified_shared_memory");
    (device.version >= 200 && bits(cl::CL_DEVICE_SVM_CAPABILITIES) & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0)
        || (has_usm && bits(cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) != 0)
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

pub(super) fn describe_context(call: &Call, context: Context) {
    let handles = query::list(query::context(context.handle()), cl::CL_CONTEXT_DEVICES);
    context.describe(handles.into_iter().map(|handle| device(call, handle)).collect());
}

pub(super) fn describe_queue(call: &Call, queue: Queue) {
    let info = query::queue(queue.handle());
    let device = query::value(info, cl::CL_QUEUE_DEVICE).map(|handle| device(call, handle));
    queue.describe(device, query::value(info, cl::CL_QUEUE_PROPERTIES).unwrap_or(0));
}
