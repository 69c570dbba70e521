//! The values that pass through an OpenCL call. Every one fits a machine word.

use std::ffi::CStr;
use std::marker::PhantomData;

/// A type that is passed as one word.
pub trait Word: Copy {
    fn word(self) -> usize;
}

impl Word for usize {
    #[inline]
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

    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl Word for Handle {
    #[inline]
    fn word(self) -> usize {
        self.0
    }
}

/// No system maps anything below this, so a smaller address is a number that was passed as a pointer.
const LOWEST_ADDRESS: usize = 0x1000;

/// Defines a pointer type, and the ways to read through it.
macro_rules! pointer {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Debug, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name<'a, T>(usize, PhantomData<(&'a (), fn() -> T)>);

        impl<T> Clone for $name<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<'_, T> {}

        impl<T> Word for $name<'_, T> {
            #[inline]
            fn word(self) -> usize {
                self.0
            }
        }

        impl<'a, T: Copy> $name<'a, T> {
            pub const NULL: Self = $name(0, PhantomData);

            /// # Safety
            /// During `'a`, the memory must be valid for whatever is done through the result.
            #[inline]
            pub unsafe fn at(address: usize) -> Self {
                $name(address, PhantomData)
            }

            #[inline]
            pub fn is_null(self) -> bool {
                self.0 == 0
            }

            /// The same address, where the call's other arguments tell what it points to.
            #[inline]
            pub fn cast<U: Copy>(self) -> $name<'a, U> {
                $name(self.0, PhantomData)
            }

            #[inline]
            pub fn nth(self, elements: usize) -> Self {
                if self.is_null() { self } else { $name(self.0 + elements * size_of::<T>(), PhantomData) }
            }

            #[inline]
            fn usable(self) -> Option<*mut T> {
                (self.0 >= LOWEST_ADDRESS).then_some(self.0 as *mut T)
            }

            #[inline]
            pub fn get(self) -> Option<T> {
                // SAFETY: the call's contract makes a pointer argument valid.
                self.usable().map(|pointer| unsafe { pointer.read_unaligned() })
            }

            /// The first `count` elements; none through a null pointer.
            #[inline]
            pub fn items(self, count: usize) -> impl Iterator<Item = T> {
                (0..count).map_while(move |index| self.nth(index).get())
            }
        }
    };
}

pointer! {
    /// A pointer argument that the driver reads. It cannot outlive the call or the reference that it came
    /// from. Its length is in the call's other arguments, which are trusted as the driver trusts them.
    ///
    /// ```compile_fail
    /// clgdb_api::Ptr::from(&1).set(2);
    /// ```
    /// ```compile_fail
    /// let dangling = { let value = 1; clgdb_api::Ptr::from(&value) };
    /// dangling.get();
    /// ```
    Ptr
}

pointer! {
    /// Like [`Ptr`], for an argument that the driver writes. Safe code makes one only from a unique reference.
    ///
    /// ```compile_fail
    /// clgdb_api::PtrMut::from(&1);
    /// ```
    PtrMut
}

impl<T: Copy> PtrMut<'_, T> {
    /// Does nothing through a null pointer, as OpenCL's outputs are optional.
    #[inline]
    pub fn set(self, value: T) {
        if let Some(pointer) = self.usable() {
            // SAFETY: the call's contract makes an output writable.
            unsafe { pointer.write_unaligned(value) }
        }
    }
}

impl<'a> Ptr<'a, usize> {
    /// The first `count` of a list of strings or binaries.
    pub fn pointers(self, count: usize) -> impl Iterator<Item = Ptr<'a, u8>> {
        self.cast().items(count)
    }

    /// The names and values of a list of properties, which ends with 0.
    pub fn properties(self) -> impl Iterator<Item = (usize, usize)> {
        (0..).step_by(2).map_while(move |index| {
            let name = self.nth(index).get().filter(|name| *name != 0)?;
            Some((name, self.nth(index + 1).get()?))
        })
    }
}

impl<'a> Ptr<'a, u8> {
    #[inline]
    pub fn bytes(self, size: usize) -> Option<&'a [u8]> {
        // SAFETY: as in `get`.
        self.usable().map(|pointer| unsafe { std::slice::from_raw_parts(pointer, size) })
    }

    pub fn c_string(self) -> Option<&'a [u8]> {
        // SAFETY: as in `get`; OpenCL's strings end with a null.
        self.usable().map(|pointer| unsafe { CStr::from_ptr(pointer.cast()) }.to_bytes())
    }

    /// The string, or an empty one for a null pointer.
    pub fn text(self) -> String {
        String::from_utf8_lossy(self.c_string().unwrap_or_default()).into_owned()
    }
}

impl<'a, T> From<PtrMut<'a, T>> for Ptr<'a, T> {
    fn from(pointer: PtrMut<'a, T>) -> Self {
        Ptr(pointer.0, PhantomData)
    }
}

impl<'a, T> From<&'a T> for Ptr<'a, T> {
    fn from(value: &'a T) -> Self {
        Ptr(std::ptr::from_ref(value) as usize, PhantomData)
    }
}

impl<'a, T> From<&'a mut T> for PtrMut<'a, T> {
    fn from(value: &'a mut T) -> Self {
        PtrMut(std::ptr::from_mut(value) as usize, PhantomData)
    }
}

/// An empty slice gives a null pointer, as OpenCL's lists require.
impl<'a, T> From<&'a [T]> for Ptr<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Ptr(if items.is_empty() { 0 } else { items.as_ptr() as usize }, PhantomData)
    }
}

impl<'a, T> From<&'a mut [T]> for PtrMut<'a, T> {
    fn from(items: &'a mut [T]) -> Self {
        PtrMut(if items.is_empty() { 0 } else { items.as_mut_ptr() as usize }, PhantomData)
    }
}
