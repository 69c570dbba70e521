//! Launches in files: clgdb's captures and recordings, and Oclgrind's `.sim` files.
//!
//! Every error is one line for the user.

mod archive;
mod includes;
mod manifest;
mod memory;
pub mod recording;
pub mod sim;
pub mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use archive::{check, read, write};
pub use manifest::{Manifest, Place, Stretch, VERSION, View};
pub use memory::{Bytes, Contents};

/// The most memory that a launch in a file may have.
pub const MAX_MEMORY: u64 = 8 << 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    pub manifest: Manifest,
    /// The files that hold the source, and those that it includes, by their absolute paths.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// One for each of the manifest's stretches.
    pub memory: Vec<Contents>,
}
