//! Tells the specification's rules what the records know about a call.

use clgdb_api::{Args, Handle};
use clgdb_rules::{Facts, MemoryFacts};

use super::Call;
use crate::kinds::{Context, Device};

impl Call<'_> {
    /// The context of the call's first object.
    pub fn context(&self) -> Option<Context> {
        self.subject_as().or_else(|| self.subject()?.context())
    }

    /// The device of the call's queue, or else those of its context.
    pub fn devices(&self) -> Vec<Device> {
        match self.queue().and_then(|queue| queue.device()) {
            Some(device) => vec![device],
            None => self.context().map_or_else(Vec::new, Context::devices),
        }
    }
}

impl Facts for Call<'_> {
    fn arguments(&self) -> Args<'_> {
        *self.args()
    }

    fn gives(&self, code: i32) -> bool {
        self.code() == code
    }

    fn memory_facts(&self, handle: Handle) -> Option<MemoryFacts> {
        let memory = self.memory(handle)?;
        Some(MemoryFacts {
            id: memory.id(),
            is_buffer: memory.is_buffer(),
            size: memory.size(),
            flags: memory.flags(),
            root: memory.root().id(),
            root_offset: memory.root_offset(),
            layout: memory.is_image().then(|| memory.image_layout()).flatten(),
        })
    }

    fn device_handles(&self) -> Vec<Handle> {
        self.devices().iter().map(|device| device.handle()).collect()
    }

    fn device_name(&self, device: Handle) -> Option<String> {
        self.get(device).map(Device::label)
    }

    fn device_number(&self, device: Handle, query: u32) -> Option<u64> {
        self.get::<Device>(device)?.number(query)
    }

    fn image_formats(&self, flags: u64, image_type: u32) -> Option<Vec<[u32; 2]>> {
        clgdb_driver::query::image_formats(self.context()?.handle(), flags, image_type)
    }
}
