//! Gathers repeats of one fault into one finding, the same whichever thread saw it first.

use std::collections::hash_map::Entry;

use clgdb_files::inject::panic_at;
use clgdb_model::finding::{Finding, KernelContext, Kind, Location, Related};
use rustc_hash::{FxHashMap, FxHashSet};

use super::race::Gap;
use crate::Fault;
use crate::runtime::{Item, Run, Worker};

/// A finding shows this many other lines that have the same cause.
const MOST_OTHER_LINES: usize = 3;

/// What makes two faults the same bug.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bug {
    pub kind: Kind,
    /// A site's `line_key`, or 0 where the line does not matter.
    pub line: u32,
    /// The origin of the memory or the value, or 0 where that does not matter.
    pub origin: u8,
    /// For a race that a barrier can mend, and for a barrier that diverges.
    pub gap: Option<Gap>,
}

impl Bug {
    pub const fn anywhere(kind: Kind, origin: u8) -> Bug {
        Bug { kind, line: 0, origin, gap: None }
    }

    pub fn on_line(kind: Kind, run: &Run, site: u32) -> Bug {
        Bug { line: run.site(site).line_key, ..Bug::anywhere(kind, 0) }
    }

    /// Races with one write are one bug, and so are those that one barrier mends.
    pub fn repeats(&self, earlier: &Bug) -> bool {
        Bug { gap: earlier.gap, ..*self } == *earlier
            || self.gap.zip(earlier.gap).is_some_and(|(own, other)| own.overlaps(&other))
    }

    /// A read that comes too early, because of a race or a barrier that diverged, finds its memory unwritten.
    /// Work-items that skip a barrier race across it. And races leave more patterns than the cells can keep.
    pub fn explains(&self, effect: &Bug, run: &Run) -> bool {
        match (self.kind, effect.kind) {
            (Kind::DataRace, Kind::Unsupported) => true,
            (Kind::BarrierDivergence, Kind::Uninitialized) => effect.is_in_shared_memory(run),
            (Kind::DataRace, Kind::Uninitialized) => self.origin == effect.origin,
            (Kind::BarrierDivergence, Kind::DataRace) => {
                effect.gap.zip(self.gap).is_some_and(|(race, barrier)| race.surrounds(&barrier))
            }
            _ => false,
        }
    }

    /// Whether any fault can explain it, among those that stop a debugger.
    pub fn may_follow_from_another(&self, run: &Run) -> bool {
        match self.kind {
            Kind::Uninitialized => self.is_in_shared_memory(run),
            Kind::DataRace => self.gap.is_some() && run.kernel.facts.pauses,
            _ => false,
        }
    }

    fn is_in_shared_memory(&self, run: &Run) -> bool {
        run.places.all.iter().any(|place| place.origin == self.origin)
    }
}

struct Found {
    /// The group, and how many faults its worker had found before.
    order: (u64, usize),
    fault: Fault,
}

/// All the faults that one mistake has caused, as one.
pub struct Cause {
    pub bugs: Vec<Bug>,
    pub fault: Fault,
}

#[derive(Default)]
pub struct Findings {
    found: FxHashMap<Bug, Found>,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn merge(&mut self, other: Findings) {
        for (bug, mut new) in other.found {
            match self.found.entry(bug) {
                Entry::Vacant(place) => _ = place.insert(new),
                Entry::Occupied(mut place) => {
                    let count = place.get().fault.finding.count + new.fault.finding.count;
                    if new.order < place.get().order {
                        std::mem::swap(place.get_mut(), &mut new);
                    }
                    place.get_mut().fault.finding.count = count;
                }
            }
        }
    }

    /// Whether `effect` only follows from one of these.
    pub fn explain(&self, effect: &Bug, run: &Run) -> bool {
        self.found.keys().any(|cause| cause.explains(effect, run))
    }

    /// In the order in which they happened.
    pub fn into_causes(self, run: &Run) -> impl Iterator<Item = Cause> + use<> {
        let effects: FxHashSet<_> = self.found.keys().copied().filter(|bug| self.explain(bug, run)).collect();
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
            Some(Cause { bugs, fault: combined(faults.into_iter())? })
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

/// Counts a fault, which is put into words only the first time. Returns it then.
pub fn count(worker: &Worker, bug: Bug, describe: impl FnOnce() -> Fault) -> Option<Fault> {
    if !worker.run.checks.has(bug.kind) && bug.kind != Kind::Unsupported {
        return None;
    }
    let mut findings = worker.checks.findings.borrow_mut();
    if let Some(known) = findings.found.get_mut(&bug) {
        known.fault.finding.count += 1;
        return None;
    }
    // What an atomic operation returns depends on which group came first.
    if worker.run.kernel.accesses.has_atomics {
        worker.run.cancel_if_unordered();
    }
    let (order, fault) = ((worker.group_index.get(), findings.found.len()), describe());
    panic_at("engine-check");
    if let Some(hook) = worker.run.on_first_fault {
        hook(worker.run, order.0, bug, &fault);
    }
    let first = (!findings.found.keys().any(|earlier| bug.repeats(earlier))).then(|| fault.clone());
    findings.found.insert(bug, Found { order, fault });
    first
}

/// Counts a fault that `item` is about to commit, and lets a debugger stop there.
#[cold]
pub fn report(item: &Item, bug: Bug, describe: impl FnOnce() -> Fault) {
    if let (Some(fault), Some(hook)) = (count(item.worker(), bug, describe), &item.worker().run.on_fault) {
        hook(&fault, bug);
    }
}

/// Builds a fault's words.
impl Fault {
    pub fn at(run: &Run, kind: Kind, site: u32, work_item: [u64; 3], message: String) -> Fault {
        let (name, device) = (run.kernel.signature.name.clone(), run.kernel.device.clone());
        let finding = Finding {
            location: run.site(site).location.clone(),
            kernel: Some(KernelContext {
                name,
                device,
                launch: run.launch.number,
                work_item: Some(work_item),
            }),
            ..Finding::new(kind, message)
        };
        Fault { finding, objects: Vec::new() }
    }

    pub fn of(item: &Item, kind: Kind, site: u32, message: String) -> Fault {
        Fault::at(item.worker().run, kind, site, item.global_id(), message)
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
