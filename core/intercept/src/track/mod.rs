//! Follows what the application's calls do to its objects.

pub mod access;
pub mod binaries;
pub mod build;
pub mod building;
pub mod bypass;
pub mod command_buffer;
pub mod commands;
pub mod completion;
pub mod contents;
pub mod creation;
pub mod device_address;
pub mod devices;
pub mod footprint;
pub mod indirect;
pub mod kernel;
pub mod lifetime;
pub mod memory;
pub mod order;
pub mod program;
pub mod properties;
pub mod rectangle;
pub mod staging;
pub mod svm;
pub mod text;
pub mod unknown;
