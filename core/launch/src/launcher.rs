//! The stage that counts each launch, and sends it to the device, to the engine or to both.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clgdb_capture::recording::Recording;
use clgdb_files::inject;
use clgdb_files::tally::Counter;
use clgdb_model::control::History;
use clgdb_model::finding::{Checks, Finding, Kind, Location, Severity};
use clgdb_model::object::ObjectId;
use clgdb_model::stepping::Destination;
use clgdb_objects::commands::{launch_rules, stand_in};
use clgdb_objects::kinds::event::StandIn;
use clgdb_objects::memory_access::MemoryAccess;
use clgdb_objects::tracking::{Observer, Tracker};
use clgdb_objects::{Call, Phase, Stage, lasting};
use clgdb_replay::Scene;
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::atomic_turns::{AtomicTurns, Updates};
use crate::breakpoints::{self, Breakpoints};
use crate::candidate::Candidate;
use crate::capture::{Captures, Source};
use crate::device::{DeviceChecks, Engine};
use crate::group_size::GroupSizes;
use crate::job::{Ending, NoPause, internal_error};
use crate::pager::DenseLaunches;
use crate::pause::{Pause, Pauses};
use crate::plan::{Plan, Planner, Refusal};
use crate::record::{self, Recorder};
use crate::replay::{Recorded, Replayer, Showing};
use crate::runner::Runner;
use crate::verdict::{self, Verdicts};
use crate::{command_buffer, compare, handover, reload, stepper};

pub struct Launcher {
    tracker: &'static Tracker,
    planner: Planner,
    device: DeviceChecks,
    pauses: &'static Pauses,
    captures: &'static Captures,
    runner: Runner,
    verdicts: Verdicts,
    dense_launches: DenseLaunches,
    atomic_turns: AtomicTurns,
    recorder: Recorder,
    reloads: reload::Reloads,
    blames: compare::Blames,
    replayed: Mutex<Option<Showing>>,
}

impl Launcher {
    /// `before_exit` must call [`finish_deferred`](Launcher::finish_deferred). It is registered as an exit handler
    /// when a launch is first left for later, so that it runs before the drivers shut down.
    pub fn new(
        tracker: &'static Tracker,
        access: &'static MemoryAccess,
        before_exit: extern "C" fn(),
    ) -> Launcher {
        let (breakpoints, group_sizes) =
            (lasting(Breakpoints::new(tracker.process, access)), lasting(GroupSizes::default()));
        let pauses = lasting(Pauses::new(tracker, before_exit));
        let captures = lasting(Captures::new(pauses, group_sizes));
        Launcher {
            tracker,
            planner: Planner { breakpoints, group_sizes },
            device: DeviceChecks::new(tracker, before_exit),
            pauses,
            captures,
            runner: Runner::new(access, breakpoints, captures),
            verdicts: Verdicts::new(tracker.process),
            dense_launches: DenseLaunches::default(),
            atomic_turns: AtomicTurns::default(),
            recorder: Recorder::new(tracker.process),
            reloads: reload::Reloads::default(),
            blames: compare::Blames::default(),
            replayed: Mutex::default(),
        }
    }

    pub fn stages(&'static self) -> Vec<Stage> {
        let launches = Stage::new(Phase::Execute, |entry, _| entry.is_launch(), |call| self.launch(call));
        [
            launches,
            self.device.stage(),
            self.atomic_turns.stage(),
            self.recorder.stage(),
            self.runner.counts.stage(),
            breakpoints::watches::stage(self.planner.breakpoints),
        ]
        .into_iter()
        .chain(command_buffer::stages())
        .chain(self.reloads.stages())
        .collect()
    }

