//! The library that sees every OpenCL call of a program.
//!
//! A call comes in through `entry`, and passes through the stages of the features that `library` puts together.
//! The library knows no debugger: it keeps its state in the layout of `clgdb_model::shared`, and calls a hook
//! when it wants to stop.

mod breakpoints;
mod debugger;
mod entry;
mod library;
mod lifecycle;
