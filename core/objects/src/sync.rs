//! Small tools for sharing state between the application's threads.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, Ordering};

type RawBriefLock = spin::mutex::SpinMutex<(), spin::Yield>;
/// For a few instructions that threads seldom contend for. Unlocking it takes no atomic exchange.
pub type BriefLock<T> = lock_api::Mutex<RawBriefLock, T>;
/// A part of what a [`BriefLock`] holds. Do not call a driver while one is alive.
pub type Locked<T> = lock_api::MappedMutexGuard<'static, RawBriefLock, T>;

/// Keeps a value for the rest of the process, since drivers' threads and exit handlers may use it to the end.
pub fn lasting<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Keeps what different threads write out of each other's cache lines.
#[derive(Default)]
#[repr(align(128))]
pub struct CacheAligned<T>(pub T);

/// An `Option<&'static T>` that threads read and replace without a lock.
pub struct AtomicRef<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Default for AtomicRef<T> {
    fn default() -> Self {
        AtomicRef::none()
    }
}

impl<T> AtomicRef<T> {
    pub const fn none() -> Self {
        AtomicRef(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    pub fn take(&self) -> Option<&'static T> {
        // SAFETY: as in `get`.
        unsafe { self.0.swap(std::ptr::null_mut(), Ordering::AcqRel).as_ref() }
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: `set` stores only null and references that last.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    pub fn set(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Ordering::Release);
    }
}

/// A hash of an address, with this many bits.
#[inline]
pub fn hash_address(address: usize, bits: u32) -> usize {
    address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - bits)
}
