//! Chooses where a launch runs, and has the engine take the device's place.

pub mod capture;
mod compare;
pub mod debugging;
mod deferred;
pub mod difference;
pub mod event;
mod group_size;
pub mod host;
mod job;
pub mod memory;
mod pager;
mod pause;
pub mod plan;
pub mod rules;
mod snapshot;
mod verdict;
mod window;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;
use clgdb_capture::Place;
use clgdb_engine::Unsupported;
use clgdb_files::inject;
use clgdb_files::tally::Counter;
use clgdb_model::finding::{Finding, KernelContext, Kind, Severity};
use opencl_sys as cl;

pub use deferred::{any_waiting, end_cancelled};
pub use pause::{enqueue_marker, may_wait};
pub use verdict::{at_exit, count_unchecked};

use crate::call::Call;
use crate::config::Wishes;
use crate::driver::trouble;
use crate::process::tally;
use crate::registry::Object;
use crate::stages::Stage;
use crate::track::build::Build;
use crate::track::command_buffer::replay;
use crate::track::{commands, contents};
use event::StandIn;
use pager::Paging;
use pause::{Ending, NoPause, Pause};
use plan::{Plan, Refusal};
use verdict::PendingLaunch;

pub const STAGE: Stage = Stage {
    watches: |entry, _| matches!(entry, Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask),
    run: launch,
};

/// Whether any launch might run on the engine.
pub fn is_possible(wishes: &Wishes) -> bool {
    wishes.directives.is_some() || wishes.settings.uses_engine()
}

/// A launch, before it is known where it runs.
pub struct Candidate {
    pub queue: &'static Object,
    pub device: &'static Object,
    pub kernel: &'static Object,
    pub name: &'static str,
    /// Counts from 1 for each kernel name.
    pub number: u64,
}

impl Candidate {
    /// Its program's build, and its device's place among the targets.
    pub fn build(&self) -> Option<(Arc<Build>, usize)> {
        self.kernel.keeper()?.program()?.build_for(self.device)
    }

    pub fn context(&self) -> KernelContext {
        let device = self.device.device().map_or_else(String::new, |device| device.name.clone());
        KernelContext { name: self.name.into(), device, launch: self.number, work_item: None }
    }
}

fn launch(call: &mut Call) {
    let Some((queue, device, kernel)) = rules::participants(call) else { return };
    let Some(name) = kernel.kernel().map(|kernel| kernel.name) else { return };
    let candidate =
        Candidate { queue, device, kernel, name: name.text, number: name.launches.fetch_add(1, Relaxed) + 1 };
    debugging::renew_directives(call.config);
    let settings = &call.config.settings;
    if settings.narrows_launches() && settings.selects(candidate.name, candidate.number) {
        tally().add(Counter::ChosenLaunches, 1);
    }
    match capture::file_for(call, &candidate) {
        Some(file) => capture::around(call, &candidate, file, |call| place(call, &candidate)),
        None => _ = place(call, &candidate),
    }
    if let Some(launch) =
        call.config.directives.as_ref().and_then(|_| debugging::STEPPED_OFF.with(|launch| launch.take()))
    {
        call.news().stepped_off = Some(launch);
    }
    if !call.succeeds() {
        name.launches.fetch_sub(1, Relaxed);
    }
}

/// Enqueues the launch, and tells where its results come from.
fn place(call: &mut Call, candidate: &Candidate) -> Place {
    let plan = if is_possible(call.config) { choose(call, candidate) } else { Ok(None) };
    let follows_contents = matches!(&plan, Ok(Some(plan)) if plan.checks.has(Kind::Uninitialized));
    let placed = match plan {
        Ok(Some(plan)) => match plan.tolerance {
            Some(tolerance) => {
                compare::run(call, plan, tolerance).map(|()| Some(Place::Device)).map_err(Refusal::Device)
            }
            None => run_on_engine(call, candidate, plan).map(|()| Some(Place::Engine)),
        },
        other => other.map(|_| None),
    };
    match &placed {
        Ok(Some(_)) => {}
        Ok(None) => tally().add(Counter::DeviceLaunches, call.succeeds().into()),
        Err(Refusal::Device(_) | Refusal::NoSource(_)) if !call.succeeds() => {}
        Err(refusal) => report_refusal(call, candidate, refusal),
    }
    if is_possible(call.config) && !matches!(placed, Ok(Some(Place::Engine))) {
        call.proceed();
        commands::set_last_pause(candidate.queue, None);
    }
    if call.succeeds() && (!follows_contents || placed.is_err()) {
        contents::assume_written(call);
    }
    placed.ok().flatten().unwrap_or(Place::Device)
}

