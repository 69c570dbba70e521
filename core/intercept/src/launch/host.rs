//! Runs a launch whose memory is at hand, and passes on what the engine has to say.

use std::cell::Cell;
use std::io::IsTerminal;

use clgdb_engine::{Aborted, Fault, Host, Region};
use clgdb_model::finding::{Finding, KernelContext, Kind, Severity};

use super::capture::AtHand;
use super::debugging;
use super::plan::Plan;
use crate::debugger::host_copies::OnEngine;
use crate::stack::python;
use crate::{registry, report};

struct Process<'a> {
    plan: &'a Plan,
    /// The one that runs the launch. The engine may report a fault on another.
    thread: python::Thread,
    shows_progress: Cell<bool>,
    has_overrun: Cell<bool>,
}

/// Tells whether the launch ran to its end.
pub fn run(plan: &Plan) -> bool {
    let process = Process {
        plan,
        thread: python::Thread::current(),
        shows_progress: Cell::new(false),
        has_overrun: Cell::new(false),
    };
    let published = publish_copies(plan);
    // SAFETY: the regions are mapped, and stay so until the gate opens.
    let outcome = unsafe {
        match &plan.steppable {
            Some(kernel) => {
                let _at_hand = AtHand::keep(plan);
                debugging::run(plan, kernel, process.thread, &process)
            }
            None => plan.kernel.run(&plan.launch, &process),
        }
    };
    drop(published);
    process.clear_progress();
    if let Err(Aborted(reason)) = &outcome {
        let message =
            format!("kernel {} was given up, so its results are incomplete: {reason}", plan.context.name);
        // A refused access explains why a kernel does not end, and one bug gives one finding.
        let severity = if process.has_overrun.get() { Severity::Note } else { Severity::Error };
        if severity == Severity::Note {
            report::warn(&message);
        }
        let finding = Finding { severity, ..Finding::new(Kind::Unsupported, message) };
        process.fault(Fault { finding, objects: Vec::new() });
    }
    outcome.is_ok()
}

/// While the engine has the memory, the device's copy is stale.
fn publish_copies(plan: &Plan) -> Vec<OnEngine> {
    let publish = |(object, region): (registry::ObjectRef, &Region)| {
        let bytes = region.root_offset..region.root_offset + region.size;
        Some(OnEngine::new(object.record()?, bytes, region.address as u64))
    };
    plan.memory.objects().zip(&plan.launch.regions).filter_map(publish).collect()
}

/// Adds what only the host knows to one of the engine's findings.
pub fn complete(plan: &Plan, fault: Fault) -> Finding {
    complete_for(python::Thread::current(), plan, fault)
}

/// The same, on any thread, while `thread` runs the launch.
pub fn complete_for(thread: python::Thread, plan: &Plan, Fault { mut finding, objects }: Fault) -> Finding {
    let work_item = finding.kernel.and_then(|kernel| kernel.work_item);
    finding.kernel = Some(KernelContext { work_item, ..plan.context.clone() });
    finding.stack = python::Traceback::of(thread, plan.stack).and_then(|it| it.frames()).unwrap_or_default();
    for id in objects {
        let object =
            plan.memory.objects().find(|object| object.id == id).and_then(registry::ObjectRef::record);
        finding.related.extend(
            object
                .and_then(|object| object.created())
                .map(|stack| stack.related(format!("{id} was created here"))),
        );
    }
    finding
}

impl Process<'_> {
    fn clear_progress(&self) {
        if self.shows_progress.replace(false) {
            report::write_to(None, "\r\x1b[K");
        }
    }
}

impl Host for Process<'_> {
    fn fault(&self, fault: Fault) {
        self.clear_progress();
        self.has_overrun.set(self.has_overrun.get() || fault.finding.kind == Kind::OutOfBounds);
        // The moment to stop for it was inside the work-item.
        report::record_and_show(complete_for(self.thread, self.plan, fault), self.plan.stack);
    }

    /// Through C's own stream, to keep its order with what the application has printed.
    fn print(&self, text: &[u8]) {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        if self.plan.is_trial {
            return;
        }
        self.clear_progress();
        // SAFETY: the text is valid, and the stream is libc's.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }

    fn progress(&self, groups_done: u64, groups: u64) {
        if std::io::stderr().is_terminal() {
            self.shows_progress.set(true);
            let KernelContext { name, launch, .. } = &self.plan.context;
            let line = format!(
                "clgdb: launch {launch} of {name} on the engine: {groups_done} of {groups} groups done"
            );
            report::write_to(None, &format!("\r\x1b[K{line}"));
        }
    }
}
