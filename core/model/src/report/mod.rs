//! What becomes of a finding: shown, stored, suppressed, counted, merged.

mod merge;
mod output;
mod sarif;
mod suppress;
mod tally;
mod terminal;
#[cfg(test)]
mod tests;

pub use merge::{Report, merge};
pub use output::{Appender, cannot_write, expand, open, prepare, tell};
pub(crate) use output::{START_VARIABLE, start_time};
pub use sarif::sarif;
pub use suppress::Suppressions;
pub use tally::{Counter, Tally};
pub use terminal::{harmless, render, wants_colour};
