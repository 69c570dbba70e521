//! Gathers repeats of one fault into one finding, the same whichever thread saw it first.

use std::collections::hash_map::Entry;

use clgdb_kernel_abi::manifest::Site;
use clgdb_model::finding::{Finding, Kind, Location, Related};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::areas::Areas;
use crate::kernel::Kernel;
use crate::launch::Fault;
use crate::unwritten_copies::UnwrittenCopies;

/// A finding shows this many other lines that have the same cause.
const MOST_OTHER_LINES: usize = 3;

/// What makes two faults the same bug.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bug {
    pub kind: Kind,
    /// A site's `line_key`, or 0 where the line does not matter.
    pub line: u32,
    /// Stands for the lines of the calls that lead to `line`, where those matter.
    pub calls: u32,
    /// The origin of the memory or the value, or 0 where that does not matter.
    pub origin: u8,
    /// For a race that a barrier can mend, and for a barrier that diverges.
    pub gap: Option<Gap>,
}

impl Bug {
    /// The races that are warnings. One idiom makes many, so a launch has one such finding.
    pub const UNPROMISED_ORDER: Bug = Bug { line: u32::MAX, ..Bug::anywhere(Kind::DataRace, 0) };

    pub const fn anywhere(kind: Kind, origin: u8) -> Bug {
        Bug { kind, line: 0, calls: 0, origin, gap: None }
    }

    pub fn on_line(kind: Kind, site: &Site) -> Bug {
        Bug { line: site.line_key, ..Bug::anywhere(kind, 0) }
    }

    /// Races with one write are one bug, and so are those that one barrier mends.
    pub fn repeats(&self, earlier: &Bug) -> bool {
        Bug { gap: earlier.gap, ..*self } == *earlier
            || self.gap.zip(earlier.gap).is_some_and(|(own, other)| own.overlaps(&other))
    }

    /// A read that comes too early, because of a race or a barrier that diverged, finds its memory unwritten.
    /// Work-items that skip a barrier race across it. And races leave more patterns than the cells can keep.
    pub fn explains(&self, effect: &Bug, areas: &Areas) -> bool {
        match (self.kind, effect.kind) {
            _ if self.line == Bug::UNPROMISED_ORDER.line => false,
            (Kind::DataRace, Kind::DataRace) => effect.line == Bug::UNPROMISED_ORDER.line,
            (Kind::DataRace, Kind::Unsupported) => true,
            (Kind::BarrierDivergence, Kind::Uninitialized) => effect.is_in_shared_memory(areas),
            (Kind::DataRace, Kind::Uninitialized) => self.origin == effect.origin,
            (Kind::BarrierDivergence, Kind::DataRace) => {
                effect.gap.zip(self.gap).is_some_and(|(race, barrier)| race.surrounds(&barrier))
            }
            _ => false,
        }
    }

    /// Whether any fault can explain this bug, among those that stop a debugger.
    pub fn may_follow_from_another(&self, kernel: &Kernel, areas: &Areas) -> bool {
        match self.kind {
            Kind::Uninitialized => self.is_in_shared_memory(areas),
            Kind::DataRace => self.gap.is_some() && kernel.facts.pauses,
            _ => false,
        }
    }

    fn is_in_shared_memory(&self, areas: &Areas) -> bool {
        areas.all.iter().any(|area| area.origin == self.origin)
    }
}

/// The part of the source where a barrier is missing, or lacks a fence, between two accesses of one group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gap {
    pub(crate) is_local: bool,
    /// The site of the barrier that last ordered this memory. Lines tell little once a function is
    /// called twice, so this keeps races apart that lie on two sides of a barrier.
    pub(crate) after: Option<u32>,
    /// As `line_key`s: a barrier helps from the end of `first` to the start of `last`.
    pub(crate) first: u32,
    pub(crate) last: u32,
}

impl Gap {
    /// The line of a barrier that not all work-items reach.
    pub fn at_barrier(site: &Site) -> Gap {
        let line = site.line_key;
        Gap { is_local: false, after: None, first: line, last: line }
    }

    pub fn surrounds(&self, other: &Gap) -> bool {
        self.first <= other.first && other.last <= self.last
    }

    pub fn overlaps(&self, other: &Gap) -> bool {
        (self.is_local, self.after) == (other.is_local, other.after)
            && self.first.max(other.first) < self.last.min(other.last)
    }
}

struct Found {
    /// The group, and how many faults its worker had found before.
    order: (u64, usize),
    fault: Fault,
}

