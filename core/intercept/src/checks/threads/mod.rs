//! The thread-safety checks.

pub mod interleaving;
pub mod overlap;
pub mod unfinished;
