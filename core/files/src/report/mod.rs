//! What becomes of a finding: it is shown, stored, suppressed, or merged with those of other processes.

mod append;
mod baseline;
mod merge;
mod sarif;
mod source;
mod suppress;
mod terminal;
#[cfg(test)]
mod tests;

pub use append::Appender;
pub use baseline::baseline;
pub use merge::{Report, merge};
pub use sarif::sarif;
pub use source::source_line;
pub use suppress::Suppressions;
pub use terminal::{render, shown_location, wants_colour};
