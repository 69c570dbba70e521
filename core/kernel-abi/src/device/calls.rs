//! The calls inside a kernel that lead to a twin's fault.
//!
//! Each way from the kernel to a function has a number, its *path*: the caller's path, plus a constant for the call.
//! It travels in the high bits of the launch's tag, so it costs a driver that inlines nothing.

use clgdb_model::finding::Frame;
use serde::{Deserialize, Serialize};

pub const FIRST_PATH_BIT: u32 = 20;
pub const MOST_PATHS: u32 = 1 << (u32::BITS - FIRST_PATH_BIT);

/// Where an instruction stands in one of the twin's functions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub function: usize,
    /// Its own line, and those of the calls that were inlined on the way to it. Innermost first.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calls {
    /// For each function, the calls of it with their constants, in rising order. The kernel comes first, and has none.
    /// Nor has a function with too many paths.
    pub callers: Vec<Vec<(u32, Place)>>,
    pub places: Vec<Place>,
    /// The log has this many records for each slot, so that faults on different paths do not hide each other.
    pub records_per_slot: usize,
}

impl Calls {
    /// Innermost first. Empty for a place in the kernel's own body, or if the path is not known.
    pub fn stack(&self, place: usize, path: u32) -> Vec<Frame> {
        self.frames(&self.places[place], path).filter(|frames| frames.len() > 1).unwrap_or_default()
    }

    fn frames(&self, place: &Place, path: u32) -> Option<Vec<Frame>> {
        let own = Some(place.frames.clone()).filter(|frames| !frames.is_empty())?;
        if place.function == 0 {
            return Some(own);
        }
        let (first, call) = self.callers[place.function].iter().rfind(|(first, _)| *first <= path)?;
        Some([own, self.frames(call, path - first)?].concat())
    }
}
