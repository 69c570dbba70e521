//! Buffers and images: their sizes, flags and storage.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clgdb_api::{Args, Handle, Word};
use clgdb_engine::Initialized;
use clgdb_model::finding::Kind;
use clgdb_model::launch::{ImageLayout, ImageShape};
use clgdb_model::object::{Detail, ObjectKind};
use clgdb_model::program::Access;
use opencl_sys as cl;

use super::device_address::DeviceAddress;
use super::properties;
use crate::call::Call;
use crate::checks::overrun::buffers::Disguise;
use crate::driver::query;
use crate::entry::lookup;
use crate::publish::Field;
use crate::registry::{Mark, Object, State};

const KERNEL_ACCESS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY;
const HOST_LIMITS: u64 = cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY;

/// Whether two of these flags exclude each other.
pub fn flags_conflict(flags: u64) -> bool {
    [KERNEL_ACCESS, HOST_LIMITS].iter().any(|group| (flags & group).count_ones() > 1)
}

static ANY_FOLLOWED: AtomicBool = AtomicBool::new(false);

/// Whether any memory object's written bytes are followed.
#[inline]
pub fn any_followed() -> bool {
    ANY_FOLLOWED.load(Relaxed)
}

#[derive(Default)]
pub struct MemoryState {
    /// Only a root allocation has it, and only if the check was on when it was made.
    initialized: Option<Arc<Initialized>>,
    image: Option<Box<ImageLayout>>,
    pub disguise: Option<Disguise>,
    device_address: Option<Box<DeviceAddress>>,
}

/// The usual way to make a buffer, which is frequent enough to spare it the queries.
#[inline(always)]
pub fn add_buffer(call: &Call, handle: Handle) -> &'static Object {
    call.thread.registry.add(ObjectKind::Buffer, handle, call.subject(), call.stack, |object| {
        let Args::clCreateBuffer { flags, size, host_ptr, .. } = *call.args else { return };
        object.record.size.set(size as u64);
        object.record.flags.set(flags as u64);
        if flags as u64 & cl::CL_MEM_USE_HOST_PTR != 0 {
            object.record.host_pointer.set(host_ptr.word() as u64);
        }
        if let Some(initialized) = new_contents(call, object) {
            object.set_state(State::Memory(MemoryState {
                initialized: Some(initialized),
                ..Default::default()
            }));
        }
    })
}

#[inline(always)]
fn new_contents(call: &Call, object: &Object) -> Option<Arc<Initialized>> {
    let is_wanted = call.config.checks(Kind::Uninitialized) || call.config.settings.capture.is_some();
    if is_wanted { follow_contents(object) } else { None }
}

fn follow_contents(object: &Object) -> Option<Arc<Initialized>> {
    let (size, flags) = (object.record.size.get(), object.record.flags.get());
    // The application writes its own memory, and another API a shared object, without a call.
    if flags & cl::CL_MEM_USE_HOST_PTR != 0 || object.has(Mark::Shared) || object.parent().is_some() {
        return None;
    }
    if !any_followed() {
        ANY_FOLLOWED.store(true, Relaxed);
    }
    let initialized = Initialized::none(size);
    if flags & cl::CL_MEM_COPY_HOST_PTR != 0 {
        initialized.mark(0..size);
    }
    Some(Arc::new(initialized))
}

pub fn describe(call: &Call, object: &'static Object, kind: ObjectKind) {
    let number = |name| query::value::<u64>(query::memory(object.handle()), name).unwrap_or(0);
    let record = &object.record;
    let mut flags = number(cl::CL_MEM_FLAGS);
    for group in [KERNEL_ACCESS, HOST_LIMITS].into_iter().filter(move |group| flags & group == 0) {
        flags |= object.parent().map_or(0, |parent| parent.record.flags.get() & group);
    }
    record.flags.set(flags);
    record.host_pointer.set(if flags & cl::CL_MEM_USE_HOST_PTR != 0 {
        number(cl::CL_MEM_HOST_PTR)
    } else {
        0
    });
    if call.entry().name().starts_with("clCreateFrom") {
        object.mark(Mark::Shared);
    }
    let image = (kind == ObjectKind::Image).then(|| image_layout(object)).flatten();
    match image {
        Some(layout) => {
            record.size.set(layout.pixel_size * layout.extent.iter().product::<u64>());
            object.publish(&Detail::Image(layout));
        }
        None => {
            record.size.set(number(cl::CL_MEM_SIZE));
            // A driver may count the offset from a parent of its own.
            if let Args::clCreateSubBuffer { buffer_create_info, .. } = *call.args {
                record.offset.set(buffer_create_info.cast().get().unwrap_or(0));
            }
        }
    }
    let initialized = new_contents(call, object).filter(|_| !properties::may_import(call));
    let device_address = properties::asks_for_device_address(call).then(|| DeviceAddress::register(object));
    object.set_state(State::Memory(MemoryState {
        initialized,
        image: image.map(Box::new),
        disguise: None,
        device_address: device_address.flatten().map(Box::new),
    }));
}