fn choose(call: &Call, candidate: &Candidate) -> Result<Option<Plan>, Refusal> {
    let choose = || {
        inject::panic_at("plan");
        Plan::choose(call, candidate)
    };
    catch_unwind(AssertUnwindSafe(choose)).unwrap_or_else(|_| Err(Refusal::of(candidate, internal_error())))
}

fn internal_error() -> Unsupported {
    Unsupported("clgdb had an internal error".into())
}

fn report_refusal(call: &mut Call, candidate: &Candidate, refusal: &Refusal) {
    let context = candidate.context();
    match refusal {
        Refusal::Device(reason) => call.report(verdict::unchecked(&context, reason)),
        Refusal::NoSource(reason) => call.report_for_cause(verdict::unchecked(&context, reason), &reason.0),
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
            return tally().add(Counter::GivenUpLaunches, 1);
        }
    }
    tally().add(Counter::DeviceLaunches, 1);
    tally().add(Counter::UncheckedLaunches, 1);
}

fn run_on_engine(call: &mut Call, candidate: &Candidate, mut plan: Plan) -> Result<(), Refusal> {
    let (mut memory, has_variables) = (plan.memory.clone(), plan.has_variables);
    // A debugger reads the memory without the engine's knowledge.
    memory.paging =
        Paging::of(candidate.name, &plan.launch.range).filter(|_| call.config.directives.is_none());
    let (pending, failure) = (PendingLaunch::new(&plan.context, plan.stack), replay::failure_for_launch());
    let status = failure.clone();
    let on_end = move |ending| {
        match ending {
            Ending::Done => {}
            Ending::Cancelled(code) => _ = status.set(code),
            Ending::GivenUp | Ending::Lost(_) => _ = status.set(cl::CL_OUT_OF_RESOURCES),
        }
        pending.end(&ending, Counter::EngineLaunches);
    };
    let work = move |regions| {
        plan.launch.regions = regions;
        host::run(&plan)
    };
    let waits = event::waits(call).map_err(NoPause::from);
    match waits.and_then(|waits| pause::pause(call, &memory, &waits, work, on_end)) {
        Ok(Pause { first, last }) => {
            event::finish(call, last, StandIn { first, ending: None, is_on_engine: true, failure });
            inject::panic_at("after-launch");
            Ok(())
        }
        // The driver refuses a bad wait list too.
        Err(failure) if has_variables && failure.code != cl::CL_INVALID_EVENT_WAIT_LIST => {
            Err(Refusal::Nowhere(failure.reason))
        }
        Err(failure) => Err(Refusal::Device(failure.go_without(call, |call| call.proceed()))),
    }
}

/// For a panic that has cut a call short, and may have left objects unregistered. A launch that has not
/// taken place is counted as unchecked.
#[cold]
pub fn after_panic(call: &mut Call) {
    trouble::give_up_after_panic();
    let launch = rules::participants(call).filter(|_| !call.is_over() && is_possible(call.config));
    let Some((queue, device, kernel)) = launch else { return };
    let Some(name) = kernel.kernel().map(|kernel| kernel.name.text) else { return };
    let candidate = Candidate { queue, device, kernel, name, number: 0 };
    let refusal = Refusal::of(&candidate, internal_error());
    if !matches!(refusal, Refusal::Nowhere(_)) {
        call.call_driver();
    }
    report_refusal(call, &candidate, &refusal);
}

/// For a stage after this one: the launch that the call is.
pub fn context_of(call: &Call) -> Option<KernelContext> {
    let (queue, device, kernel) = rules::participants(call)?;
    let name = kernel.kernel()?.name;
    Some(Candidate { queue, device, kernel, name: name.text, number: name.launches.load(Relaxed) }.context())
}
