//! The typed contents of a buffer, an image or an array of the program.

pub mod past;
mod source;
mod type_names;
mod view;

pub(crate) use view::{View, channels, complete_view};

use crate::arguments::Arguments;
use crate::values::Contents;
use crate::{Context, Result};

impl Context<'_> {
    /// All of what `cl read` would show for these arguments.
    pub fn contents(&self, line: &str) -> Result<Contents> {
        let mut arguments = Arguments::new(line);
        let process = self.process()?;
        let view = View::parse(self, &process, &mut arguments)?;
        arguments.finish()?;
        view.load()
    }
}
