//! Platforms, devices and contexts.

use std::sync::Arc;

use clgdb_model::object::{Detail, ObjectKind};
use clgdb_model::program::Device as DeviceInfo;
use clgdb_model::quirks::Quirk;
use opencl_sys as cl;

use crate::object_type;
use crate::registry::{Mark, Object, Typed};

object_type!(Platform: ObjectKind::Platform);
object_type! {
    /// A whole device, or a sub-device.
    Device: ObjectKind::Device
}
object_type!(Context: ObjectKind::Context);

impl Device {
    pub(crate) fn describe(self, info: DeviceInfo) {
        self.publish(&Detail::Device(info.clone()));
        self.set_state(Arc::new(info));
    }

    /// What the device can do, as the application sees it.
    pub fn info(self) -> Option<Arc<DeviceInfo>> {
        self.lock_state::<Arc<DeviceInfo>>().map(|info| info.clone())
    }

    pub fn name(self) -> String {
        self.info().map_or_else(String::new, |info| info.name.clone())
    }

    /// `device#1 (its name)`.
    pub fn label(self) -> String {
        let name = self.info().map(|device| format!(" ({})", device.name));
        format!("{}{}", self.id(), name.unwrap_or_default())
    }

    /// Its answer of 32 or 64 bits to a query.
    pub fn number(self, query: u32) -> Option<u64> {
        clgdb_driver::query::value(clgdb_driver::query::device(self.handle()), query)
    }

    pub fn has_quirk(self, quirk: Quirk) -> bool {
        self.info().is_some_and(|info| quirk.affects(&info))
    }

    /// Whether the device does not share the host's memory.
    pub fn has_separate_memory(self) -> bool {
        self.has(Mark::SeparateMemory)
    }

    /// Whether its kernels may use any of the host's memory.
    pub fn has_system_svm(self) -> bool {
        self.has(Mark::SystemSvm)
    }

    /// Whether the device's own addresses are the host's.
    pub fn is_cpu(self) -> bool {
        !self.has_separate_memory()
            && self
                .info()
                .is_some_and(|info| info.type_bits & cl::CL_DEVICE_TYPE_CPU != 0 || info.is_virtual())
    }

    /// A GPU is one too.
    pub fn is_accelerator(self) -> bool {
        let types = cl::CL_DEVICE_TYPE_GPU | cl::CL_DEVICE_TYPE_ACCELERATOR;
        self.info().is_some_and(|info| info.type_bits & types != 0 && !info.is_virtual())
    }

    /// This device, and then each of which it is a part.
    pub(crate) fn with_parents(self) -> impl Iterator<Item = Device> {
        std::iter::successors(Some(self), |device| device.keeper()?.cast())
    }
}

impl Context {
    pub(crate) fn describe(self, devices: Vec<Device>) {
        devices.iter().for_each(|device| self.also_keep(device.object()));
        self.publish(&Detail::Context { devices: devices.iter().map(|device| device.id()).collect() });
        self.set_state(devices);
    }

    pub fn devices(self) -> Vec<Device> {
        self.lock_state::<Vec<Device>>().map_or_else(Vec::new, |devices| devices.clone())
    }
}

impl Object {
    /// The context in which the object was made.
    pub fn context(self) -> Option<Context> {
        self.keepers().find_map(Object::cast)
    }

    /// The devices of its context, or a context's own.
    pub fn context_devices(self) -> Vec<Device> {
        self.cast().or_else(|| self.context()).map_or_else(Vec::new, Context::devices)
    }

    pub fn platform(self) -> Option<Platform> {
        let start = self.context_devices().first().map_or(self, |device| device.object());
        start.cast().or_else(|| start.keepers().find_map(Object::cast))
    }
}
