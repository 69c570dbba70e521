//! Runs a launch whose memory is at hand, and passes on what the engine has to say.

use std::cell::Cell;
use std::io::IsTerminal;

use clgdb_model::finding::{Finding, KernelContext, Kind, Severity};
use clgdb_objects::memory_access::{MemoryAccess, OnEngine};
use clgdb_objects::stack::python;
use clgdb_objects::{Memory, Weak};
use clgdb_runtime::{Aborted, Fault, Host, Region};

use crate::breakpoints::Breakpoints;
use crate::capture::Captures;
use crate::plan::Plan;
use crate::stepper::Stepper;

/// What the engine reports to during one launch.
struct Listener<'a> {
    plan: &'a Plan,
    /// The one that runs the launch. The engine may report a fault on another.
    thread: python::Thread,
    shows_progress: Cell<bool>,
    has_overrun: Cell<bool>,
}

pub struct Runner {
    access: &'static MemoryAccess,
    captures: &'static Captures,
    stepper: Stepper,
}

impl Runner {
    pub fn new(
        access: &'static MemoryAccess,
        breakpoints: &'static Breakpoints,
        captures: &'static Captures,
    ) -> Runner {
        Runner { access, captures, stepper: Stepper::new(breakpoints) }
    }

    /// Tells whether the launch ran to its end.
    pub fn run(&self, plan: &Plan) -> bool {
        let listener = Listener::new(plan);
        let outcome = self.run_for(&listener);
        if let Err(Aborted(reason)) = &outcome {
            let message =
                format!("kernel {} was given up, so its results are incomplete: {reason}", plan.context.name);
            // A refused access explains why a kernel does not end, and one bug gives one finding.
            let severity = if listener.has_overrun.get() { Severity::Note } else { Severity::Error };
            if severity == Severity::Note {
                plan.process.log.warn(&message);
            }
            let finding = Finding { severity, ..Finding::new(Kind::Unsupported, message) };
            listener.fault(Fault { finding, objects: Vec::new() });
        }
        outcome.is_ok()
    }

    /// [`run`](Runner::run) for a launch whose results are not used, so that giving it up is no finding.
    pub fn attempt(&self, plan: &Plan) -> Result<(), Aborted> {
        self.run_for(&Listener::new(plan))
    }

    fn run_for(&self, listener: &Listener) -> Result<(), Aborted> {
        let plan = listener.plan;
        let published = self.publish_copies(plan);
        // SAFETY: the regions are mapped, and stay so until the gate opens.
        let outcome = unsafe {
            match &plan.steppable {
                Some(kernel) => {
                    let _at_hand = self.captures.keep_at_hand(plan);
                    self.stepper.run(plan, kernel, listener.thread, listener)
                }
                None => plan.kernel.run(&plan.launch, listener),
            }
        };
        drop(published);
        listener.clear_progress();
        outcome
    }

    /// While the engine has the memory, the device's copy is stale.
    fn publish_copies(&self, plan: &Plan) -> Vec<OnEngine> {
        let publish = |(object, region): (Weak<Memory>, &Region)| {
            let bytes = region.root_offset..region.root_offset + region.size;
            Some(self.access.lend_to_engine(object.remembered()?, bytes, region.address as u64))
        };
        plan.memory.objects().zip(&plan.launch.regions).filter_map(publish).collect()
    }
}

impl Listener<'_> {
    fn new(plan: &Plan) -> Listener<'_> {
        let (shows_progress, has_overrun) = Default::default();
        Listener { plan, thread: python::Thread::current(), shows_progress, has_overrun }
    }

    fn clear_progress(&self) {
        if self.shows_progress.replace(false) {
            self.plan.process.log.write_to(None, "\r\x1b[K");
        }
    }
}

impl Host for Listener<'_> {
    fn witness(&self) -> Option<&clgdb_runtime::touches::Witness> {
        self.plan.witness.as_deref()
    }

    fn fault(&self, fault: Fault) {
        self.clear_progress();
        self.has_overrun.set(self.has_overrun.get() || fault.finding.kind == Kind::OutOfBounds);
        // The moment to stop for it was inside the work-item.
        if let Some(finding) = self.plan.finding_to_report(self.thread, fault) {
            self.plan.process.reporter.record_and_show(finding, self.plan.stack);
        }
    }

    fn complete(&self, fault: Fault) -> Finding {
        self.plan.complete_for_later(self.thread, fault)
    }

    fn print(&self, text: &[u8]) {
        if !self.plan.is_trial {
            self.clear_progress();
            self.plan.print(text);
        }
    }

    fn progress(&self, groups_done: u64, groups: u64) {
        if std::io::stderr().is_terminal() {
            self.shows_progress.set(true);
            let KernelContext { name, launch, .. } = &self.plan.context;
            let line = format!(
                "clgdb: launch {launch} of {name} on the engine: {groups_done} of {groups} groups done"
            );
            self.plan.process.log.write_to(None, &format!("\r\x1b[K{line}"));
        }
    }
}
