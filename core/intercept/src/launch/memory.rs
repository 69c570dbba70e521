//! Brings a launch's memory to the host and back, with commands in the application's own queue.

use std::ops::Range;

use clgdb_api::{Args, Handle, Ptr, Word};
use clgdb_engine::{Region, Unsupported};
use clgdb_model::launch::{Address, Argument};
use clgdb_model::object::ObjectKind;
use clgdb_model::program::{Access, KernelSignature, Parameter, ParameterKind};
use clgdb_model::types::Type;
use opencl_sys as cl;

use crate::driver::{self, Owned, query};
use crate::publish::Field;
use crate::registry::{Object, ObjectRef};
use crate::track::staging::Staging;
use crate::track::svm;

/// That of the largest type, `long16`. A device aligns its own copy of the host's memory.
const ALIGNMENT: u64 = 128;

/// The objects that a launch may reach, in the order of its regions.
#[derive(Clone, Default)]
pub struct Memory {
    needs: Vec<Need>,
}

#[derive(Clone)]
struct Need {
    object: &'static Object,
    /// For after the call, when the application may have released it.
    weak: ObjectRef,
    writes: bool,
}

impl Need {
    /// The object that owns its storage, and its bytes there.
    fn storage(&self) -> (&'static Object, Range<u64>) {
        let (root, start) = self.object.root();
        match self.object.image_layout() {
            Some(_) if self.object.parent().is_some() => (root, start..start + image_span(self.object)),
            _ => (root, start..start + self.object.record.size.get()),
        }
    }
}

/// An image over a buffer has the application's own row pitch.
fn row_pitch(image: &Object) -> Option<u64> {
    image.parent()?;
    query::value(query::image(image.handle()), cl::CL_IMAGE_ROW_PITCH).filter(|pitch| *pitch != 0)
}

fn image_span(image: &Object) -> u64 {
    let gaps = |layout: clgdb_model::launch::ImageLayout| {
        (row_pitch(image)?.checked_sub(layout.pitch[0])).map(|gap| gap * (layout.extent[1] - 1))
    };
    image.record.size.get() + image.image_layout().and_then(gaps).unwrap_or(0)
}

