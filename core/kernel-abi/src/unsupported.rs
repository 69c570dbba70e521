//! Why the engine cannot run something.

use serde::{Deserialize, Serialize};

/// Why the engine cannot run something. No memory has been changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Unsupported {
    /// For code to act on.
    pub cause: Cause,
    /// One line for the user.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// The engine lacks a feature or a resource, and the message says which.
    Limitation,
    /// Clang found an error in the source.
    Rejected(Box<Rejection>),
    /// Clang wrote IR in a form that the engine's compiler does not know.
    UnknownIr,
    /// Clang or the compiler process crashed.
    Crashed,
    /// Compiling took longer than `--compile-timeout`.
    TimedOut,
    /// The driver could not be asked which macros it predefines.
    NoMacros,
}

/// Clang's first error in a source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    /// Clang's words, without the place.
    pub complaint: String,
    /// The identifiers and types that the complaint quotes.
    pub names: Vec<String>,
    /// The identifier, if the error is that it has no declaration.
    pub undeclared: Option<String>,
}

impl Unsupported {
    /// A [`Cause::Limitation`].
    pub fn new(message: impl Into<String>) -> Unsupported {
        Unsupported::because(Cause::Limitation, message)
    }

    pub fn because(cause: Cause, message: impl Into<String>) -> Unsupported {
        Unsupported { cause, message: message.into() }
    }

    /// Whether a tool failed, as opposed to being absent or refusing the program.
    pub fn is_breakdown(&self) -> bool {
        matches!(self.cause, Cause::UnknownIr | Cause::Crashed | Cause::TimedOut | Cause::NoMacros)
    }

    pub fn rejection(&self) -> Option<&Rejection> {
        if let Cause::Rejected(rejection) = &self.cause { Some(rejection) } else { None }
    }
}
