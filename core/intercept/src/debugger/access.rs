//! Reads and writes device memory for the debugger, on a queue of its own.

use std::ops::Range;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::object::{ObjectId, ObjectKind};

use super::host_copies::{self, HostCopy};
use crate::checks::mapping;
use crate::driver::{self, Owned};
use crate::publish::Field;
use crate::registry::{self, Object};
use crate::track::staging::Staging;

pub fn read(id: ObjectId, offset: u64, size: u64) -> Result<Vec<u8>, String> {
    let object = find(id, offset, size)?;
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(size as usize)
        .map_err(|_| format!("the program has no memory left for a copy of {id}"))?;
    prefer_huge_pages(&mut bytes);
    bytes.resize(size as usize, 0);
    let copies = host_copies::of(object, offset..offset + size);
    if !host_copies::masters_cover(&copies, offset..offset + size) {
        let copied = transfer(object, queue_for(object)?.handle(), offset, Transfer::Read(&mut bytes));
        copied.map_err(|code| format!("the driver cannot read {id}: {}", error_name(code)))?;
    }
    for copy in copies.iter().filter(|copy| copy.is_master) {
        let part = &mut bytes[within(copy, offset)];
        // SAFETY: the debugger holds the threads that could end the map or the launch.
        unsafe { part.as_mut_ptr().copy_from(copy.address as *const u8, part.len()) };
    }
    Ok(bytes)
}

/// Faulting in small pages would take longer than a large copy itself.
fn prefer_huge_pages(bytes: &mut Vec<u8>) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = bytes.as_ptr().align_offset(HUGE_PAGE);
    if let Some(aligned) =
        bytes.spare_capacity_mut().get_mut(skipped..).filter(|rest| rest.len() >= HUGE_PAGE)
    {
        let length = aligned.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is the vector's own, and this advice changes no contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    }
}

/// The place of a copy's bytes among those that start at `offset`.
fn within(copy: &HostCopy, offset: u64) -> Range<usize> {
    (copy.bytes.start - offset) as usize..(copy.bytes.end - offset) as usize
}

/// Gives the host addresses at which parts of `bytes` must be written too.
pub fn write(id: ObjectId, offset: u64, bytes: &[u8]) -> Result<Vec<(u64, Range<usize>)>, String> {
    let size = bytes.len() as u64;
    let object = find(id, offset, size)?;
    let copies = host_copies::of(object, offset..offset + size);
    if !host_copies::masters_cover(&copies, offset..offset + size) {
        write_to_device(object, offset, bytes)?;
    }
    object.mark_written(offset..offset + size);
    mapping::expect_change(object.root().0);
    Ok(copies.iter().map(|copy| (copy.address, within(copy, offset))).collect())
}

/// The bytes must lie within the object.
pub fn write_to_device(object: &'static Object, offset: u64, bytes: &[u8]) -> Result<(), String> {
    let copied = transfer(object, queue_for(object)?.handle(), offset, Transfer::Write(bytes));
    copied.map_err(|code| format!("the driver cannot write {}: {}", object.id(), error_name(code)))
}

fn find(id: ObjectId, offset: u64, size: u64) -> Result<&'static Object, String> {
    let object =
        registry::by_id(id).filter(|object| object.is_alive()).ok_or(format!("{id} has been released"))?;
    if !matches!(id.kind, ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Svm) {
        return Err(format!("{id} has no contents that the host can reach"));
    }
    if offset.checked_add(size).is_none_or(|end| end > object.record.size.get()) {
        return Err(format!("{id} has only {} bytes", object.record.size.get()));
    }
    host_copies::require_settled(object, offset..offset + size)?;
    Ok(object)
}

fn queue_for(object: &Object) -> Result<Owned, String> {
    let id = object.id();
    let context = object.context().ok_or(format!("the context of {id} is unknown"))?;
    let device = context.context_devices().first().map_or(Handle::NULL, |device| device.handle());
    let context = context.handle();
    let queue =
        driver::create(|errcode| Args::clCreateCommandQueue { context, device, properties: 0, errcode });
    let queue =
        queue.map_err(|code| format!("the driver gives no queue to reach {id}: {}", error_name(code)))?;
    Ok(Owned::new(ObjectKind::Queue, queue))
}

enum Transfer<'a> {
    Read(&'a mut [u8]),
    Write(&'a [u8]),
}

fn transfer(object: &Object, queue: Handle, offset: u64, transfer: Transfer) -> Result<(), i32> {
    let (is_write, size, ptr) = match transfer {
        Transfer::Read(bytes) => (false, bytes.len(), Ptr::from(bytes)),
        Transfer::Write(bytes) => (true, bytes.len(), Ptr::from(bytes)),
    };
    let (blocking, num_events, wait_list, event) = (1, 0, Ptr::NULL, Ptr::NULL);
    if size == 0 {
        return Ok(());
    }
    if object.kind() == ObjectKind::Svm {
        // SAFETY: `find` has checked that the range is in the allocation.
        let shared = unsafe { Ptr::at(object.handle().0 + offset as usize) };
        let (dst_ptr, src_ptr) = if is_write { (shared, ptr) } else { (ptr, shared) };
        let args = Args::clEnqueueSVMMemcpy {
            queue,
            blocking,
            dst_ptr,
            src_ptr,
            size,
            num_events,
            wait_list,
            event,
        };
        return driver::run(args);
    }
    let staging = (!object.is_open_to_host())
        .then(|| Staging::new(object, offset..offset + size as u64))
        .transpose()?;
    let (buffer, offset) = match &staging {
        Some(staging) => {
            staging.fetch(queue, &[])?;
            (staging.handle(), (offset - staging.start()) as usize)
        }
        None => (object.handle(), offset as usize),
    };
    if !is_write {
        let args = Args::clEnqueueReadBuffer {
            queue,
            buffer,
            blocking,
            offset,
            size,
            ptr,
            num_events,
            wait_list,
            event,
        };
        return driver::run(args);
    }
    driver::run(Args::clEnqueueWriteBuffer {
        queue,
        buffer,
        blocking,
        offset,
        size,
        ptr,
        num_events,
        wait_list,
        event,
    })?;
    staging.map_or(Ok(()), |staging| driver::wait(&[staging.store(queue, &[])?.handle()]))
}