    fn launch(&'static self, call: &mut Call) {
        let Some(participants @ (.., kernel)) = launch_rules::participants(call) else { return };
        let (candidate, settings) =
            (Candidate::new(participants, kernel.count_launch()), &call.config.settings);
        if settings.narrows_launches() && settings.selects(candidate.name, candidate.number) {
            call.process.tally.add(Counter::ChosenLaunches, 1);
        }
        breakpoints::renew_directives(call.config);
        match self.captures.file_for(call, &candidate).map(|file| self.captures.draft(call, &candidate, file))
        {
            Some(draft) => {
                self.captures.around(call, &candidate, draft, None, |call| self.record(call, &candidate))
            }
            None => self.record(call, &candidate),
        };
        if let Some(launch) = call.config.has_debugger().then(stepper::take_stepped_off).flatten() {
            call.stop_reasons().stepped_off = Some(launch);
        }
        if !call.succeeds() {
            kernel.uncount_launch();
        }
    }

    /// [`place`](Launcher::place), for a recording or a history if there is one.
    #[inline]
    fn record(&'static self, call: &mut Call, candidate: &Candidate) -> Source {
        const HISTORY_PATIENCE: Duration = Duration::from_millis(250);
        match record::is_on(call.config).then(|| self.recorder.draft(call, candidate)).flatten() {
            Some(draft) => {
                let patience = self.recorder.is_history().then_some(HISTORY_PATIENCE);
                let weak = std::sync::Arc::downgrade(&draft);
                let source = self
                    .captures
                    .around(call, candidate, draft, patience, |call| self.place(call, candidate));
                self.recorder.note_if_late(weak);
                source
            }
            None => self.place(call, candidate),
        }
    }

    /// Enqueues the launch, and tells where its results come from.
    #[inline]
    fn place(&'static self, call: &mut Call, candidate: &Candidate) -> Source {
        if call.config.may_use_engine() {
            return self.offer_to_checks(call, candidate);
        }
        if call.succeeds() {
            call.process.tally.add(Counter::DeviceLaunches, 1);
            self.tracker.assume_written(call);
        }
        Source::Device
    }

    #[inline(never)]
    fn offer_to_checks(&'static self, call: &mut Call, candidate: &Candidate) -> Source {
        let settings = &call.config.settings;
        if !settings.checks_on_device(candidate.device.is_accelerator())
            || !settings.selects(candidate.name, candidate.number)
            || self.planner.breakpoints.wants(candidate, false)
        {
            return self.offer_to_engine(call, candidate);
        }
        self.atomic_turns.take_for_device(call);
        let engine = Engine { planner: &self.planner, pauses: self.pauses, runner: &self.runner };
        let Some(reason) = self.device.launch(call, candidate, engine).err().filter(|_| !call.is_over())
        else {
            return Source::Device;
        };
        call.device_turn = None;
        let place = self.offer_to_engine(call, candidate);
        if call.succeeds() {
            let message = format!("kernel {} cannot be checked on the device: {reason}", candidate.name);
            call.process.log.warn_once(&message, &message);
        }
        place
    }

    fn offer_to_engine(&'static self, call: &mut Call, candidate: &Candidate) -> Source {
        let plan = self.choose(call, candidate);
        let follows_contents = matches!(&plan, Ok(Some(plan)) if plan.checks.has(Kind::Uninitialized));
        let placed = match plan {
            Ok(Some(plan)) => match plan.tolerance {
                Some(tolerance) => {
                    let compared = compare::run(
                        self.pauses,
                        &self.runner,
                        &self.verdicts,
                        &self.blames,
                        call,
                        plan,
                        tolerance,
                    );
                    compared.map(|()| Some(Source::Device)).map_err(Refusal::Device)
                }
                None => self.run_on_engine(call, candidate, plan).map(Some),
            },
            other => other.map(|_| None),
        };
        match &placed {
            Ok(Some(_)) => {}
            Ok(None) => call.process.tally.add(Counter::DeviceLaunches, call.succeeds().into()),
            Err(Refusal::Device(_) | Refusal::NoSource(_)) if !call.succeeds() => {}
            Err(refusal) => report_refusal(call, candidate, refusal),
        }
        if !matches!(placed, Ok(Some(Source::Engine(_)))) {
            call.proceed();
            candidate.queue.set_last_pause(None);
        }
        if call.succeeds() && (!follows_contents || placed.is_err()) {
            self.tracker.assume_written(call);
        }
        placed.ok().flatten().unwrap_or(Source::Device)
    }

