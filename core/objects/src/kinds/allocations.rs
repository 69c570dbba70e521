//! Finds memory by any address inside it: allocations of SVM and USM, and buffers with a fixed address on the
//! device (`cl_ext_buffer_device_address`).

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::memory::Memory;
use crate::registry::{Typed, Weak};

/// A launch on the engine holds one for each allocation that it uses, of which the driver knows nothing.
pub type Lease = Arc<()>;

/// Both maps go by the first address.
#[derive(Default)]
pub struct Allocations {
    shared: Mutex<BTreeMap<usize, (Memory, Lease)>>,
    /// A released buffer stays here for a while.
    addressed_buffers: Mutex<BTreeMap<usize, Weak<Memory>>>,
}

impl Allocations {
    pub(crate) fn add(&self, allocation: Memory) {
        self.shared.lock().insert(allocation.handle().0, (allocation, Lease::default()));
    }

    pub(crate) fn remove(&self, start: usize) -> Option<Memory> {
        self.shared.lock().remove(&start).map(|(allocation, _)| allocation)
    }

    pub(crate) fn add_addressed_buffer(&self, start: usize, buffer: Memory) {
        let mut buffers = self.addressed_buffers.lock();
        // A released buffer that started inside the new one would hide it.
        let addresses = start..start.saturating_add(buffer.size() as usize);
        buffers.extract_if(addresses, |_, old| old.alive().is_none()).for_each(drop);
        if buffers.len().is_power_of_two() {
            buffers.retain(|_, old| old.alive().is_some());
        }
        buffers.insert(start, buffer.weak());
    }

    /// The live allocation that holds this address, or ends at it.
    pub fn containing(&self, address: usize) -> Option<Memory> {
        let (allocation, _) = *self.shared.lock().range(..=address).next_back()?.1;
        ((address - allocation.handle().0) as u64 <= allocation.size()).then_some(allocation)
    }

    /// A buffer over an SVM allocation is a part of that allocation, all of which a kernel may reach from it.
    /// Gives the allocation, and the buffer's offset there.
    pub fn under(&self, buffer: Memory) -> Option<(Memory, u64)> {
        let root = buffer.root();
        let start = root.host_pointer()?;
        let allocation = self.containing(start)?;
        let offset = (start - allocation.handle().0) as u64;
        (offset + root.size() <= allocation.size() && allocation.shares_context_with(*root))
            .then(|| (allocation, offset + buffer.root_offset()))
    }

    /// The live allocation or buffer to which a kernel's pointer leads, and the offset there.
    pub fn target_of(&self, pointer: usize) -> Option<(Memory, u64)> {
        if let Some(allocation) = self.containing(pointer) {
            return Some((allocation, (pointer - allocation.handle().0) as u64));
        }
        let buffers = self.addressed_buffers.lock();
        let mut before = buffers.range(..=pointer).rev();
        let (buffer, offset) =
            before.find_map(|(start, buffer)| Some((buffer.alive()?, (pointer - start) as u64)))?;
        (offset <= buffer.size()).then_some((buffer, offset))
    }

    pub fn all(&self) -> Vec<Memory> {
        self.shared.lock().values().map(|(allocation, _)| *allocation).collect()
    }

    pub fn lease(&self, allocation: Memory) -> Option<Lease> {
        self.shared.lock().get(&allocation.handle().0).map(|(_, lease)| lease.clone())
    }

    pub(crate) fn is_leased(&self, start: usize) -> bool {
        self.shared.lock().get(&start).is_some_and(|(_, lease)| Arc::strong_count(lease) > 1)
    }
}
