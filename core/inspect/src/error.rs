//! Why a command could not be done.

/// One line for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

/// An [`Error`] with a formatted message.
macro_rules! error {
    ($($message:tt)*) => { $crate::Error(format!($($message)*)) };
}

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => { return Err(error!($($message)*)) };
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Error {
        error!("clgdb could not understand its own data: {cause}")
    }
}

impl From<clgdb_model::number::BadNumber> for Error {
    fn from(cause: clgdb_model::number::BadNumber) -> Error {
        Error(cause.to_string())
    }
}
