//! Objects, findings, settings, value types and formats, as plain data.
//!
//! This crate touches no file, process or environment variable; `clgdb-files` does that. It knows neither
//! OpenCL's calls nor any debugger.

pub mod control;
pub mod finding;
pub mod launch;
pub mod layout;
pub mod line_directives;
pub mod number;
pub mod object;
pub mod os_text;
pub mod parts;
pub mod pixel;
pub mod program;
pub mod quirks;
pub mod quotes;
pub mod rectangle;
pub mod settings;
pub mod shared;
pub mod shuffle;
pub mod spirv;
pub mod stepping;
pub mod text;
pub mod types;