/// All the faults that one mistake has caused, as one.
pub struct MergedFault {
    pub bugs: Vec<Bug>,
    pub fault: Fault,
}

#[derive(Default)]
pub struct Findings {
    found: FxHashMap<Bug, Found>,
    /// Faults that are no findings yet.
    pub(crate) copies: UnwrittenCopies,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Whether one of these may be why the launch has copied unwritten memory.
    pub(crate) fn may_leave_memory_unwritten(&self) -> bool {
        use Kind::*;
        self.found
            .keys()
            .any(|bug| matches!(bug.kind, DataRace | BarrierDivergence | OutOfBounds | Uninitialized))
    }

    /// Counts one more fault of a bug that is known, and tells whether the bug is known.
    #[inline]
    pub(crate) fn count_again(&mut self, bug: &Bug) -> bool {
        self.found.get_mut(bug).map(|known| known.fault.finding.count += 1).is_some()
    }

    /// Adds a bug's first fault. Gives the fault back, unless the bug repeats an earlier one.
    pub(crate) fn add(&mut self, bug: Bug, group: u64, fault: Fault) -> Option<Fault> {
        let first = (!self.found.keys().any(|earlier| bug.repeats(earlier))).then(|| fault.clone());
        self.found.insert(bug, Found { order: (group, self.found.len()), fault });
        first
    }

    pub fn merge(&mut self, other: Findings) {
        self.copies.merge(other.copies);
        for (bug, mut new) in other.found {
            match self.found.entry(bug) {
                Entry::Vacant(area) => _ = area.insert(new),
                Entry::Occupied(mut area) => {
                    let count = area.get().fault.finding.count + new.fault.finding.count;
                    if new.order < area.get().order {
                        std::mem::swap(area.get_mut(), &mut new);
                    }
                    area.get_mut().fault.finding.count = count;
                }
            }
        }
    }

    /// Whether `effect` only follows from one of these.
    pub fn explain(&self, effect: &Bug, areas: &Areas) -> bool {
        self.found.keys().any(|cause| cause.explains(effect, areas))
    }

    /// One fault for each mistake, in the order in which the faults happened.
    pub fn into_merged(self, areas: &Areas) -> impl Iterator<Item = MergedFault> + use<> {
        let effects: FxHashSet<_> =
            self.found.keys().copied().filter(|bug| self.explain(bug, areas)).collect();
        let mut found: Vec<_> = self.found.into_iter().filter(|(bug, _)| !effects.contains(bug)).collect();
        found.sort_by_key(|(_, found)| found.order);
        let mut causes: Vec<Vec<(Bug, Fault)>> = Vec::new();
        for (bug, Found { fault, .. }) in found {
            match causes.iter_mut().find(|faults| faults.iter().any(|(earlier, _)| bug.repeats(earlier))) {
                Some(faults) => faults.push((bug, fault)),
                None => causes.push(vec![(bug, fault)]),
            }
        }
        causes.into_iter().filter_map(|faults| {
            let (bugs, faults): (_, Vec<_>) = faults.into_iter().unzip();
            Some(MergedFault { bugs, fault: combined(faults.into_iter())? })
        })
    }
}

/// The first fault, which counts the others and shows where some of them are.
fn combined(mut faults: impl Iterator<Item = Fault>) -> Option<Fault> {
    let mut first = faults.next()?;
    let most = first.finding.related.len() + MOST_OTHER_LINES;
    for Fault { finding: repeat, .. } in faults {
        let Finding { count, location, related, .. } = &mut first.finding;
        *count += repeat.count;
        let mut shown = location.iter().chain(related.iter().flat_map(|related| &related.location));
        let is_new = |at: &Location| shown.all(|old| (&old.file, old.line) != (&at.file, at.line));
        if related.len() < most && repeat.location.as_ref().is_some_and(is_new) {
            first = first.related(format!("for the same reason, {}", repeat.message), repeat.location);
        }
    }
    Some(first)
}

impl Fault {
    pub fn new(kind: Kind, message: String) -> Fault {
        Fault { finding: Finding::new(kind, message), objects: Vec::new() }
    }

    pub fn related(mut self, label: String, location: Option<Location>) -> Fault {
        self.finding.related.extend(location.is_some().then(|| Related {
            label,
            location,
            stack: Vec::new(),
        }));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Fault {
        self.finding.help = Some(text.into());
        self
    }
}
