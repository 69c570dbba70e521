//! Memory that comes straight from the kernel, in whole pages.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::proc_files::{field, number, text};

pub const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// What may be done with a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Protection {
    None = libc::PROT_NONE,
    Read = libc::PROT_READ,
    ReadWrite = libc::PROT_READ | libc::PROT_WRITE,
    ReadExecute = libc::PROT_READ | libc::PROT_EXEC,
}

/// Private pages of zeros, which cost nothing until they are touched.
///
/// A mapping gives out only addresses. Whoever makes references of them answers for the pages' protection.
pub struct Mapping(Range<usize>);

impl Mapping {
    /// Readable and writable. The size may exceed the machine's memory.
    pub fn zeroed(size: usize) -> io::Result<Mapping> {
        Mapping::new(size, Protection::ReadWrite, libc::MAP_NORESERVE)
    }

    /// The same, but with its memory taken at once, which costs less than a fault for each page.
    pub fn populated(size: usize) -> io::Result<Mapping> {
        Mapping::new(size, Protection::ReadWrite, libc::MAP_POPULATE)
    }

    /// Every access faults until [`Mapping::protect`] allows it.
    pub fn inaccessible(size: usize) -> io::Result<Mapping> {
        Mapping::new(size, Protection::None, 0)
    }

    fn new(size: usize, protection: Protection, flags: i32) -> io::Result<Mapping> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping, at an address that the kernel chooses.
        match unsafe { libc::mmap(std::ptr::null_mut(), size, protection as i32, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Mapping(start as usize..start as usize + size)),
        }
    }

    #[inline]
    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// `addresses` must lie in the mapping, and start at a page. A signal handler may call this.
    pub fn protect(&self, addresses: Range<usize>, protection: Protection) -> io::Result<()> {
        if addresses.start < self.0.start || addresses.end > self.0.end {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // SAFETY: the pages are this mapping's.
        match unsafe { libc::mprotect(addresses.start as *mut _, addresses.len(), protection as i32) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Tells the kernel whether most of the memory will be touched, so that huge pages would pay.
    pub fn expect_dense(&self, is_dense: bool) {
        self.advise(if is_dense { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
    }

    /// Makes every page zeros again, and gives back the memory that the pages have taken.
    pub fn discard(&self) {
        self.advise(libc::MADV_DONTNEED);
    }

    fn advise(&self, advice: i32) {
        // SAFETY: the pages are this mapping's.
        unsafe { libc::madvise(self.0.start as *mut _, self.0.len(), advice) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

/// Makes pages readable and writable, and tells whether that worked. A signal handler may call this.
///
/// # Safety
/// The addresses must be those of a live [`Mapping`].
pub unsafe fn open(addresses: Range<usize>) -> bool {
    // SAFETY: the caller vouches for the pages.
    unsafe {
        libc::mprotect(addresses.start as *mut _, addresses.len(), libc::PROT_READ | libc::PROT_WRITE) == 0
    }
}

/// For memory that is about to be filled: faulting in small pages takes longer than a large copy itself.
pub fn prefer_huge_pages(room: &mut [MaybeUninit<u8>]) {
    let skipped = room.as_ptr().align_offset(HUGE_PAGE);
    if let Some(aligned) = room.get_mut(skipped..).filter(|rest| rest.len() >= HUGE_PAGE) {
        let length = aligned.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is borrowed, and this advice changes no contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    }
}

/// Maps `file` for good, as words that every process which maps the file shares.
pub fn shared_words(file: &File) -> io::Result<&'static [AtomicU64]> {
    let mapping = std::mem::ManuallyDrop::new(memmap2::MmapRaw::map_raw(file)?);
    // SAFETY: the mapping is aligned and never removed, and any bits are valid words.
    Ok(unsafe { std::slice::from_raw_parts(mapping.as_mut_ptr().cast(), mapping.len() / size_of::<u64>()) })
}

/// How many more bytes the machine, and this process's control group, can give.
pub fn free_memory() -> Option<u64> {
    let in_control_group = || {
        let folder = format!("/sys/fs/cgroup{}", field(&text("/proc/self/cgroup"), "0::")?);
        let limit = number(&text(format!("{folder}/memory.max")), "")?;
        Some(limit.saturating_sub(number(&text(format!("{folder}/memory.stat")), "anon ")?))
    };
    let in_machine = number(&text("/proc/meminfo"), "MemAvailable:").map(|kibibytes| kibibytes << 10);
    in_machine.into_iter().chain(in_control_group()).min()
}

#[cfg(test)]
mod tests {
    use super::super::memory;
    use super::*;

    #[test]
    fn protection_changes_only_within_the_mapping() {
        let mapping = Mapping::inaccessible(2 * PAGE).unwrap();
        let Range { start, end } = mapping.addresses();
        mapping.protect(start + PAGE..end, Protection::Read).unwrap();
        assert_eq!([start, start + PAGE].map(memory::is_readable), [false, true]);
        assert!(mapping.protect(start..end + PAGE, Protection::Read).is_err());
    }
}
