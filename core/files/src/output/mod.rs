//! The files that settings have clgdb write, which several processes may share.

mod clashes;
mod content;
mod names;
mod writing;

pub use clashes::clashes;
pub use content::{COUNTS_OPENING, COUNTS_TITLE, COVERAGE_OPENING, Content, TIMELINE_OPENING};
pub use names::expand;
pub(crate) use names::named_outputs;
pub(crate) use writing::{START_VARIABLE, open_to_append, run_start};
pub use writing::{cannot_write, open, open_for, prepare, tell};
