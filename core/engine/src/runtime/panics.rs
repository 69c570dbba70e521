//! Turns a panic of the engine's own into a launch that is given up, so that the application lives on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Item;
use crate::Aborted;

/// For the outermost function of the engine on a thread.
#[inline(always)]
pub fn contained<T>(work: impl FnOnce() -> Result<T, Aborted>) -> Result<T, Aborted> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Aborted("clgdb's engine has had an internal error".into())))
}

/// For a function that compiled code calls, since a panic cannot unwind through a kernel.
#[inline(always)]
pub fn shielded<T>(work: impl FnOnce() -> T) -> T {
    contained(|| Ok(work())).unwrap_or_else(|reason| Item::current().give_up(reason))
}
