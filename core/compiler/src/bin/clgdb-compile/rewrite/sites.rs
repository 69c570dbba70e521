//! Numbers the places in the code that call the runtime.

use std::collections::BTreeSet;

use clgdb_kernel_abi::manifest::{Action, Site};
use clgdb_model::finding::Location;
use rustc_hash::FxHashMap;

use crate::llvm::Value;

#[derive(Default)]
pub struct Sites {
    /// In code that has no lines, the instruction tells one place from another.
    numbers: FxHashMap<(Result<Location, Value>, Action), u32>,
    in_tables: usize,
}

impl Sites {
    fn number(&mut self, instruction: Value, action: Action) -> u32 {
        let location =
            instruction.location().or_else(|| instruction.function().location()).ok_or(instruction);
        let next = self.numbers.len() as u32;
        *self.numbers.entry((location, action)).or_insert(next)
    }

    /// The number of the site where `instruction` does `action`, as a constant.
    pub fn at(&mut self, instruction: Value, action: Action) -> Value {
        Value::i32(self.number(instruction, action))
    }

    /// The same number, for a site that has no code of its own.
    pub fn in_table(&mut self, call: Value, action: Action) -> u32 {
        let before = self.numbers.len();
        let number = self.number(call, action);
        self.in_tables += self.numbers.len() - before;
        number
    }

    /// Those with code, but without the tests for overflow, which are small beside a guard.
    pub fn count(&self) -> usize {
        self.numbers
            .keys()
            .filter(|(_, action)| !matches!(action, Action::Overflow(_)))
            .count()
            .saturating_sub(self.in_tables)
    }

    pub fn into_list(self) -> Vec<Site> {
        let mut numbered: Vec<_> = self
            .numbers
            .into_iter()
            .map(|((place, action), number)| ((place.ok(), action), number))
            .collect();
        numbered.sort_by_key(|(_, number)| *number);
        let line = |location: &Option<Location>| location.as_ref().map(|at| (at.file.clone(), at.line));
        let lines =
            Vec::from_iter(BTreeSet::from_iter(numbered.iter().map(|((location, _), _)| line(location))));
        let site = |((location, action), _)| {
            let (Ok(rank) | Err(rank)) = lines.binary_search(&line(&location));
            Site { location, line_key: rank as u32, action }
        };
        numbered.into_iter().map(site).collect()
    }
}
