//! Follows what the application's calls do to its objects.

pub mod access;
pub mod binaries;
pub mod build;
pub mod building;
pub mod commands;
pub mod contents;
pub mod creation;
pub mod devices;
pub mod kernel;
pub mod lifetime;
pub mod memory;
pub mod program;
pub mod staging;
pub mod svm;
pub mod text;
