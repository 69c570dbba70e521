//! Buffers with a fixed address on the device (`cl_ext_buffer_device_address`), found by that address.

use std::collections::BTreeMap;

use opencl_sys as cl;
use parking_lot::Mutex;

use super::devices;
use crate::driver::query;
use crate::publish::Field;
use crate::registry::Object;

static BY_START: Mutex<BTreeMap<usize, &'static Object>> = Mutex::new(BTreeMap::new());

/// A buffer can be found by its address for as long as this is in its state.
pub struct DeviceAddress {
    start: usize,
    buffer: &'static Object,
    /// Whether the buffer has one address, at which the host can use it too.
    is_on_host: bool,
}

impl DeviceAddress {
    pub fn register(buffer: &'static Object) -> Option<DeviceAddress> {
        let devices = buffer.context()?.context_devices();
        let start = *query::list(query::memory(buffer.handle()), cl::CL_MEM_DEVICE_ADDRESS_EXT).first()?;
        BY_START.lock().insert(start, buffer);
        Some(DeviceAddress {
            start,
            buffer,
            is_on_host: matches!(devices[..], [only] if devices::is_cpu(only)),
        })
    }

    pub fn on_host(&self) -> Option<usize> {
        self.is_on_host.then_some(self.start)
    }
}

impl Drop for DeviceAddress {
    fn drop(&mut self) {
        let mut all = BY_START.lock();
        // The driver may have given the address to a new buffer already.
        if all.get(&self.start).is_some_and(|current| std::ptr::eq(*current, self.buffer)) {
            all.remove(&self.start);
        }
    }
}

/// The live buffer that holds this address, or ends at it, and the offset there.
pub fn containing(address: usize) -> Option<(&'static Object, u64)> {
    let all = BY_START.lock();
    let (start, buffer) = all.range(..=address).next_back()?;
    Some((*buffer, (address - start) as u64))
        .filter(|(buffer, offset)| buffer.is_alive() && *offset <= buffer.record.size.get())
}
