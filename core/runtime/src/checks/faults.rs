//! How a check makes a fault, and has it counted.

use clgdb_files::inject::panic_at;
use clgdb_model::finding::{Finding, KernelContext, Kind};

use super::{Item, Run, Worker};
use crate::findings::Bug;
use crate::launch::Fault;

/// Counts a fault, which is put into words only the first time. Returns the fault that first time.
pub fn count(worker: &Worker, bug: Bug, describe: impl FnOnce() -> Fault) -> Option<Fault> {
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
    if let (Some(fault), Some(hook)) = (count(item.worker(), bug, describe), item.worker().run.on_fault) {
        hook(&fault, bug);
    }
}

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
}
