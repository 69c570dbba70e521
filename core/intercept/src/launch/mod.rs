//! Chooses where a launch runs, and has the engine take the device's place.

pub mod capture;
mod compare;
pub mod debugging;
pub mod difference;
pub mod event;
pub mod host;
pub mod memory;
mod pause;
pub mod plan;
pub mod rules;
mod snapshot;
mod window;

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;
use clgdb_capture::Place;
use clgdb_engine::Unsupported;
use clgdb_model::finding::{Finding, KernelContext, Kind};
use clgdb_model::program::Access;
use clgdb_model::report::Counter;

pub use pause::{any_waiting, may_wait};

use crate::call::Call;
use crate::config::Wishes;
use crate::process::tally;
use crate::publish::Field;
use crate::registry::Object;
use crate::stages::Stage;
use crate::track::{self, access};
use event::StandIn;
use pause::{NoPause, Pause};
use plan::Plan;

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
    if let Some(launch) = call.config.directives.as_ref().and_then(|_| debugging::STEPPED_OFF.take()) {
        call.news().stepped_off = Some(launch);
    }
    if !call.succeeds() {
        name.launches.fetch_sub(1, Relaxed);
    }
}

/// Enqueues the launch, and tells where its results come from.
fn place(call: &mut Call, candidate: &Candidate) -> Place {
    let plan = if is_possible(call.config) { Plan::choose(call, candidate) } else { Ok(None) };
    let follows_contents = matches!(&plan, Ok(Some(plan)) if plan.checks.has(Kind::Uninitialized));
    let settings = &call.config.settings;
    let tolerance =
        settings.compare.tolerance().filter(|_| settings.selects(candidate.name, candidate.number));
    let placed = match (plan, tolerance) {
        (Ok(Some(plan)), Some(tolerance)) => {
            compare::run(call, plan, tolerance).map(|()| Counter::ComparedLaunches)
        }
        (Ok(Some(plan)), None) => run_on_engine(call, plan).map(|()| Counter::EngineLaunches),
        (other, _) => other.map(|_| Counter::DeviceLaunches),
    };
    let counter = *placed.as_ref().unwrap_or(&Counter::DeviceLaunches);
    if call.succeeds() {
        tally().add(counter, 1);
        if let Err(reason) = &placed {
            call.report(unsupported(&candidate.context(), reason));
        }
        if (!follows_contents || placed.is_err()) && track::memory::any_followed() {
            assume_written(call);
        }
    }
    if counter == Counter::EngineLaunches { Place::Engine } else { Place::Device }
}

/// After an error the call has gone to the device, or has failed.
fn run_on_engine(call: &mut Call, mut plan: Plan) -> Result<(), Unsupported> {
    let has_variables = plan.program.interface()?.has_program_variables;
    let (memory, waits) = (plan.memory.clone(), event::waits(call));
    let work = move |regions| {
        plan.launch.regions = regions;
        host::run(&plan);
    };
    match waits.map_err(NoPause::from).and_then(|waits| pause::pause(call, &memory, &waits, work)) {
        Ok(Pause { first, last }) => {
            event::finish(call, last, StandIn { first: first.into(), ending: None, is_on_engine: true });
            Ok(())
        }
        // The device has another copy of the variables, and would give wrong results.
        Err(failure) if has_variables => {
            call.finish_with(failure.code);
            Err(failure.reason)
        }
        Err(failure) => Err(failure.go_without(call, |call| call.proceed())),
    }
}

/// A cast can take `const` away, so only its flags keep a buffer from being written.
fn assume_written(call: &Call) {
    for used in access::uses(call).into_iter().filter(|used| used.object.kernel_access() != Access::ReadOnly)
    {
        used.object.mark_written(0..used.object.record.size.get());
    }
}

fn unsupported(context: &KernelContext, reason: &Unsupported) -> Finding {
    let message = format!("kernel {} ran on the device, unchecked: {reason}", context.name);
    Finding { kernel: Some(context.clone()), ..Finding::new(Kind::Unsupported, message) }
}

/// For a stage after this one: the launch that the call is.
pub fn context_of(call: &Call) -> Option<KernelContext> {
    let (queue, device, kernel) = rules::participants(call)?;
    let name = kernel.kernel()?.name;
    Some(Candidate { queue, device, kernel, name: name.text, number: name.launches.load(Relaxed) }.context())
}
