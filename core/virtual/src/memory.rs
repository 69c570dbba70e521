//! Buffers, sub-buffers, and what images share with them.

use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr};
use clgdb_model::launch::ImageLayout;
use clgdb_model::object::ObjectKind;
use clgdb_model::rectangle::Rectangle;
use clgdb_rules::MemoryFacts;
use clgdb_rules::facts::{KERNEL_ACCESS, inherit_flags};
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::context::Context;
use crate::handles::{self, Destructors, Identity};
use crate::reply::{Refusal, Reply, answer, many, one, require, unknown_query};
use crate::storage::Storage;

const FROM_HOST: u64 = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

pub struct Memory {
    pub destructors: Destructors,
    pub identity: Identity,
    pub context: Arc<Context>,
    pub flags: u64,
    pub address: usize,
    pub size: usize,
    /// For an image, its `cl_mem_object_type` and its layout.
    pub image: Option<(u32, ImageLayout)>,
    pub home: Home,
    /// The addresses that maps have given, and that no unmap has taken back.
    pub maps: Mutex<Vec<usize>>,
    properties: Vec<usize>,
}

/// Whose bytes an object has.
pub enum Home {
    Own(Storage),
    /// From this offset on.
    Parent(Arc<Memory>, usize),
}

/// What an object is made from.
pub struct Request {
    pub flags: u64,
    pub size: usize,
    pub image: Option<(u32, ImageLayout)>,
    pub home: Home,
}

impl Home {
    /// In the application's memory, if the flags ask for that.
    pub fn new(flags: u64, size: usize, host_pointer: usize) -> Result<Home, Refusal> {
        match flags & cl::CL_MEM_USE_HOST_PTR {
            0 => Storage::new(size, 0).map(Home::Own),
            _ => Storage::in_host_memory(host_pointer, size).map(Home::Own),
        }
    }

    pub fn address(&self) -> usize {
        match self {
            Home::Own(storage) => storage.address,
            Home::Parent(parent, offset) => parent.address + offset,
        }
    }
}

/// Copies each row of one rectangle to that of another with the same region. Their starts are addresses.
///
/// # Safety
/// Every row must be valid memory.
pub unsafe fn copy_rows(from: Rectangle, to: Rectangle) {
    let (one, other) = (from.joined(), to.joined());
    let (from, to) = if one.row_count() == 1 && other.row_count() == 1 { (one, other) } else { (from, to) };
    for (from, to) in from.ranges().zip(to.ranges()).filter(|(from, _)| !from.is_empty()) {
        // SAFETY: the caller's promise.
        unsafe { std::ptr::copy(from.start as *const u8, to.start as *mut u8, from.len()) };
    }
}

impl Memory {
    pub fn create(
        context: Arc<Context>,
        Request { flags, size, image, home }: Request,
        properties: Ptr<usize>,
    ) -> Reply {
        require(properties.properties().next().is_none(), cl::CL_INVALID_PROPERTY)?;
        let flags = match &home {
            Home::Own(_) if flags == 0 => cl::CL_MEM_READ_WRITE,
            Home::Own(_) => flags,
            Home::Parent(parent, _) => {
                inherit_flags(parent.flags, flags).ok_or(cl::CL_INVALID_VALUE)? | parent.flags & FROM_HOST
            }
        };
        let kind = if image.is_some() { ObjectKind::Image } else { ObjectKind::Buffer };
        let memory = handles::create(kind, context.handle(), |identity| Memory {
            destructors: Destructors::default(),
            identity,
            context,
            flags,
            address: home.address(),
            size,
            image,
            home,
            maps: Mutex::default(),
            properties: handles::copy_properties(properties),
        });
        Ok(handles::retain(memory.identity.handle))
    }

    pub fn create_buffer(
        context: Arc<Context>,
        flags: u64,
        size: usize,
        host: usize,
        properties: Ptr<usize>,
    ) -> Reply {
        let home = Home::new(flags, size, host)?;
        if flags & cl::CL_MEM_COPY_HOST_PTR != 0 {
            // SAFETY: the storage is new, and the call's contract covers the host's bytes.
            unsafe { copy_rows(Rectangle::line(host, size), Rectangle::line(home.address(), size)) };
        }
        Memory::create(context, Request { flags, size, image: None, home }, properties)
    }

    pub fn create_sub_buffer(self: Arc<Memory>, flags: u64, region: Ptr<[usize; 2]>) -> Reply {
        let [origin, size] = region.get().ok_or(cl::CL_INVALID_VALUE)?;
        let context = self.context.clone();
        Memory::create(
            context,
            Request { flags, size, image: None, home: Home::Parent(self, origin) },
            Ptr::NULL,
        )
    }

    pub fn parent(&self) -> Option<&Arc<Memory>> {
        if let Home::Parent(parent, _) = &self.home { Some(parent) } else { None }
    }

    pub fn facts(&self) -> MemoryFacts {
        let root = std::iter::successors(Some(self), |memory| memory.parent().map(Arc::as_ref))
            .last()
            .unwrap_or(self);
        MemoryFacts {
            id: self.identity.id,
            is_buffer: self.image.is_none(),
            size: self.size as u64,
            flags: self.flags | if self.flags & KERNEL_ACCESS == 0 { cl::CL_MEM_READ_WRITE } else { 0 },
            root: root.identity.id,
            root_offset: (self.address - root.address) as u64,
            layout: self.image.map(|(_, layout)| layout),
        }
    }

    pub fn info(&self, args: &Args) -> Reply {
        let host_pointer = if self.flags & cl::CL_MEM_USE_HOST_PTR != 0 { self.address } else { 0 };
        answer(args, |query| {
            Ok(match query {
                cl::CL_MEM_TYPE => {
                    one(self.image.map_or(cl::CL_MEM_OBJECT_BUFFER, |(image_type, _)| image_type))
                }
                cl::CL_MEM_FLAGS => one(self.flags),
                cl::CL_MEM_SIZE => one(self.size),
                cl::CL_MEM_HOST_PTR => one(host_pointer),
                cl::CL_MEM_MAP_COUNT => one(self.maps.lock().len() as u32),
                cl::CL_MEM_REFERENCE_COUNT => one(self.identity.references()),
                cl::CL_MEM_CONTEXT => one(self.context.handle()),
                cl::CL_MEM_ASSOCIATED_MEMOBJECT => {
                    one(self.parent().map_or(Handle::NULL, |it| it.identity.handle))
                }
                cl::CL_MEM_OFFSET => one(self.parent().map_or(0, |parent| self.address - parent.address)),
                cl::CL_MEM_USES_SVM_POINTER => {
                    one(u32::from(self.context.allocation_at(host_pointer).is_some()))
                }
                cl::CL_MEM_PROPERTIES => many(&self.properties),
                _ => return unknown_query(),
            })
        })
    }
}
