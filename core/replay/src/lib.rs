//! Runs a saved launch again, to compare it, explain it or cut it down. Every error is one line for the user.
//!
//! A module uses only those in the rows below it.
//!
//! | Modules | Job |
//! |---|---|
//! | [`diff`], [`why`], [`blame`], [`shrink`] | where two runs part, where a value came from, whose fault a mismatch is, and the least that shows it |
//! | `trace` | the values that work-items read and write, and what each came from |
//! | [`difference`] | how two results differ |
//! | `machine` | what runs a launch: the engine, or a driver |
//! | `scene`, `addresses`, `source` | a launch that is ready to run, its shared memory, and its text |

mod addresses;
pub mod blame;
pub mod diff;
pub mod difference;
mod machine;
mod scene;
pub mod shrink;
mod source;
mod trace;
pub mod why;

pub use machine::{Machine, Outcome, run_on_engine};
pub use scene::Scene;
pub use source::one_text;
