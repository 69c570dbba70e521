//! Zeroed memory that costs nothing until it is touched.

use std::alloc::{self, Layout};
use std::io;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};

use clgdb_kernel_abi::object::WIDEST_ALIGNMENT;
pub use clgdb_sys::pages::PAGE;
use clgdb_sys::pages::{Mapping, free_memory};
use parking_lot::Mutex;

/// Below this, clearing memory from the heap is cheaper than mapping it.
const LEAST_MAPPED: usize = 64 << 10;

/// Below this, dense memory gets no large pages. Its faults would then cost more than a short launch's work, so
/// it is taken at once, and kept for the next launch.
const LARGEST_SPARE: usize = 2 << 20;
const MOST_SPARE_BYTES: usize = 4 << 20;

static SPARES: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());

pub struct Pages {
    start: usize,
    size: usize,
    /// `None` for memory from the heap.
    mapping: Option<Mapping>,
    is_spare: bool,
}

impl Pages {
    pub fn zeroed(size: usize) -> io::Result<Pages> {
        if size >= LEAST_MAPPED {
            return Pages::mapped(size);
        }
        // SAFETY: the layout is never empty.
        match unsafe { alloc::alloc_zeroed(Pages::layout(size)) } as usize {
            0 => Err(io::ErrorKind::OutOfMemory.into()),
            start => Ok(Pages { start, size, mapping: None, is_spare: false }),
        }
    }

    pub fn mapped(size: usize) -> io::Result<Pages> {
        let mapping = Mapping::zeroed(size)?;
        Ok(Pages { start: mapping.addresses().start, size, mapping: Some(mapping), is_spare: false })
    }

    /// `is_dense` tells whether most of the memory will be touched.
    pub fn for_use(size: usize, is_dense: bool) -> io::Result<Pages> {
        if !is_dense || !(LEAST_MAPPED..LARGEST_SPARE).contains(&size) {
            return Ok(Pages::zeroed(size)?.expect_dense(is_dense));
        }
        let mut spares = SPARES.lock();
        let fitting =
            (0..spares.len()).filter(|at| (size..=4 * size).contains(&spares[*at].addresses().len()));
        let spare = fitting.min_by_key(|at| spares[*at].addresses().len()).map(|at| spares.remove(at));
        drop(spares);
        let mapping = match spare {
            Some(spare) => {
                // SAFETY: nothing else has the mapping, which is large enough.
                unsafe { std::ptr::write_bytes(spare.addresses().start as *mut u8, 0, size) };
                spare
            }
            None => Mapping::populated(size)?,
        };
        Ok(Pages { start: mapping.addresses().start, size, mapping: Some(mapping), is_spare: true })
    }

    fn layout(size: usize) -> Layout {
        Layout::from_size_align(size.max(1), WIDEST_ALIGNMENT).expect("heap sizes are small")
    }

    /// Tells whether most of the memory will be touched, so that large pages would pay.
    pub fn expect_dense(self, dense: bool) -> Pages {
        self.mapping.iter().for_each(|mapping| mapping.expect_dense(dense));
        self
    }

    /// Makes every byte zero again, and gives back the memory that the pages have taken.
    pub fn discard(&self) {
        match &self.mapping {
            Some(mapping) => mapping.discard(),
            None => self.bytes().iter().for_each(|byte| byte.store(0, Ordering::Relaxed)),
        }
    }

    pub fn address(&self) -> usize {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    fn atomics<T: bytemuck::Zeroable + Sync>(&self) -> &[T] {
        // SAFETY: the memory is ours and aligned, and `T` is one of the atomic integers.
        unsafe { std::slice::from_raw_parts(self.start as *const T, self.size / size_of::<T>()) }
    }

    pub fn bytes(&self) -> &[AtomicU8] {
        self.atomics()
    }

    pub fn half_words(&self) -> &[AtomicU32] {
        self.atomics()
    }

    pub fn words(&self) -> &[AtomicU64] {
        self.atomics()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.mapping.is_none() {
            // SAFETY: `zeroed` got the memory from the heap with this layout, and nothing borrows it.
            unsafe { alloc::dealloc(self.start as *mut u8, Pages::layout(self.size)) };
        } else if self.is_spare {
            let mut spares = SPARES.lock();
            spares.extend(self.mapping.take());
            while spares.iter().map(|spare| spare.addresses().len()).sum::<usize>() > MOST_SPARE_BYTES {
                spares.remove(0);
            }
        }
    }
}

/// Whether the process can take this many more bytes, within the machine's memory and its own limits.
pub fn fits(bytes: u64) -> bool {
    const NOT_WORTH_ASKING: u64 = 64 << 20;
    bytes <= NOT_WORTH_ASKING
        || (free_memory().is_none_or(|free| bytes <= free) && Pages::mapped(bytes as usize).is_ok())
}
