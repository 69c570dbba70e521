//! Turns a panic of the engine's own into a launch that is given up, so that the application lives on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::launch::Aborted;

#[inline(always)]
pub fn caught<T>(work: impl FnOnce() -> T) -> Result<T, Aborted> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Aborted("clgdb's engine has had an internal error".into()))
}

/// Like [`caught`], for work that can fail in other ways too.
pub fn contained<T>(work: impl FnOnce() -> Result<T, Aborted>) -> Result<T, Aborted> {
    caught(work)?
}