impl Memory {
    /// One region for each of these, in order.
    pub fn of(objects: &[&'static Object]) -> Memory {
        Memory {
            needs: objects.iter().map(|&object| Need { object, weak: object.weak(), writes: true }).collect(),
        }
    }

    /// The same memory, only to look at.
    pub fn read_only(mut self) -> Memory {
        self.needs.iter_mut().for_each(|need| need.writes = false);
        self
    }

    fn add(&mut self, object: &'static Object, may_write: bool) -> usize {
        let known = self.needs.iter().position(|need| std::ptr::eq(need.object, object));
        let index = known.unwrap_or_else(|| {
            self.needs.push(Need { object, weak: object.weak(), writes: false });
            self.needs.len() - 1
        });
        self.needs[index].writes |= may_write && object.kernel_access() != Access::ReadOnly;
        index
    }

    pub fn add_buffer(&mut self, buffer: &'static Object) -> Option<Address> {
        (buffer.kind() == ObjectKind::Buffer).then(|| Address { region: self.add(buffer, true), offset: 0 })
    }

    pub fn add_image(&mut self, image: &'static Object, access: Access) -> Option<Argument> {
        let mut layout = image.image_layout()?;
        if let Some(pitch) = row_pitch(image) {
            layout.pitch = [pitch, pitch * layout.extent[1]];
        }
        Some(Argument::Image { region: self.add(image, access != Access::ReadOnly), layout })
    }

    pub fn add_pointer(&mut self, pointer: usize) -> Option<Address> {
        let allocation = svm::containing(pointer)?;
        Some(Address { region: self.add(allocation, true), offset: (pointer - allocation.handle().0) as u64 })
    }

    /// Adds the SVM that the kernel may reach through pointers in memory. Programs often leave it
    /// undeclared, so a parameter that can hold a pointer brings in all of the context's.
    pub fn add_indirect(
        &mut self,
        declared: &[usize],
        signature: Option<&KernelSignature>,
        queue: &Object,
    ) -> Result<(), Unsupported> {
        for pointer in declared.iter().filter(|pointer| **pointer != 0) {
            self.add_pointer(*pointer)
                .ok_or(Unsupported("it uses host memory outside every SVM allocation".into()))?;
        }
        let leads_on = |parameter: &Parameter| match &parameter.kind {
            ParameterKind::Value(ty) | ParameterKind::Pointer { element: ty, .. } => holds_pointer(ty),
            _ => false,
        };
        let has_shared = || self.needs.iter().any(|need| need.object.kind() == ObjectKind::Svm);
        if signature.map_or_else(has_shared, |signature| signature.parameters.iter().any(leads_on)) {
            let in_context =
                |allocation: &&Object| allocation.record.context.get() == queue.record.context.get();
            svm::all().into_iter().filter(in_context).for_each(|allocation| _ = self.add(allocation, true));
        }
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.needs.iter().map(|need| need.object.record.size.get()).sum()
    }

    /// Whether the host and the kernel may talk through memory while the kernel runs.
    pub fn has_live_sharing(&self) -> bool {
        self.needs.iter().any(|need| need.object.record.flags.get() & cl::CL_MEM_SVM_ATOMICS != 0)
    }

    pub fn objects(&self) -> impl Iterator<Item = ObjectRef> {
        self.needs.iter().map(|need| need.weak)
    }

    /// One window for each stretch of storage. Objects that overlap share a window.
    pub fn windows(&self) -> Vec<Window> {
        let mut stretches: Vec<_> = self.needs.iter().map(Need::storage).enumerate().collect();
        stretches.sort_by_key(|(_, (root, bytes))| (root.id(), bytes.start));
        let mut windows: Vec<Window> = Vec::new();
        for (index, (root, bytes)) in stretches {
            let Need { object, writes, .. } = self.needs[index];
            match windows.last_mut() {
                Some(last) if std::ptr::eq(last.root, root) && bytes.start < last.bytes.end => {
                    last.bytes.end = last.bytes.end.max(bytes.end);
                    (last.through, last.writes) = (root, last.writes || writes);
                    last.members.push((index, bytes));
                }
                _ => {
                    let through = if object.kind() == ObjectKind::Buffer { object } else { root };
                    windows.push(Window::new(root, through, writes, (index, bytes)));
                }
            }
        }
        windows
    }

    /// The regions, once every window is open.
    pub fn regions(&self, windows: &[Window]) -> Vec<Region> {
        let mut members: Vec<_> = windows
            .iter()
            .flat_map(|window| window.members.iter().map(move |member| (member, window)))
            .collect();
        members.sort_by_key(|((index, _), _)| *index);
        let region = |((index, bytes), window): (&(usize, Range<u64>), &Window)| {
            let object = self.needs[*index].object;
            Region {
                object: object.id(),
                address: window.address.word() + (bytes.start - window.bytes.start) as usize,
                size: bytes.end - bytes.start,
                access: object.kernel_access(),
                initialized: object.initialized(),
                root_offset: bytes.start,
            }
        };
        members.into_iter().map(region).collect()
    }
}

fn holds_pointer(ty: &Type) -> bool {
    match ty {
        Type::Pointer { .. } => true,
        Type::Array { element, .. } => holds_pointer(element),
        Type::Struct { fields, .. } => fields.iter().any(|field| holds_pointer(&field.ty)),
        _ => false,
    }
}

/// A stretch of one allocation, mapped for the engine.
pub struct Window {
    root: &'static Object,
    /// The object that is mapped: a sub-buffer itself, so that its siblings stay free for other queues.
    through: &'static Object,
    /// In the root.
    bytes: Range<u64>,
    writes: bool,
    /// The regions in it, with their bytes in the root.
    members: Vec<(usize, Range<u64>)>,
    staging: Option<Staging>,
    address: Ptr<u8>,
}

impl Window {
    fn new(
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
        if self.through.is_open_to_host() && self.root.record.host_pointer.get().is_multiple_of(ALIGNMENT) {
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
