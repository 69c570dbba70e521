//! The table of OpenCL entry points, and the names of its constants.
//!
//! The library makes its wrappers from the table; a debugger decodes recorded calls with it.

mod arguments;
mod entry;
pub mod faults;
pub mod mutable_dispatch;
pub mod names;
pub mod record;
pub mod roles;
mod table;
mod word;

pub use arguments::{HandleUse, answer_query, source_strings};
pub use entry::{Args, Entry, Positions, Returns, SLOTS, dispatch_table};
pub use word::{Handle, Ptr, PtrMut, Word};
