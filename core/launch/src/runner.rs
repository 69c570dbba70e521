//! Runs a launch whose memory is at hand, and passes on what the engine has to say.

use std::cell::Cell;
use std::io::IsTerminal;

use crate::counts::Counts;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::counts::{Counters, Totals};
use clgdb_model::finding::{Checks, Finding, KernelContext, Kind, Severity};
use clgdb_model::stepping::Destination;
use clgdb_objects::memory_access::{MemoryAccess, OnEngine};
use clgdb_objects::stack::python;
use clgdb_objects::{Memory, Program, Weak};
use clgdb_runtime::execution::Selection;
use clgdb_runtime::{Aborted, Fault, Host, MemoryShape, Region};
use parking_lot::Mutex;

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
    counts: &'a Counts,
}

pub struct Runner {
    access: &'static MemoryAccess,
    captures: &'static Captures,
    stepper: Stepper,
    breakpoints: &'static Breakpoints,
    pub counts: Counts,
    /// The replay that `cl why ... go` has readied.
    pub visit: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Runner {
    pub fn new(
        access: &'static MemoryAccess,
        breakpoints: &'static Breakpoints,
        captures: &'static Captures,
    ) -> Runner {
        Runner {
            access,
            captures,
            stepper: Stepper::new(breakpoints),
            breakpoints,
            counts: Counts::default(),
            visit: Mutex::default(),
        }
    }

    /// Tells whether the launch ran to its end.
    pub fn run(&self, plan: &Plan) -> bool {
        let listener = Listener::new(plan, &self.counts);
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
        self.run_for(&Listener::new(plan, &self.counts))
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
                None => run_sample(plan, listener).map(|()| None),
            }
        };
        drop(published);
        listener.clear_progress();
        if outcome.is_ok() && plan.counting.is_some() && plan.steppable.is_none() {
            self.counts.note_launch();
        }
        let Some(destination) = outcome? else { return Ok(()) };
        // One visit gives way to the next.
        if plan.is_visit() && self.visit.lock().is_some() {
            return Ok(());
        }
        self.pay_visits();
        self.run_for(&Listener::new(
            &self.renewed(plan, destination).map_err(|why| Aborted(why.to_string()))?,
            &self.counts,
        ))
    }

    pub fn pay_visits(&self) {
        while let Some(visit) = { self.visit.lock().take() } {
            visit();
        }
    }

    /// The same launch, with its program's latest build.
    fn renewed(&self, plan: &Plan, destination: Destination) -> Result<Plan, Unsupported> {
        let build =
            plan.program_id.and_then(|id| plan.process.registry.by_id(id)).and_then(Program::latest_build);
        let latest = build.and_then(|build| {
            let target =
                build.targets.iter().find(|target| *target.device == plan.program.source().device)?;
            Some(build.on_engine(target))
        });
        let program = latest.transpose()?.unwrap_or_else(|| plan.program.clone());
        let steppable = self.breakpoints.steppable(&program, &plan.context.name, plan.checks)?;
        let kernel = steppable
            .as_ref()
            .map_or_else(|| program.kernel(&plan.context.name, plan.checks), |it| Ok(it.kernel.clone()))?;
        Ok(Plan { program, kernel, steppable, destination: Some(destination), ..plan.clone() })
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

/// Runs the launch, with its checks in the groups that `groups` chooses.
///
/// # Safety
/// As for [`Kernel::run`](clgdb_runtime::Kernel::run).
unsafe fn run_sample(plan: &Plan, listener: &Listener) -> Result<(), Aborted> {
    let (settings, launch) = (&plan.process.config().settings, &plan.launch);
    // Groups that may wait for each other cannot run apart.
    let sample = settings.groups.filter(|_| plan.checks != Checks::NONE && !plan.kernel.accesses.may_acquire);
    let unchecked = sample.and_then(|_| plan.program.kernel(&plan.context.name, Checks::NONE).ok());
    // SAFETY: the caller's promise.
    unsafe {
        let Some((sample, unchecked)) = sample.zip(unchecked) else {
            return plan.kernel.run(launch, listener);
        };
        let chosen = sample.among(launch.range.groups().iter().product(), settings.schedule.unwrap_or(0));
        plan.kernel.run_some(launch, Selection::Only(&Vec::from_iter(chosen.iter().copied())), listener)?;
        unchecked.run_some(launch, Selection::Except(&chosen), listener)
    }
}

impl<'a> Listener<'a> {
    fn new(plan: &'a Plan, counts: &'a Counts) -> Listener<'a> {
        let (shows_progress, has_overrun) = Default::default();
        Listener { plan, thread: python::Thread::current(), shows_progress, has_overrun, counts }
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

    fn memory_shape(&self) -> MemoryShape {
        self.plan.counting.unwrap_or_default()
    }

    fn counted(&self, counters: &Counters, totals: &[Totals]) {
        self.plan.counting.inspect(|_| self.counts.add(counters, totals));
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
