//! Runs a launch so that a debugger can stop in any of its work-items.
//!
//! The whole program is compiled as written, with a probe at each line ([`clgdb_sys::line_marker`]). The
//! `scheduler` runs one group at a time, each work-item on an `item_fiber`, and asks a probe handler at each
//! probe what to do. The handler in `live` serves the launch as the user sees it, and those in `history` serve
//! groups that are run again. A group in which a work-item stops moves onto `item_threads`, where the debugger
//! sees each work-item as a thread.

mod calculator;
mod checkpoints;
mod context;
mod expression;
mod group_values;
mod history;
mod item_fiber;
mod item_threads;
mod library;
mod line_trace;
mod live;
mod loaded;
mod navigation;
mod output;
mod process;
mod queries;
mod result_types;
mod run;
mod scheduler;
mod session;
mod triggers;
mod watches;

pub use calculator::Calculator;
pub use clgdb_compiler::preprocessed::for_gdb as expression_for_gdb;
pub use context::{Debugger, SteppableKernel};
pub use group_values::group_values;
pub use library::Steppable;
pub use line_trace::trace_lines;
pub use loaded::LoadedLibraries;
pub use run::{Ending, run};
pub use triggers::for_launch;
