//! One launch under the debugger: its groups in order, and the way back to an earlier one.

mod causes;
pub mod side_run;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clgdb_model::finding::Checks;
use clgdb_model::program::Access;
use clgdb_model::stepping::Id;
use clgdb_runtime::areas::{Area, Storage};
use clgdb_runtime::execution::Strategy;
use clgdb_runtime::findings::{Bug, Findings};
use clgdb_runtime::{Aborted, Fault, Host, Region, Run, Worker, most_threads};

use crate::checkpoints::Checkpoints;
use crate::context::{LaunchContext, SteppableKernel};
use crate::output::{Output, Printed};
use crate::scheduler;
use crate::scheduler::{Edits, Outcome, ProbeAction, ProbeHandler, ProbeHit, Scheduler, StopRequest};

pub use causes::Causes;
pub use side_run::SideRun;

/// Groups with no stop in them go to the optimised kernel if they would take longer than this.
const WORTH_COMPILING: Duration = Duration::from_millis(100);
/// The groups' pace is known once they have run for this long.
const SAMPLE: Duration = Duration::from_millis(10);
/// The optimised kernel runs for about this long before the debugger is listened to again.
const SLICE: Duration = Duration::from_millis(50);
pub const PROGRESS_TIME: Duration = Duration::from_secs(1);

/// The state of a stepped launch that lasts however often its groups run.
pub struct Session<'a> {
    pub context: LaunchContext<'a>,
    pub edits: &'a Edits,
    pub checkpoints: RefCell<Checkpoints>,
    pub causes: Causes,
    pub output: &'a Output<'a>,
}

/// One pass over the launch's groups, from a checkpoint on. The checks start afresh with each.
pub struct Pass<'a> {
    pub worker: Box<Worker<'a>>,
    pub run: Box<Run<'a>>,
    /// The groups that are left.
    pub groups: Range<u64>,
    /// Of the groups that ran with no stop: how many, and how long they took.
    pub pace: (u32, Duration),
}

impl<'a> Pass<'a> {
    pub fn new(context: LaunchContext<'a>, first_group: u64) -> Result<Pass<'a>, Aborted> {
        // SAFETY: the caller of `run` vouches for the memory, and a context lasts no longer than that call.
        let mut run =
            Box::new(unsafe { Run::new(&context.steppable.kernel, context.launch, Strategy::Threads(1)) }?);
        run.on_fault = Some(scheduler::on_fault);
        // SAFETY: the run stays in its box, and is dropped after the worker.
        let worker = Worker::new(unsafe { &*std::ptr::from_ref(&*run) })?;
        Ok(Pass { groups: first_group..run.group_count(), worker, run, pace: Default::default() })
    }

    pub fn regions_only_read(&self) -> Vec<&'a Region> {
        let only_read = |area: &Area<'a>| match area.storage {
            Storage::Region(region) if !area.uses.writes || region.access == Access::ReadOnly => Some(region),
            _ => None,
        };
        self.run.areas.all.iter().filter_map(only_read).collect()
    }

    /// Runs the next group. If it waits for later ones, they all run meanwhile, with no stops.
    pub fn run_next(
        &mut self,
        scheduler: &Scheduler,
        handler: &mut dyn ProbeHandler,
        host: &dyn Host,
    ) -> Result<Outcome, Aborted> {
        let (group, mut since) = (self.groups.next().expect("a group is left"), Instant::now());
        scheduler.run_group(&self.worker, group, handler, |advanced, advance| {
            if !self.groups.is_empty() {
                self.run.run_groups_beside(std::mem::take(&mut self.groups), host, advance)?;
            } else if !advanced {
                let reason = "its work-items wait for memory to change, and no other can change it";
                // The user may change it.
                let may_wait = self.run.idle(since) || scheduler.is_shown();
                return if may_wait { Ok(()) } else { Err(Aborted(reason.into())) };
            }
            since = Instant::now();
            Ok(())
        })
    }

    /// For groups that will run again.
    pub fn tentative(self) -> Pass<'a> {
        self.run.is_tentative.store(true, std::sync::atomic::Ordering::Relaxed);
        self
    }

    pub fn next_group(&self) -> u64 {
        self.groups.start
    }

    pub fn take_findings(&self) -> Findings {
        self.worker.findings.take()
    }

    pub fn finish(self, host: &dyn Host) {
        let Pass { worker, run, .. } = self;
        drop(worker);
        run.finish(host).for_each(|cause| host.fault(cause.fault));
    }
}

