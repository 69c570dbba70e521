//! Compiles OpenCL C and SPIR-V for the host.
//!
//! Drivers load their own LLVM, and a compiler can crash, so the work is done by a process of its own:
//! `clgdb-compile`, whose source is in `bin/`. This library is the side that runs in the application. It finds
//! clang, starts that process and keeps the results, and it never loads LLVM.

pub mod cache;
mod config;
pub mod diagnostics;
mod front_end;
pub mod inputs;
pub mod macros;
pub mod message;
mod missing_files;
pub mod options;
pub mod preprocessed;
pub mod process;
pub mod pure_builtins;
pub mod request;
pub mod toolchain;
pub mod translator;
mod twin;

pub use config::{Config, send_complaints_to};
pub use diagnostics::diagnose;
pub use front_end::{Compiled, FrontEnd, kernels_of};
pub use macros::{MacroProbe, driver_macros};
pub use options::{default_standard, include_folders};
pub use toolchain::Toolchain;
pub use twin::{front_end_for_device, rewrite_for_device};
