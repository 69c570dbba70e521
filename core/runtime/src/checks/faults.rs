//! How a check makes a fault, and has it counted.

use clgdb_files::inject::panic_at;
use clgdb_model::finding::{CheckedOn, KernelContext, Kind};

use super::{Item, Run, Worker, call_stack};
use crate::findings::Bug;
use crate::launch::Fault;

/// Counts a fault, which is put into words only the first time. Returns the fault that first time.
/// Most faults keep the launch from a device, even if their check is off.
pub fn count(worker: &Worker, bug: Bug, describe: impl FnOnce() -> Fault) -> Option<Fault> {
    if worker.run.is_abandoned() {
        return None;
    }
    if !matches!(bug.kind, Kind::Nan | Kind::Overflow | Kind::Unsupported) {
        worker.run.launch.make_final();
    }
    if !worker.run.checks.has(bug.kind) && bug.kind != Kind::Unsupported {
        return None;
    }
    let mut findings = worker.findings.borrow_mut();
    if findings.count_again(&bug) {
        return None;
    }
    // What an atomic operation returns depends on which group came first.
    if worker.run.kernel.accesses.has_atomics {
        worker.run.cancel_if_unordered();
    }
    let (group, fault) = (worker.group_index.get(), describe());
    panic_at("engine-check");
    if let Some(hook) = worker.run.on_first_fault {
        hook(worker.run, group, bug, &fault);
    }
    findings.add(bug, group, fault)
}

/// Counts a fault that `item` is about to commit, and lets a debugger stop there.
#[cold]
pub fn report(item: &Item, bug: Bug, describe: impl FnOnce() -> Fault) {
    let bug = Bug { calls: if bug.kind.is_bad_access() { call_stack::key(item) } else { 0 }, ..bug };
    if let (Some(fault), Some(hook)) = (count(item.worker(), bug, describe), item.worker().run.on_fault) {
        hook(&fault, bug);
    }
}

impl Fault {
    /// Gives it its place.
    pub fn by(mut self, run: &Run, site: u32, work_item: [u64; 3]) -> Fault {
        let launch =
            KernelContext::new(&run.kernel.signature.name, run.kernel.device.clone(), run.launch.number);
        let (work_item, checked_on) = (Some(work_item), Some(CheckedOn::Engine));
        self.finding.location = run.site(site).location.clone();
        self.finding.kernel = Some(KernelContext { work_item, checked_on, ..launch });
        self
    }

    pub fn by_item(self, item: &Item, site: u32) -> Fault {
        let mut fault = self.by(item.worker().run, site, item.global_id());
        fault.finding.kernel_stack = call_stack::frames(item, fault.finding.location.as_ref());
        fault
    }

    pub fn at(run: &Run, kind: Kind, site: u32, work_item: [u64; 3], message: String) -> Fault {
        Fault::new(kind, message).by(run, site, work_item)
    }

    pub fn of(item: &Item, kind: Kind, site: u32, message: String) -> Fault {
        Fault::new(kind, message).by_item(item, site)
    }
}