impl<'a> Session<'a> {
    /// Runs the next group, or many if none before `quiet_until` can stop and they are slow.
    pub fn advance(
        &self,
        pass: &mut Pass,
        scheduler: &Scheduler,
        handler: &mut dyn ProbeHandler,
        quiet_until: u64,
        is_expected: bool,
    ) -> Result<Outcome, Aborted> {
        self.checkpoints.borrow_mut().offer(pass.next_group(), self.output.printed.get(), is_expected);
        if self.fast_forward(pass, quiet_until)? {
            return Ok(Outcome::Finished);
        }
        let start = Instant::now();
        let outcome = pass.run_next(scheduler, handler, self.output)?;
        pass.pace = (pass.pace.0.saturating_add(1), pass.pace.1 + start.elapsed());
        if outcome == Outcome::Finished {
            pass.run.flush_output(self.output);
        }
        Ok(outcome)
    }

    /// Gives groups to the optimised kernel, on all cores, if their order cannot matter. Tells whether it did.
    fn fast_forward(&self, pass: &mut Pass, until: u64) -> Result<bool, Aborted> {
        let SteppableKernel { kernel, program, .. } = self.context.steppable;
        let (first, (counted, spent)) = (pass.next_group(), pass.pace);
        let each = spent.checked_div(counted).unwrap_or_default().as_secs_f64();
        let is_slow =
            spent > SAMPLE && each * until.saturating_sub(first) as f64 > WORTH_COMPILING.as_secs_f64();
        if !is_slow
            || pass.run.checks != Checks::NONE
            || self.edits.any(|item| (first..until).contains(&self.context.group_of(item)))
        {
            return Ok(false);
        }
        // What the steppable kernel knows of atomics is about the whole program.
        let optimised = program.kernel(&kernel.signature.name, Checks::NONE).ok();
        let Some(optimised) = optimised.filter(|it| !it.accesses.has_atomics) else { return Ok(false) };
        // SAFETY: as in `Pass::new`.
        let run = unsafe { Run::new(&optimised, self.context.launch, Strategy::Threads(most_threads())) }?;
        let generation = || self.context.debugger.generation().load(std::sync::atomic::Ordering::Relaxed);
        let (known, began, mut count) = (generation(), Instant::now(), run.threads as u64);
        while pass.next_group() < until && generation() == known && began.elapsed() < PROGRESS_TIME {
            let (slice, start) = (pass.next_group()..until.min(pass.next_group() + count), Instant::now());
            pass.groups.start = slice.end;
            run.run_groups(slice, self.output)?;
            run.flush_output(self.output);
            count *= if start.elapsed() < SLICE { 2 } else { 1 };
        }
        Ok(true)
    }

    /// Runs `group` from its start with no output, for `handler` to see.
    pub fn rerun(
        &self,
        scheduler: &Scheduler,
        group: u64,
        handler: &mut dyn ProbeHandler,
    ) -> Result<(), Aborted> {
        self.rewind(scheduler, group)?.tentative().run_next(scheduler, handler, self.output).map(drop)
    }

    /// Gives a pass whose next group is `group`, with memory as it is then.
    pub fn rewind(&self, scheduler: &Scheduler, group: u64) -> Result<Pass<'a>, Aborted> {
        let first = self.restore(group)?;
        self.output.printed.set(first.1);
        self.checkpoints.borrow_mut().forget_after(group);
        let mut pass = Pass::new(self.context, first.0)?;
        while pass.next_group() < group && !pass.groups.is_empty() {
            self.advance(&mut pass, scheduler, &mut Replay(self), group, false)?;
        }
        if pass.groups.is_empty() {
            return Err(Aborted("its groups wait for each other, so one cannot be run again alone".into()));
        }
        self.checkpoints.borrow_mut().offer(group, self.output.printed.get(), true);
        Ok(pass)
    }

    /// Puts back the memory of the last checkpoint up to `group`. Gives its group, and its place in the output.
    pub fn restore(&self, group: u64) -> Result<(u64, Printed), Aborted> {
        self.context.require_own_memory()?;
        let checkpoints = self.checkpoints.borrow();
        let checkpoint = checkpoints
            .before(group)
            .ok_or(Aborted("there was no memory for a copy of its buffers".into()))?;
        // SAFETY: the memory is the launch's, and no work-item runs now.
        unsafe { checkpoint.memory.restore() };
        Ok((checkpoint.group, checkpoint.printed))
    }
}

/// Runs the groups on the way to the one that the user asks for. Some may run for the first time.
struct Replay<'s, 'a>(&'s Session<'a>);

impl ProbeHandler for Replay<'_, '_> {
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        Some(Arc::default())
    }

    fn at_probe(&mut self, _: &ProbeHit) -> ProbeAction {
        ProbeAction::Continue
    }

    fn is_consequence(&self, bug: Bug, worker: &Worker) -> bool {
        self.0.has_other_cause(bug, worker)
    }

    fn at_fault(&mut self, fault: &Fault, _: Option<Id>) -> Option<StopRequest> {
        self.0.output.fault(fault.clone());
        None
    }
}