    fn choose(&self, call: &Call, candidate: &Candidate) -> Result<Option<Plan>, Refusal> {
        let choose = || {
            inject::panic_at("plan");
            self.planner.choose(call, candidate)
        };
        catch_unwind(AssertUnwindSafe(choose))
            .unwrap_or_else(|_| Err(Refusal::of(candidate, internal_error())))
    }

    fn run_on_engine(
        &'static self,
        call: &mut Call,
        candidate: &Candidate,
        mut plan: Plan,
    ) -> Result<Source, Refusal> {
        let (mut memory, has_variables) = (plan.memory.clone(), plan.device_keeps_up.is_some());
        // A debugger reads the memory without the engine's knowledge.
        memory.paging = self
            .dense_launches
            .paging(candidate.name, &plan.launch.range)
            .filter(|_| !call.config.has_debugger());
        let (pending, failure) = (
            self.verdicts.begin(&plan.context, plan.stack),
            call.shared_failure.cloned().unwrap_or_default(),
        );
        let (status, tally) = (failure.clone(), call.process.tally);
        tally.add(Counter::VirtualLaunches, plan.program.source().device.is_virtual().into());
        let missed = plan.missed_checks();
        // As on a device, a check that only warns is named in the summary alone.
        if !verdict::only_warn(missed) {
            call.process.reporter.record_and_show(verdict::optimised(&plan.context), plan.stack);
        }
        let on_end = move |ending| {
            match ending {
                Ending::Done if missed != Checks::NONE => tally.add_partly_checked(1, missed),
                Ending::Done => {}
                Ending::Cancelled(code) => _ = status.set(code),
                Ending::GivenUp | Ending::Lost(_) => _ = status.set(cl::CL_OUT_OF_RESOURCES),
            }
            pending.end(&ending, Counter::EngineLaunches);
        };
        let native = handover::prepare(call, candidate.kernel, &mut plan);
        let (source, updates) =
            (Source::Engine(plan.launch.trial.clone()), Updates::of(call, &plan, &failure));
        let work = move |regions| {
            plan.launch.regions = regions;
            // A driver may crash if it compiles a kernel while the process ends.
            let native = native.filter(|_| !self.pauses.deferred.is_exiting());
            let take_turn = || updates.map(|updates| self.atomic_turns.take(self.tracker.process, updates));
            handover::try_on_engine(plan, native, take_turn, |plan| self.runner.run(plan))
        };
        let waits = stand_in::waits(call).map_err(NoPause::from);
        match waits.and_then(|waits| self.pauses.pause(call, &memory, &waits, work, on_end)) {
            Ok(Pause { first, last }) => {
                stand_in::finish(call, last, StandIn { first, ending: None, is_on_engine: true, failure });
                inject::panic_at("after-launch");
                Ok(source)
            }
            // The driver refuses a bad wait list too.
            Err(failure) if has_variables && failure.code != cl::CL_INVALID_EVENT_WAIT_LIST => {
                Err(Refusal::Nowhere(failure.reason))
            }
            Err(failure) => Err(Refusal::Device(failure.go_without(call, |call| call.proceed()))),
        }
    }

    /// For a panic that has cut a call short. A launch that has not taken place is counted as unchecked.
    #[cold]
    pub fn after_panic(call: &mut Call) {
        let launch =
            launch_rules::participants(call).filter(|_| !call.is_over() && call.config.may_use_engine());
        let Some(candidate) = launch.map(|participants| Candidate::new(participants, 0)) else { return };
        let refusal = Refusal::of(&candidate, internal_error());
        if !matches!(refusal, Refusal::Nowhere(_)) {
            call.call_driver();
        }
        report_refusal(call, &candidate, &refusal);
    }

