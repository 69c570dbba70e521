//! The functions that a debugger calls, or points a stopped thread at.

mod resume;
mod serve;
