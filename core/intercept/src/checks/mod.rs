//! The host checks, a module for each.

pub mod api_error;
pub mod build_error;
pub mod handles;
