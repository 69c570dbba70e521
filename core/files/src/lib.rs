//! The files and environment variables that clgdb reads and writes: settings, outputs, reports and the cache.
//!
//! The data in them is defined in `clgdb-model`. An error that is a `String` is one line for the user.

pub mod cache;
pub mod environment;
pub mod inject;
pub mod installation;
pub mod last_run;
pub mod output;
pub mod paths;
pub mod report;
pub mod settings;
pub mod tally;
mod text_file;
