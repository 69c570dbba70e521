//! The memory that a launch may reach, and the windows in which the engine sees it.

use std::ops::Range;

use clgdb_api::Word;
use clgdb_engine::{Kernel, Region, Unsupported};
use clgdb_model::launch::{Address, Argument};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, KernelSignature, Parameter, ParameterKind};
use clgdb_model::types::Type;
use opencl_sys as cl;
use rustc_hash::FxHashMap;

use super::pager::Paging;
use super::window::Window;
use crate::config;
use crate::driver::query;
use crate::publish::Field;
use crate::registry::{Mark, Object, ObjectRef};
use crate::track::indirect::{self, IndirectPointers};
use crate::track::svm::{self, Lease};
use crate::track::{devices, unknown};

/// The objects that a launch may reach, in the order of its regions.
#[derive(Clone, Default)]
pub struct Memory {
    needs: Vec<Need>,
    /// Present if large buffers may be brought to the host piece by piece.
    pub(super) paging: Option<Paging>,
    /// Each object's place in `needs`.
    places: FxHashMap<ObjectId, usize>,
    leases: Vec<Lease>,
    /// Whether an argument or a declaration leads outside every allocation.
    has_system_pointer: bool,
    reaches_host_memory: bool,
    /// Whether it is also likely to.
    shares_host_memory: bool,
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
        let needs =
            objects.iter().map(|&object| Need { object, weak: object.weak(), writes: true }).collect();
        Memory { needs, ..Memory::default() }
    }

    /// The same memory, only to look at.
    pub fn read_only(mut self) -> Memory {
        self.needs.iter_mut().for_each(|need| need.writes = false);
        self
    }

    fn add(&mut self, object: &'static Object, may_write: bool) -> usize {
        let index = *self.places.entry(object.id()).or_insert_with(|| {
            self.needs.push(Need { object, weak: object.weak(), writes: false });
            self.needs.len() - 1
        });
        self.needs[index].writes |= may_write && object.kernel_access() != Access::ReadOnly;
        index
    }

    /// For memory that the driver would know the launch to use.
    fn add_leased(&mut self, object: &'static Object) -> usize {
        self.leases.extend(object.is_usm().then(|| svm::lease(object.handle().0)).flatten());
        self.add(object, true)
    }

    /// As on a device, a write to a read-only buffer takes effect. The application's own memory is not
    /// written back if the kernel only reads it, since its pages may be read-only.
    pub fn keep_writes(&mut self, arguments: &[Argument], kernel: &Kernel) {
        let mut is_only_read = FxHashMap::default();
        for (parameter, argument) in arguments.iter().enumerate() {
            if let Argument::Pointer(address) = argument {
                self.needs[address.region].writes |= kernel.may_write(parameter);
                *is_only_read.entry(address.region).or_insert(true) &= kernel.only_reads(parameter);
            }
        }
        // A debugger may write to any memory.
        if config::current().directives.is_none() {
            for (region, is_only_read) in is_only_read {
                let Need { object, writes, .. } = &mut self.needs[region];
                let has_host_pointer = object.root().0.record.host_pointer.get() != 0;
                *writes &= !(is_only_read && has_host_pointer && object.kind() == ObjectKind::Buffer);
            }
        }
    }

    /// A buffer over an SVM allocation is a part of that allocation, all of which a kernel may reach from it.
    pub fn add_buffer(&mut self, buffer: &'static Object) -> Option<Address> {
        (buffer.kind() == ObjectKind::Buffer).then_some(())?;
        let (root, offset) = buffer.root();
        let start = root.record.host_pointer.get() as usize;
        let holds_root = |allocation: &&Object| {
            (start - allocation.handle().0) as u64 + root.record.size.get() <= allocation.record.size.get()
                && allocation.record.context.get() == root.record.context.get()
        };
        Some(match (start != 0).then(|| svm::containing(start)).flatten().filter(holds_root) {
            Some(allocation) => Address {
                region: self.add_leased(allocation),
                offset: (start - allocation.handle().0) as u64 + offset,
            },
            None => Address { region: self.add(buffer, true), offset: 0 },
        })
    }

    pub fn add_image(&mut self, image: &'static Object, access: Access) -> Option<Argument> {
        let mut layout = image.image_layout()?;
        if let Some(pitch) = row_pitch(image) {
            layout.pitch = [pitch, pitch * layout.extent[1]];
        }
        Some(Argument::Image { region: self.add(image, access != Access::ReadOnly), layout })
    }

    /// `None` for a pointer to other memory than an allocation or a buffer that the engine can reach by it.
    pub fn add_pointer(&mut self, pointer: usize) -> Option<Address> {
        let (object, offset) = indirect::target_of(pointer)?;
        is_at_device_address(object).then(|| Address { region: self.add_leased(object), offset })
    }

    /// Like [`Memory::add_pointer`], but it takes system memory too. That has no known extent, and so no region.
    pub fn add_any_pointer(&mut self, pointer: usize) -> Result<Argument, String> {
        match (self.add_pointer(pointer), indirect::target_of(pointer)) {
            (Some(address), _) => Ok(Argument::Pointer(address)),
            (None, Some((object, _))) => Err(format!("points into {}", out_of_reach(object))),
            (None, None) => {
                self.has_system_pointer = true;
                Ok(Argument::Value(pointer.to_ne_bytes().into()))
            }
        }
    }

    /// Adds the memory that the kernel may reach through stored pointers. Programs often leave SVM
    /// undeclared, so a parameter that can hold a pointer brings in all of the context's.
    /// `can_follow` is false for a kernel whose code follows no such pointer.
    pub fn add_indirect(
        &mut self,
        pointers: &IndirectPointers,
        signature: Option<&KernelSignature>,
        can_follow: bool,
        queue: &Object,
    ) -> Result<(), Unsupported> {
        unknown::require_all_in_sight()?;
        if let Some(function) = &pointers.changed_by {
            return Err(Unsupported(format!("it was given to {function}, which clgdb does not know")));
        }
        for pointer in pointers.declared() {
            self.add_any_pointer(pointer).map_err(|why| Unsupported(format!("a declared pointer {why}")))?;
        }
        let leads_on = |parameter: &Parameter| match &parameter.kind {
            ParameterKind::Value(ty) | ParameterKind::Pointer { element: ty, .. } => holds_pointer(ty),
            _ => false,
        };
        let has_shared = || self.needs.iter().any(|need| need.object.kind() == ObjectKind::Svm);
        let follows_pointers = can_follow
            && (pointers.reaches_all_svm
                || signature.map_or_else(has_shared, |signature| signature.parameters.iter().any(leads_on)));
        if can_follow {
            self.add_allocations(pointers, follows_pointers, queue)?;
        }

        let device = queue.queue().and_then(|state| state.device);
        // What an unknown function has allocated is surely the host's memory only on a CPU.
        let is_host_memory = |device| !unknown::any_called() || devices::is_cpu(device);
        let is_allowed = device.is_some_and(|device| device.has(Mark::SystemSvm) && is_host_memory(device));
        if follows_pointers && unknown::any_called() && !is_allowed {
            return Err(Unsupported(
                "its pointers may lead to memory from an unknown extension function".into(),
            ));
        }
        if self.has_system_pointer && !is_allowed {
            return Err(Unsupported("it uses host memory outside every SVM allocation".into()));
        }
        self.has_system_pointer |= is_allowed && pointers.uses_system_memory == Some(true);
        let is_declared = self.has_system_pointer;
        self.reaches_host_memory = is_allowed && (is_declared || pointers.uses_system_memory.is_none());
        self.shares_host_memory = self.reaches_host_memory && (is_declared || follows_pointers);
        Ok(())
    }

    /// Adds the kinds of USM that the kernel is declared to reach, or with `all` whatever the engine can.
    fn add_allocations(
        &mut self,
        pointers: &IndirectPointers,
        all: bool,
        queue: &Object,
    ) -> Result<(), Unsupported> {
        let kinds = [
            (pointers.reaches_host_usm, Mark::HostUsm),
            (pointers.reaches_shared_usm, Mark::SharedUsm),
            (pointers.reaches_device_usm, Mark::DeviceUsm),
        ];
        let declared: Vec<Mark> =
            kinds.into_iter().filter_map(|(is_on, mark)| is_on.then_some(mark)).collect();
        if declared.is_empty() && !all {
            return Ok(());
        }
        let in_context = |it: &&Object| it.record.context.get() == queue.record.context.get();
        for allocation in svm::all().into_iter().filter(in_context) {
            match (allocation.has_any(&declared), is_at_device_address(allocation)) {
                (true, true) => _ = self.add_leased(allocation),
                (true, false) => return Err(Unsupported(format!("it may use {}", out_of_reach(allocation)))),
                (false, true) if all => _ = self.add(allocation, true),
                (false, _) => {}
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.needs.iter().map(|need| need.object.record.size.get()).sum()
    }

    /// Whether the host and the kernel may talk through memory while the kernel runs.
    pub fn has_live_sharing(&self) -> bool {
        self.shares_host_memory || self.needs.iter().any(|need| need.object.is_shared_with_host())
    }

    /// Whether pointers in memory may lead to any of the host's own memory, as with system SVM.
    pub fn reaches_host_memory(&self) -> bool {
        self.reaches_host_memory
    }

    /// Whether the application has said that the kernel uses such memory.
    pub fn has_system_pointer(&self) -> bool {
        self.has_system_pointer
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
                pager: None,
                is_shared: window.root.needs_no_map(),
            }
        };
        members.into_iter().map(region).collect()
    }
}

/// Whether the engine can use an allocation or a buffer at the address that the device's pointers hold.
fn is_at_device_address(object: &Object) -> bool {
    match object.kind() {
        ObjectKind::Svm => !object.has(Mark::SeparateMemory),
        _ => object.device_address_on_host().is_some(),
    }
}

fn out_of_reach(object: &Object) -> String {
    format!("{}, whose address means something only on the device", object.id())
}

fn holds_pointer(ty: &Type) -> bool {
    match ty {
        Type::Pointer { .. } => true,
        Type::Array { element, .. } => holds_pointer(element),
        Type::Struct { fields, .. } => fields.iter().any(|field| holds_pointer(&field.ty)),
        _ => false,
    }
}
