//! Brings a stretch of memory to the host and back.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::driver::{self, Owned, query};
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
    /// A CPU's storage, whose address a native kernel tells. The host need not have the right to map it.
    Native {
        buffer: Handle,
        offset: usize,
    },
    /// A CPU's image, which is copied after all if its rows turn out to have gaps.
    MapImage(Original),
    Copy(Original),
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

    pub fn transfer(&self) -> Result<Transfer, i32> {
        let way = self.way()?;
        let memobj = match &way {
            Way::InPlace(_) | Way::MapSvm(_) => self.root.kind().is_memory().then(|| self.root.handle()),
            Way::MapBuffer { buffer, .. } | Way::Native { buffer, .. } => Some(*buffer),
            Way::MapImage(original) | Way::Copy(original) => Some(original.handle),
        };
        let retain = |memobj| {
            driver::run_insisting(Args::clRetainMemObject { memobj })
                .map(|()| Owned::new(ObjectKind::Buffer, memobj))
        };
        let size = (self.bytes.end - self.bytes.start) as usize;
        Ok(Transfer { way, size, writes: self.writes, _reference: memobj.map(retain).transpose()? })
    }

    fn way(&self) -> Result<Way, i32> {
        let (start, size) = (self.bytes.start, self.bytes.end - self.bytes.start);
        if self.root.kind() == ObjectKind::Svm {
            let address = self.root.handle().0 + start as usize;
            return Ok(if self.root.needs_no_map() { Way::InPlace(address) } else { Way::MapSvm(address) });
        }
        if let Some(address) = self.root.device_address_on_host() {
            return Ok(Way::InPlace(address + start as usize));
        }
        let offset = start - self.through.root().1;
        if self.through.is_open_to_host()
            && self.root.record.host_pointer.get().is_multiple_of(ALIGNMENT)
            && !staging::saves_memory(self.root, size)
        {
            return Ok(Way::MapBuffer { buffer: self.through.handle(), offset: offset as usize });
        }
        let original = || Original::of(self.through, offset..offset + size);
        Ok(match (sole_cpu(self.root), self.root.kind()) {
            (Some(cpu), ObjectKind::Buffer) if has_native_kernels(cpu) => {
                Way::Native { buffer: self.root.handle(), offset: start as usize }
            }
            (Some(_), ObjectKind::Image) if may_map_image(self.root) => Way::MapImage(original()?),
            _ => Way::Copy(original()?),
        })
    }
}

/// The device of the object's context, if that has only one, and it is the host's own processor.
fn sole_cpu(object: &Object) -> Option<&'static Object> {
    let [device] = object.context()?.context_devices()[..] else { return None };
    let is_cpu = device.device()?.type_bits & !cl::CL_DEVICE_TYPE_DEFAULT == cl::CL_DEVICE_TYPE_CPU;
    (is_cpu && !device.has(Mark::SeparateMemory)).then_some(device)
}

fn has_native_kernels(device: &Object) -> bool {
    query::value::<u64>(query::device(device.handle()), cl::CL_DEVICE_EXECUTION_CAPABILITIES)
        .is_some_and(|kinds| kinds & cl::CL_EXEC_NATIVE_KERNEL != 0)
}

fn may_map_image(image: &Object) -> bool {
    let limits = cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY;
    image.record.flags.get() & (limits | cl::CL_MEM_USE_HOST_PTR) == 0 && !image.has(Mark::Shared)
}

impl Transfer {
    fn map_flags(&self) -> usize {
        (cl::CL_MAP_READ | if self.writes { cl::CL_MAP_WRITE } else { 0 }) as usize
    }

    /// `queue` is in order, and nothing in it waits for the application.
    pub fn open(&self, queue: Handle) -> Result<Opened, i32> {
        let in_place = |address| Opened { address, arrival: None, mapped: Mapped::Nothing };
        match &self.way {
            Way::InPlace(address) => Ok(in_place(*address)),
            Way::MapSvm(address) => self.map_svm(queue, *address),
            Way::MapBuffer { buffer, offset } => self.map_buffer(queue, *buffer, *offset),
            Way::Native { buffer, offset } => Ok(in_place(storage_of(queue, *buffer)? + offset)),
            Way::MapImage(image) => self.map_image(queue, image)?.map_or_else(|| self.copy(queue, image), Ok),
            Way::Copy(original) => self.copy(queue, original),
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

/// Where a CPU's driver keeps a buffer. It takes the buffer as written by this native kernel.
fn storage_of(queue: Handle, buffer: Handle) -> Result<usize, i32> {
    #[repr(C)]
    struct Question {
        /// The driver puts the storage's address in the handle's place.
        buffer: Handle,
        answer: *const AtomicUsize,
    }
    unsafe extern "C" fn tell(question: *const Question) {
        // SAFETY: the driver passes its copy of the question, and the answer lives until the command ends.
        unsafe {
            let question = question.read_unaligned();
            (*question.answer).store(question.buffer.0, SeqCst);
        }
    }
    // If the wait fails, the command may still run.
    let answer = std::mem::ManuallyDrop::new(Box::new(AtomicUsize::new(0)));
    let question = Question { buffer, answer: &raw const **answer };
    let places = [&raw const question.buffer as usize];
    let asked = driver::enqueue(|event| Args::clEnqueueNativeKernel {
        queue,
        user_func: tell as *const () as usize,
        // SAFETY: the driver copies it during the call.
        args: unsafe { Ptr::at(&raw const question as usize) },
        cb_args: size_of::<Question>(),
        num_mem_objects: 1,
        mem_objects: (&buffer).into(),
        args_mem_loc: places[..].into(),
        num_events: 0,
        wait_list: Ptr::NULL,
        event,
    })?;
    driver::wait(&[asked.handle()])?;
    match std::mem::ManuallyDrop::into_inner(answer).into_inner() {
        0 => Err(cl::CL_MEM_OBJECT_ALLOCATION_FAILURE),
        address => Ok(address),
    }
}
