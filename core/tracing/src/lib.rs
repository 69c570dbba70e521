//! The trace of calls, and the profile of calls and commands.

mod profile;
mod trace;

pub use profile::Profiler;
pub use trace::Trace;
