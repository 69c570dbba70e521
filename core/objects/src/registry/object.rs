//! An object of any kind, and the references by which it is known.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Handle;
use clgdb_model::finding::Related;
use clgdb_model::object::{Detail, ObjectId, ObjectKind};
use clgdb_model::shared::ObjectRecord;

use super::slot::{AnyState, Mark, Slot};
use crate::publish::{Blob, Field};
use crate::stack::Stack;
use crate::sync::Locked;

/// One of the application's objects, dead or alive. What is particular to a kind is in that kind's type.
#[derive(Clone, Copy)]
pub struct Object(pub(crate) &'static Slot);

impl PartialEq for Object {
    #[inline]
    fn eq(&self, other: &Object) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

/// The type for one kind of object.
pub trait Typed: Copy {
    fn accepts(kind: ObjectKind) -> bool;
    /// Use [`Object::cast`], which tests the kind.
    fn wrap(object: Object) -> Self;
    fn object(self) -> Object;

    #[inline]
    fn weak(self) -> Weak<Self> {
        Weak { id: self.object().id(), slot: self.object().0, kind: PhantomData }
    }
}

impl Typed for Object {
    fn accepts(_: ObjectKind) -> bool {
        true
    }

    fn wrap(object: Object) -> Object {
        object
    }

    fn object(self) -> Object {
        self
    }
}

/// Defines the type for the objects of some kinds. It dereferences to [`Object`].
#[macro_export]
macro_rules! object_type {
    ($(#[$about:meta])* $name:ident: $kinds:pat) => {
        $(#[$about])*
        #[derive(Clone, Copy, PartialEq)]
        pub struct $name($crate::Object);

        impl $crate::Typed for $name {
            #[inline]
            fn accepts(kind: clgdb_model::object::ObjectKind) -> bool {
                matches!(kind, $kinds)
            }

            #[inline]
            fn wrap(object: $crate::Object) -> $name {
                $name(object)
            }

            #[inline]
            fn object(self) -> $crate::Object {
                self.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = $crate::Object;

            #[inline]
            fn deref(&self) -> &$crate::Object {
                &self.0
            }
        }
    };
}

/// Names an object for longer than a call, after which its slot may hold another.
#[derive(Clone, Copy)]
pub struct Weak<T> {
    pub id: ObjectId,
    slot: &'static Slot,
    kind: PhantomData<T>,
}

impl<T: Typed> Weak<T> {
    /// The object, dead or alive, unless it has been forgotten.
    #[inline]
    pub fn remembered(self) -> Option<T> {
        (self.slot.record.id.get() == self.id.pack()).then(|| T::wrap(Object(self.slot)))
    }

    pub fn untyped(self) -> Weak<Object> {
        Weak { id: self.id, slot: self.slot, kind: PhantomData }
    }

    #[inline]
    pub fn alive(self) -> Option<T> {
        self.remembered().filter(|object| object.object().is_alive())
    }
}

impl Object {
    #[inline]
    pub fn cast<T: Typed>(self) -> Option<T> {
        T::accepts(self.kind()).then(|| T::wrap(self))
    }

    #[inline]
    pub fn id(self) -> ObjectId {
        let word = self.record().id.get();
        ObjectId { kind: ObjectId::kind_of(word), number: ObjectId::number_of(word) }
    }

    #[inline]
    pub fn kind(self) -> ObjectKind {
        ObjectId::kind_of(self.record().id.get())
    }

    #[inline]
    pub fn handle(self) -> Handle {
        Handle(self.record().handle.get() as usize)
    }

    /// Whether the driver still has it: the application holds it, or something that keeps it.
    #[inline]
    pub fn is_alive(self) -> bool {
        !self.is_released() || self.0.pins() > 0
    }

    /// Whether the application has given up its last reference.
    #[inline]
    pub fn is_released(self) -> bool {
        self.record().released.get() != 0
    }

    /// Whether anything but the application's references keeps it alive.
    #[inline]
    pub fn has_dependents(self) -> bool {
        self.0.pins() > 1
    }

    /// The references that the application has yet to release; 0 where clgdb cannot count them.
    pub fn owed_releases(self) -> u64 {
        let is_counted =
            !self.has_any(&[Mark::Permanent, Mark::Foreign]) && self.kind() != ObjectKind::Command;
        if is_counted { self.record().references.get() } else { 0 }
    }

    pub fn created(self) -> Option<Stack> {
        // SAFETY: only a stack's address is stored there.
        unsafe { Stack::from_address(self.record().created.get()) }
    }

    pub fn created_here(self) -> Option<Related> {
        self.created().map(|stack| stack.related(format!("{} was created here", self.id())))
    }

    pub fn released(self) -> Option<Stack> {
        // SAFETY: only a stack's address is stored there.
        unsafe { Stack::from_address(self.record().released.get()) }
    }

    /// The object that this one keeps alive: a sub-buffer's parent, a kernel's program, an event's
    /// queue, or else its context.
    #[inline]
    pub fn keeper(self) -> Option<Object> {
        self.0.keeper.get().map(Object)
    }

    /// Its keeper, that one's keeper, and so on.
    #[inline]
    pub(crate) fn keepers(self) -> impl Iterator<Item = Object> {
        std::iter::successors(self.keeper(), |kept| kept.keeper())
    }

    pub fn context_id(self) -> Option<ObjectId> {
        self.record().context.id()
    }

    #[inline]
    pub fn shares_context_with(self, other: Object) -> bool {
        self.record().context.get() == other.record().context.get()
    }

    /// Gives it what only the library needs to know of it. The state is dropped when the object dies.
    pub fn set_state<T: Any + Send>(self, state: T) {
        let state = AnyState::new(state);
        let _replaced = self.0.private.lock().state.replace(state);
        self.mark(Mark::HasPrivate);
    }

    /// `None` once the object is dead, or if its state is of another type.
    #[inline(always)]
    pub fn lock_state<T: Any>(self) -> Option<Locked<T>> {
        self.has(Mark::HasPrivate).then_some(())?;
        lock_api::MutexGuard::try_map(self.0.private.lock(), |private| private.state.as_mut()?.downcast())
            .ok()
    }

    /// What a debugger reads.
    #[inline]
    pub(crate) fn record(self) -> &'static ObjectRecord<AtomicU64> {
        &self.0.record
    }

    pub(crate) fn publish(self, detail: &Detail) {
        Blob::new(detail).replace(&self.record().detail, &mut self.0.private.lock().detail);
        self.mark(Mark::HasPrivate);
    }

    /// Keeps `other` alive for as long as this object lives, beside its keeper.
    pub(crate) fn also_keep(self, other: Object) {
        other.0.pin();
        self.0.private.lock().also_kept.push(other.0);
        self.mark(Mark::HasPrivate);
    }

    #[inline]
    pub(crate) fn has(self, mark: Mark) -> bool {
        self.has_any(&[mark])
    }

    #[inline(always)]
    pub(crate) fn has_any(self, marks: &[Mark]) -> bool {
        self.0.marks.load(Relaxed) & marks.iter().fold(0, |bits, mark| bits | mark.bit()) != 0
    }

    /// Whether no mark makes its lifetime a special case.
    #[inline(always)]
    pub(crate) fn is_ordinary(self) -> bool {
        self.0.marks.load(Relaxed) & !Mark::HasPrivate.bit() == 0
    }

    pub(crate) fn mark(self, mark: Mark) {
        self.0.marks.fetch_or(mark.bit(), Relaxed);
    }

    /// Tells whether the mark was set.
    pub(crate) fn unmark(self, mark: Mark) -> bool {
        self.0.marks.fetch_and(!mark.bit(), Relaxed) & mark.bit() != 0
    }
}
