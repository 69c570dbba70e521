//! The memory of one object: the record that a debugger reads, and the state that only the library needs.

use std::any::{Any, TypeId};
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use clgdb_api::Handle;
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::shared::ObjectRecord;
use clgdb_sys::cpu::prefetch;

use crate::prototypes::Prototype;
use crate::publish::{Blob, Field, zeroed};
use crate::stack::Stack;
use crate::sync::{AtomicRef, BriefLock};

#[repr(C, align(64))]
pub struct Slot {
    pub record: ObjectRecord<AtomicU64>,
    /// The handle, for as long as a look-up of it should lead here.
    pub(super) key: AtomicUsize,
    pub(super) keeper: AtomicRef<Slot>,
    pub(super) marks: AtomicU32,
    pins: Pins,
    /// A queue's. This and the next are needed at every launch, so they are not under the lock.
    pub device: AtomicRef<Slot>,
    /// A kernel's.
    pub prototype: AtomicRef<Prototype>,
    pub(super) private: BriefLock<Private>,
}

/// One while the application holds a reference, and one for each other reason to live. Threads that share a
/// context all write its count, so the count lies apart from what they read.
#[repr(align(64))]
struct Pins(AtomicU64);

#[derive(Default)]
pub(super) struct Private {
    pub detail: Option<Blob>,
    pub state: Option<AnyState>,
    pub also_kept: Vec<&'static Slot>,
}

/// A `Box<dyn Any>` whose type is tested without a virtual call.
pub(super) struct AnyState(TypeId, Box<dyn Any + Send>);

impl AnyState {
    pub fn new<T: Any + Send>(state: T) -> AnyState {
        AnyState(TypeId::of::<T>(), Box::new(state))
    }

    #[inline(always)]
    pub fn downcast<T: Any>(&mut self) -> Option<&mut T> {
        // SAFETY: `new` has stored the id of the value's own type.
        (self.0 == TypeId::of::<T>()).then(|| unsafe { &mut *(&raw mut *self.1).cast::<T>() })
    }
}

/// Facts that a hot path tests without a lock.
#[derive(Clone, Copy)]
pub enum Mark {
    /// The slot's [`Private`] part is in use.
    HasPrivate,
    /// A platform or a whole device, which has no reference count.
    Permanent,
    /// The application can see when the driver destroys the object, so that must not be put off.
    HasDestructorCallback,
    /// A user event whose status has not been set.
    UnsetUserEvent,
    /// A memory object that is shared with OpenGL or EGL.
    Shared,
    /// The object came from a function that clgdb does not know, so its references are unknown too.
    Foreign,
    /// A memory object that has been mapped, or whose storage is.
    Mapped,
    /// A queue that has profiling only because clgdb wants it.
    SecretlyProfiled,
    /// The library has taken over the application's last reference, until the object dies.
    Kept,
    /// A device that does not share the host's memory, or an allocation that only such a device can use.
    SeparateMemory,
    /// A device whose kernels may use any of the host's memory.
    SystemSvm,
    // The three kinds of Intel's unified shared memory.
    HostUsm,
    SharedUsm,
    DeviceUsm,
    /// A command buffer has used the object, and may need it after the application has released it.
    Recorded,
    /// A memory pool has given it a logical size.
    Pooled,
}

impl Mark {
    #[inline(always)]
    pub(super) fn bit(self) -> u32 {
        1 << self as u32
    }
}

impl Slot {
    /// Starts to fetch all that the life of an event or a buffer touches.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        prefetch::<{ std::mem::offset_of!(Slot, device) / 64 }, Slot>(self);
    }

    pub(super) fn empty() -> Slot {
        Slot {
            record: zeroed(),
            key: zeroed(),
            keeper: AtomicRef::default(),
            device: AtomicRef::default(),
            prototype: AtomicRef::default(),
            marks: zeroed(),
            pins: Pins(zeroed()),
            private: BriefLock::default(),
        }
    }

    #[inline]
    pub(super) fn pins(&self) -> u64 {
        self.pins.0.get()
    }

    /// Gives the object one more reason to live, until [`unpin`](super::LocalRegistry::unpin).
    #[inline]
    pub fn pin(&self) {
        self.pins.0.fetch_add(1, Relaxed);
    }

    /// Tells whether that was the last pin.
    #[inline]
    pub(super) fn unpin(&self) -> bool {
        // Nothing else can reach an object whose only pin is the caller's.
        if self.pins() == 1 {
            self.pins.0.set(0);
            return true;
        }
        self.pins.0.fetch_sub(1, AcqRel) == 1
    }

    #[inline]
    pub(super) fn begin(&self, handle: Handle, keeper: Option<&'static Slot>, stack: Stack) {
        self.record.handle.set(handle.0 as u64);
        self.record.references.set(1);
        self.record.created.set(stack.address());
        self.pins.0.set(1);
        if let Some(keeper) = keeper {
            keeper.pin();
            self.keeper.set(Some(keeper));
            let keeper_id = keeper.record.id.get();
            if ObjectId::kind_of(keeper_id) == ObjectKind::Context {
                self.record.context.set(keeper_id);
            } else {
                self.record.parent.set(keeper_id);
                self.record.context.set(keeper.record.context.get());
            }
        }
    }

    /// The driver has given the handle to a new object, so this one is gone, perhaps unseen.
    #[inline]
    pub(super) fn supersede(&self) {
        self.key.store(0, Relaxed);
        if self.record.released.get() == 0 {
            self.marks.fetch_or(Mark::Foreign.bit(), Relaxed);
        }
    }

    /// Gives up what only a live object needs. The state may own a driver's objects, so the caller drops it,
    /// outside the lock.
    pub(super) fn take_private(&self) -> Private {
        let mut private = self.private.lock();
        self.record.arguments.set(0);
        // A program's detail has its whole source.
        let is_program = ObjectId::kind_of(self.record.id.get()) == ObjectKind::Program;
        if is_program {
            self.record.detail.set(0);
        }
        Private {
            detail: private.detail.take_if(|_| is_program),
            state: private.state.take(),
            also_kept: std::mem::take(&mut private.also_kept),
        }
    }

    #[inline(never)]
    fn drop_private(&self) {
        let private = std::mem::take(&mut *self.private.lock());
        drop(private);
        self.device.set(None);
        self.prototype.set(None);
    }

    #[inline(always)]
    pub(super) fn clear(&self) {
        self.record.words().iter().for_each(|word| word.set(0));
        self.key.store(0, Relaxed);
        if self.marks.load(Relaxed) & Mark::HasPrivate.bit() != 0 {
            self.drop_private();
        }
        self.marks.store(0, Relaxed);
    }
}
