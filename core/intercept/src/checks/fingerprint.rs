//! Tells whether some of the program's memory has changed. The kernel does the reading, so memory that
//! is gone gives an error instead of a crash.

use std::mem::MaybeUninit;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::allowance::{self, Grant, SYSTEM_CALL};
use crate::stack::Stack;
use crate::track::rectangle::Rectangle;

const CHUNK: usize = 64 << 10;
const SAMPLES: usize = 16;
const SAMPLE_SIZE: usize = 1024;

pub struct Fingerprint {
    pieces: Vec<Range<usize>>,
    hash: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Same,
    Changed,
    Gone,
}

/// The parts of `bytes` that the call at `place` can afford to watch: all, a sample, or none.
pub fn affordable(bytes: Rectangle, place: Stack) -> Option<Vec<Range<usize>>> {
    let bytes = bytes.joined();
    let cost = bytes.size().saturating_add(bytes.row_count().saturating_add(2).saturating_mul(SYSTEM_CALL));
    let is_tiny = bytes.row_count() == 1 && bytes.size() <= SAMPLES * SAMPLE_SIZE;
    match allowance::ask(place, cost) {
        _ if bytes.size() == 0 => None,
        Grant::Nothing => None,
        Grant::Little if !is_tiny => Some(sample(bytes)),
        _ => Some((0..bytes.row_count()).map(|row| bytes.row(row)).collect()),
    }
}

/// Evenly spread, with the very start and the very end.
fn sample(bytes: Rectangle) -> Vec<Range<usize>> {
    let share = |whole: usize, index: usize| whole.saturating_mul(index) / (SAMPLES - 1);
    let piece = |index| {
        let row = bytes.row(share(bytes.row_count() - 1, index));
        let size = row.len().min(SAMPLE_SIZE);
        let start = row.start + share(row.len() - size, index);
        start..start + size
    };
    (0..SAMPLES).map(piece).collect()
}

impl Fingerprint {
    /// `None` if the memory cannot be read.
    pub fn of(pieces: Vec<Range<usize>>) -> Option<Fingerprint> {
        Some(Fingerprint { hash: hash(&pieces)?, pieces })
    }

    pub fn fate(&self) -> Fate {
        match hash(&self.pieces) {
            Some(hash) if hash == self.hash => Fate::Same,
            Some(_) => Fate::Changed,
            None => Fate::Gone,
        }
    }
}

fn hash(pieces: &[Range<usize>]) -> Option<u64> {
    let mut room = Box::new_uninit_slice(pieces.iter().map(Range::len).max()?.min(CHUNK));
    let chunks = |piece: &Range<usize>| {
        let end = piece.end;
        piece.clone().step_by(CHUNK).map(move |start| (start, CHUNK.min(end - start)))
    };
    pieces
        .iter()
        .flat_map(chunks)
        .try_fold(0, |hash, (start, size)| Some(xxh3_64_with_seed(read(start, &mut room[..size])?, hash)))
}

pub fn word_at(address: usize) -> Option<usize> {
    let mut room = [MaybeUninit::uninit(); size_of::<usize>()];
    read(address, &mut room)?.try_into().ok().map(usize::from_ne_bytes)
}

pub fn is_readable(address: usize) -> bool {
    read(address, &mut [MaybeUninit::uninit()]).is_some()
}

fn read(address: usize, room: &mut [MaybeUninit<u8>]) -> Option<&[u8]> {
    let local = libc::iovec { iov_base: room.as_mut_ptr().cast(), iov_len: room.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: room.len() };
    // A sanitizer would check the address if this went through libc's own wrapper.
    // SAFETY: only `room` is written.
    let count = unsafe {
        libc::syscall(libc::SYS_process_vm_readv, libc::getpid(), &local, 1usize, &remote, 1usize, 0usize)
    };
    // SAFETY: the kernel has filled it.
    (count == room.len() as i64)
        .then(|| unsafe { std::slice::from_raw_parts(room.as_ptr().cast(), room.len()) })
}
