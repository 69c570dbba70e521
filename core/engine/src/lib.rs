//! Compiles an OpenCL kernel for the host and runs one launch.
//!
//! Source, options, arguments and memory go in; memory and findings come out. The engine knows
//! neither the OpenCL API nor any debugger.

#[doc(hidden)]
pub mod builtins;
mod initialized;
mod launch;
mod program;

pub use initialized::Initialized;
pub use launch::{Aborted, Fault, Host, Launch, Region};
pub use program::{Kernel, Program, Unsupported};
