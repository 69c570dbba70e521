//! Brings a stretch of memory to the host and back.

use std::ops::Range;
use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_driver as driver;
use clgdb_driver::Owned;
use clgdb_model::object::ObjectKind;
use clgdb_model::program::Device as DeviceInfo;
use clgdb_model::quirks::Quirk;
use clgdb_objects::staging::{Original, Staging};
use clgdb_objects::{Device, Memory, staging};
use opencl_sys as cl;

use crate::pager::{PagedBuffer, Pager, Paging};

/// That of the largest type, `long16`. A device aligns its own copy of the host's memory.
const ALIGNMENT: usize = 128;

/// A stretch of one allocation that the engine needs.
pub struct Window {
    pub(super) root: Memory,
    /// The object that is mapped: a sub-buffer itself, so that its siblings stay free for other queues.
    pub(super) through: Memory,
    /// In the root.
    pub(super) bytes: Range<u64>,
    pub(super) writes: bool,
    /// The regions in it, with their bytes in the root.
    pub(super) members: Vec<(usize, Range<u64>)>,
}

/// All that is needed to open a window later, when the application may have released its objects.
pub struct Transfer {
    at_once: Way,
    /// For after the call, when the application may have enqueued any command behind the launch.
    later: Way,
    is_separate: bool,
    size: usize,
    writes: bool,
    _reference: Option<Owned>,
}

enum Way {
    /// The host may use the memory at this address, with no command.
    InPlace(usize),
    MapSvm(usize),
    /// Maps the window less its first `skipped` bytes.
    MapBuffer {
        buffer: Handle,
        offset: usize,
        skipped: usize,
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
    /// With the bytes of the window that lie before the map.
    Object(Handle, usize),
    Copy(Staging),
    Paged(Arc<Pager>),
}

impl Window {
    pub(super) fn new(root: Memory, through: Memory, writes: bool, member: (usize, Range<u64>)) -> Window {
        Window { root, through, bytes: member.1.clone(), writes, members: vec![member] }
    }

    pub fn transfer(&self, paging: Option<Paging>) -> Result<Transfer, i32> {
        let devices = self.root.context_devices();
        let storage = Storage::of(&devices);
        let way = |is_contested| self.way(storage, paging, is_contested);
        let retain = |memobj| {
            driver::run_insisting(Args::clRetainMemObject { memobj })
                .map(|()| Owned::new(ObjectKind::Buffer, memobj))
        };
        let object = Some(self.through).filter(|object| !object.is_allocation());
        Ok(Transfer {
            at_once: way(self.root.is_mapped())?,
            later: way(true)?,
            size: (self.bytes.end - self.bytes.start) as usize,
            writes: self.writes,
            is_separate: storage == Storage::Separate,
            _reference: object.map(|object| retain(object.handle())).transpose()?,
        })
    }

    /// `is_contested` tells that the application may have enqueued a map of its own. PoCL and NVIDIA's driver
    /// would then take one's unmap for the other's.
    fn way(&self, storage: Storage, paging: Option<Paging>, is_contested: bool) -> Result<Way, i32> {
        let (start, size) = (self.bytes.start, self.bytes.end - self.bytes.start);
        let is_cpu = matches!(storage, Storage::Cpu | Storage::CpuInPlace);
        if self.root.is_allocation() {
            let address = self.root.handle().0 + start as usize;
            let is_in_place = is_cpu || self.root.needs_no_map();
            return Ok(if is_in_place { Way::InPlace(address) } else { Way::MapSvm(address) });
        }
        if let Some(address) = self.root.device_address_on_host() {
            return Ok(Way::InPlace(address + start as usize));
        }
        let (buffer, offset) = (self.through.handle(), start - self.through.root_offset());
        let original = || Original::of(self.through, offset..offset + size);
        let is_open_to_host = self.through.is_open_to_host();
        let paging = paging.filter(|paging| self.root.is_buffer() && paging.pays_for(size));
        let may_map = is_open_to_host && self.root.host_pointer().unwrap_or(0).is_multiple_of(ALIGNMENT);
        let skipped = match storage {
            _ if !may_map => None,
            Storage::Separate
                if is_contested || paging.is_some() || staging::saves_memory(self.root, size) =>
            {
                None
            }
            // Its maps are in place, so the last byte tells where all are, and no application maps that alone.
            Storage::CpuInPlace => (size > 1).then(|| size as usize - 1),
            _ => Some(0),
        };
        Ok(match (skipped, paging) {
            (Some(skipped), _) => Way::MapBuffer { buffer, offset: offset as usize, skipped },
            (_, Some(paging)) => Way::Paged(PagedBuffer { original: original()?, paging }),
            _ if is_cpu && !is_contested && may_map_image(self.root) => Way::MapImage(original()?),
            _ => Way::Copy(original()?),
        })
    }
}

/// Where a context's devices keep its memory objects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Separate,
    /// In the host's memory, for a device other than its processor.
    Unified,
    Cpu,
    CpuInPlace,
}

impl Storage {
    fn of(devices: &[Device]) -> Storage {
        let all = |test: fn(&DeviceInfo) -> bool| {
            devices.iter().all(|device| device.info().is_some_and(|it| test(&it)))
        };
        if devices.iter().any(|device| device.has_separate_memory()) {
            Storage::Separate
        } else if !all(|device| {
            device.type_bits & !cl::CL_DEVICE_TYPE_DEFAULT == cl::CL_DEVICE_TYPE_CPU || device.is_virtual()
        }) {
            Storage::Unified
        } else if all(|device| Quirk::MapsInPlace.affects(device)) {
            Storage::CpuInPlace
        } else {
            Storage::Cpu
        }
    }
}

