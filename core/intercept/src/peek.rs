//! Reads memory that may not be there.

/// The word at any address; `None` if it cannot be read.
pub fn word(address: usize) -> Option<usize> {
    let mut word = 0usize;
    let span = |start: usize| libc::iovec { iov_base: start as *mut _, iov_len: size_of::<usize>() };
    // SAFETY: the kernel checks the source, and the destination is `word`.
    let read = unsafe {
        libc::process_vm_readv(libc::getpid(), &span(&raw mut word as usize), 1, &span(address), 1, 0)
    };
    (read == size_of::<usize>() as isize).then_some(word)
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