/// An image's pixels count as having no gaps, as in a staging copy.
fn image_layout(object: &Object) -> Option<ImageLayout> {
    let image = query::image(object.handle());
    let number = |name| query::value::<u64>(image, name).unwrap_or(0).max(1);
    let [channel_order, channel_type] = query::value(image, cl::CL_IMAGE_FORMAT)?;
    let [width, height] = [cl::CL_IMAGE_WIDTH, cl::CL_IMAGE_HEIGHT].map(number);
    let (shape, extent) = match query::value(query::memory(object.handle()), cl::CL_MEM_TYPE)? {
        cl::CL_MEM_OBJECT_IMAGE1D => (ImageShape::Line, [width, 1, 1]),
        cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => (ImageShape::LineBuffer, [width, 1, 1]),
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => {
            (ImageShape::LineArray, [width, number(cl::CL_IMAGE_ARRAY_SIZE), 1])
        }
        cl::CL_MEM_OBJECT_IMAGE2D => (ImageShape::Plane, [width, height, 1]),
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => {
            (ImageShape::PlaneArray, [width, height, number(cl::CL_IMAGE_ARRAY_SIZE)])
        }
        cl::CL_MEM_OBJECT_IMAGE3D => (ImageShape::Volume, [width, height, number(cl::CL_IMAGE_DEPTH)]),
        _ => return None,
    };
    let pixel_size = number(cl::CL_IMAGE_ELEMENT_SIZE);
    let pitch = [pixel_size * extent[0], pixel_size * extent[0] * extent[1]];
    Some(ImageLayout { shape, channel_order, channel_type, pixel_size, extent, pitch })
}

impl Object {
    /// The memory object whose storage this one uses.
    #[inline]
    pub fn parent(&self) -> Option<&'static Object> {
        self.keeper().filter(|keeper| keeper.kind().is_memory())
    }

    /// The object that owns the storage, and where this one starts in it.
    pub fn root(&'static self) -> (&'static Object, u64) {
        let (root, offset) = self.parent().map_or((self, 0), Object::root);
        (root, offset + self.record.offset.get())
    }

    /// Describes a buffer of which the driver would tell something else.
    pub fn describe_disguised(
        &self,
        call: &Call,
        (size, offset): (usize, usize),
        flags: u64,
        disguise: Disguise,
    ) {
        self.record.size.set(size as u64);
        self.record.offset.set(offset as u64);
        self.record.flags.set(flags);
        let initialized = new_contents(call, self);
        self.set_state(State::Memory(MemoryState {
            initialized,
            disguise: Some(disguise),
            ..Default::default()
        }));
    }

    /// The flags of a sub-buffer that is asked for with `own`; `None` if they allow more than this buffer's.
    pub fn flags_for_sub_buffer(&self, own: u64) -> Option<u64> {
        [KERNEL_ACCESS, HOST_LIMITS].into_iter().try_fold(own, |flags, group| {
            let inherited = if own & group == 0 { self.record.flags.get() & group } else { 0 };
            self.limit_passed_by(own, group).is_none().then_some(flags | inherited)
        })
    }

    /// This object's flag in a group, if that of an object over it would allow more.
    pub fn limit_passed_by(&self, flags: u64, group: u64) -> Option<u64> {
        let limit = self.record.flags.get() & group & !cl::CL_MEM_READ_WRITE;
        (limit != 0 && ![0, limit, cl::CL_MEM_HOST_NO_ACCESS].contains(&(flags & group))).then_some(limit)
    }

    pub fn image_layout(&self) -> Option<ImageLayout> {
        self.memory()?.image.as_deref().copied()
    }

    pub fn kernel_access(&self) -> Access {
        match self.record.flags.get() & KERNEL_ACCESS {
            cl::CL_MEM_READ_ONLY => Access::ReadOnly,
            cl::CL_MEM_WRITE_ONLY => Access::WriteOnly,
            _ => Access::ReadWrite,
        }
    }

    /// Whether it is a buffer that the host may both read and write.
    pub fn is_open_to_host(&self) -> bool {
        self.kind() == ObjectKind::Buffer && self.record.flags.get() & HOST_LIMITS == 0
    }

    /// Whether the host may use it, with no map, while a kernel does.
    pub fn is_shared_with_host(&self) -> bool {
        self.has_any(&[Mark::HostUsm, Mark::SharedUsm])
            || (self.kind() == ObjectKind::Svm
                && self.record.flags.get() & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0)
    }

    /// Whether it is an allocation that the engine may use at its handle's address, with no command.
    pub fn needs_no_map(&self) -> bool {
        self.is_shared_with_host() || (self.has(Mark::DeviceUsm) && !self.has(Mark::SeparateMemory))
    }

    pub fn is_usm(&self) -> bool {
        self.has_any(&[Mark::HostUsm, Mark::SharedUsm, Mark::DeviceUsm])
    }

    /// The buffer's fixed address on the device, if it has one at which the host can use it too.
    pub fn device_address_on_host(&self) -> Option<usize> {
        self.memory()?.device_address.as_ref()?.on_host()
    }

    /// Which bytes of the root have been written, if that is followed.
    pub fn initialized(&'static self) -> Option<Arc<Initialized>> {
        self.root().0.memory()?.initialized.clone().filter(|_| !lookup::has_foreign_functions())
    }

    /// Notes that these bytes, counted from this object's start, now hold values.
    pub fn mark_written(&'static self, bytes: Range<u64>) {
        if let Some(initialized) = self.initialized() {
            let (root, start) = self.root();
            match self.kind() {
                // Its rows may have gaps in the buffer.
                ObjectKind::Image if self.parent().is_some() => {
                    initialized.mark(start..root.record.size.get())
                }
                _ => initialized.mark(start + bytes.start..start + bytes.end),
            }
        }
    }
}
