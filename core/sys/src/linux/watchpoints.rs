//! The processor's watchpoints, through `perf_event_open`.
//!
//! The kernel writes each hit to a ring buffer, so there is no signal. Pages keep their protection, and neither system
//! calls nor other threads hit a watchpoint. No file stays open: the ring's mapping keeps the watchpoint alive.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Acquire;

use perf_event_open_sys::{bindings as perf, ioctls, perf_event_open};

use super::pages::PAGE;
use super::proc_files::{number, text};

/// Each hit costs microseconds, so a watchpoint ends after this many. They fit in one page.
const MOST_HITS: i32 = 16;
const WORD: usize = size_of::<usize>();

/// Watches a few bytes for the reads and writes of the thread that made it. A thread has room for four.
pub struct Watchpoint {
    /// A page about the ring, and then the ring's one page.
    mapping: usize,
    /// A forked child does not inherit the mapping.
    process: u32,
    /// How many bytes of the ring have been read.
    taken: usize,
}

#[derive(Clone, Copy)]
pub struct Hit {
    /// The end of the instruction that made the access, or its start if it repeats.
    pub instruction: usize,
    /// The word on top of the stack, which is the return address in a function that has no frame.
    pub top_of_stack: usize,
}

/// Whether it is safe to ask for one. A filter of system calls may kill the process that does.
pub fn may_ask() -> bool {
    !crate::valgrind::is_present() && number(&text("/proc/thread-self/status"), "Seccomp:") == Some(0)
}

/// The most bytes at the start and at the end of `bytes` that one watchpoint each can take.
pub fn ends_of(bytes: Range<usize>) -> [Range<usize>; 2] {
    let size_at = |edge: usize| 1 << (edge | WORD).trailing_zeros().min(bytes.len().max(1).ilog2());
    [bytes.start..bytes.start + size_at(bytes.start), bytes.end - size_at(bytes.end)..bytes.end]
}

impl Watchpoint {
    /// `bytes` are from [`ends_of`].
    pub fn new(bytes: Range<usize>) -> io::Result<Watchpoint> {
        let mut request = perf::perf_event_attr {
            type_: perf::PERF_TYPE_BREAKPOINT,
            size: size_of::<perf::perf_event_attr>() as u32,
            bp_type: perf::HW_BREAKPOINT_RW,
            sample_type: (perf::PERF_SAMPLE_IP | perf::PERF_SAMPLE_STACK_USER).into(),
            sample_stack_user: WORD as u32,
            ..Default::default()
        };
        (request.bp_addr, request.bp_len, request.sample_period) =
            (bytes.start as u64, bytes.len() as u64, 1);
        request.set_disabled(1);
        request.set_exclude_kernel(1);
        request.set_exclude_hv(1);
        // SAFETY: the request is valid, the file is new and has no other owner, and so is the mapping.
        unsafe {
            let file = match perf_event_open(&mut request, 0, -1, -1, perf::PERF_FLAG_FD_CLOEXEC.into()) {
                ..0 => return Err(io::Error::last_os_error()),
                file => OwnedFd::from_raw_fd(file),
            };
            let (anywhere, rights) = (std::ptr::null_mut(), libc::PROT_READ | libc::PROT_WRITE);
            let mapping = libc::mmap(anywhere, 2 * PAGE, rights, libc::MAP_SHARED, file.as_raw_fd(), 0);
            if mapping == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let watchpoint = Watchpoint { mapping: mapping as usize, process: std::process::id(), taken: 0 };
            match ioctls::REFRESH(file.as_raw_fd(), MOST_HITS) {
                0 => Ok(watchpoint),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    /// The hits since the last call. Any thread may ask.
    pub fn take_hits(&mut self) -> Vec<Hit> {
        if self.process != std::process::id() {
            return Vec::new();
        }
        let head = self.mapping + std::mem::offset_of!(perf::perf_event_mmap_page, data_head);
        // SAFETY: both pages are mapped. The kernel leaves what is before the head alone, since the tail never moves.
        let ring = unsafe {
            let filled = AtomicU64::from_ptr(head as *mut u64).load(Acquire) as usize;
            std::slice::from_raw_parts((self.mapping + PAGE) as *const usize, filled.min(PAGE) / WORD)
        };
        let mut hits = Vec::new();
        while let Some(record @ &[header, ..]) = ring.get(self.taken / WORD..) {
            let header: [u16; 4] = bytemuck::cast(header);
            if let (perf::PERF_RECORD_SAMPLE, &[_, instruction, WORD, top_of_stack, ..]) =
                (header[0].into(), record)
            {
                hits.push(Hit { instruction, top_of_stack });
            }
            self.taken += usize::from(header[3]).max(WORD);
        }
        hits
    }
}

impl Drop for Watchpoint {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: the mapping is this value's.
            unsafe { libc::munmap(self.mapping as *mut _, 2 * PAGE) };
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ends_are_aligned_and_inside() {
        let ends = [64..128, 65..128, 68..74, 64..67, 64..65].map(super::ends_of);
        assert_eq!(
            ends,
            [[64..72, 120..128], [65..66, 120..128], [68..72, 72..74], [64..66, 66..67], [64..65, 64..65]]
        );
    }
}
