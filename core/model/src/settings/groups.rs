//! The value of `--groups`.

use std::collections::BTreeSet;

use super::value::{Folders, Item};
use crate::shuffle::Shuffle;
use crate::text::joined;

/// A sample of a launch's groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Groups {
    pub first: bool,
    pub last: bool,
    /// How many more a seed chooses.
    pub others: u64,
}

impl Groups {
    /// The linear indices of the chosen ones among `count` groups.
    pub fn among(self, count: u64, seed: u64) -> BTreeSet<u64> {
        let ends = [self.first.then_some(0), count.checked_sub(1).filter(|_| self.last)];
        let mut chosen: BTreeSet<_> = ends.into_iter().flatten().filter(|end| *end < count).collect();
        let (order, wanted) = (Shuffle::new(count, seed), self.others.saturating_add(chosen.len() as u64));
        for place in 0..count {
            if chosen.len() as u64 == wanted {
                break;
            }
            chosen.insert(order.at(place));
        }
        chosen
    }
}

impl Item for Groups {
    fn parse(text: &str, _: Folders) -> Result<Groups, String> {
        let mut groups = Groups::default();
        for word in text.split(',').map(|word| word.trim().to_ascii_lowercase()) {
            match (word.as_str(), word.parse::<u32>()) {
                ("first", _) => groups.first = true,
                ("last", _) => groups.last = true,
                (_, Ok(count @ 1..)) if groups.others == 0 => groups.others = count.into(),
                _ => return Err(format!("`{text}` is not a list of first, last and one count above 0")),
            }
        }
        Ok(groups)
    }

    fn text(&self) -> String {
        let others = (self.others > 0).then(|| self.others.to_string());
        joined(
            [self.first.then(|| "first".into()), self.last.then(|| "last".into()), others]
                .into_iter()
                .flatten(),
            ",",
        )
    }
}
