//! The memory that a launch may reach, and the windows in which the engine sees it.

use std::ops::Range;

use clgdb_kernel_abi::Unsupported;
use clgdb_model::launch::{Address, Argument};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Access, KernelSignature, Parameter, ParameterKind};
use clgdb_model::types::Type;
use clgdb_objects::kinds::allocations::Lease;
use clgdb_objects::kinds::indirect::IndirectPointers;
use clgdb_objects::{Device, Memory, Process, Queue, Typed, Weak};
use clgdb_runtime::{Kernel, Region};
use rustc_hash::FxHashMap;

use crate::pager::Paging;
use crate::window::Window;

/// The objects that a launch may reach, in the order of its regions.
#[derive(Clone)]
pub struct LaunchMemory {
    process: &'static Process,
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
    object: Memory,
    /// For after the call, when the application may have released it.
    weak: Weak<Memory>,
    root: ObjectId,
    writes: bool,
}

impl Need {
    /// The object that owns its storage, and its bytes there.
    fn storage(&self) -> (Memory, Range<u64>) {
        let (root, start) = (self.object.root(), self.object.root_offset());
        match self.object.image_layout() {
            Some(_) if self.object.parent().is_some() => (root, start..start + image_span(self.object)),
            _ => (root, start..start + self.object.size()),
        }
    }
}

fn image_span(image: Memory) -> u64 {
    let gaps = |layout: clgdb_model::launch::ImageLayout| {
        (image.row_pitch_in_parent()?.checked_sub(layout.pitch[0])).map(|gap| gap * (layout.extent[1] - 1))
    };
    image.size() + image.image_layout().and_then(gaps).unwrap_or(0)
}

impl LaunchMemory {
    pub fn new(process: &'static Process) -> LaunchMemory {
        let (needs, paging, places, leases, has_system_pointer, reaches_host_memory, shares_host_memory) =
            Default::default();
        LaunchMemory {
            process,
            needs,
            paging,
            places,
            leases,
            has_system_pointer,
            reaches_host_memory,
            shares_host_memory,
        }
    }

    /// One region for each of these, in order.
    pub fn of(process: &'static Process, objects: &[Memory]) -> LaunchMemory {
        let needs = objects
            .iter()
            .map(|&object| Need { object, weak: object.weak(), root: object.root().id(), writes: true })
            .collect();
        LaunchMemory { needs, ..LaunchMemory::new(process) }
    }

    /// The same memory, only to look at.
    pub fn read_only(mut self) -> LaunchMemory {
        self.needs.iter_mut().for_each(|need| need.writes = false);
        self
    }

    fn add(&mut self, object: Memory, may_write: bool) -> usize {
        let index = *self.places.entry(object.id()).or_insert_with(|| {
            self.needs.push(Need { object, weak: object.weak(), root: object.root().id(), writes: false });
            self.needs.len() - 1
        });
        self.needs[index].writes |= may_write && object.kernel_access() != Access::ReadOnly;
        index
    }

    /// For memory that the driver would know the launch to use.
    fn add_leased(&mut self, object: Memory) -> usize {
        self.leases.extend(object.usm().and_then(|_| self.process.allocations.lease(object)));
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
        if !self.process.config().has_debugger() {
            for (region, is_only_read) in is_only_read {
                let Need { object, writes, .. } = &mut self.needs[region];
                let has_host_pointer = object.root().host_pointer().is_some();
                *writes &= !(is_only_read && has_host_pointer && object.is_buffer());
            }
        }
    }

    pub fn add_buffer(&mut self, buffer: Memory) -> Option<Address> {
        (buffer.is_buffer()).then_some(())?;
        Some(match self.process.allocations.under(buffer) {
            Some((allocation, offset)) => Address { region: self.add_leased(allocation), offset },
            None => Address { region: self.add(buffer, true), offset: 0 },
        })
    }

    pub fn add_image(&mut self, image: Memory, access: Access) -> Option<Argument> {
        let mut layout = image.image_layout()?;
        if let Some(pitch) = image.row_pitch_in_parent() {
            layout.pitch = [pitch, pitch * layout.extent[1]];
        }
        Some(Argument::Image { region: self.add(image, access != Access::ReadOnly), layout })
    }

    /// `None` for a pointer to other memory than an allocation or a buffer that the engine can reach by it.
    pub fn add_pointer(&mut self, pointer: usize) -> Option<Address> {
        let (object, offset) = self.process.allocations.target_of(pointer)?;
        object.is_at_device_address().then(|| Address { region: self.add_leased(object), offset })
    }

