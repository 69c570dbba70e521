//! Puts state where a debugger finds it by memory reads alone.

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};

use clgdb_model::object::ObjectId;
use clgdb_model::shared::{LAYOUT_VERSION, Root};
use serde::Serialize;

#[unsafe(export_name = "clgdb_root")]
pub static ROOT: Root<AtomicU64> = Root { layout_version: AtomicU64::new(LAYOUT_VERSION), ..zeroed() };

pub const fn zeroed<T: bytemuck::Zeroable>() -> T {
    // SAFETY: the trait promises that zeros are a value.
    unsafe { std::mem::zeroed() }
}

/// A field of a shared record. Stores keep their order, so a reader never sees a word before the
/// data that it names.
pub trait Field {
    fn get(&self) -> u64;
    fn set(&self, value: u64);

    #[inline]
    fn id(&self) -> Option<ObjectId> {
        ObjectId::unpack(self.get())
    }
}

impl Field for AtomicU64 {
    #[inline]
    fn get(&self) -> u64 {
        self.load(Ordering::Acquire)
    }

    #[inline]
    fn set(&self, value: u64) {
        self.store(value, Ordering::Release);
    }
}

pub fn address_of<T>(value: &T) -> u64 {
    std::ptr::from_ref(value) as u64
}

/// Makes `record` the newest of a list. `older` is the record's own link.
pub fn prepend<T>(newest: &AtomicU64, record: &'static T, older: &AtomicU64) {
    let _ = newest.fetch_update(Ordering::Release, Ordering::Acquire, |previous| {
        older.set(previous);
        Some(address_of(record))
    });
}

/// A length word, and then that much JSON.
pub struct Blob(Vec<u8>);

impl Blob {
    pub fn new(value: &impl Serialize) -> Blob {
        const HEADER: usize = size_of::<u64>();
        let mut bytes = Vec::with_capacity(128);
        bytes.resize(HEADER, 0);
        if serde_json::to_writer(&mut bytes, value).is_err() {
            bytes.truncate(HEADER);
        }
        let length = (bytes.len() - HEADER) as u64;
        bytes[..HEADER].copy_from_slice(&length.to_ne_bytes());
        Blob(bytes)
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.0.as_ptr() as u64
    }

    /// Points `field` here, and only then frees the blob that `owner` held for it.
    pub fn replace(self, field: &AtomicU64, owner: &mut Option<Blob>) {
        field.set(self.address());
        *owner = Some(self);
    }
}

/// A value that lasts, with its blob, so that any record may name it.
pub struct Published<T> {
    value: T,
    blob: Blob,
}

impl<T: Serialize> Published<T> {
    pub fn leak(value: T) -> &'static Published<T> {
        Box::leak(Box::new(Published { blob: Blob::new(&value), value }))
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.blob.address()
    }
}

impl<T> Deref for Published<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
