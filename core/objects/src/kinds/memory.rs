//! Buffers, images, pipes and SVM allocations: their sizes, flags and storage.

use std::any::Any;
use std::sync::Arc;

use clgdb_driver::query;
use clgdb_model::launch::ImageLayout;
use clgdb_model::object::ObjectKind;
use clgdb_model::program::Access;
use clgdb_rules::facts::{self, HOST_ACCESS, KERNEL_ACCESS};
use clgdb_runtime::Initialized;
use opencl_sys as cl;

use crate::object_type;
use crate::publish::Field;
use crate::registry::Mark;

/// The flags in each group exclude each other, and a sub-buffer inherits a group of which it names none.
pub(crate) const FLAG_GROUPS: [u64; 2] = [KERNEL_ACCESS, HOST_ACCESS];

/// Whether two of these flags exclude each other.
pub fn flags_conflict(flags: u64) -> bool {
    FLAG_GROUPS.iter().any(|group| (flags & group).count_ones() > 1)
}

object_type! {
    /// Any `cl_mem`, or an allocation of SVM or of Intel's unified shared memory (USM), whose handle is its address.
    Memory: ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Pipe | ObjectKind::Svm
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usm {
    Host,
    Shared,
    Device,
}

/// What the driver knows a buffer as, if a check has put something else in its place.
pub type Substitute = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub(crate) struct MemoryState {
    /// Only a root allocation has it, and only if the check was on when it was made.
    pub initialized: Option<Arc<Initialized>>,
    pub image: Option<Box<ImageLayout>>,
    pub substitute: Option<Substitute>,
    pub device_address_on_host: Option<usize>,
    pub logical_size: Option<u64>,
    /// Of a root and all its parts.
    pub open_maps: u32,
}

impl Memory {
    pub(crate) fn state(self) -> Option<crate::sync::Locked<MemoryState>> {
        self.lock_state()
    }

    /// In bytes. An image's rows count as having no gaps.
    #[inline]
    pub fn size(self) -> u64 {
        self.record().size.get()
    }

    /// How many of its bytes a kernel may use: all, unless a memory pool has handed out fewer, of it or of its parent.
    #[inline]
    pub fn logical_size(self) -> u64 {
        let handed_out =
            |block: Memory| block.has(Mark::Pooled).then(|| block.state()?.logical_size).flatten();
        let of_parent = || {
            let end = handed_out(self.parent().filter(|_| self.is_buffer())?)?;
            Some(end.saturating_sub(self.offset()).min(self.size()))
        };
        handed_out(self).or_else(of_parent).unwrap_or(self.size())
    }

    /// Its `cl_mem_flags`, with those that it inherits.
    #[inline]
    pub fn flags(self) -> u64 {
        self.record().flags.get()
    }

    /// Where a sub-buffer starts in its parent.
    #[inline]
    pub fn offset(self) -> u64 {
        self.record().offset.get()
    }

    /// The application's own memory, under `CL_MEM_USE_HOST_PTR`.
    #[inline]
    pub fn host_pointer(self) -> Option<usize> {
        Some(self.record().host_pointer.get() as usize).filter(|pointer| *pointer != 0)
    }

    /// No less than the addresses of that memory. An image's rows may have gaps.
    pub fn host_span(self) -> Option<std::ops::Range<usize>> {
        let size = self.size() as usize * if self.is_image() { 2 } else { 1 };
        self.host_pointer().map(|start| start..start + size)
    }

    pub fn is_buffer(self) -> bool {
        self.kind() == ObjectKind::Buffer
    }

    pub fn is_image(self) -> bool {
        self.kind() == ObjectKind::Image
    }

    /// Whether it is SVM or USM.
    pub fn is_allocation(self) -> bool {
        self.kind() == ObjectKind::Svm
    }

    /// The memory object whose storage this one uses.
    #[inline]
    pub fn parent(self) -> Option<Memory> {
        self.keeper()?.cast()
    }

    /// The object that owns the storage.
    #[inline]
    pub fn root(self) -> Memory {
        self.parent().map_or(self, Memory::root)
    }

    /// Where it starts in its [`root`](Memory::root).
    pub fn root_offset(self) -> u64 {
        self.offset() + self.parent().map_or(0, Memory::root_offset)
    }

    /// The flags of a sub-buffer that is asked for with `own`; `None` if they allow more than this buffer's.
    pub fn flags_for_sub_buffer(self, own: u64) -> Option<u64> {
        facts::inherit_flags(self.flags(), own)
    }

    pub fn image_layout(self) -> Option<ImageLayout> {
        self.state()?.image.as_deref().copied()
    }

    /// For an image over a buffer, the application's own distance between rows.
    pub fn row_pitch_in_parent(self) -> Option<u64> {
        self.parent().filter(|_| self.is_image())?;
        query::value(query::image(self.handle()), cl::CL_IMAGE_ROW_PITCH).filter(|pitch| *pitch != 0)
    }

    pub fn substitute<T: Any + Send + Sync>(self) -> Option<Arc<T>> {
        let substitute = self.state()?.substitute.clone()?;
        substitute.downcast().ok()
    }

    #[inline]
    pub fn kernel_access(self) -> Access {
        facts::kernel_access(self.flags())
    }

    /// Whether the host may both read and write it.
    pub fn has_no_host_limits(self) -> bool {
        self.flags() & HOST_ACCESS == 0
    }

    /// Whether it is a buffer that the host may both read and write.
    pub fn is_open_to_host(self) -> bool {
        self.is_buffer() && self.has_no_host_limits()
    }

    /// Whether the host may use it, with no map, while a kernel does.
    #[inline]
    pub fn is_shared_with_host(self) -> bool {
        self.has_any(&[Mark::HostUsm, Mark::SharedUsm])
            || (self.is_allocation() && self.flags() & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0)
    }

    /// Whether it comes from OpenGL or EGL.
    pub fn is_shared_with_graphics(self) -> bool {
        self.has(Mark::Shared)
    }

    /// Whether it is an allocation that the engine may use at its handle's address, with no command.
    pub fn needs_no_map(self) -> bool {
        self.is_shared_with_host() || (self.has(Mark::DeviceUsm) && !self.has(Mark::SeparateMemory))
    }

    pub fn usm(self) -> Option<Usm> {
        let kinds =
            [(Mark::HostUsm, Usm::Host), (Mark::SharedUsm, Usm::Shared), (Mark::DeviceUsm, Usm::Device)];
        kinds.into_iter().find(|(mark, _)| self.has(*mark)).map(|(_, kind)| kind)
    }

    /// The buffer's fixed address on the device, if it has one at which the host can use it too.
    pub fn device_address_on_host(self) -> Option<usize> {
        self.state()?.device_address_on_host
    }

    /// Whether the host can use it at the address that the device's pointers hold.
    pub fn is_at_device_address(self) -> bool {
        if self.is_allocation() {
            !self.has(Mark::SeparateMemory)
        } else {
            self.device_address_on_host().is_some()
        }
    }

    /// Whether the application has mapped it, or for a root, any part of its storage.
    #[inline]
    pub fn is_mapped(self) -> bool {
        self.has(Mark::Mapped)
    }

    pub fn set_mapped(self, is_mapped: bool) {
        if is_mapped { self.mark(Mark::Mapped) } else { _ = self.unmark(Mark::Mapped) }
    }
}
