//! What becomes of a finding: shown, stored, suppressed, counted, merged.

mod content;
mod merge;
mod output;
mod sarif;
mod suppress;
mod tally;
mod terminal;
#[cfg(test)]
mod tests;

pub use content::{Content, TIMELINE_OPENING};
pub use merge::{Report, merge};
pub use output::{Appender, cannot_write, expand, open, open_for, prepare, tell};
pub(crate) use output::{START_VARIABLE, start_time};
pub use sarif::sarif;
pub use suppress::Suppressions;
pub use tally::{Counter, Tally};
pub use terminal::{harmless, render, wants_colour};
