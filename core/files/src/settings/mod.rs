//! Reads the user's settings from files and environment variables.

mod change;
mod clintercept;
mod intel_layer;
mod load;
mod loaded;
#[cfg(test)]
mod tests;
mod toml_file;
mod trust;

pub use change::set;
pub(crate) use clintercept::FILE_VARIABLE as CLINTERCEPT_FILE_VARIABLE;
pub use load::{MODE_VARIABLE, load, load_from, load_in_process, variables};
pub use loaded::Loaded;
