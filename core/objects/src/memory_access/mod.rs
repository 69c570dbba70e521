//! Reads and writes an object's current contents, for a debugger or a capture, on a queue of clgdb's own.

mod host_copies;

use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_driver::{self as driver, Owned};
use clgdb_model::object::{ObjectId, ObjectKind};
use host_copies::HostCopies;
pub use host_copies::{HostCopy, OnEngine, OpenMaps};

use crate::kinds::Memory;
use crate::process::Process;
use crate::staging::Original;

pub struct MemoryAccess {
    process: &'static Process,
    copies: HostCopies,
}

impl MemoryAccess {
    pub fn new(process: &'static Process, maps: &'static dyn OpenMaps) -> MemoryAccess {
        MemoryAccess { process, copies: HostCopies::new(maps) }
    }

    /// Notes where the engine has these bytes of the object that owns the storage.
    pub fn lend_to_engine(&'static self, object: Memory, bytes: Range<u64>, address: u64) -> OnEngine {
        self.copies.add(object, bytes, address)
    }

    /// # Safety
    /// No map of the object, and no launch on the engine that uses it, may end meanwhile.
    pub unsafe fn read(&self, id: ObjectId, offset: u64, size: u64) -> Result<Vec<u8>, String> {
        let (object, mut bytes) = (self.find(id, offset, size)?, Vec::new());
        bytes
            .try_reserve_exact(size as usize)
            .map_err(|_| format!("the program has no memory left for a copy of {id}"))?;
        // Faulting in small pages would take longer than a large copy itself.
        clgdb_sys::pages::prefer_huge_pages(bytes.spare_capacity_mut());
        bytes.resize(size as usize, 0);
        let copies = self.copies.of(object, offset..offset + size);
        if !host_copies::masters_cover(&copies, offset..offset + size) {
            let copied = transfer(object, queue_for(object)?.handle(), offset, Transfer::Read(&mut bytes));
            copied.map_err(|code| format!("the driver cannot read {id}: {}", error_name(code)))?;
        }
        for copy in copies.iter().filter(|copy| copy.is_master) {
            let part = &mut bytes[within(copy, offset)];
            // SAFETY: the caller keeps the map or the launch from ending.
            unsafe { part.as_mut_ptr().copy_from(copy.address as *const u8, part.len()) };
        }
        Ok(bytes)
    }

    /// Gives the host addresses at which parts of `bytes` must be written too.
    pub fn write(&self, id: ObjectId, offset: u64, bytes: &[u8]) -> Result<Vec<(u64, Range<usize>)>, String> {
        let size = bytes.len() as u64;
        let object = self.find(id, offset, size)?;
        let copies = self.copies.of(object, offset..offset + size);
        if !host_copies::masters_cover(&copies, offset..offset + size) {
            write_to_device(object, offset, bytes)?;
        }
        self.process.mark_written(object, offset..offset + size);
        self.copies.maps.expect_change(object.root());
        Ok(copies.iter().map(|copy| (copy.address, within(copy, offset))).collect())
    }

    fn find(&self, id: ObjectId, offset: u64, size: u64) -> Result<Memory, String> {
        if !matches!(id.kind, ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Svm) {
            return Err(format!("{id} has no contents that the host can reach"));
        }
        let object = self.process.registry.by_id::<Memory>(id).filter(|object| object.is_alive());
        let object = object.ok_or(format!("{id} has been released"))?;
        require_within(object, offset, size)?;
        self.copies.require_settled(object, offset..offset + size)?;
        Ok(object)
    }
}

/// Gives `None` if the work is late. It has its own thread, since a long kernel may keep the device, and a
/// stopped thread may hold a lock of the driver's. That thread owns the staging memory, so it may finish late.
pub fn with_deadline<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<Option<T>, String> {
    let (sender, receiver) = mpsc::channel();
    let worker = std::thread::Builder::new().name("clgdb".into()).spawn(move || _ = sender.send(work()));
    let worker = worker.map_err(|error| format!("cannot start a thread in the program: {error}"))?;
    match receiver.recv_timeout(timeout) {
        Err(mpsc::RecvTimeoutError::Timeout) => Ok(None),
        result => {
            let _ = worker.join();
            result.map_err(|_| "clgdb has had an internal error")?.map(Some)
        }
    }
}

/// The place of a copy's bytes among those that start at `offset`.
fn within(copy: &HostCopy, offset: u64) -> Range<usize> {
    (copy.bytes.start - offset) as usize..(copy.bytes.end - offset) as usize
}

fn require_within(object: Memory, offset: u64, size: u64) -> Result<(), String> {
    let is_within = offset.checked_add(size).is_some_and(|end| end <= object.size());
    is_within.then_some(()).ok_or_else(|| format!("{} has only {} bytes", object.id(), object.size()))
}

pub fn write_to_device(object: Memory, offset: u64, bytes: &[u8]) -> Result<(), String> {
    require_within(object, offset, bytes.len() as u64)?;
    let copied = transfer(object, queue_for(object)?.handle(), offset, Transfer::Write(bytes));
    copied.map_err(|code| format!("the driver cannot write {}: {}", object.id(), error_name(code)))
}

fn queue_for(object: Memory) -> Result<Owned, String> {
    let id = object.id();
    let context = object.context().ok_or(format!("the context of {id} is unknown"))?;
    let device = context.devices().first().map_or(Handle::NULL, |device| device.handle());
    let queue = driver::create_queue(context.handle(), device);
    queue.map_err(|code| format!("the driver gives no queue to reach {id}: {}", error_name(code)))
}

enum Transfer<'a> {
    Read(&'a mut [u8]),
    Write(&'a [u8]),
}

/// The bytes lie within the object.
fn transfer(object: Memory, queue: Handle, offset: u64, transfer: Transfer) -> Result<(), i32> {
    let (blocking, num_events, wait_list, event) = (1, 0, Ptr::NULL, PtrMut::NULL);
    let size = match &transfer {
        Transfer::Read(bytes) => bytes.len(),
        Transfer::Write(bytes) => bytes.len(),
    };
    if size == 0 {
        return Ok(());
    }
    if object.is_allocation() {
        let address = object.handle().0 + offset as usize;
        // SAFETY: the range is in the allocation, and only the driver uses the address.
        let (dst_ptr, src_ptr) = unsafe {
            match transfer {
                Transfer::Read(bytes) => (bytes.into(), Ptr::at(address)),
                Transfer::Write(bytes) => (PtrMut::at(address), bytes.into()),
            }
        };
        return driver::run(Args::clEnqueueSVMMemcpy {
            queue,
            blocking,
            dst_ptr,
            src_ptr,
            size,
            num_events,
            wait_list,
            event,
        });
    }
    let original = Original::of(object, offset..offset + size as u64)?;
    match transfer {
        Transfer::Read(bytes) => original.read(queue, offset as usize, bytes),
        Transfer::Write(bytes) => original.write(queue, offset as usize, bytes),
    }
}
