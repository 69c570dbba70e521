//! `--compare`: runs a launch on the engine, takes its results back, and then lets the device run it.

mod rerun;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock};

use clgdb_capture::Capture;
use clgdb_files::tally::Counter;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::Related;
use clgdb_model::text::byte_size;
use clgdb_objects::Call;
use clgdb_objects::commands::stand_in;
use clgdb_replay::difference::{self, Side, Tolerance};
use clgdb_replay::{Scene, blame};
use clgdb_runtime::{Region, Snapshot};
use parking_lot::Mutex;
use rerun::OnDevice;

use crate::capture;
use crate::job::{Ending, NoPause};
use crate::layout::Layout;
use crate::pause::Pauses;
use crate::plan::Plan;
use crate::runner::Runner;
use crate::verdict::{Verdicts, unchecked};

/// The launch as the engine ran it, the memory that it left, and its start if that was kept.
type Trial = (Plan, Snapshot, Option<Capture>);

/// For each kernel that has had a mismatch, whose fault that was. Finding out takes several builds.
#[derive(Default)]
pub struct Blames(Mutex<Vec<(std::sync::Weak<clgdb_runtime::Kernel>, Arc<blame::Blame>)>>);

/// After an error the call has gone to the device alone, or has failed.
pub fn run(
    pauses: &'static Pauses,
    runner: &'static Runner,
    verdicts: &'static Verdicts,
    blames: &'static Blames,
    call: &mut Call,
    mut plan: Plan,
    tolerance: f64,
) -> Result<(), Unsupported> {
    // The engine's writes to system memory could not be taken back.
    if plan.memory.has_system_pointer() {
        call.proceed();
        return Err(Unsupported::new("--compare cannot save the system memory that it uses"));
    }
    plan.launch.reaches_host_memory = false;
    plan.is_trial = true;
    let local_size_was_open = call.word("local_work_size") == Some(0);
    let (memory, trial) = (plan.memory.clone(), Arc::new(OnceLock::new()));
    let (tried, context) = (trial.clone(), plan.context.clone());
    let pending = verdicts.begin(&context, plan.stack);
    let work = move |regions| {
        try_on_engine(runner, plan, regions).map(|outcome| tried.get_or_init(|| outcome)).is_some()
    };
    let on_end = move |ending| pending.end(&ending, Counter::ComparedLaunches);
    let waits = stand_in::waits(call).map_err(NoPause::from);
    let before = waits.and_then(|waits| pauses.pause(call, &memory, &waits, work, on_end));
    let before = before.map_err(|failure| failure.go_without(call, |call| call.proceed()))?;
    let device = call.queue().and_then(|queue| {
        Some(OnDevice { context: queue.context()?.handle(), device: queue.device()?.handle() })
    });
    let engines = trial.clone();
    let compare = move |regions: Vec<Region>| {
        let blame = |trial: &Trial| blames.find(trial, &device?, Tolerance::relative(tolerance));
        trial.get().inspect(|trial| {
            report_difference(trial, &regions, Tolerance::relative(tolerance), local_size_was_open, || {
                blame(trial)
            })
        });
        true
    };
    let (process, stack) = (call.process, call.stack);
    let not_compared = move |reason: &Unsupported| {
        process.reporter.record_and_show(unchecked(&context, reason), stack);
        process.tally.add(Counter::UncheckedLaunches, 1);
    };
    let follow = |call: &mut Call, launched| {
        let tell = not_compared.clone();
        let on_end = move |ending| match ending {
            Ending::Lost(reason) => tell(&reason),
            Ending::Cancelled(code) if engines.get().is_some() => {
                tell(&Unsupported::new(format!("it failed on the device, with status {code}")))
            }
            _ => {}
        };
        let after = pauses.pause(call, &memory.read_only(), &[launched], compare, on_end);
        Some(after.map_err(|failure| not_compared(&failure.reason)).ok()?.last)
    };
    stand_in::surround(call, &[before.last.handle()], |call| call.proceed(), follow);
    Ok(())
}

fn try_on_engine(runner: &Runner, mut plan: Plan, regions: Vec<Region>) -> Option<Trial> {
    let layout = Layout::of(&regions);
    plan.launch.regions = regions;
    // SAFETY: the regions are valid during a pause.
    let mut copy = match unsafe { Snapshot::take(&layout.stretches) } {
        Ok(copy) => copy,
        Err(_) => {
            let size = layout.stretches.iter().map(|stretch| stretch.len() as u64).sum();
            let reason = format!("there is no room for {}", byte_size(size));
            plan.process.reporter.submit(unchecked(&plan.context, &Unsupported::new(reason)), plan.stack);
            return None;
        }
    };
    // SAFETY: as above.
    let start = unsafe { capture::of_plan(&plan) }.and_then(Result::ok);
    // The device must find the memory as it was, whatever happens.
    let has_ended = catch_unwind(AssertUnwindSafe(|| runner.run(&plan)));
    // SAFETY: as above. Only memory that the kernel has just written is written.
    unsafe { copy.exchange() };
    has_ended.unwrap_or_else(|panic| resume_unwind(panic)).then_some((plan, copy, start))
}

impl Blames {
    fn find(
        &self,
        (plan, _, start): &Trial,
        device: &OnDevice,
        tolerance: Tolerance,
    ) -> Option<Arc<blame::Blame>> {
        if let Some((_, known)) =
            self.0.lock().iter().find(|(kernel, _)| kernel.as_ptr() == Arc::as_ptr(&plan.kernel))
        {
            return Some(known.clone());
        }
        // A launch that runs again would change the program's variables once more.
        let mut start = start.clone().filter(|_| plan.device_keeps_up.is_none())?;
        start.files =
            clgdb_capture::sources::gather(&start.manifest.program, &start.manifest.include_folders);
        let blame =
            Arc::new(blame::investigate(&Scene::new(start, plan.program.clone()).ok()?, device, tolerance));
        self.0.lock().push((Arc::downgrade(&plan.kernel), blame.clone()));
        Some(blame)
    }
}

fn report_difference(
    (plan, on_engine, _): &Trial,
    regions: &[Region],
    tolerance: Tolerance,
    local_size_was_open: bool,
    blame: impl FnOnce() -> Option<Arc<blame::Blame>>,
) {
    let Ok(interface) = plan.program.interface() else { return };
    let Some(signature) = interface.kernel(&plan.context.name) else { return };
    let layout = Layout::of(regions);
    let side = |memory| Side {
        signature,
        arguments: &plan.launch.arguments,
        views: &layout.views,
        memory,
        before: None,
    };
    // SAFETY: the regions are valid during a pause.
    let sides = [side(unsafe { layout.memory() }), side(on_engine.contents().collect())];
    let found = difference::in_arguments(&sides, tolerance);
    let Some(mut fault) = difference::fault(signature, &found, blame::WHOSE, tolerance, local_size_was_open)
    else {
        return;
    };
    if let Some(blame) = blame() {
        let finding = &mut fault.finding;
        finding.detail.get_or_insert_default().extend(blame.evidence.iter().map(|line| format!("{line}\n")));
        finding.related.extend(blame.location.clone().map(|at| Related {
            label: "the line to look at".into(),
            location: Some(at),
            stack: Vec::new(),
        }));
        finding.help = blame.help.clone().or(finding.help.take());
    }
    plan.process.reporter.submit(plan.complete(fault), plan.stack);
}
