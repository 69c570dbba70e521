//! Brings a stretch of memory to the host and back.

use std::ops::Range;
use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::pager::{PagedBuffer, Pager, Paging};
use crate::driver::{self, Owned};
use crate::publish::Field;
use crate::registry::{Mark, Object};
use crate::track::staging::{self, Original, Staging};

/// That of the largest type, `long16`. A device aligns its own copy of the host's memory.
const ALIGNMENT: u64 = 128;

/// A stretch of one allocation that the engine needs.
pub struct Window {
    pub(super) root: &'static Object,
    /// The object that is mapped: a sub-buffer itself, so that its siblings stay free for other queues.
    pub(super) through: &'static Object,
    /// In the root.
    pub(super) bytes: Range<u64>,
    pub(super) writes: bool,
    /// The regions in it, with their bytes in the root.
    pub(super) members: Vec<(usize, Range<u64>)>,
    /// Null, since the address is known only when the launch's turn has come.
    pub(super) address: Ptr<u8>,
}

/// All that is needed to open a window later, when the application may have released its objects.
pub struct Transfer {
    way: Way,
    size: usize,
    writes: bool,
    _reference: Option<Owned>,
}

enum Way {
    /// The host may use the memory at this address, with no command.
    InPlace(usize),
    MapSvm(usize),
    MapBuffer {
        buffer: Handle,
        offset: usize,
    },
    /// A CPU's image, which is copied after all if its rows turn out to have gaps.
    MapImage(Original),
    Copy(Original),
    Paged(PagedBuffer),
}

/// A window whose contents are at `address` once `arrival` has completed.
pub struct Opened {
    pub address: usize,
    pub arrival: Option<Owned>,
    mapped: Mapped,
}

enum Mapped {
    Nothing,
    Svm,
    Object(Handle),
    Copy(Staging),
    Paged(Arc<Pager>),
}

impl Window {
    pub(super) fn new(
        root: &'static Object,
        through: &'static Object,
        writes: bool,
        member: (usize, Range<u64>),
    ) -> Window {
        Window { root, through, bytes: member.1.clone(), writes, members: vec![member], address: Ptr::NULL }
    }

    pub fn transfer(&self, paging: Option<Paging>) -> Result<Transfer, i32> {
        let way = self.way(paging)?;
        let memobj = match &way {
            Way::InPlace(_) | Way::MapSvm(_) => self.root.kind().is_memory().then(|| self.root.handle()),
            Way::MapBuffer { buffer, .. } => Some(*buffer),
            Way::MapImage(original) | Way::Copy(original) => Some(original.handle),
            Way::Paged(buffer) => Some(buffer.original.handle),
        };
        let retain = |memobj| {
            driver::run_insisting(Args::clRetainMemObject { memobj })
                .map(|()| Owned::new(ObjectKind::Buffer, memobj))
        };
        let size = (self.bytes.end - self.bytes.start) as usize;
        Ok(Transfer { way, size, writes: self.writes, _reference: memobj.map(retain).transpose()? })
    }

    fn way(&self, paging: Option<Paging>) -> Result<Way, i32> {
        let (start, size) = (self.bytes.start, self.bytes.end - self.bytes.start);
        if self.root.kind() == ObjectKind::Svm {
            let address = self.root.handle().0 + start as usize;
            return Ok(if self.root.needs_no_map() { Way::InPlace(address) } else { Way::MapSvm(address) });
        }
        if let Some(address) = self.root.device_address_on_host() {
            return Ok(Way::InPlace(address + start as usize));
        }
        let offset = start - self.through.root().1;
        let original = || Original::of(self.through, offset..offset + size);
        let is_open_to_host = self.through.is_open_to_host();
        let paging = paging.filter(|paging| self.root.kind() == ObjectKind::Buffer && paging.pays_for(size));
        let devices = self.root.context().filter(|_| paging.is_some()).map(Object::context_devices);
        let map_is_costly = devices.iter().flatten().any(|device| device.has(Mark::SeparateMemory));
        if is_open_to_host
            && !map_is_costly
            && self.root.record.host_pointer.get().is_multiple_of(ALIGNMENT)
            && !staging::saves_memory(self.root, size)
        {
            return Ok(Way::MapBuffer { buffer: self.through.handle(), offset: offset as usize });
        }
        Ok(match paging {
            Some(paging) => Way::Paged(PagedBuffer { original: original()?, is_open_to_host, paging }),
            None if maps_in_place(self.root) => Way::MapImage(original()?),
            None => Way::Copy(original()?),
        })
    }
}

impl Opened {
    pub fn pager(&self) -> Option<Arc<dyn clgdb_engine::Pager>> {
        if let Mapped::Paged(pager) = &self.mapped { Some(pager.clone()) } else { None }
    }
}

/// Whether it is an image that the host may map, and that a CPU keeps in memory of its own choice.
fn maps_in_place(image: &Object) -> bool {
    let limits = cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY;
    let is_cpu = |device: &&Object| {
        let kind = device.device().map(|device| device.type_bits & !cl::CL_DEVICE_TYPE_DEFAULT);
        kind == Some(cl::CL_DEVICE_TYPE_CPU) && !device.has(Mark::SeparateMemory)
    };
    image.kind() == ObjectKind::Image
        && image.record.flags.get() & (limits | cl::CL_MEM_USE_HOST_PTR) == 0
        && !image.has(Mark::Shared)
        && image.context().is_some_and(|context| context.context_devices().iter().all(is_cpu))
}

