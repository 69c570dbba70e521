//! Objects, findings, settings, value types and formats, as plain data.
//!
//! Every other crate depends on this one. It knows neither OpenCL's calls nor any debugger.

pub mod control;
pub mod environment;
pub mod finding;
pub mod inject;
pub mod last_run;
pub mod launch;
pub mod number;
pub mod object;
pub mod os_text;
pub mod parts;
pub mod paths;
pub mod pixel;
pub mod program;
pub mod report;
pub mod settings;
pub mod shared;
pub mod stepping;
pub mod text;
pub mod text_file;
pub mod types;
