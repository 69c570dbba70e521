//! Compiles an OpenCL kernel for the host and runs one launch.
//!
//! Source, options, arguments and memory go in; memory and findings come out. The engine knows
//! neither the OpenCL API nor any debugger.

#[doc(hidden)]
pub mod builtins;
mod checks;
mod code;
mod compile;
mod compiler;
mod config;
pub mod debug;
mod initialized;
mod ir_text;
mod kernel;
mod launch;
mod llvm;
mod program;
mod rewrite;
mod runtime;

pub use compile::macros::{MacroProbe, driver_macros};
pub use compile::options::{default_standard, include_folders};
pub use compile::toolchain::Toolchain;
pub use compiler::diagnose;
#[doc(hidden)]
pub use compiler::serve_compile_request;
pub use config::{Config, send_complaints_to};
pub use initialized::Initialized;
pub use kernel::Kernel;
pub use launch::{Aborted, Fault, Host, Launch, Pager, Region};
pub use program::{Program, Unsupported};
pub use runtime::pool::leave_signals_to_the_application;
pub use runtime::valgrind::declare_defined;
