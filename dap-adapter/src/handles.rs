//! The numbers by which the IDE names frames and variables during one stop.

use anyhow::{Context, Result, ensure};

/// A number is never used again, so a late request cannot reach another stop's thing.
pub struct Handles<T> {
    first: usize,
    things: Vec<T>,
}

impl<T> Default for Handles<T> {
    fn default() -> Handles<T> {
        Handles { first: 1, things: Vec::new() }
    }
}

impl<T: Clone> Handles<T> {
    pub fn add(&mut self, thing: T) -> usize {
        self.things.push(thing);
        self.first + self.things.len() - 1
    }

    pub fn has_expired(&self, handle: usize) -> bool {
        (1..self.first).contains(&handle)
    }

    pub fn get(&self, handle: usize) -> Result<T> {
        ensure!(!self.has_expired(handle), "the program has moved on since that stop");
        let found = handle.checked_sub(self.first).and_then(|index| self.things.get(index));
        found.cloned().with_context(|| format!("{handle} names no frame or variable of this stop"))
    }

    pub fn clear(&mut self) {
        self.first += self.things.len();
        self.things.clear();
    }
}
