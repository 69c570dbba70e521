//! Which groups of a launch run, and in which order.

use std::collections::BTreeSet;

use clgdb_model::shuffle::{Shuffle, mixed};

#[derive(Clone, Copy, Default)]
pub enum Selection<'a> {
    #[default]
    All,
    Only(&'a [u64]),
    Except(&'a BTreeSet<u64>),
}

#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub selection: Selection<'a>,
    /// Without one, groups and work-items run by their ids.
    pub seed: Option<u64>,
}

impl Order<'_> {
    /// The length of the order, for a launch of so many groups.
    pub fn places(self, groups: u64) -> u64 {
        if let Selection::Only(chosen) = self.selection { chosen.len() as u64 } else { groups }
    }

    /// The linear index of the group at a place, unless that place is left out.
    #[inline]
    pub fn group_at(self, place: u64, groups: u64) -> Option<u64> {
        let place = self.seed.map_or(place, |seed| Shuffle::new(self.places(groups), seed).at(place));
        match self.selection {
            Selection::All => Some(place),
            Selection::Only(chosen) => Some(chosen[place as usize]),
            Selection::Except(others) => (!others.contains(&place)).then_some(place),
        }
    }
}

/// The linear local ids of a group's work-items, in the order of one round.
pub fn items(seed: u64, group: u64, round: u64, count: usize) -> impl Iterator<Item = usize> {
    let shuffle = Shuffle::new(count as u64, mixed(mixed(seed, group), round));
    (0..count as u64).map(move |place| shuffle.at(place) as usize)
}
