//! One slot of the registry: the record that a debugger reads, and the state that only the library needs.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use clgdb_api::Handle;
use clgdb_model::launch::Sampler;
use clgdb_model::object::{Detail, ObjectId, ObjectKind};
use clgdb_model::program::{Device, KernelSignature};
use clgdb_model::shared::ObjectRecord;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::launch::event::StandIn;
use crate::publish::{Blob, Field, zeroed};
use crate::stack::Stack;
use crate::track::command_buffer::CommandBuffer;
use crate::track::commands::QueueState;
use crate::track::kernel::KernelState;
use crate::track::memory::MemoryState;
use crate::track::program::ProgramState;

#[repr(C, align(64))]
pub struct Object {
    pub record: ObjectRecord<AtomicU64>,
    /// The handle, for as long as a look-up of it should lead here.
    pub(super) key: AtomicUsize,
    keeper: AtomicPtr<Object>,
    signature: AtomicPtr<KernelSignature>,
    marks: AtomicU32,
    /// One while the application holds a reference, and one for each other reason to live. Threads
    /// that share a context all write this, so it lies apart from what they read.
    pins: Pins,
    private: Mutex<Private>,
}

#[repr(align(64))]
struct Pins(AtomicU64);

#[derive(Default)]
struct Private {
    detail: Option<Blob>,
    state: Option<State>,
}

pub enum State {
    Device(Arc<Device>),
    /// Its devices.
    Context(Vec<&'static Object>),
    Queue(Box<QueueState>),
    Memory(MemoryState),
    Sampler(Sampler),
    Program(Arc<ProgramState>),
    Kernel(Box<KernelState>),
    CommandBuffer(Box<CommandBuffer>),
    /// An event that stands for a launch on the engine.
    StandIn(StandIn),
}

/// Facts that a hot path tests without a lock.
#[derive(Clone, Copy)]
pub enum Mark {
    /// It has a detail or a state.
    HasPrivate,
    /// A platform or a whole device, which has no reference count.
    Permanent,
    /// The application can see when the driver destroys it, so that must not be put off.
    HasDestructorCallback,
    /// A user event whose status has not been set.
    UnsetUserEvent,
    /// A memory object that is shared with OpenGL or EGL.
    Shared,
    /// It came from a function that clgdb does not know, so its references are unknown too.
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
    /// A command buffer has used it, and may need it after the application has released it.
    Recorded,
}

/// Names an object without keeping it alive.
#[derive(Clone, Copy)]
pub struct ObjectRef {
    pub id: ObjectId,
    slot: &'static Object,
}

impl ObjectRef {
    /// Its record, dead or alive, unless that has been forgotten.
    #[inline]
    pub fn record(self) -> Option<&'static Object> {
        (self.slot.record.id.get() == self.id.pack()).then_some(self.slot)
    }

    #[inline]
    pub fn alive(self) -> Option<&'static Object> {
        self.record().filter(|object| object.is_alive())
    }
}

/// Defines accessors that lock an object's state if it is of one kind.
macro_rules! states {
    ($($name:ident: $variant:ident($state:ty);)*) => {$(
        #[inline]
        pub fn $name(&self) -> Option<MappedMutexGuard<'_, $state>> {
            self.has(Mark::HasPrivate).then_some(())?;
            let state = MutexGuard::try_map(self.private.lock(), |private| match &mut private.state {
                Some(State::$variant(state)) => Some(state),
                _ => None,
            });
            state.ok()
        }
    )*};
}

impl Object {
    states! {
        device_state: Device(Arc<Device>);
        context_state: Context(Vec<&'static Object>);
        queue: Queue(Box<QueueState>);
        memory: Memory(MemoryState);
        sampler: Sampler(Sampler);
        program_state: Program(Arc<ProgramState>);
        kernel: Kernel(Box<KernelState>);
        command_buffer: CommandBuffer(Box<CommandBuffer>);
        stand_in: StandIn(StandIn);
    }

    pub fn device(&self) -> Option<Arc<Device>> {
        self.device_state().map(|device| device.clone())
    }

    pub fn program(&self) -> Option<Arc<ProgramState>> {
        self.program_state().map(|program| program.clone())
    }

    pub fn context_devices(&self) -> Vec<&'static Object> {
        self.context_state().map_or_else(Vec::new, |devices| devices.clone())
    }

    #[inline]
    pub fn id(&self) -> ObjectId {
        self.record.id.id().unwrap_or(ObjectId { kind: ObjectKind::Command, number: 0 })
    }

    #[inline]
    pub fn kind(&self) -> ObjectKind {
        ObjectId::kind_of(self.record.id.get())
    }

    #[inline]
    pub fn handle(&self) -> Handle {
        Handle(self.record.handle.get() as usize)
    }

    #[inline]
    pub fn weak(&'static self) -> ObjectRef {
        ObjectRef { id: self.id(), slot: self }
    }

    /// Whether the driver still has it: the application holds it, or something that keeps it.
    #[inline]
    pub fn is_alive(&self) -> bool {
        self.record.released.get() == 0 || self.pins.0.get() > 0
    }

    pub fn created(&self) -> Option<Stack> {
        // SAFETY: only a stack's address is stored there.
        unsafe { Stack::from_address(self.record.created.get()) }
    }