    /// Saves the launch that the debugger is in, and tells that it has; or else has the next one saved.
    pub fn capture_on_request(&self, file: PathBuf) -> Result<bool, String> {
        self.captures.on_request(file)
    }

    fn replayer(&self) -> Replayer<'_> {
        Replayer { planner: &self.planner, runner: &self.runner, shown: &self.replayed }
    }

    /// Runs the launches of a capture, a recording or a `.sim` file, with no application and no driver.
    pub fn replay(&self, file: &Path, is_edited: bool) -> Result<(), String> {
        self.replayer().run_file(file, is_edited)
    }

    pub fn history(&self) -> Result<History, String> {
        let replayed = self.replayed.lock().as_ref().and_then(|showing| showing.history.clone());
        replayed.map_or_else(|| Ok(History { parts: self.recorder.parts()?, ..History::default() }), Ok)
    }

    pub fn reload(&self, at: Option<Location>) -> Result<(Vec<ObjectId>, Option<Location>), String> {
        let process = self.tracker.process;
        let replayer = self.replayer();
        let replayed = replayer.edited(at.as_ref())?;
        let (mut programs, moved) =
            self.reloads.reload(process.registry.all(), process.config(), at.as_ref())?;
        let moved_in_replay = replayed.and_then(|(reload, moved)| {
            programs.push(reload());
            moved
        });
        Ok((programs, moved_in_replay.or(moved).or(at)))
    }

    pub fn ready_visit(&'static self, command: u64, destination: Destination) -> Result<(), String> {
        let (process, recording) = (self.tracker.process, Recording::of_parts(&self.history()?.parts)?);
        let command = recording.command(command).ok_or("that launch is no longer in the history")?;
        let mut scene = Scene::of(recording.capture(command)?, &process.config().settings)?;
        let recorded = Recorded { parts: recording.parts.clone(), command: command.clone() };
        *self.runner.visit.lock() = Some(Box::new(move || {
            _ = self
                .replayer()
                .run(&mut scene, Some(recorded), Some(destination))
                .inspect_err(|why| process.log.warn(why));
        }));
        Ok(())
    }

    pub fn pay_visits(&self) {
        self.runner.pay_visits();
    }

    /// Holds an exiting program up for a moment, so that the launches which it has not waited for get checked.
    pub fn finish_deferred(&'static self) {
        self.pauses.deferred.finish_before_exit();
        self.device.finish_before_exit();
    }

    /// The drivers have shut down by now.
    pub fn at_exit(&self) {
        self.verdicts.at_exit();
        self.device.at_exit();
        self.recorder.at_exit();
        self.runner.counts.at_exit(self.tracker.process);
    }

    /// The last thing at exit, when all findings are recorded.
    pub fn leave_debugger(&self) {
        self.planner.breakpoints.at_exit();
    }
}

impl Observer for Launcher {
    fn on_shortage(&self) -> bool {
        self.device.free_memory()
    }

    fn after_failed_commands(&self) {
        self.pauses.deferred.end_cancelled();
    }
}

fn report_refusal(call: &mut Call, candidate: &Candidate, refusal: &Refusal) {
    let context = candidate.context();
    match refusal {
        Refusal::Device(reason) => call.report(verdict::unchecked(&context, reason)),
        Refusal::NoSource(reason) => {
            call.report(Finding { cause: Some(reason.to_string()), ..verdict::unchecked(&context, reason) })
        }
        Refusal::Nowhere(reason) => {
            let message = format!(
                "kernel {} was not run: {reason}; and the device does not have the values that earlier launches \
                 left in the program's variables",
                context.name
            );
            let help = Some("leave all of this program's kernels to the device, with --check host".into());
            let finding = Finding::new(Kind::Unsupported, message);
            let finding = Finding { severity: Severity::Error, kernel: Some(context), help, ..finding };
            call.refuse(cl::CL_OUT_OF_RESOURCES, finding);
            return call.process.tally.add(Counter::GivenUpLaunches, 1);
        }
    }
    verdict::count_unchecked(call.process);
}
