//! A whole run's commands and memory, in one file that only grows. docs/recording.md describes the format.

mod commands;
mod frames;
mod read;
mod write;

pub use commands::{Area, Blob, Command, Launch, Memory, Results, Sources, Transfer};
pub use read::{Recording, files_in};
pub use write::Writer;

pub const EXTENSION: &str = "clrec";
