//! What the rules need to know about a call's objects.

use clgdb_api::{Args, Handle};
use clgdb_model::launch::ImageLayout;
use clgdb_model::object::ObjectId;
use clgdb_model::program::Access;
use opencl_sys as cl;

pub const KERNEL_ACCESS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY;
pub const HOST_ACCESS: u64 =
    cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY;

/// One call, as the debugger's records or the virtual platform know it.
pub trait Facts {
    fn arguments(&self) -> Args<'_>;

    /// Whether the driver answers the call with this code. The virtual platform gives any code that a rule allows.
    fn gives(&self, code: i32) -> bool;

    fn memory_facts(&self, handle: Handle) -> Option<MemoryFacts>;

    /// The device of the call's queue, or else those of its context.
    fn device_handles(&self) -> Vec<Handle>;

    /// `device#1 (its name)`, if the handle is a device's.
    fn device_name(&self, device: Handle) -> Option<String>;

    /// A device's answer of 32 or 64 bits.
    fn device_number(&self, device: Handle, query: u32) -> Option<u64>;

    /// The orders and channel types that the call's context offers.
    fn image_formats(&self, flags: u64, image_type: u32) -> Option<Vec<[u32; 2]>>;
}

#[derive(Clone, Copy)]
pub struct MemoryFacts {
    pub id: ObjectId,
    pub is_buffer: bool,
    pub size: u64,
    pub flags: u64,
    /// The object that owns the storage, and where in that this one starts.
    pub root: ObjectId,
    pub root_offset: u64,
    /// Present for an image.
    pub layout: Option<ImageLayout>,
}

/// The flag among `parent`'s in this `group` that an object with `own` flags may not go beyond, if it does.
pub fn limit_passed(parent: u64, own: u64, group: u64) -> Option<u64> {
    let limit = parent & group & !cl::CL_MEM_READ_WRITE;
    (limit != 0 && ![0, limit, cl::CL_MEM_HOST_NO_ACCESS].contains(&(own & group))).then_some(limit)
}

/// The flags of an object that is asked for with `own` over `parent`'s storage; `None` if they allow more.
pub fn inherit_flags(parent: u64, own: u64) -> Option<u64> {
    [KERNEL_ACCESS, HOST_ACCESS].into_iter().try_fold(own, |flags, group| {
        let inherited = if own & group == 0 { parent & group } else { 0 };
        limit_passed(parent, own, group).is_none().then_some(flags | inherited)
    })
}

pub fn kernel_access(flags: u64) -> Access {
    match flags & KERNEL_ACCESS {
        cl::CL_MEM_READ_ONLY => Access::ReadOnly,
        cl::CL_MEM_WRITE_ONLY => Access::WriteOnly,
        _ => Access::ReadWrite,
    }
}
