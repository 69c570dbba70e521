//! Tells whether some of the program's memory has changed or is gone.

use std::ops::Range;

use clgdb_model::rectangle::Rectangle;
use clgdb_objects::stack::Stack;
use clgdb_sys::memory;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::allowance::{Allowance, Grant, SYSTEM_CALL};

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
pub fn affordable(allowance: &Allowance, bytes: Rectangle, place: Stack) -> Option<Vec<Range<usize>>> {
    let bytes = bytes.joined();
    let cost = |size: usize, pieces: usize| {
        size.saturating_add(pieces.saturating_mul(SYSTEM_CALL / 4)).saturating_add(4 * SYSTEM_CALL)
    };
    let is_tiny = bytes.row_count() == 1 && bytes.size() <= SAMPLES * SAMPLE_SIZE;
    match allowance.ask(place, cost(bytes.size(), bytes.row_count()), cost(SAMPLES * SAMPLE_SIZE, SAMPLES)) {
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

/// Small pieces share a system call.
fn hash(pieces: &[Range<usize>]) -> Option<u64> {
    let longest = pieces.iter().map(Range::len).max()?.clamp(1, CHUNK);
    let split = |piece: &Range<usize>| {
        let end = piece.end;
        piece.clone().step_by(CHUNK).map(move |start| start..end.min(start.saturating_add(CHUNK)))
    };
    let chunks: Vec<_> = pieces.iter().flat_map(split).collect();
    let together = (CHUNK / longest).min(memory::MOST_PIECES);
    let mut room = Box::new_uninit_slice(longest * together.min(chunks.len()));
    (chunks.chunks(together))
        .try_fold(0, |hash, some| Some(xxh3_64_with_seed(memory::bytes(some, &mut room)?, hash)))
}

#[cfg(test)]
mod tests {
    use super::{Fate, Fingerprint};

    #[test]
    fn a_change_counts_in_every_piece_and_not_between_them() {
        for (size, count) in [(1, 3000), (1000, 200), (100_000, 2)] {
            let mut memory = vec![0u8; (size + 1) * count];
            let start = memory.as_mut_ptr() as usize;
            let pieces = (0..count).map(|row| start + row * (size + 1)).map(|at| at..at + size);
            let fingerprint = Fingerprint::of(pieces.collect()).unwrap();
            let end = memory.len();
            for (at, fate) in [(size, Fate::Same), (0, Fate::Changed), (end - 2, Fate::Changed)] {
                std::hint::black_box(&mut memory)[at] = 1;
                assert!(fingerprint.fate() == fate, "byte {at} of pieces of {size}");
                std::hint::black_box(&mut memory)[at] = 0;
            }
        }
    }
}
