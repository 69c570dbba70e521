//! One launch under the debugger: its groups in order, and the way back to an earlier one.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clgdb_files::inject::panic_at;
use clgdb_model::finding::Checks;
use clgdb_model::program::Access;
use clgdb_model::stepping::{Id, Items};
use clgdb_runtime::execution::Strategy;
use clgdb_runtime::findings::{Bug, Findings};
use clgdb_runtime::panics::contained;
use clgdb_runtime::places::{Place, Storage};
use clgdb_runtime::{Aborted, Fault, Host, Item, Launch, Region, Run, Worker, pool};

use super::causes::Causes;
use super::checkpoints::Checkpoints;
use super::director::{At, Cue, Director, Halt};
use super::edits::{self, Edits};
use super::live::Live;
use super::output::Output;
use super::stage::{self, Outcome, Stage};
use super::{Debugger, Ending, Setting, SteppableKernel, survey};

/// Groups with no stop in them go to the optimised kernel if they would take longer than this.
const WORTH_COMPILING: Duration = Duration::from_millis(400);
/// The optimised kernel runs for about this long before the debugger is listened to again.
const SLICE: Duration = Duration::from_millis(50);
const PROGRESS_TIME: Duration = Duration::from_secs(1);

pub struct Session<'a> {
    pub setting: Setting<'a>,
    pub edits: &'a Edits,
    pub checkpoints: RefCell<Checkpoints>,
    pub causes: Causes,
    pub output: &'a Output<'a>,
}

/// One pass over the launch's groups, from a checkpoint on. The checks start afresh with each.
pub struct Pass<'a> {
    worker: Box<Worker<'a>>,
    run: Box<Run<'a>>,
    /// The groups that are left.
    groups: Range<u64>,
    /// Of the groups that ran with no stop: how many, and how long they took.
    pace: (u32, Duration),
}

/// Runs a launch to its end, with all the stops that the debugger asks for. It never panics.
///
/// # Safety
/// As for [`Kernel::run`](clgdb_runtime::Kernel::run). Only one launch may be stepped at a time.
pub unsafe fn run(
    kernel: &SteppableKernel,
    launch: &Launch,
    host: &dyn Host,
    debugger: &dyn Debugger,
) -> Result<Ending, Aborted> {
    let _mode = kernel.kernel.enter_float_mode();
    let setting =
        Setting { steppable: kernel, library: &kernel.library, kernel: kernel.function, launch, debugger };
    contained(|| run_session(setting, host))
}

fn run_session(setting: Setting, host: &dyn Host) -> Result<Ending, Aborted> {
    panic_at("engine-start");
    let debugger = setting.debugger;
    // SAFETY: it has no arguments, and cannot fail.
    debugger.record().thread.store(unsafe { libc::gettid() } as u64, std::sync::atomic::Ordering::Relaxed);
    let (edits, output) = (Edits::default(), Output::new(host));
    let pass = Pass::new(setting, 0)?;
    let memory = edits::global_memory(&pass.run).filter(|_| setting.require_own_memory().is_ok()).collect();
    let only_read = pass.regions_only_read();
    // SAFETY: the caller of `run` vouches for the memory.
    let checkpoints = unsafe { Checkpoints::new(memory) }.into();
    let session = Session { setting, edits: &edits, checkpoints, causes: Causes::default(), output: &output };
    let stage = Stage::new(setting, &edits)?;
    let mut live = Live::new(&session);
    let outcome = survey::offering(&session, || contained(|| session.perform(pass, &stage, &mut live)));
    for edited in edits.in_global_memory() {
        if let Some(region) = only_read.iter().find(|region| region.holds(&edited)) {
            // SAFETY: the bytes are the launch's, and no work-item runs any more.
            let bytes = unsafe { std::slice::from_raw_parts(edited.start as *const u8, edited.len()) };
            debugger.keep_edit(region, (edited.start - region.address) as u64, bytes);
        }
    }
    let keeps_thread =
        debugger.directives().is_some_and(|directives| directives.stepping.keep_stepped_thread);
    stage.dismiss(live.stepped_off.filter(|_| keeps_thread));
    Item::forget_current();
    outcome.map(|()| if live.stepped_off.is_some() { Ending::SteppedOff } else { Ending::Unwatched })
}

