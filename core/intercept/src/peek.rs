//! Reads memory that may not be there. The kernel does the reading, so that gives an error instead of a crash.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;

/// The kernel's limit for one read.
pub const MOST_PIECES: usize = libc::UIO_MAXIOV as usize;

/// The bytes of `pieces`, one after another. `None` if one cannot be read, or if they do not fit in `room`.
pub fn bytes<'a>(pieces: &[Range<usize>], room: &'a mut [MaybeUninit<u8>]) -> Option<&'a [u8]> {
    let span = |start: usize, iov_len| libc::iovec { iov_base: start as *mut _, iov_len };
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
