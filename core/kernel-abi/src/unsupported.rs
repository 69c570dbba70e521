//! Why the engine cannot run something.

use serde::{Deserialize, Serialize};

/// Why the engine cannot run something, as one line for the user. No memory has been changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct Unsupported(pub String);

pub const CRASHED: &str = "crashed";
pub const NO_MACROS: &str = "clgdb could not ask the driver for its macros";
pub const TIMED_OUT: &str = "did not finish within";

impl Unsupported {
    /// Whether the compiler or the probe for macros broke down. Otherwise the compiler is missing, or has refused the program.
    pub fn is_breakdown(&self) -> bool {
        let (subject, _) = self.0.split_once(": ").unwrap_or((&self.0, ""));
        subject.contains(CRASHED) || subject.contains(TIMED_OUT) || subject == NO_MACROS
    }
}
