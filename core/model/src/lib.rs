//! Objects, findings, settings, value types and formats, as plain data.
//!
//! Every other crate depends on this one. It knows neither OpenCL's calls nor any debugger.

pub mod control;
pub mod finding;
pub mod launch;
pub mod object;
pub mod program;
pub mod shared;
pub mod text;
pub mod types;