    /// Like [`LaunchMemory::add_pointer`], but it takes system memory too. That has no known extent, and so no region.
    pub fn add_any_pointer(&mut self, pointer: usize) -> Result<Argument, String> {
        match (self.add_pointer(pointer), self.process.allocations.target_of(pointer)) {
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
        queue: Queue,
    ) -> Result<(), Unsupported> {
        self.process.require_all_in_sight()?;
        pointers.require_known()?;
        for pointer in pointers.declared() {
            self.add_any_pointer(pointer)
                .map_err(|why| Unsupported::new(format!("a declared pointer {why}")))?;
        }
        let leads_on = |parameter: &Parameter| match &parameter.kind {
            ParameterKind::Value(ty) | ParameterKind::Pointer { element: ty, .. } => holds_pointer(ty),
            _ => false,
        };
        let has_shared = || self.needs.iter().any(|need| need.object.is_allocation());
        let follows_pointers = can_follow
            && (pointers.reaches_all_svm
                || signature.map_or_else(has_shared, |signature| signature.parameters.iter().any(leads_on)));
        if can_follow {
            self.add_allocations(pointers, follows_pointers, queue)?;
        }

        let device = queue.device();
        // What an unknown function has allocated is surely the host's memory only on a CPU.
        let is_host_memory = |device: Device| !self.process.has_unknown_calls() || device.is_cpu();
        let is_allowed = device.is_some_and(|device| device.has_system_svm() && is_host_memory(device));
        if follows_pointers && self.process.has_unknown_calls() && !is_allowed {
            return Err(Unsupported::new(
                "its pointers may lead to memory from an unknown extension function",
            ));
        }
        if self.has_system_pointer && !is_allowed {
            return Err(Unsupported::new("it uses host memory outside every SVM allocation"));
        }
        self.has_system_pointer |= is_allowed && pointers.uses_system_memory == Some(true);
        let is_declared = self.has_system_pointer;
        self.reaches_host_memory = is_allowed && (is_declared || pointers.uses_system_memory.is_none());
        self.shares_host_memory = self.reaches_host_memory && (is_declared || follows_pointers);
        if self.reaches_host_memory && can_follow {
            self.process.assume_allocations_written();
        }
        Ok(())
    }

    /// Adds the kinds of USM that the kernel is declared to reach, or with `all` whatever the engine can.
    fn add_allocations(
        &mut self,
        pointers: &IndirectPointers,
        all: bool,
        queue: Queue,
    ) -> Result<(), Unsupported> {
        if !pointers.reaches_any_usm() && !all {
            return Ok(());
        }
        let in_context = |it: &Memory| it.shares_context_with(*queue);
        for allocation in self.process.allocations.all().into_iter().filter(in_context) {
            match (
                allocation.usm().is_some_and(|kind| pointers.reaches(kind)),
                allocation.is_at_device_address(),
            ) {
                (true, true) => _ = self.add_leased(allocation),
                (true, false) => {
                    return Err(Unsupported::new(format!("it may use {}", out_of_reach(allocation))));
                }
                (false, true) if all => _ = self.add(allocation, true),
                (false, _) => {}
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.needs.iter().map(|need| need.object.size()).sum()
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

    /// Whether a stored pointer can lead to any of it, so that it cannot be moved.
    pub fn has_fixed_addresses(&self) -> bool {
        self.reaches_host_memory || self.needs.iter().any(|need| need.object.is_at_device_address())
    }

    /// The live objects that the launch may write.
    pub fn written(&self) -> impl Iterator<Item = Memory> {
        self.needs.iter().filter(|need| need.writes).filter_map(|need| need.weak.alive())
    }

    /// For each region, the allocation that it lies in.
    pub fn roots(&self) -> Vec<ObjectId> {
        self.needs.iter().map(|need| need.root).collect()
    }

    pub fn objects(&self) -> impl Iterator<Item = Weak<Memory>> {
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
                Some(last) if last.root == root && bytes.start < last.bytes.end => {
                    last.bytes.end = last.bytes.end.max(bytes.end);
                    (last.through, last.writes) = (root, last.writes || writes);
                    last.members.push((index, bytes));
                }
                _ => {
                    let through = if object.is_buffer() { object } else { root };
                    windows.push(Window::new(root, through, writes, (index, bytes)));
                }
            }
        }
        windows
    }

    /// The regions. Their addresses count from the starts of their windows.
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
                address: (bytes.start - window.bytes.start) as usize,
                size: if object.is_image() { bytes.end - bytes.start } else { object.logical_size() },
                access: object.kernel_access(),
                initialized: self.process.initialized(object),
                root_offset: bytes.start,
                pager: None,
                is_shared: window.root.needs_no_map(),
            }
        };
        members.into_iter().map(region).collect()
    }
}

fn out_of_reach(object: Memory) -> String {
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
