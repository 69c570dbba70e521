//! Reaches memory that may not be there. The kernel does the copying, so a bad address gives an error
//! instead of a crash.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;

/// The kernel's limit for one call of [`bytes`].
pub const MOST_PIECES: usize = libc::UIO_MAXIOV as usize;

fn span(start: usize, length: usize) -> libc::iovec {
    libc::iovec { iov_base: start as *mut _, iov_len: length }
}

/// The bytes of this process's `pieces`, one after another. `None` if a piece cannot be read, or if the
/// pieces do not fit in `room`.
pub fn bytes<'a>(pieces: &[Range<usize>], room: &'a mut [MaybeUninit<u8>]) -> Option<&'a [u8]> {
    let from: SmallVec<[_; 16]> = pieces.iter().map(|piece| span(piece.start, piece.len())).collect();
    let (to, size) = (span(room.as_mut_ptr() as usize, room.len()), pieces.iter().map(Range::len).sum());
    // A sanitizer would check the addresses if this went through libc's own wrapper.
    // SAFETY: only `room` is written.
    let count = unsafe {
        libc::syscall(
            libc::SYS_process_vm_readv,
            libc::getpid(),
            &to,
            1usize,
            from.as_ptr(),
            from.len(),
            0usize,
        )
    };
    // SAFETY: the kernel has filled that much.
    (count == size as i64).then(|| unsafe { std::slice::from_raw_parts(room.as_ptr().cast(), size) })
}

fn array<const SIZE: usize>(address: usize) -> Option<[u8; SIZE]> {
    let piece = address..address.checked_add(SIZE)?;
    bytes(&[piece], &mut [MaybeUninit::uninit(); SIZE])?.try_into().ok()
}

pub fn word(address: usize) -> Option<usize> {
    array(address).map(usize::from_ne_bytes)
}

pub fn is_readable(address: usize) -> bool {
    array::<1>(address).is_some()
}

/// Fills `into` from another process's memory, and tells whether all of it could be read.
pub fn read_process(process: u32, address: u64, into: &mut [u8]) -> bool {
    let (ours, theirs) = (span(into.as_mut_ptr() as usize, into.len()), span(address as usize, into.len()));
    // SAFETY: only `into` is written.
    unsafe { libc::process_vm_readv(process as i32, &ours, 1, &theirs, 1, 0) == into.len() as isize }
}

/// Writes to another process's memory, and tells whether all of `bytes` were written.
pub fn write_process(process: u32, address: u64, bytes: &[u8]) -> bool {
    let (ours, theirs) = (span(bytes.as_ptr() as usize, bytes.len()), span(address as usize, bytes.len()));
    // SAFETY: nothing in this process is written.
    process != std::process::id()
        && unsafe { libc::process_vm_writev(process as i32, &ours, 1, &theirs, 1, 0) == bytes.len() as isize }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_there_is_read() {
        let value = std::hint::black_box(&42usize);
        assert_eq!(
            [std::ptr::from_ref(value) as usize, 8, usize::MAX].map(super::word),
            [Some(42), None, None]
        );
    }
}
