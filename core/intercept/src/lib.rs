//! The library that sees every OpenCL call of a program.
//!
//! A call comes in through `entry`, becomes a [`call::Call`], and passes through the `stages` that
//! watch it on its way to the `driver`. The library knows no debugger: it keeps its state in the
//! layout of `clgdb_model::shared`, and calls a hook when it wants to stop.

mod call;
mod checks;
mod config;
mod debugger;
mod disguise;
mod driver;
mod entry;
mod fail;
mod history;
mod info;
mod last_run;
mod launch;
mod modules;
mod peek;
mod process;
mod profile;
mod publish;
mod registry;
mod replay;
mod report;
mod source;
mod stack;
mod stages;
mod thread;
mod trace;
mod track;