impl Transfer {
    fn map_flags(&self) -> usize {
        (cl::CL_MAP_READ | if self.writes { cl::CL_MAP_WRITE } else { 0 }) as usize
    }

    /// `queue` is in order, and nothing in it waits for the application.
    pub fn open(&self, queue: Handle) -> Result<Opened, i32> {
        match &self.way {
            Way::InPlace(address) => Ok(Opened { address: *address, arrival: None, mapped: Mapped::Nothing }),
            Way::MapSvm(address) => self.map_svm(queue, *address),
            Way::MapBuffer { buffer, offset } => self.map_buffer(queue, *buffer, *offset),
            Way::MapImage(image) => self.map_image(queue, image)?.map_or_else(|| self.copy(queue, image), Ok),
            Way::Copy(original) => self.copy(queue, original),
            Way::Paged(buffer) => {
                let pager = Pager::new(buffer, self.size, queue)?;
                Ok(Opened { address: pager.address(), arrival: None, mapped: Mapped::Paged(pager.into()) })
            }
        }
    }

    fn map_svm(&self, queue: Handle, address: usize) -> Result<Opened, i32> {
        let arrival = driver::enqueue(|event| Args::clEnqueueSVMMap {
            queue,
            blocking: 0,
            flags: self.map_flags(),
            // SAFETY: it is the allocation's own address.
            svm_ptr: unsafe { Ptr::at(address) },
            size: self.size,
            num_events: 0,
            wait_list: Ptr::NULL,
            event,
        })?;
        Ok(Opened { address, arrival: Some(arrival), mapped: Mapped::Svm })
    }

    fn map_buffer(&self, queue: Handle, buffer: Handle, offset: usize) -> Result<Opened, i32> {
        let mut event = Handle::NULL;
        let address = driver::create(|errcode| Args::clEnqueueMapBuffer {
            queue,
            buffer,
            blocking: 0,
            map_flags: self.map_flags(),
            offset,
            size: self.size,
            num_events: 0,
            wait_list: Ptr::NULL,
            event: (&mut event).into(),
            errcode,
        })?;
        let arrival = Some(Owned::new(ObjectKind::Event, event));
        Ok(Opened { address: address.0, arrival, mapped: Mapped::Object(buffer) })
    }

    /// `None` if the mapped pixels are not laid out as the engine was told.
    fn map_image(&self, queue: Handle, image: &Original) -> Result<Option<Opened>, i32> {
        let Some(extent @ [_, height, depth]) = &image.extent else { return Ok(None) };
        let (mut row_pitch, mut slice_pitch) = (0usize, 0usize);
        let address = driver::create(|errcode| Args::clEnqueueMapImage {
            queue,
            image: image.handle,
            blocking: 1,
            map_flags: self.map_flags(),
            origin: (&[0; 3]).into(),
            region: extent.into(),
            image_row_pitch: (&mut row_pitch).into(),
            image_slice_pitch: (&mut slice_pitch).into(),
            num_events: 0,
            wait_list: Ptr::NULL,
            event: Ptr::NULL,
            errcode,
        })?;
        let opened = Opened { address: address.0, arrival: None, mapped: Mapped::Object(image.handle) };
        // The lines of a 1D array are slices to a map.
        let slices = [row_pitch * height, if *depth == 1 { row_pitch } else { 0 }, 0];
        if row_pitch * height * depth == self.size && slices.contains(&slice_pitch) {
            return Ok(Some(opened));
        }
        self.close(queue, &opened).map(|_| None)
    }

    fn copy(&self, queue: Handle, original: &Original) -> Result<Opened, i32> {
        let staging = original.stage()?;
        let fetched = staging.fetch(queue, &[])?;
        driver::wait(&[fetched.handle()])?;
        let opened = self.map_buffer(queue, staging.handle(), 0)?;
        Ok(Opened { mapped: Mapped::Copy(staging), ..opened })
    }

    /// Enqueues whatever brings the results back, and gives the last command's event.
    pub fn close(&self, queue: Handle, opened: &Opened) -> Result<Option<Owned>, i32> {
        // SAFETY: it is only given back to the driver.
        let mapped_ptr = unsafe { Ptr::at(opened.address) };
        let (num_events, wait_list) = (0, Ptr::NULL);
        let unmap = |memobj| {
            let args = |event| Args::clEnqueueUnmapMemObject {
                queue,
                memobj,
                mapped_ptr,
                num_events,
                wait_list,
                event,
            };
            driver::insist(|| driver::enqueue(args))
        };
        let last = match &opened.mapped {
            Mapped::Nothing => return Ok(None),
            Mapped::Paged(pager) => return pager.store().map(|()| None),
            Mapped::Svm => {
                let svm_ptr = mapped_ptr;
                let args = |event| Args::clEnqueueSVMUnmap { queue, svm_ptr, num_events, wait_list, event };
                driver::insist(|| driver::enqueue(args))?
            }
            Mapped::Object(memobj) => unmap(*memobj)?,
            Mapped::Copy(staging) if self.writes => {
                let unmapped = unmap(staging.handle())?;
                driver::insist(|| staging.store(queue, &[unmapped.handle()]))?
            }
            Mapped::Copy(staging) => unmap(staging.handle())?,
        };
        Ok(Some(last))
    }
}
