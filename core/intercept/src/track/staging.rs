//! How the host reaches memory that it may not map: through a copy in a plain buffer.

use std::ops::Range;

use clgdb_api::{Args, Handle};
use opencl_sys as cl;

use crate::driver::{self, Owned};
use crate::publish::Field;
use crate::registry::Object;

/// A plain buffer with a copy of an image, or of part of a buffer.
pub struct Staging {
    buffer: Owned,
    original: Handle,
    bytes: Range<usize>,
    /// An image's.
    extent: Option<[usize; 3]>,
}

impl Staging {
    /// An image is copied whole.
    pub fn new(object: &Object, bytes: Range<u64>) -> Result<Staging, i32> {
        let extent = object.image_layout().map(|layout| layout.extent.map(|length| length as usize));
        let bytes = if extent.is_some() { 0..object.record.size.get() } else { bytes };
        let context = object.context().ok_or(cl::CL_INVALID_CONTEXT)?;
        let buffer = driver::create_buffer(context.handle(), bytes.end - bytes.start)?;
        Ok(Staging {
            buffer,
            original: object.handle(),
            bytes: bytes.start as usize..bytes.end as usize,
            extent,
        })
    }

    pub fn handle(&self) -> Handle {
        self.buffer.handle()
    }

    /// Where the copy starts in the original.
    pub fn start(&self) -> u64 {
        self.bytes.start as u64
    }

    /// Enqueues the copy from the original.
    pub fn fetch(&self, queue: Handle, after: &[Handle]) -> Result<Owned, i32> {
        let Some(extent) = &self.extent else {
            return self.copy(queue, (self.original, self.bytes.start), (self.handle(), 0), after);
        };
        driver::enqueue(|event| Args::clEnqueueCopyImageToBuffer {
            queue,
            src_image: self.original,
            dst_buffer: self.handle(),
            src_origin: (&[0; 3]).into(),
            region: extent.into(),
            dst_offset: 0,
            num_events: after.len(),
            wait_list: after.into(),
            event,
        })
    }

    /// Enqueues the copy back.
    pub fn store(&self, queue: Handle, after: &[Handle]) -> Result<Owned, i32> {
        let Some(extent) = &self.extent else {
            return self.copy(queue, (self.handle(), 0), (self.original, self.bytes.start), after);
        };
        driver::enqueue(|event| Args::clEnqueueCopyBufferToImage {
            queue,
            src_buffer: self.handle(),
            dst_image: self.original,
            src_offset: 0,
            dst_origin: (&[0; 3]).into(),
            region: extent.into(),
            num_events: after.len(),
            wait_list: after.into(),
            event,
        })
    }

    fn copy(
        &self,
        queue: Handle,
        from: (Handle, usize),
        to: (Handle, usize),
        after: &[Handle],
    ) -> Result<Owned, i32> {
        driver::enqueue(|event| Args::clEnqueueCopyBuffer {
            queue,
            src_buffer: from.0,
            dst_buffer: to.0,
            src_offset: from.1,
            dst_offset: to.1,
            size: self.bytes.len(),
            num_events: after.len(),
            wait_list: after.into(),
            event,
        })
    }
}
