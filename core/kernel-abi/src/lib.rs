//! What the engine's compiler and its runtime agree on.
//!
//! The compiler makes an object file and a [`manifest`] that describes it. The code in that file reads the
//! structs of [`group`], [`item`] and [`object`], and calls the runtime by the names in [`symbols`].
//! For checks on the real device it makes a twin of the kernel instead, which [`device`] describes.

pub mod counts;
pub mod device;
pub mod fences;
pub mod group;
pub mod host_functions;
pub mod images;
pub mod item;
pub mod manifest;
pub mod object;
pub mod printf;
pub mod probe_table;
pub mod rounds;
pub mod sieve;
pub mod symbols;
pub mod tags;
mod unsupported;

pub use unsupported::{Cause, Rejection, Unsupported};
