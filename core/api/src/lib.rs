//! The table of OpenCL entry points, and the names of its constants.
//!
//! The library makes its wrappers from the table; a debugger decodes recorded calls with it.

mod entry;
pub mod faults;
pub mod mutable_dispatch;
pub mod names;
pub mod record;
pub mod roles;
mod table;
mod word;

pub use entry::{Args, Entry, Positions, Returns};
pub use word::{Handle, Ptr, PtrMut, Word};
