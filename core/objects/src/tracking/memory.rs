//! Describes new buffers and images.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Handle, Word};
use clgdb_driver::query;
use clgdb_model::finding::Kind;
use clgdb_model::launch::{ImageLayout, ImageShape};
use clgdb_model::object::{Detail, ObjectKind};
use clgdb_runtime::Initialized;
use opencl_sys as cl;

use super::{Tracker, properties};
use crate::call::{Call, Caller};
use crate::config::Config;
use crate::kinds::Memory;
use crate::kinds::memory::{FLAG_GROUPS, MemoryState, Substitute};
use crate::publish::Field;
use crate::registry::{Mark, Object};

impl Tracker {
    /// The usual way to make a buffer, which is frequent enough to spare it the queries.
    #[inline(always)]
    pub(super) fn add_buffer(
        &self,
        caller: Caller,
        context: Option<Object>,
        args: &Args,
        handle: Handle,
    ) -> Memory {
        caller.thread.registry.add(
            ObjectKind::Buffer,
            handle,
            context,
            caller.stack,
            #[inline(always)]
            |buffer: Memory| {
                let Args::clCreateBuffer { flags, size, host_ptr, .. } = *args else { return };
                buffer.record().size.set(size as u64);
                buffer.record().flags.set(flags as u64);
                if flags as u64 & cl::CL_MEM_USE_HOST_PTR != 0 {
                    buffer.record().host_pointer.set(host_ptr.word() as u64);
                }
                if let Some(initialized) = self.new_contents(caller.config, buffer) {
                    buffer
                        .set_state(MemoryState { initialized: Some(initialized), ..MemoryState::default() });
                }
            },
        )
    }

    /// Registers the buffer that the call returns, of which the driver would tell something else. `keeper` is its
    /// parent or its context.
    pub fn add_substituted_buffer(
        &self,
        call: &mut Call,
        keeper: Object,
        (size, offset): (usize, usize),
        flags: u64,
        substitute: Substitute,
    ) {
        let describe = |buffer: Memory| {
            buffer.record().size.set(size as u64);
            buffer.record().offset.set(offset as u64);
            buffer.record().flags.set(flags);
            let initialized = self.new_contents(call.config, buffer);
            buffer.set_state(MemoryState {
                initialized,
                substitute: Some(substitute),
                ..MemoryState::default()
            });
        };
        let buffer = call.thread.registry.add(
            ObjectKind::Buffer,
            Handle(call.result()),
            Some(keeper),
            call.stack,
            describe,
        );
        call.created = Some(*buffer);
    }

    #[inline(always)]
    fn new_contents(&self, config: &Config, memory: Memory) -> Option<Arc<Initialized>> {
        let is_wanted = config.checks(Kind::Uninitialized) || config.settings.saves_launches();
        if is_wanted { self.contents.follow_new(self.process, memory) } else { None }
    }

    pub(super) fn describe_allocation(&self, call: &Call, allocation: Memory) {
        super::svm::describe(call, allocation);
        if let initialized @ Some(_) = self.new_contents(call.config, allocation) {
            allocation.set_state(MemoryState { initialized, ..MemoryState::default() });
            self.process.has_new_allocation.store(true, Relaxed);
        }
    }

    pub(super) fn describe_memory(&self, call: &Call, memory: Memory, kind: ObjectKind) {
        let number = |name| query::value::<u64>(query::memory(memory.handle()), name).unwrap_or(0);
        let (record, own) = (memory.record(), number(cl::CL_MEM_FLAGS));
        let unnamed = FLAG_GROUPS.into_iter().filter(|group| own & group == 0).sum::<u64>();
        record.flags.set(own | memory.parent().map_or(0, |parent| parent.flags() & unnamed));
        if own & cl::CL_MEM_USE_HOST_PTR != 0 {
            record.host_pointer.set(number(cl::CL_MEM_HOST_PTR));
        }
        if call.entry().name().starts_with("clCreateFrom") {
            memory.mark(Mark::Shared);
        }
        let image = (kind == ObjectKind::Image).then(|| image_layout(memory.handle())).flatten();
        match image {
            Some(layout) => {
                record.size.set(layout.pixel_size * layout.extent.iter().product::<u64>());
                memory.publish(&Detail::Image(layout));
            }
            None => record.size.set(number(cl::CL_MEM_SIZE)),
        }
        // A driver may count the offset from a parent of its own.
        if let Args::clCreateSubBuffer { buffer_create_info, .. } = *call.args() {
            record.offset.set(buffer_create_info.cast().get().unwrap_or(0));
        }
        let initialized = self.new_contents(call.config, memory).filter(|_| !properties::may_import(call));
        memory.set_state(MemoryState { initialized, image: image.map(Box::new), ..MemoryState::default() });
    }
}

/// For a registered buffer with a fixed address on the device (`cl_ext_buffer_device_address`).
pub(super) fn note_device_address(call: &Call, buffer: Memory) {
    let addresses = query::list(query::memory(buffer.handle()), cl::CL_MEM_DEVICE_ADDRESS_EXT);
    let Some(&start) = addresses.first() else { return };
    call.process.allocations.add_addressed_buffer(start, buffer);
    let is_on_host = matches!(buffer.context_devices()[..], [only] if only.is_cpu());
    if let Some(mut state) = buffer.state() {
        state.device_address_on_host = is_on_host.then_some(start);
    }
}

/// An image's pixels count as having no gaps, as in a staging copy.
fn image_layout(handle: Handle) -> Option<ImageLayout> {
    let image = query::image(handle);
    let number = |name| query::value::<u64>(image, name).unwrap_or(0).max(1);
    let [channel_order, channel_type] = query::value(image, cl::CL_IMAGE_FORMAT)?;
    let [width, height] = [cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT].map(number);
    let (shape, extent) = match query::value(query::memory(handle), cl::CL_MEM_TYPE)? {
        cl::CL_MEM_OBJECT_IMAGE1D => (ImageShape::Line, [width, 1, 1]),
        cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => (ImageShape::LineBuffer, [width, 1, 1]),
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => {
            (ImageShape::LineArray, [width, number(cl::CL_IMAGE_ARRAY_SIZE), 1])
        }
        cl::CL_MEM_OBJECT_IMAGE2D => (ImageShape::Plane, [width, height, 1]),
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => {
            (ImageShape::PlaneArray, [width, height, number(cl::CL_IMAGE_ARRAY_SIZE)])
        }
        cl::CL_MEM_OBJECT_IMAGE3D => (ImageShape::Volume, [width, height, number(cl::CL_IMAGE_DEPTH)]),
        _ => return None,
    };
    let pixel_size = number(cl::CL_IMAGE_ELEMENT_SIZE);
    let pitch = [pixel_size * extent[0], pixel_size * extent[0] * extent[1]];
    Some(ImageLayout { shape, channel_order, channel_type, pixel_size, extent, pitch })
}
