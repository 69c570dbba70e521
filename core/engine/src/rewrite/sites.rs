//! Numbers the places in the code that call the runtime.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::compile::{Action, Site};
use crate::llvm::Value;

#[derive(Default)]
pub struct Sites {
    numbers: FxHashMap<Site, u32>,
    lines: FxHashMap<Option<(PathBuf, u32)>, u32>,
}

impl Sites {
    /// The number of the site where `instruction` does `action`, as a constant.
    pub fn at(&mut self, instruction: Value, action: Action) -> Value {
        let location = instruction.location().or_else(|| instruction.function().location());
        let (next_line, next_site) = (self.lines.len() as u32, self.numbers.len() as u32);
        let line_key =
            *self.lines.entry(location.as_ref().map(|at| (at.file.clone(), at.line))).or_insert(next_line);
        Value::i32(*self.numbers.entry(Site { location, line_key, action }).or_insert(next_site))
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    pub fn into_list(self) -> Vec<Site> {
        let mut numbered: Vec<_> = self.numbers.into_iter().collect();
        numbered.sort_by_key(|(_, number)| *number);
        numbered.into_iter().map(|(site, _)| site).collect()
    }
}
