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

/// Whether the aligned word at `address` can be read, or written.
///
/// The kernel reads the word, or adds 0 to it atomically, so that no other thread's write is lost.
/// Sandboxes that forbid `process_vm_readv` all allow `futex`.
pub fn allows(address: usize, writes: bool) -> bool {
    use libc::{
        FUTEX_CMP_REQUEUE, FUTEX_OP, FUTEX_OP_ADD, FUTEX_OP_CMP_EQ, FUTEX_PRIVATE_FLAG, FUTEX_WAKE_OP,
    };
    let (own, no_waiters) = (0u32, std::ptr::null::<libc::timespec>());
    let (operation, first, second, argument) = match writes {
        true => (
            FUTEX_WAKE_OP,
            &raw const own,
            address as *const u32,
            FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, -1),
        ),
        false => (FUTEX_CMP_REQUEUE, address as *const u32, &raw const own, 0),
    };
    // SAFETY: the kernel checks both addresses and changes no value. At worst it wakes a waiter early,
    // which every user of a futex must expect.
    let result = unsafe {
        libc::syscall(libc::SYS_futex, first, operation | FUTEX_PRIVATE_FLAG, 0, no_waiters, second, argument)
    };
    // `EAGAIN` says that the word was read, and is not 0.
    result >= 0 || std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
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
