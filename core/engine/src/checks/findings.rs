//! Gathers repeats of one fault into one finding, the same whichever thread saw it first.

use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_model::finding::{Finding, KernelContext, Kind, Location, Related};
use rustc_hash::FxHashMap;

use crate::Fault;
use crate::runtime::{Item, Run, Worker};

/// What makes two faults the same bug.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bug {
    pub kind: Kind,
    /// A site's `line_key`, or 0 where the line does not matter.
    pub line: u32,
    /// The origin of the memory or the value, or 0 where that does not matter.
    pub origin: u8,
}

impl Bug {
    pub fn on_line(kind: Kind, run: &Run, site: u32) -> Bug {
        Bug { kind, line: run.site(site).line_key, origin: 0 }
    }
}

struct Found {
    /// The group, and how many faults its worker had found before.
    order: (u64, usize),
    fault: Fault,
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

    /// In the order in which they happened. A read that comes too early, because of a race or a barrier
    /// that diverged, finds its memory unwritten; that is the same bug, and is left out.
    pub fn into_faults(self) -> impl Iterator<Item = Fault> {
        let bugs: Vec<_> = self.found.keys().copied().collect();
        let explains = |cause: &Bug, bug: &Bug| {
            cause.kind == Kind::BarrierDivergence
                || (cause.kind == Kind::DataRace && cause.origin == bug.origin)
        };
        let is_own_bug =
            |bug: &Bug| bug.kind != Kind::Uninitialized || !bugs.iter().any(|cause| explains(cause, bug));
        let mut found: Vec<_> =
            self.found.into_iter().filter(|(bug, _)| is_own_bug(bug)).map(|(_, found)| found).collect();
        found.sort_by_key(|found| found.order);
        found.into_iter().map(|found| found.fault)
    }
}

/// Counts a fault, which is put into words only the first time. Returns it then.
pub fn count(worker: &Worker, bug: Bug, describe: impl FnOnce() -> Fault) -> Option<Fault> {
    if !worker.run.checks.has(bug.kind) || worker.run.is_muted.load(Relaxed) {
        return None;
    }
    let mut findings = worker.checks.findings.borrow_mut();
    let order = (worker.group_index.get(), findings.found.len());
    match findings.found.entry(bug) {
        Entry::Occupied(mut known) => {
            known.get_mut().fault.finding.count += 1;
            None
        }
        Entry::Vacant(place) => {
            // What an atomic operation returns depends on which group came first.
            if worker.run.kernel.accesses.has_atomics {
                worker.run.cancel_if_unordered();
            }
            Some(place.insert(Found { order, fault: describe() }).fault.clone())
        }
    }
}

/// Counts a fault that `item` is about to commit, and lets a debugger stop there.
#[cold]
pub fn report(item: &Item, bug: Bug, describe: impl FnOnce() -> Fault) {
    if let (Some(fault), Some(hook)) = (count(item.worker(), bug, describe), &item.worker().run.on_fault) {
        hook(&fault);
    }
}

/// Builds a fault's words.
impl Fault {
    pub(crate) fn at(run: &Run, kind: Kind, site: u32, work_item: [u64; 3], message: String) -> Fault {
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

    pub(crate) fn of(item: &Item, kind: Kind, site: u32, message: String) -> Fault {
        Fault::at(item.worker().run, kind, site, item.global_id(), message)
    }

    pub(crate) fn related(mut self, label: String, location: Option<Location>) -> Fault {
        self.finding.related.extend(location.is_some().then(|| Related {
            label,
            location,
            stack: Vec::new(),
        }));
        self
    }

    pub(crate) fn help(mut self, text: impl Into<String>) -> Fault {
        self.finding.help = Some(text.into());
        self
    }
}
