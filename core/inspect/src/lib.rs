//! Reads a stopped process through a debugger, and implements the `cl` commands.
//!
//! A command is written once and returns data. The terminal, `--json` and Python only present it.
//! Nothing here knows which debugger it is in: it sees only [`Debugger`].

#[macro_use]
mod error;

mod answer;
mod arguments;
mod breakpoints;
mod commands;
mod contents;
mod debugger;
mod facts;
mod formats;
mod kernels;
mod objects;
mod places;
mod process;
mod session;
mod statistics;
mod stop;
mod table;
mod values;

pub use answer::Answer;
pub use contents::Contents;
pub use debugger::{Debugger, State, Value};
pub use error::{Error, Result};
pub use formats::Array;
pub use session::{Context, Session};
pub use stop::StopReport;
pub use values::{Number, Typed};
