//! How the host reaches memory that it may not map, or had better not: through a copy in a plain buffer.

use std::ops::Range;

use clgdb_api::{Args, Handle, PtrMut};
use clgdb_driver::{self as driver, Owned};
use clgdb_model::quirks::HOST_COPY_BLOCK;
use memmap2::MmapMut;
use opencl_sys as cl;

use crate::kinds::{Context, Memory};

/// Whether a copy takes less of the host's memory than mapping this many bytes of a buffer would.
pub fn saves_memory(buffer: Memory, size: u64) -> bool {
    let is_on_host = buffer.flags() & (cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR) != 0;
    !is_on_host && buffer.context().is_some_and(|context| packs_badly(context, size))
}

/// Elsewhere the driver's copy is better, since it is kept for the next launch.
fn packs_badly(context: Context, size: u64) -> bool {
    (1..HOST_COPY_BLOCK).contains(&size)
        && HOST_COPY_BLOCK % size > HOST_COPY_BLOCK / 8
        && context.devices().iter().all(|device| device.has_separate_memory())
}

/// A buffer whose host copy is in pages of the library's own, which go when the driver destroys it.
fn create_on_own_pages(context: Handle, size: u64) -> Result<Owned, i32> {
    extern "C" fn free(_buffer: Handle, pages: Box<MmapMut>) {
        drop(pages);
    }
    let mut pages = Box::new(MmapMut::map_anon(size as usize).map_err(|_| cl::CL_OUT_OF_HOST_MEMORY)?);
    // SAFETY: the pages outlive the buffer, which is dropped first if the callback cannot be set.
    let buffer = unsafe { driver::create_buffer_on(context, size, (&mut pages[..]).into()) }?;
    let user_data = &raw mut *pages as usize;
    let (memobj, pfn_notify) = (buffer.handle(), free as *const () as usize);
    driver::run(Args::clSetMemObjectDestructorCallback { memobj, pfn_notify, user_data })?;
    _ = Box::into_raw(pages);
    Ok(buffer)
}

/// An image, or part of a buffer, of which a copy can be made.
#[derive(Clone)]
pub struct Original {
    pub handle: Handle,
    /// An image's.
    pub extent: Option<[usize; 3]>,
    bytes: Range<usize>,
    context: Handle,
    needs_own_pages: bool,
    is_open_to_host: bool,
}

impl Original {
    /// An image is copied whole.
    pub fn of(object: Memory, bytes: Range<u64>) -> Result<Original, i32> {
        let extent = object.image_layout().map(|layout| layout.extent.map(|length| length as usize));
        let bytes = if extent.is_some() { 0..object.size() } else { bytes };
        let context = object.context().ok_or(cl::CL_INVALID_CONTEXT)?;
        Ok(Original {
            handle: object.handle(),
            extent,
            bytes: bytes.start as usize..bytes.end as usize,
            context: context.handle(),
            needs_own_pages: packs_badly(context, bytes.end - bytes.start),
            is_open_to_host: object.is_open_to_host(),
        })
    }

    /// Some of a buffer's bytes, counted from the first of these.
    pub fn part(&self, bytes: Range<usize>) -> Original {
        let bytes = self.start() + bytes.start..self.start() + bytes.end;
        Original { bytes, needs_own_pages: false, ..self.clone() }
    }

    /// Where it starts in its buffer.
    pub fn start(&self) -> usize {
        self.bytes.start
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Reads from `offset` in the object, through a copy if the host may not reach it. `queue` is in order.
    pub fn read(&self, queue: Handle, offset: usize, bytes: &mut [u8]) -> Result<(), i32> {
        if self.is_open_to_host {
            return driver::read_buffer(queue, self.handle, offset, bytes);
        }
        let staging = self.stage()?;
        staging.fetch(queue, &[])?;
        driver::read_buffer(queue, staging.handle(), offset - self.start(), bytes)
    }

    /// Writes in the same way, and returns when the object has the bytes.
    pub fn write(&self, queue: Handle, offset: usize, bytes: &[u8]) -> Result<(), i32> {
        if self.is_open_to_host {
            driver::write_buffer(queue, self.handle, offset, bytes)?;
            return driver::run(Args::clFinish { queue });
        }
        let staging = self.stage()?;
        if bytes.len() < self.bytes.len() {
            staging.fetch(queue, &[])?;
        }
        driver::write_buffer(queue, staging.handle(), offset - self.start(), bytes)?;
        driver::wait(&[staging.store(queue, &[])?.handle()])
    }

    /// Makes room for the copy.
    pub fn stage(&self) -> Result<Staging, i32> {
        let create = if self.needs_own_pages { create_on_own_pages } else { driver::create_buffer };
        Ok(self.stage_in(create(self.context, self.size())?))
    }

    /// Takes a buffer that is large enough for the copy.
    pub fn stage_in(&self, buffer: Owned) -> Staging {
        Staging { buffer, original: self.clone() }
    }
}

/// A plain buffer with a copy of an image, or of part of a buffer.
pub struct Staging {
    buffer: Owned,
    original: Original,
}

impl Staging {
    pub fn handle(&self) -> Handle {
        self.buffer.handle()
    }

    pub fn into_buffer(self) -> Owned {
        self.buffer
    }

    /// Enqueues the copy from the original.
    pub fn fetch(&self, queue: Handle, after: &[Handle]) -> Result<Owned, i32> {
        let Some(extent) = &self.original.extent else {
            return self.copy(
                queue,
                (self.original.handle, self.original.bytes.start),
                (self.handle(), 0),
                after,
            );
        };
        driver::enqueue(Args::clEnqueueCopyImageToBuffer {
            queue,
            src_image: self.original.handle,
            dst_buffer: self.handle(),
            src_origin: (&[0; 3]).into(),
            region: extent.into(),
            dst_offset: 0,
            num_events: after.len(),
            wait_list: after.into(),
            event: PtrMut::NULL,
        })
    }

    /// Enqueues the copy back.
    pub fn store(&self, queue: Handle, after: &[Handle]) -> Result<Owned, i32> {
        let Some(extent) = &self.original.extent else {
            return self.copy(
                queue,
                (self.handle(), 0),
                (self.original.handle, self.original.bytes.start),
                after,
            );
        };
        driver::enqueue(Args::clEnqueueCopyBufferToImage {
            queue,
            src_buffer: self.handle(),
            dst_image: self.original.handle,
            src_offset: 0,
            dst_origin: (&[0; 3]).into(),
            region: extent.into(),
            num_events: after.len(),
            wait_list: after.into(),
            event: PtrMut::NULL,
        })
    }

    fn copy(
        &self,
        queue: Handle,
        from: (Handle, usize),
        to: (Handle, usize),
        after: &[Handle],
    ) -> Result<Owned, i32> {
        driver::enqueue(Args::clEnqueueCopyBuffer {
            queue,
            src_buffer: from.0,
            dst_buffer: to.0,
            src_offset: from.1,
            dst_offset: to.1,
            size: self.original.bytes.len(),
            num_events: after.len(),
            wait_list: after.into(),
            event: PtrMut::NULL,
        })
    }
}