impl Opened {
    pub fn pager(&self) -> Option<Arc<dyn clgdb_runtime::Pager>> {
        if let Mapped::Paged(pager) = &self.mapped { Some(pager.clone()) } else { None }
    }
}

/// Whether it is an image that the host may map, in memory of the driver's own choice.
fn may_map_image(image: Memory) -> bool {
    image.is_image()
        && image.has_no_host_limits()
        && image.host_pointer().is_none()
        && !image.is_shared_with_graphics()
}

impl Transfer {
    fn map_flags(&self) -> usize {
        (cl::CL_MAP_READ | if self.writes { cl::CL_MAP_WRITE } else { 0 }) as usize
    }

    fn way(&self, is_late: bool) -> &Way {
        if is_late { &self.later } else { &self.at_once }
    }

    /// Whether it needs a map of the application's own address, for which no copy can stand in.
    pub fn must_map(&self) -> bool {
        matches!(self.later, Way::MapSvm(_))
    }

    /// Whether the engine works on a copy, which then replaces more than the kernel has written.
    pub fn overwrites(&self, is_late: bool) -> bool {
        self.writes && (self.is_separate || matches!(self.way(is_late), Way::Copy(_) | Way::Paged(_)))
    }

    /// `queue` is in order, and nothing in it waits for the application.
    pub fn open(&self, queue: Handle, is_late: bool) -> Result<Opened, i32> {
        match self.way(is_late) {
            Way::InPlace(address) => Ok(Opened { address: *address, arrival: None, mapped: Mapped::Nothing }),
            Way::MapSvm(address) => self.map_svm(queue, *address),
            Way::MapBuffer { buffer, offset, skipped } => self.map_buffer(queue, *buffer, *offset, *skipped),
            Way::MapImage(image) => self.map_image(queue, image)?.map_or_else(|| self.copy(queue, image), Ok),
            Way::Copy(original) => self.copy(queue, original),
            Way::Paged(buffer) => {
                let pager = Pager::new(buffer, self.size, queue)?;
                Ok(Opened { address: pager.address(), arrival: None, mapped: Mapped::Paged(pager.into()) })
            }
        }
    }

    fn map_svm(&self, queue: Handle, address: usize) -> Result<Opened, i32> {
        let arrival = driver::enqueue(Args::clEnqueueSVMMap {
            queue,
            blocking: 0,
            flags: self.map_flags(),
            // SAFETY: it is the allocation's own address.
            svm_ptr: unsafe { PtrMut::at(address) },
            size: self.size,
            num_events: 0,
            wait_list: Ptr::NULL,
            event: PtrMut::NULL,
        })?;
        Ok(Opened { address, arrival: Some(arrival), mapped: Mapped::Svm })
    }

    fn map_buffer(
        &self,
        queue: Handle,
        buffer: Handle,
        offset: usize,
        skipped: usize,
    ) -> Result<Opened, i32> {
        let mut event = Handle::NULL;
        let address = driver::create(Args::clEnqueueMapBuffer {
            queue,
            buffer,
            blocking: 0,
            map_flags: self.map_flags(),
            offset: offset + skipped,
            size: self.size - skipped,
            num_events: 0,
            wait_list: Ptr::NULL,
            event: (&mut event).into(),
            errcode: PtrMut::NULL,
        })?;
        let arrival = Some(Owned::new(ObjectKind::Event, event));
        Ok(Opened { address: address.0 - skipped, arrival, mapped: Mapped::Object(buffer, skipped) })
    }

    /// `None` if the mapped pixels are not laid out as the engine was told.
    fn map_image(&self, queue: Handle, image: &Original) -> Result<Option<Opened>, i32> {
        let Some(extent @ [_, height, depth]) = &image.extent else { return Ok(None) };
        let (mut row_pitch, mut slice_pitch) = (0usize, 0usize);
        let address = driver::create(Args::clEnqueueMapImage {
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
            event: PtrMut::NULL,
            errcode: PtrMut::NULL,
        })?;
        let opened = Opened { address: address.0, arrival: None, mapped: Mapped::Object(image.handle, 0) };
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
        let opened = self.map_buffer(queue, staging.handle(), 0, 0)?;
        Ok(Opened { mapped: Mapped::Copy(staging), ..opened })
    }

    /// Enqueues whatever brings the results back, and gives the last command's event.
    pub fn close(&self, queue: Handle, opened: &Opened) -> Result<Option<Owned>, i32> {
        let skipped = if let Mapped::Object(_, skipped) = opened.mapped { skipped } else { 0 };
        // SAFETY: it is only given back to the driver.
        let mapped_ptr = unsafe { PtrMut::at(opened.address + skipped) };
        let (num_events, wait_list) = (0, Ptr::NULL);
        let unmap = |memobj| {
            let args = Args::clEnqueueUnmapMemObject {
                queue,
                memobj,
                mapped_ptr: mapped_ptr.into(),
                num_events,
                wait_list,
                event: PtrMut::NULL,
            };
            driver::insist(|| driver::enqueue(args))
        };
        let last = match &opened.mapped {
            Mapped::Nothing => return Ok(None),
            Mapped::Paged(pager) => return pager.store().map(|()| None),
            Mapped::Svm => {
                let svm_ptr = mapped_ptr;
                let args =
                    Args::clEnqueueSVMUnmap { queue, svm_ptr, num_events, wait_list, event: PtrMut::NULL };
                driver::insist(|| driver::enqueue(args))?
            }
            Mapped::Object(memobj, _) => unmap(*memobj)?,
            Mapped::Copy(staging) if self.writes => {
                let unmapped = unmap(staging.handle())?;
                driver::insist(|| staging.store(queue, &[unmapped.handle()]))?
            }
            Mapped::Copy(staging) => unmap(staging.handle())?,
        };
        Ok(Some(last))
    }
}
