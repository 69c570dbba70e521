//! One argument of a kernel, as it was last set.

use std::sync::atomic::AtomicU64;

use clgdb_model::shared::{ArgumentRecord, ArgumentState};

use crate::publish::Field;
use crate::registry::{Object, Typed, Weak};
use crate::stack::Stack;

#[derive(Clone)]
pub struct Argument {
    pub state: ArgumentState,
    pub size: usize,
    /// The value as it was given; for an SVM pointer, the pointer.
    pub bytes: Vec<u8>,
    /// The memory object or sampler, if the value is one. For an SVM pointer, its allocation.
    pub object: Option<Weak<Object>>,
    pub set_by: Option<Stack>,
    /// The thread that set it, until a launch has used the value. Else 0.
    pub setter: u32,
}

/// A value that is given for an argument.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pub state: ArgumentState,
    pub size: usize,
    pub bytes: &'a [u8],
    pub object: Option<Object>,
}

impl Argument {
    pub(super) const UNSET: Argument = Argument {
        state: ArgumentState::Unset,
        size: 0,
        bytes: Vec::new(),
        object: None,
        set_by: None,
        setter: 0,
    };

    /// The value as a handle or a pointer.
    pub fn word(&self) -> Option<usize> {
        self.bytes[..].try_into().ok().map(usize::from_ne_bytes)
    }

    /// Its object, if that is alive and of this type.
    #[inline]
    pub fn live<T: Typed>(&self) -> Option<T> {
        self.object?.alive()?.cast()
    }

    /// Whether a driver would take the two for the same. A new object may have a released one's handle.
    pub fn is_same(&self, other: &Argument) -> bool {
        self.state == other.state
            && self.holds(other.size, &other.bytes)
            && self.object.map(|object| object.id) == other.object.map(|object| object.id)
    }

    pub(super) fn holds(&self, size: usize, bytes: &[u8]) -> bool {
        self.size == size && self.bytes == bytes
    }

    /// Mostly a number replaces a number, or an object is set again. One store then changes the value.
    #[inline(always)]
    pub(super) fn set(&mut self, record: &ArgumentRecord<AtomicU64>, value: Value) {
        let is_alike = self.state == value.state
            && matches!(value.state, ArgumentState::Bytes | ArgumentState::Object)
            && self.object.map(Weak::remembered) == value.object.map(Some);
        match (self.bytes.len(), value.bytes.len()) {
            (4, 4) if is_alike => self.bytes[..4].copy_from_slice(&value.bytes[..4]),
            (8, 8) if is_alike => self.bytes[..8].copy_from_slice(&value.bytes[..8]),
            _ => return self.replace(record, value.state, value.size, value.bytes, value.object),
        }
        record.set_by.set(self.set_by.map_or(0, Stack::address));
    }

    #[inline(never)]
    fn replace(
        &mut self,
        record: &ArgumentRecord<AtomicU64>,
        state: ArgumentState,
        size: usize,
        bytes: &[u8],
        object: Option<Object>,
    ) {
        self.change(record, |argument| {
            bytes.clone_into(&mut argument.bytes);
            (argument.state, argument.size, argument.object) = (state, size, object.map(Object::weak));
        });
    }

    /// A debugger may stop this thread anywhere, so the record counts as unset while the argument changes.
    #[inline(always)]
    pub(super) fn change(&mut self, record: &ArgumentRecord<AtomicU64>, change: impl FnOnce(&mut Argument)) {
        record.state.set(ArgumentState::Unset as u64);
        change(self);
        record.size.set(self.size as u64);
        record.set_by.set(self.set_by.map_or(0, Stack::address));
        record.value.set(match (self.state, self.object) {
            (ArgumentState::Object, Some(object)) => object.id.pack(),
            (ArgumentState::SvmPointer, _) => self.word().unwrap_or(0) as u64,
            _ => self.bytes.as_ptr() as u64,
        });
        record.state.set(self.state as u64);
    }
}
