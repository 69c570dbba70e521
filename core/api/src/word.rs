//! The values that pass through an OpenCL call. Every one fits a machine word.

use std::ffi::CStr;
use std::marker::PhantomData;

/// A type that is passed as one word.
pub trait Word: Copy {
    fn word(self) -> usize;
}

impl Word for usize {
    fn word(self) -> usize {
        self
    }
}

/// What the application calls a `cl_mem`, a `cl_kernel` and so on. It is looked up, never read through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Handle = Handle(0);

    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl Word for Handle {
    fn word(self) -> usize {
        self.0
    }
}

/// A pointer argument. Its accessors are safe on the terms of the call that it belongs to: use them
/// only during that call, and for no more elements than the driver would touch.
#[derive(Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ptr<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> Word for Ptr<T> {
    fn word(self) -> usize {
        self.0
    }
}

impl<T: Copy> Ptr<T> {
    pub const NULL: Ptr<T> = Ptr(0, PhantomData);
    /// Linux maps nothing below this, so a smaller address is a number that was passed as a pointer.
    const LOWEST_ADDRESS: usize = 0x1000;

    /// # Safety
    /// The memory must stay valid for whatever is done through the result.
    pub unsafe fn at(address: usize) -> Ptr<T> {
        Ptr(address, PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The same address, where the call's other arguments tell what it points to.
    pub fn cast<U: Copy>(self) -> Ptr<U> {
        Ptr(self.0, PhantomData)
    }

    pub fn nth(self, elements: usize) -> Ptr<T> {
        if self.is_null() { self } else { Ptr(self.0 + elements * size_of::<T>(), PhantomData) }
    }

    fn usable(self) -> Option<*mut T> {
        (self.0 >= Self::LOWEST_ADDRESS).then_some(self.0 as *mut T)
    }

    pub fn get(self) -> Option<T> {
        // SAFETY: the call's contract makes a pointer argument valid.
        self.usable().map(|pointer| unsafe { pointer.read_unaligned() })
    }

    /// Does nothing through a null pointer, as OpenCL's outputs are optional.
    pub fn set(self, value: T) {
        if let Some(pointer) = self.usable() {
            // SAFETY: as in `get`.
            unsafe { pointer.write_unaligned(value) }
        }
    }

    /// The first `count` elements; none through a null pointer.
    pub fn items(self, count: usize) -> impl Iterator<Item = T> {
        (0..count).map_while(move |index| self.nth(index).get())
    }
}

impl Ptr<usize> {
    /// The names and values of a list of properties, which ends with 0.
    pub fn properties(self) -> impl Iterator<Item = (usize, usize)> {
        (0..).step_by(2).map_while(move |index| {
            let name = self.nth(index).get().filter(|name| *name != 0)?;
            Some((name, self.nth(index + 1).get()?))
        })
    }
}

impl Ptr<u8> {
    pub fn bytes<'call>(self, size: usize) -> Option<&'call [u8]> {
        // SAFETY: as in `get`.
        self.usable().map(|pointer| unsafe { std::slice::from_raw_parts(pointer, size) })
    }

    pub fn c_string<'call>(self) -> Option<&'call [u8]> {
        // SAFETY: as in `get`; OpenCL's strings end with a null.
        self.usable().map(|pointer| unsafe { CStr::from_ptr(pointer.cast()) }.to_bytes())
    }

    /// The string, or an empty one for a null pointer.
    pub fn text(self) -> String {
        String::from_utf8_lossy(self.c_string().unwrap_or_default()).into_owned()
    }
}

impl<T> From<&T> for Ptr<T> {
    fn from(value: &T) -> Ptr<T> {
        Ptr(std::ptr::from_ref(value) as usize, PhantomData)
    }
}

impl<T> From<&mut T> for Ptr<T> {
    fn from(value: &mut T) -> Ptr<T> {
        Ptr(std::ptr::from_mut(value) as usize, PhantomData)
    }
}

/// An empty slice gives a null pointer, as OpenCL's lists require.
impl<T> From<&[T]> for Ptr<T> {
    fn from(items: &[T]) -> Ptr<T> {
        Ptr(if items.is_empty() { 0 } else { items.as_ptr() as usize }, PhantomData)
    }
}

impl<T> From<&mut [T]> for Ptr<T> {
    fn from(items: &mut [T]) -> Ptr<T> {
        Ptr(if items.is_empty() { 0 } else { items.as_mut_ptr() as usize }, PhantomData)
    }
}
