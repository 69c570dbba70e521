//! The typed contents of a buffer, an image or an array of the program.

mod source;
mod type_names;
mod view;

use clgdb_model::types::Type;
use serde::{Deserialize, Serialize};

pub use clgdb_model::parts::{Part, parts};
pub(crate) use view::{View, channels, complete_view};

use crate::arguments::Arguments;
use crate::values::Typed;
use crate::{Context, Result};

/// Elements that have been copied out of the process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub element: Type,
    /// The number of elements along each axis, outermost first.
    pub shape: Vec<u64>,
    /// What the user should know about these values, such as that a write is still queued.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Contents {
    pub fn elements(&self) -> impl ExactSizeIterator<Item = Typed<'_>> {
        self.bytes.chunks_exact(self.element.size() as usize).map(|bytes| Typed { ty: &self.element, bytes })
    }
}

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