impl<'a> Pass<'a> {
    pub fn new(setting: Setting<'a>, first_group: u64) -> Result<Pass<'a>, Aborted> {
        // SAFETY: the caller of `run` vouches for the memory, and a setting lasts no longer than that call.
        let mut run =
            Box::new(unsafe { Run::new(&setting.steppable.kernel, setting.launch, Strategy::Threads(1)) }?);
        run.on_fault = Some(stage::on_fault);
        // SAFETY: the run stays in its box, and is dropped after the worker.
        let worker = Worker::new(unsafe { &*std::ptr::from_ref(&*run) })?;
        Ok(Pass { groups: first_group..run.group_count(), worker, run, pace: Default::default() })
    }

    fn regions_only_read(&self) -> Vec<&'a Region> {
        let only_read = |place: &Place<'a>| match place.storage {
            Storage::Region(region) if !place.uses.writes || region.access == Access::ReadOnly => {
                Some(region)
            }
            _ => None,
        };
        self.run.places.all.iter().filter_map(only_read).collect()
    }

    /// Runs the next group. If it waits for later ones, they all run meanwhile, with no stops.
    pub fn run_next(
        &mut self,
        stage: &Stage,
        director: &mut dyn Director,
        host: &dyn Host,
    ) -> Result<Outcome, Aborted> {
        let (group, mut since) = (self.groups.next().expect("a group is left"), Instant::now());
        stage.run_group(&self.worker, group, director, |advanced, advance| {
            if !self.groups.is_empty() {
                self.run.run_groups_beside(std::mem::take(&mut self.groups), host, advance)?;
            } else if !advanced {
                let reason = "its work-items wait for memory to change, and no other can change it";
                // The user may change it.
                let may_wait = self.run.idle(since) || stage.is_shown();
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

    fn finish(self, host: &dyn Host) {
        let Pass { worker, run, .. } = self;
        drop(worker);
        run.finish(host).for_each(|cause| host.fault(cause.fault));
    }
}

impl<'a> Session<'a> {
    fn perform(&self, mut pass: Pass<'a>, stage: &Stage, live: &mut Live) -> Result<(), Aborted> {
        pass.worker.publish_variables();
        let mut last_told = Instant::now();
        let outcome = loop {
            live.listen(None);
            if pass.groups.is_empty() {
                break Ok(());
            }
            let (group, stops) = (pass.next_group(), live.remaining_stops());
            let next_stop = stops.map(|stops| {
                stops.iter().filter_map(|items| self.group_with(*items)).filter(|at| *at >= group).min()
            });
            let quiet_until = next_stop.map_or(group, |next| next.unwrap_or(pass.groups.end));
            let is_expected = live.expects(|items| self.group_with(items) == Some(group));
            match self.advance(&mut pass, stage, live, quiet_until, is_expected) {
                Ok(Outcome::Finished) => {}
                Ok(Outcome::Abandoned) => {
                    pass = self.travel(stage, live)?;
                    last_told = Instant::now();
                }
                Err(aborted) => break Err(aborted),
            }
            if live.take_has_stopped() {
                (last_told, pass.pace) = (Instant::now(), Default::default());
            } else if last_told.elapsed() > PROGRESS_TIME {
                last_told = Instant::now();
                self.output.progress(pass.next_group(), pass.run.group_count());
            }
        };
        pass.finish(self.output);
        outcome
    }

    fn group_with(&self, items: Items) -> Option<u64> {
        match items {
            _ if items.outside(&self.setting.launch.range).is_some() => None,
            Items::Item(id) => Some(self.setting.group_of(id)),
            Items::Group(id) => Some(self.setting.group_index(id)),
            Items::First | Items::All => None,
        }
    }

    /// Runs the next group, or many if none before `quiet_until` can stop and they are slow.
    fn advance(
        &self,
        pass: &mut Pass,
        stage: &Stage,
        director: &mut dyn Director,
        quiet_until: u64,
        is_expected: bool,
    ) -> Result<Outcome, Aborted> {
        self.checkpoints.borrow_mut().offer(pass.next_group(), self.output.printed.get(), is_expected);
        if self.hurry(pass, quiet_until)? {
            return Ok(Outcome::Finished);
        }
        let start = Instant::now();
        let outcome = pass.run_next(stage, director, self.output)?;
        pass.pace = (pass.pace.0.saturating_add(1), pass.pace.1 + start.elapsed());
        if outcome == Outcome::Finished {
            pass.run.flush_output(self.output);
        }
        Ok(outcome)
    }

    /// Gives groups to the optimised kernel, on all cores, if their order cannot matter. Tells whether it did.
    fn hurry(&self, pass: &mut Pass, until: u64) -> Result<bool, Aborted> {
        let SteppableKernel { kernel, program, .. } = self.setting.steppable;
        let (first, (counted, spent)) = (pass.next_group(), pass.pace);
        let each = spent.checked_div(counted).unwrap_or_default().as_secs_f64();
        let is_slow =
            spent > SLICE && each * until.saturating_sub(first) as f64 > WORTH_COMPILING.as_secs_f64();
        if !is_slow
            || pass.run.checks != Checks::NONE
            || self.edits.any(|item| (first..until).contains(&self.setting.group_of(item)))
        {
            return Ok(false);
        }
        // What the steppable kernel knows of atomics is about the whole program.
        let optimised = program.kernel(&kernel.signature.name, Checks::NONE).ok();
        let Some(optimised) = optimised.filter(|it| !it.accesses.has_atomics) else { return Ok(false) };
        // SAFETY: as in `Pass::new`.
        let run = unsafe { Run::new(&optimised, self.setting.launch, Strategy::Threads(pool::size())) }?;
        let generation = || self.setting.debugger.generation().load(std::sync::atomic::Ordering::Relaxed);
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

    /// Carries out the user's order to go elsewhere. Gives the pass that leads there.
    fn travel(&self, stage: &Stage, live: &mut Live) -> Result<Pass<'a>, Aborted> {
        let order = live.order.take().expect("only an order gives a live group up");
        let heading = order.plan(self, stage)?;
        let pass = self.rewind(stage, self.setting.group_of(heading.item))?;
        pass.worker.publish_variables();
        live.head_for(heading);
        Ok(pass)
    }

    /// Runs `group` from its start with no output, for `director` to see.
    pub fn rehearse(&self, stage: &Stage, group: u64, director: &mut dyn Director) -> Result<(), Aborted> {
        self.rewind(stage, group)?.tentative().run_next(stage, director, self.output).map(drop)
    }

    /// Gives a pass whose next group is `group`, with memory as it is then.
    fn rewind(&self, stage: &Stage, group: u64) -> Result<Pass<'a>, Aborted> {
        let first = self.restore(group)?;
        self.output.printed.set(first.1);
        self.checkpoints.borrow_mut().forget_after(group);
        let mut pass = Pass::new(self.setting, first.0)?;
        while pass.next_group() < group && !pass.groups.is_empty() {
            self.advance(&mut pass, stage, &mut Replay(self), group, false)?;
        }
        if pass.groups.is_empty() {
            return Err(Aborted("its groups wait for each other, so one cannot be run again alone".into()));
        }
        self.checkpoints.borrow_mut().offer(group, self.output.printed.get(), true);
        Ok(pass)
    }

    /// Puts back the memory of the last checkpoint up to `group`. Gives its group, and its place in the output.
    pub fn restore(&self, group: u64) -> Result<(u64, super::output::Printed), Aborted> {
        self.setting.require_own_memory()?;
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

impl Director for Replay<'_, '_> {
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        Some(Arc::default())
    }

    fn at_probe(&mut self, _: &At) -> Cue {
        Cue::Pass
    }

    fn excuses(&self, bug: Bug, worker: &Worker) -> bool {
        self.0.has_other_cause(bug, worker)
    }

    fn at_fault(&mut self, fault: &Fault, _: Option<Id>) -> Option<Halt> {
        self.0.output.fault(fault.clone());
        None
    }
}