    pub fn released(&self) -> Option<Stack> {
        // SAFETY: only a stack's address is stored there.
        unsafe { Stack::from_address(self.record.released.get()) }
    }

    /// The object that this one keeps alive: a sub-buffer's parent, a kernel's program, an event's
    /// queue, or else its context.
    #[inline]
    pub fn keeper(&self) -> Option<&'static Object> {
        // SAFETY: it is null or a slot, and slots are never freed.
        unsafe { self.keeper.load(Relaxed).as_ref() }
    }

    /// A kernel's parameters, without the lock on its state.
    #[inline]
    pub fn signature(&self) -> Option<&'static KernelSignature> {
        // SAFETY: it is null or lasts for ever.
        unsafe { self.signature.load(Relaxed).as_ref() }
    }

    pub fn set_signature(&self, signature: Option<&'static KernelSignature>) {
        self.signature.store(signature.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Relaxed);
    }

    pub fn context(&self) -> Option<&'static Object> {
        std::iter::successors(self.keeper(), |object| object.keeper())
            .find(|kept| kept.kind() == ObjectKind::Context)
    }

    #[inline]
    pub fn has(&self, mark: Mark) -> bool {
        self.has_any(&[mark])
    }

    #[inline(always)]
    pub fn has_any(&self, marks: &[Mark]) -> bool {
        self.marks.load(Relaxed) & marks.iter().fold(0, |bits, mark| bits | 1 << *mark as u32) != 0
    }

    pub fn mark(&self, mark: Mark) {
        self.marks.fetch_or(1 << mark as u32, Relaxed);
    }

    /// Tells whether the mark was set.
    pub fn unmark(&self, mark: Mark) -> bool {
        self.marks.fetch_and(!(1 << mark as u32), Relaxed) & 1 << mark as u32 != 0
    }

    pub fn set_state(&self, state: State) {
        self.private.lock().state = Some(state);
        self.mark(Mark::HasPrivate);
    }

    pub fn publish(&self, detail: &Detail) {
        Blob::new(detail).replace(&self.record.detail, &mut self.private.lock().detail);
        self.mark(Mark::HasPrivate);
    }

    /// Gives it one more reason to live, until [`unpin`](super::LocalRegistry::unpin).
    #[inline]
    pub fn pin(&self) {
        self.pins.0.fetch_add(1, Relaxed);
    }

    /// Whether anything but the application's references keeps it alive.
    #[inline]
    pub fn has_dependents(&self) -> bool {
        self.pins.0.get() > 1
    }

    /// Tells whether that was the last pin.
    #[inline]
    pub(super) fn unpin(&self) -> bool {
        // Nothing else can reach an object whose only pin is the caller's.
        if self.pins.0.get() == 1 {
            self.pins.0.set(0);
            return true;
        }
        self.pins.0.fetch_sub(1, AcqRel) == 1
    }

    pub(super) fn free() -> Object {
        Object {
            record: zeroed(),
            key: zeroed(),
            keeper: AtomicPtr::default(),
            signature: AtomicPtr::default(),
            marks: zeroed(),
            pins: Pins(zeroed()),
            private: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn begin(&self, handle: Handle, keeper: Option<&'static Object>, stack: Stack) {
        self.record.handle.set(handle.0 as u64);
        self.record.references.set(1);
        self.record.created.set(stack.address());
        self.pins.0.set(1);
        if let Some(keeper) = keeper {
            keeper.pin();
            self.keeper.store(std::ptr::from_ref(keeper).cast_mut(), Relaxed);
            match keeper.kind() {
                ObjectKind::Context => self.record.context.set(keeper.record.id.get()),
                _ => {
                    self.record.parent.set(keeper.record.id.get());
                    self.record.context.set(keeper.record.context.get());
                }
            }
        }
    }

    /// The driver has given its handle to a new object, so this one is gone, perhaps unseen.
    #[inline]
    pub(super) fn supersede(&self) {
        self.key.store(0, Relaxed);
        if self.record.released.get() == 0 {
            self.mark(Mark::Foreign);
        }
    }

    #[inline]
    pub(super) fn forget_keeper(&self) {
        self.keeper.store(std::ptr::null_mut(), Relaxed);
    }

    /// Gives up what only a live object needs. Its state may own a driver's objects, so the caller
    /// drops it, outside the lock.
    pub(super) fn take_state(&self) -> Option<State> {
        let mut private = self.private.lock();
        self.record.arguments.set(0);
        if self.kind() == ObjectKind::Program {
            self.record.detail.set(0);
            private.detail = None;
        }
        private.state.take()
    }

    #[inline(never)]
    fn drop_private(&self) {
        let private = std::mem::take(&mut *self.private.lock());
        drop(private);
    }

    #[inline(always)]
    pub(super) fn clear(&self) {
        const WORDS: usize = size_of::<ObjectRecord>() / size_of::<u64>();
        // SAFETY: a record is made only of words, and its first is the id.
        let words = unsafe { &*std::ptr::from_ref(&self.record).cast::<[AtomicU64; WORDS]>() };
        words.iter().for_each(|word| word.set(0));
        self.key.store(0, Relaxed);
        if self.has(Mark::HasPrivate) {
            self.drop_private();
        }
        self.set_signature(None);
        self.marks.store(0, Relaxed);
    }
}
