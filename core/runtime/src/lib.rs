//! Runs one launch of an OpenCL kernel on the host, with its checks.
//!
//! Source, options, arguments and memory go in; memory and findings come out. The runtime knows
//! neither the OpenCL API nor any debugger.

mod builtins;
pub mod checks;
pub mod code;
mod config;
mod initialized;
mod kernel;
mod launch;
mod program;
pub mod runtime;

pub use config::Config;
pub use initialized::Initialized;
pub use kernel::Kernel;
pub use launch::{Aborted, Fault, Host, Launch, Pager, Region};
pub use program::Program;
pub use runtime::pool::leave_signals_to_the_application;
pub use runtime::valgrind::declare_defined;
