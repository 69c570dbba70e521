//! Brings a stretch of memory to the host and back, with commands in the application's own queue.

use std::ops::Range;

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::driver::{self, Owned};
use crate::publish::Field;
use crate::registry::Object;
use crate::track::staging::{self, Staging};

/// That of the largest type, `long16`. A device aligns its own copy of the host's memory.
const ALIGNMENT: u64 = 128;

/// A stretch of one allocation, mapped for the engine.
pub struct Window {
    pub(super) root: &'static Object,
    /// The object that is mapped: a sub-buffer itself, so that its siblings stay free for other queues.
    pub(super) through: &'static Object,
    /// In the root.
    pub(super) bytes: Range<u64>,
    pub(super) writes: bool,
    /// The regions in it, with their bytes in the root.
    pub(super) members: Vec<(usize, Range<u64>)>,
    staging: Option<Staging>,
    pub(super) address: Ptr<u8>,
}

impl Window {
    pub(super) fn new(
        root: &'static Object,
        through: &'static Object,
        writes: bool,
        member: (usize, Range<u64>),
    ) -> Window {
        Window {
            root,
            through,
            bytes: member.1.clone(),
            writes,
            members: vec![member],
            staging: None,
            address: Ptr::NULL,
        }
    }

    /// For a launch with no memory, which still needs a command to take its turn in the queue.
    pub fn placeholder(queue: Handle, context: Handle, after: &[Handle]) -> Result<Owned, i32> {
        let buffer = driver::create_buffer(context, 1)?;
        driver::enqueue(|event| Args::clEnqueueWriteBuffer {
            queue,
            buffer: buffer.handle(),
            blocking: 0,
            offset: 0,
            size: 1,
            ptr: (&0).into(),
            num_events: after.len(),
            wait_list: after.into(),
            event,
        })
    }

    /// Enqueues the map. Its address is known at once, and its contents when the event completes.
    pub fn open(&mut self, queue: Handle, after: &[Handle]) -> Result<Owned, i32> {
        let size = (self.bytes.end - self.bytes.start) as usize;
        let flags = (cl::CL_MAP_READ | if self.writes { cl::CL_MAP_WRITE } else { 0 }) as usize;
        if self.root.kind() == ObjectKind::Svm {
            // SAFETY: an SVM allocation's handle is its address.
            self.address = unsafe { Ptr::at(self.root.handle().0) };
            let (svm_ptr, num_events, wait_list) = (self.address, after.len(), after.into());
            return driver::enqueue(|event| Args::clEnqueueSVMMap {
                queue,
                blocking: 0,
                flags,
                svm_ptr,
                size,
                num_events,
                wait_list,
                event,
            });
        }
        let offset = self.bytes.start - self.through.root().1;
        if self.through.is_open_to_host()
            && self.root.record.host_pointer.get().is_multiple_of(ALIGNMENT)
            && !staging::saves_memory(self.root, size as u64)
        {
            return self.map(
                queue,
                self.through.handle(),
                flags,
                offset as usize..offset as usize + size,
                after,
            );
        }
        let staging = self.staging.insert(Staging::new(self.through, offset..offset + size as u64)?);
        let (fetched, buffer) = (staging.fetch(queue, after)?, staging.handle());
        self.map(queue, buffer, flags, 0..size, &[fetched.handle()])
    }

    fn map(
        &mut self,
        queue: Handle,
        buffer: Handle,
        map_flags: usize,
        bytes: Range<usize>,
        after: &[Handle],
    ) -> Result<Owned, i32> {
        let mut event = Handle::NULL;
        let address = driver::create(|errcode| Args::clEnqueueMapBuffer {
            queue,
            buffer,
            blocking: 0,
            map_flags,
            offset: bytes.start,
            size: bytes.len(),
            num_events: after.len(),
            wait_list: after.into(),
            event: (&mut event).into(),
            errcode,
        })?;
        // SAFETY: it is only given back to the driver.
        self.address = unsafe { Ptr::at(address.0) };
        Ok(Owned::new(ObjectKind::Event, event))
    }

    /// Enqueues the unmap, and whatever else brings the results back.
    pub fn close(&self, queue: Handle, after: &[Handle]) -> Result<Owned, i32> {
        let (mapped_ptr, num_events, wait_list) = (self.address, after.len(), after.into());
        if self.root.kind() == ObjectKind::Svm {
            let unmap =
                |event| Args::clEnqueueSVMUnmap { queue, svm_ptr: mapped_ptr, num_events, wait_list, event };
            return driver::insist(|| driver::enqueue(unmap));
        }
        let memobj = self.staging.as_ref().map_or(self.through.handle(), Staging::handle);
        let unmap =
            |event| Args::clEnqueueUnmapMemObject { queue, memobj, mapped_ptr, num_events, wait_list, event };
        let unmapped = driver::insist(|| driver::enqueue(unmap))?;
        match self.staging.as_ref().filter(|_| self.writes) {
            Some(staging) => driver::insist(|| staging.store(queue, &[unmapped.handle()])),
            None => Ok(unmapped),
        }
    }
}
