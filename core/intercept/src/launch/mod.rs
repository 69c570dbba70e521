//! Chooses where a launch runs, and has the engine take the device's place.

pub mod debugging;
pub mod event;
mod host;
mod memory;
mod plan;
pub mod rules;
mod submit;

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;
use clgdb_engine::Unsupported;
use clgdb_model::finding::{Checks, Finding, KernelContext, Kind};
use clgdb_model::report::Counter;

pub use submit::any_waiting;

use crate::call::Call;
use crate::config::Wishes;
use crate::process::tally;
use crate::publish::Field;
use crate::registry::Object;
use crate::stages::Stage;
use crate::track::access;
use plan::Plan;

pub const STAGE: Stage = Stage {
    watches: |entry, _| matches!(entry, Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask),
    run: launch,
};

/// Whether any launch might run on the engine.
pub fn is_possible(wishes: &Wishes) -> bool {
    wishes.directives.is_some() || is_asked_for(wishes)
}

fn is_asked_for(wishes: &Wishes) -> bool {
    wishes.settings.engine || wishes.settings.check.on_engine() != Checks::NONE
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
    let plan = if is_possible(call.config) { Plan::choose(call, &candidate) } else { Ok(None) };
    let (place, follows_contents) = match plan {
        Ok(Some(plan)) => {
            let follows_contents = plan.checks.has(Kind::Uninitialized);
            submit::submit(call, plan);
            (Counter::EngineLaunches, follows_contents)
        }
        Ok(None) => (Counter::DeviceLaunches, false),
        Err(reason) => {
            if call.succeeds() {
                call.report(unsupported(&candidate, &reason));
            }
            (Counter::DeviceLaunches, false)
        }
    };
    if !call.succeeds() {
        name.launches.fetch_sub(1, Relaxed);
        return;
    }
    tally().add(place, 1);
    if !follows_contents && crate::track::memory::any_followed() {
        // A cast can take `const` away, so only its flags keep a buffer from being written.
        let writable =
            |used: &access::Use| used.object.kernel_access() != clgdb_model::program::Access::ReadOnly;
        for used in access::uses(call).into_iter().filter(writable) {
            used.object.mark_written(0..used.object.record.size.get());
        }
    }
}

fn unsupported(candidate: &Candidate, reason: &Unsupported) -> Finding {
    let message = format!("kernel {} ran on the device, unchecked: {reason}", candidate.name);
    Finding { kernel: Some(candidate.context()), ..Finding::new(Kind::Unsupported, message) }
}
