//! Reads a stopped process through a debugger, and implements the `cl` commands.
//!
//! A command is written once and returns a reply of `clgdb-protocol`, which is shown as text or as JSON.
//! Nothing here knows which debugger it is in: it sees only [`Debugger`].

#[macro_use]
mod error;

mod answer;
mod arguments;
mod breakpoints;
mod commands;
mod completion;
mod contents;
mod debugger;
mod facts;
mod formats;
mod kernels;
mod locations;
mod objects;
mod pending;
mod process;
mod session;
mod snapshots;
mod statistics;
mod stepping_memo;
mod stop;
mod table;
mod values;

pub use answer::Answer;
pub use debugger::{Debugger, Evaluated, ProcessState};
pub use error::{Error, Result};
pub use formats::Array;
pub use session::{Context, Session};
pub use stop::StopReport;
pub use values::{Contents, Number, Typed};
