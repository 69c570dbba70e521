//! Gives the application the driver's results of a launch that the engine has checked.
//!
//! Drivers round otherwise than the engine. So the engine's run is a [trial](clgdb_runtime::Trial): if it meets nothing that may harm a
//! device, its writes are taken back, and the device runs the application's own kernel before the pause ends.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Handle;
use clgdb_api::names::error_name;
use clgdb_files::inject;
use clgdb_model::launch::Argument;
use clgdb_objects::{Call, Kernel};
use clgdb_runtime::{Region, Writes};

use crate::atomic_turns::AtomicTurn;
use crate::gaps::Gaps;
use crate::native::NativeLaunch;
use crate::plan::Plan;

/// How the host's work in a pause has ended.
pub enum Outcome {
    Done,
    GivenUp,
    /// The memory is as it was, and the device is to run the launch.
    Handover(Box<Handover>),
}

impl From<bool> for Outcome {
    fn from(is_done: bool) -> Outcome {
        if is_done { Outcome::Done } else { Outcome::GivenUp }
    }
}

pub struct Handover {
    /// It has no regions any more.
    plan: Plan,
    native: NativeLaunch,
    writes: Writes,
    /// To be compared once the device has run it.
    gaps: Vec<Gaps>,
    /// Where each region was when the engine wrote it.
    addresses: Vec<usize>,
    variables: DeviceVariables,
    turn: Option<AtomicTurn>,
}

/// Unless it is emptied, it notes that the device's copy of the program's variables has missed a launch.
struct DeviceVariables(Option<Arc<AtomicBool>>);

impl Drop for DeviceVariables {
    fn drop(&mut self) {
        self.0.iter().for_each(|keeps_up| keeps_up.store(false, Relaxed));
    }
}

/// Makes the plan a trial, unless the engine's results are to stay in any case.
pub fn prepare(call: &Call, kernel: Kernel, plan: &mut Plan) -> Option<NativeLaunch> {
    let matters = match &plan.device_keeps_up {
        Some(keeps_up) => keeps_up.load(Relaxed),
        None => plan.kernel.facts.depends_on_driver,
    };
    // A virtual device would give the engine's results again.
    if !matters
        || call.config.settings.needs_engines_results()
        || plan.program.source().device.is_virtual()
        || has_misfit(kernel, plan)
    {
        return None;
    }
    let native =
        NativeLaunch::of(call, kernel, plan.launch.range).inspect_err(|code| warn(plan, *code)).ok()?;
    plan.launch.trial = Some(Arc::default());
    Some(native)
}

/// Whether a value has another size than its parameter. The engine pads it with zeros, and a device with anything.
fn has_misfit(kernel: Kernel, plan: &Plan) -> bool {
    kernel.state().is_none_or(|state| {
        let mut pairs = plan.launch.arguments.iter().zip(&state.arguments);
        pairs.any(|(own, given)| matches!(own, Argument::Value(bytes) if bytes.len() != given.bytes.len()))
    })
}

/// Has `run` run a plan that has its regions on the engine. `native` is absent if the device must not run it.
pub fn try_on_engine(
    mut plan: Plan,
    native: Option<NativeLaunch>,
    take_turn: impl FnOnce() -> Option<AtomicTurn>,
    run: impl FnOnce(&Plan) -> bool,
) -> Outcome {
    let variables = DeviceVariables(plan.device_keeps_up.clone());
    let is_behind = || variables.0.as_ref().is_some_and(|keeps_up| !keeps_up.load(Relaxed));
    let is_shared = plan.memory.has_live_sharing() || plan.kernel.shares_memory(&plan.launch);
    // Others may see, and answer, what such a kernel writes while it runs.
    if native.is_none() || is_behind() || (is_shared && plan.kernel.accesses.has_signals) {
        plan.launch.make_final();
    }
    let turn = take_turn();
    let is_done = run(&plan);
    let trial = plan.launch.trial.clone().filter(|trial| is_done && !trial.is_final() && !is_behind());
    let trial = trial.filter(|_| turn.as_ref().is_none_or(AtomicTurn::begin_taking_back));
    let Some((trial, native)) = trial.zip(native) else {
        plan.keep_results();
        plan.launch.trial.as_deref().inspect(|trial| trial.forget_writes());
        return is_done.into();
    };
    // SAFETY: the launch has ended, and the regions are valid during a pause.
    let (mut gaps, writes) = unsafe { (Gaps::of(&plan, &trial), trial.take_back()) };
    // SAFETY: likewise.
    gaps.retain_mut(|gaps| unsafe { gaps.note_writes(&plan, &writes) });
    let addresses = plan.launch.regions.drain(..).map(|region| region.address).collect();
    Outcome::Handover(Handover { plan, native, writes, gaps, addresses, variables, turn }.into())
}

impl Handover {
    /// The memory must be back with the device. After a failure, the engine's results are to be
    /// [restored](Handover::restore).
    pub fn run(&mut self, queue: Handle, is_late: bool) -> Result<(), i32> {
        self.turn.iter().for_each(AtomicTurn::end_taking_back);
        inject::panic_at("handover");
        self.native.run(queue, is_late).inspect_err(|code| warn(&self.plan, *code))?;
        self.variables.0 = None;
        Ok(())
    }

    pub fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    /// # Safety
    /// `regions` must be the launch's, and valid.
    pub unsafe fn compare_gaps(&self, regions: &[Region]) {
        // SAFETY: the caller's promise.
        self.gaps
            .iter()
            .for_each(|gaps| unsafe { gaps.compare(&self.plan, &self.writes, regions, &self.addresses) });
    }

    /// # Safety
    /// `regions` must be the launch's, and valid.
    pub unsafe fn restore(self, regions: &[Region]) {
        self.writes.for_each(|stretch, offset, bytes| {
            let index = self.addresses.iter().position(|address| *address == stretch);
            let region = &regions[index.expect("a stretch starts with a region")];
            let start = region.address + offset;
            region.pager.iter().for_each(|pager| pager.touch(start..start + bytes.len(), true));
            // SAFETY: regions that overlap share a window, so the whole stretch has moved with this one.
            unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), start as *mut u8, bytes.len()) };
        });
        self.plan.keep_results();
    }
}

fn warn(plan: &Plan, code: i32) {
    let message = format!(
        "kernel {} gives the engine's results, since the driver could not run it ({})",
        plan.context.name,
        error_name(code)
    );
    plan.process.log.warn_once(&message, &message);
}
