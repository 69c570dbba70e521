//! The device's global memory.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_model::text::byte_size;
use clgdb_sys::pages::Mapping;
use opencl_sys as cl;

use crate::device::limit;
use crate::platform::platform;
use crate::reply::Refusal;

/// From this size on, an allocation gets pages of its own, which cost nothing until they are touched.
const LARGE: usize = 128 << 10;
/// Of `long16`.
const WIDEST_TYPE: usize = 128;

static ALLOCATED: AtomicU64 = AtomicU64::new(0);

/// Bytes at a fixed address. Commands and the application use them through that address alone.
pub struct Storage {
    pub address: usize,
    size: usize,
    _owner: Option<Box<dyn Send + Sync>>,
}

impl Storage {
    /// `alignment` is 0, or a power of two.
    pub fn new(size: usize, alignment: usize) -> Result<Storage, Refusal> {
        let mut storage = Storage::in_host_memory(0, size)?;
        let alignment = alignment.max(WIDEST_TYPE).max(platform().device.base_address_alignment as usize);
        let (start, owner): (_, Box<dyn Send + Sync>) = if size + alignment < LARGE {
            let mut bytes = vec![0u8; size + alignment];
            (bytes.as_mut_ptr() as usize, Box::new(bytes))
        } else {
            let pages = Mapping::zeroed(size + alignment).map_err(|_| cl::CL_OUT_OF_HOST_MEMORY)?;
            (pages.addresses().start, Box::new(pages))
        };
        (storage.address, storage._owner) = (start.next_multiple_of(alignment), Some(owner));
        Ok(storage)
    }

    /// The application's own memory counts too, since a real device would keep a copy.
    pub fn in_host_memory(address: usize, size: usize) -> Result<Storage, Refusal> {
        let total = limit(cl::CL_DEVICE_GLOBAL_MEM_SIZE);
        let fitting = |used: u64| used.checked_add(size as u64).filter(|sum| *sum <= total);
        ALLOCATED.fetch_update(Relaxed, Relaxed, fitting).map_err(|used| Refusal {
            code: cl::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            reason: Some(format!("{} of the device's {} are in use", byte_size(used), byte_size(total))),
        })?;
        Ok(Storage { address, size, _owner: None })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.address..self.address + self.size
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        ALLOCATED.fetch_sub(self.size as u64, Relaxed);
    }
}
