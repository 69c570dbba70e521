//! Keeps the pointers in shared virtual memory right when that memory moves.

use std::ops::Range;

use clgdb_capture::Capture;
use clgdb_model::launch::Argument;

/// Where some memory was, and where it starts now.
pub struct Moves(Vec<(Range<u64>, u64)>);

impl Moves {
    /// `place` gives the new address of a stretch.
    pub fn of(capture: &Capture, place: impl Fn(usize) -> u64) -> Moves {
        let stretches = capture.manifest.stretches.iter().enumerate();
        let moved = |(index, stretch): (usize, &clgdb_capture::Stretch)| {
            stretch.address.map(|start| (start..start.saturating_add(stretch.size), place(index)))
        };
        Moves(stretches.filter_map(moved).collect())
    }

    pub fn reversed(&self) -> Moves {
        Moves(self.0.iter().map(|(old, new)| (*new..new + (old.end - old.start), old.start)).collect())
    }

    /// A word that points into where the memory was is a pointer: no other data is likely to hold such a number.
    pub fn apply(&self, bytes: &mut [u8]) {
        for word in bytes.as_chunks_mut().0.iter_mut().take_while(|_| !self.0.is_empty()) {
            let pointer = u64::from_ne_bytes(*word);
            if let Some((old, new)) = self.0.iter().find(|(old, _)| old.contains(&pointer)) {
                *word = (new + (pointer - old.start)).to_ne_bytes();
            }
        }
    }

    pub fn bear_on(&self, bytes: &[u8]) -> bool {
        self.0
            .iter()
            .any(|(old, _)| bytes.as_chunks().0.iter().any(|word| old.contains(&u64::from_ne_bytes(*word))))
    }

    pub fn apply_to_values(&self, arguments: &mut [Argument]) {
        for argument in arguments {
            if let Argument::Value(bytes) = argument {
                self.apply(bytes);
            }
        }
    }
}

/// Gives the capture's shared memory these addresses, one for each stretch.
pub fn relocate(capture: &mut Capture, places: &[u64]) {
    let moves = Moves::of(capture, |stretch| places[stretch]);
    moves.apply_to_values(&mut capture.manifest.arguments);
    for contents in &mut capture.memory {
        [&mut contents.before].into_iter().chain(&mut contents.after).for_each(|bytes| moves.apply(bytes));
    }
    for (stretch, place) in capture.manifest.stretches.iter_mut().zip(places) {
        stretch.address = stretch.address.map(|_| *place);
    }
}

/// Addresses that are the same in every run, so that two runs' pointers can be compared.
pub fn make_standard(capture: &mut Capture) {
    const FIRST: u64 = 0x2c1b_0000_0000_0000;
    let places: Vec<_> =
        (0..capture.memory.len() as u64).map(|index| FIRST + 2 * index * clgdb_capture::MAX_MEMORY).collect();
    relocate(capture, &places);
}
