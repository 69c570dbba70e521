//! Zeroed memory that costs nothing until it is touched.

use std::alloc::{self, Layout};
use std::io;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};

pub const PAGE: usize = 4096;
pub use clgdb_kernel_abi::object::WIDEST_ALIGNMENT;
/// Below this, clearing memory from the heap is cheaper than mapping it.
const LEAST_MAPPED: usize = 64 << 10;

pub struct Pages {
    start: usize,
    size: usize,
    is_mapped: bool,
}

impl Pages {
    pub fn zeroed(size: usize) -> io::Result<Pages> {
        if size >= LEAST_MAPPED {
            return Pages::mapped(size);
        }
        // SAFETY: the layout is never empty.
        match unsafe { alloc::alloc_zeroed(Pages::layout(size)) } as usize {
            0 => Err(io::ErrorKind::OutOfMemory.into()),
            start => Ok(Pages { start, size, is_mapped: false }),
        }
    }

    pub fn mapped(size: usize) -> io::Result<Pages> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        match unsafe {
            libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0)
        } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Pages { start: start as usize, size, is_mapped: true }),
        }
    }

    fn layout(size: usize) -> Layout {
        Layout::from_size_align(size.max(1), WIDEST_ALIGNMENT).expect("heap sizes are small")
    }

    /// Tells whether most of the memory will be touched, so that large pages would pay.
    pub fn expect_dense(self, dense: bool) -> Pages {
        if self.is_mapped {
            let advice = if dense { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
            // SAFETY: advice about our own mapping.
            unsafe { libc::madvise(self.start as *mut _, self.size, advice) };
        }
        self
    }

    /// Turns the first `size` bytes of a mapping into code.
    pub fn make_executable(&self, size: usize) -> io::Result<()> {
        // SAFETY: the range is in our own mapping.
        match unsafe {
            libc::mprotect(self.start as *mut _, size.min(self.size), libc::PROT_READ | libc::PROT_EXEC)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Makes all of it zeros again, and gives back the memory that it has taken.
    pub fn discard(&self) {
        match self.is_mapped {
            // SAFETY: the mapping is our own, and is shared only as atomics.
            true => _ = unsafe { libc::madvise(self.start as *mut _, self.size, libc::MADV_DONTNEED) },
            false => self.bytes().iter().for_each(|byte| byte.store(0, Ordering::Relaxed)),
        }
    }

    pub fn address(&self) -> usize {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the memory is ours, and is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.size) }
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
        // SAFETY: the memory is given back as it was got, and nothing borrows it.
        unsafe {
            match self.is_mapped {
                true => _ = libc::munmap(self.start as *mut _, self.size),
                false => alloc::dealloc(self.start as *mut u8, Pages::layout(self.size)),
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

fn free_memory() -> Option<u64> {
    let number = |file: &str, label: &str| -> Option<u64> {
        std::fs::read_to_string(file)
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
    };
    let in_control_group = || {
        let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
        let folder = format!("/sys/fs/cgroup{}", groups.lines().find_map(|line| line.strip_prefix("0::"))?);
        Some(
            number(&format!("{folder}/memory.max"), "")?
                .saturating_sub(number(&format!("{folder}/memory.stat"), "anon ")?),
        )
    };
    number("/proc/meminfo", "MemAvailable:")
        .map(|kibibytes| kibibytes << 10)
        .into_iter()
        .chain(in_control_group())
        .min()
}
