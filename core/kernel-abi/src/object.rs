//! What compiled code knows of an object that it may point into.

use bytemuck::{Pod, Zeroable};

/// The alignment of the widest vector.
pub const WIDEST_ALIGNMENT: usize = 128;

/// An access goes ahead without the runtime if it ends within the limit for its kind. A limit is the
/// object's size, or 0 if the runtime must see every such access.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Object {
    pub base: u64,
    pub read_limit: u64,
    pub write_limit: u64,
    /// For any access through a pointer to private memory.
    pub private_limit: u64,
    pub size: u64,
    /// The address of its [`Sieve`](crate::sieve::Sieve), if it is an area.
    pub sieve: u64,
    kind: u32,
    index: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    /// The pointer's provenance was lost.
    Unknown,
    /// The access has been reported already, and must not happen.
    Refused,
    /// An index into the run's areas.
    Area(usize),
    /// A private variable, by its index in the manifest.
    Private(usize),
    Constant(usize),
}

impl Object {
    pub const UNKNOWN: Object = Object::new(0, 0, 0);
    pub const REFUSED: Object = Object::new(1, 0, 0);

    const fn new(kind: u32, index: usize, size: u64) -> Object {
        Object {
            base: 0,
            read_limit: 0,
            write_limit: 0,
            private_limit: 0,
            size,
            sieve: 0,
            kind,
            index: index as u32,
        }
    }

    #[inline]
    pub fn area(index: usize, size: u64) -> Object {
        Object::new(2, index, size)
    }

    /// Through a generic pointer, only the runtime finds a private variable's shadow.
    #[inline]
    pub fn private(variable: usize, size: u64, has_shadow: bool) -> Object {
        let generic_limit = if has_shadow { 0 } else { size };
        Object {
            private_limit: size,
            read_limit: generic_limit,
            write_limit: generic_limit,
            ..Object::new(3, variable, size)
        }
    }

    #[inline]
    pub fn constant(variable: usize, size: u64) -> Object {
        Object { read_limit: size, ..Object::new(4, variable, size) }
    }

    #[inline]
    pub fn at(self, base: u64) -> Object {
        Object { base, ..self }
    }

    #[inline]
    pub fn identity(&self) -> Identity {
        match self.kind {
            2 => Identity::Area(self.index as usize),
            3 => Identity::Private(self.index as usize),
            4 => Identity::Constant(self.index as usize),
            1 => Identity::Refused,
            _ => Identity::Unknown,
        }
    }

    #[inline]
    pub fn holds(&self, address: u64, size: u64) -> bool {
        address.wrapping_sub(self.base) < self.size.saturating_sub(size - 1)
    }
}
