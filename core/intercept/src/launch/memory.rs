//! The memory that a launch may reach, and the windows in which the engine sees it.

use std::ops::Range;

use clgdb_api::Word;
use clgdb_engine::{Region, Unsupported};
use clgdb_model::launch::{Address, Argument};
use clgdb_model::object::ObjectKind;
use clgdb_model::program::{Access, KernelSignature, Parameter, ParameterKind};
use clgdb_model::types::Type;
use opencl_sys as cl;

use super::window::Window;
use crate::driver::query;
use crate::publish::Field;
use crate::registry::{Object, ObjectRef};
use crate::track::svm;

/// The objects that a launch may reach, in the order of its regions.
#[derive(Clone, Default)]
pub struct Memory {
    needs: Vec<Need>,
    reaches_host_memory: bool,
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
            reaches_host_memory: false,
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
        self.needs.iter().any(|need| need.object.is_shared_with_host())
    }

    /// Whether pointers in memory may lead to any of the host's own memory, as with system SVM.
    pub fn reaches_host_memory(&self) -> bool {
        self.reaches_host_memory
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
                is_shared: window.root.needs_no_map(),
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
