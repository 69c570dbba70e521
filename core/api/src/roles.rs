//! What a parameter is for. Each role's name in the table is both a [`Role`] and the field's type.

use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use crate::names::{self, Names};
use crate::{Handle, Ptr, PtrMut};

/// The objects that a handle parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Only(ObjectKind),
    /// Any `cl_mem`.
    Memory,
}

impl Wanted {
    #[inline]
    pub fn accepts(self, kind: ObjectKind) -> bool {
        match self {
            Wanted::Only(wanted) => wanted == kind,
            Wanted::Memory => kind.is_memory(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Object(Wanted),
    /// A handle that may be null.
    OptionalObject(Wanted),
    /// A list of handles.
    Objects(Wanted),
    /// Room for handles that the call gives back.
    NewObjects(ObjectKind),
    NewEvent,
    /// `errcode_ret`.
    Status,
    /// The length of the lists that follow.
    Count,
    /// `work_dim`: the length of the `WorkSizes` that follow.
    Dimensions,
    WorkSizes,
    /// An origin or a region.
    Triple,
    Uint,
    Int,
    Bool,
    Size,
    Constant,
    Flags(Names<u64>),
    Text,
    /// The value of `clSetKernelArg`, whose size is the parameter before it.
    ArgumentValue,
    ImageFormat,
    ImageDescription,
    Pointer,
}

impl Role {
    /// Whether C passes it as 32 bits, which leaves the rest of the word undefined.
    pub const fn is_narrow(self) -> bool {
        matches!(self, Role::Count | Role::Dimensions | Role::Uint | Role::Int | Role::Bool | Role::Constant)
    }
}

macro_rules! roles {
    ($($name:ident: $field:ty = $role:expr;)*) => {$(
        pub type $name<'a> = $field;
        #[allow(non_upper_case_globals)]
        pub const $name: Role = $role;
    )*};
}

const fn one(kind: ObjectKind) -> Role {
    Role::Object(Wanted::Only(kind))
}

const fn list(kind: ObjectKind) -> Role {
    Role::Objects(Wanted::Only(kind))
}

roles! {
    OptionalPlatform: Handle = Role::OptionalObject(Wanted::Only(ObjectKind::Platform));
    OptionalDevice: Handle = Role::OptionalObject(Wanted::Only(ObjectKind::Device));
    OptionalQueue: Handle = Role::OptionalObject(Wanted::Only(ObjectKind::Queue));
    Device: Handle = one(ObjectKind::Device);
    Context: Handle = one(ObjectKind::Context);
    Queue: Handle = one(ObjectKind::Queue);
    Memory: Handle = Role::Object(Wanted::Memory);
    Buffer: Handle = one(ObjectKind::Buffer);
    Image: Handle = one(ObjectKind::Image);
    Sampler: Handle = one(ObjectKind::Sampler);
    Program: Handle = one(ObjectKind::Program);
    Kernel: Handle = one(ObjectKind::Kernel);
    Event: Handle = one(ObjectKind::Event);
    CommandBuffer: Handle = one(ObjectKind::CommandBuffer);
    Semaphore: Handle = one(ObjectKind::Semaphore);
    Queues: Ptr<'a, Handle> = list(ObjectKind::Queue);
    Semaphores: Ptr<'a, Handle> = list(ObjectKind::Semaphore);
    Devices: Ptr<'a, Handle> = list(ObjectKind::Device);
    Programs: Ptr<'a, Handle> = list(ObjectKind::Program);
    Events: Ptr<'a, Handle> = list(ObjectKind::Event);
    Memories: Ptr<'a, Handle> = Role::Objects(Wanted::Memory);
    NewPlatforms: PtrMut<'a, Handle> = Role::NewObjects(ObjectKind::Platform);
    NewDevices: PtrMut<'a, Handle> = Role::NewObjects(ObjectKind::Device);
    NewKernels: PtrMut<'a, Handle> = Role::NewObjects(ObjectKind::Kernel);
    NewEvent: PtrMut<'a, Handle> = Role::NewEvent;
    Status: PtrMut<'a, i32> = Role::Status;
    Count: usize = Role::Count;
    Dimensions: usize = Role::Dimensions;
    WorkSizes: Ptr<'a, usize> = Role::WorkSizes;
    Triple: Ptr<'a, [usize; 3]> = Role::Triple;
    Uint: usize = Role::Uint;
    Int: usize = Role::Int;
    Bool: usize = Role::Bool;
    Size: usize = Role::Size;
    Constant: usize = Role::Constant;
    Bits: usize = Role::Flags(&[]);
    MemoryFlags: usize = Role::Flags(names::MEMORY_FLAGS);
    MapFlags: usize = Role::Flags(names::MAP_FLAGS);
    QueueFlags: usize = Role::Flags(names::QUEUE_FLAGS);
    DeviceType: usize = Role::Flags(names::DEVICE_TYPES);
    Text: Ptr<'a, u8> = Role::Text;
    ArgumentValue: Ptr<'a, u8> = Role::ArgumentValue;
    ImageFormat: Ptr<'a, cl::cl_image_format> = Role::ImageFormat;
    ImageDescription: Ptr<'a, cl::cl_image_desc> = Role::ImageDescription;
    Pointer: Ptr<'a, u8> = Role::Pointer;
    Output: PtrMut<'a, u8> = Role::Pointer;
    Words: Ptr<'a, usize> = Role::Pointer;
    CountOut: PtrMut<'a, u32> = Role::Pointer;
    SizeOut: PtrMut<'a, usize> = Role::Pointer;
    Callback: usize = Role::Pointer;
    UserData: usize = Role::Pointer;
}
