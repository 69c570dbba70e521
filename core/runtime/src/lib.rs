//! Runs one launch of an OpenCL kernel on the host, with its checks.
//!
//! Source, options, arguments and memory go in; memory and findings come out. The runtime knows
//! neither the OpenCL API nor any debugger.
//!
//! A module uses only those in the rows below it.
//!
//! | Modules | Job |
//! |---|---|
//! | `program`, `launching`, `reporter` | compile a kernel, admit and run a launch, and hand over its faults |
//! | [`imports`] | the functions that compiled code calls |
//! | `checks` | a module for each check |
//! | [`execution`] | runs groups and work-items, and tells a [`Checker`](execution::Checker) what happens |
//! | [`wording`] | puts a fault into words, also one that the device has found |
//! | [`findings`], [`areas`], `kernel` | data about a launch and its kernel |
//! | `process` | the state that outlasts a launch: settings, threads and spare stacks |
//! | the others | memory with its snapshots, trials and touched bytes, threads, loaded code and built-in functions |

pub mod areas;
mod builtins;
mod checks;
pub mod code;
mod config;
mod counting;
pub mod execution;
pub mod findings;
pub mod imports;
mod initialized;
mod kernel;
mod launch;
mod launching;
mod pages;
pub mod panics;
mod pool;
mod process;
mod program;
mod reporter;
mod snapshot;
pub mod touches;
mod trial;
mod undo;
mod unwritten_copies;
pub mod wording;

pub use checks::{AllChecks, Item, Run, Worker};
pub use config::Config;
pub use counting::MemoryShape;
pub use initialized::{Borrower, Initialized};
pub use kernel::Kernel;
pub use launch::{Aborted, Fault, Host, Launch, Pager, Region};
pub use process::most_threads;
pub use program::Program;
pub use snapshot::{Snapshot, merge_overlapping};
pub use trial::{Trial, Writes};
