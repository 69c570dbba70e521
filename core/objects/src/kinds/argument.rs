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

    /// The usual sizes are copied without a call.
    #[inline(always)]
    pub(super) fn overwrite(&mut self, new: &[u8]) {
        match (self.bytes.len(), new.len()) {
            (4, 4) => self.bytes[..4].copy_from_slice(&new[..4]),
            (8, 8) => self.bytes[..8].copy_from_slice(&new[..8]),
            _ => new.clone_into(&mut self.bytes),
        }
    }
}
