//! Under a debugger: waits for a twin, and if it has found a fault, has the engine stop in the guilty work-item.
//!
//! The engine runs on a copy of the memory as it was before the launch. The program keeps the twin's results.

use std::sync::Arc;
use std::time::Duration;

use clgdb_api::Handle;
use clgdb_driver as driver;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::control::Trigger;
use clgdb_model::text::counted;
use clgdb_objects::Call;
use clgdb_runtime::Region;

use super::backup::Backup;
use super::batch::Batch;
use super::case::{Case, Search};
use super::copy::{self, Engine};
use super::twin::BuiltTwin;
use crate::candidate::Candidate;
use crate::job::{Ending, NoPause};
use crate::pause::{PATIENCE_IN_DEBUGGER, flush};
use crate::plan::{Plan, Refusal};
use crate::runner::Runner;

/// How long the device may take to hand over the log of a launch that has ended.
const READ_TIME: Duration = Duration::from_secs(10);
/// The engine looks through the whole launch for this long, or for its budget if that is more.
const LEAST_SEARCH_SECONDS: usize = 10;

/// Says why the call should not wait for its launch.
pub fn require_wait(call: &Call) -> Result<(), Unsupported> {
    if call.config.breakpoints(|trigger| matches!(trigger, Trigger::Finding { .. })).is_empty() {
        Err(Unsupported::new("no breakpoint on findings was set at its launch"))
    } else if !call.may_wait() || call.process.queues.any_cancellation() {
        Err(Unsupported::new("waiting for it in its call could have hung the program"))
    } else {
        Ok(())
    }
}

/// A twin that has been enqueued behind its backup.
pub struct Rerun<'a> {
    pub case: &'a Arc<Case>,
    pub twin: &'a BuiltTwin,
    pub backup: Backup,
    pub event: Handle,
}

impl Rerun<'_> {
    /// Makes the stops for the launch's findings, and closes its case.
    pub fn run(self, call: &Call, candidate: &Candidate, engine: Engine, batch: &mut Batch) {
        let case = self.case;
        flush(candidate.queue);
        let has_log = driver::wait_at_most(self.backup.event(), PATIENCE_IN_DEBUGGER).is_some()
            && driver::wait(&[self.event]).is_ok()
            && batch.try_finish(READ_TIME);
        if !has_log {
            case.close(Unsupported::new("it did not end while its call waited"));
        } else if case.open_findings().is_empty() {
            case.close(not_found());
        } else if let Err(reason) = self.start(call, candidate, engine) {
            case.close(reason);
        }
    }

    fn start(self, call: &Call, candidate: &Candidate, engine: Engine) -> Result<(), Unsupported> {
        let plan = match engine.planner.choose(call, candidate) {
            Ok(plan) => plan.ok_or_else(not_found)?,
            Err(Refusal::Device(reason) | Refusal::NoSource(reason) | Refusal::Nowhere(reason)) => {
                return Err(Unsupported::new(format!("the engine cannot run it: {reason}")));
            }
        };
        if let Some(obstacle) = copy::obstacle(&plan, self.twin) {
            return Err(Unsupported::new(obstacle));
        }
        let queue = candidate.queue.companion().map_err(|code| NoPause::from(code).reason)?;
        let seconds = call.config.settings.engine_budget.max(LEAST_SEARCH_SECONDS);
        let (memory, case, backup) = (plan.memory.clone().read_only(), self.case.clone(), self.backup);
        let work = move |regions| {
            let mut runs = Runs { runner: engine.runner, plan, regions, backup, queue: queue.handle() };
            case.close(runs.search(&case, seconds).err().unwrap_or_else(not_found));
            true
        };
        let case = self.case.clone();
        let on_end = move |ending| case.close(if let Ending::Lost(why) = ending { why } else { not_found() });
        let pause =
            engine.pauses.pause(call, &memory, &[self.event], work, on_end).map_err(|it| it.reason)?;
        // The application will not wait for this marker, and Intel's runtime may hang if it outlives its queue.
        flush(candidate.queue);
        driver::wait_at_most(pause.last.handle(), READ_TIME);
        Ok(())
    }
}

fn not_found() -> Unsupported {
    Unsupported::new(
        "the engine has run it again without this fault, which may depend on the work-items' order",
    )
}

/// The means to run the launch on the engine any number of times, during a pause.
struct Runs {
    runner: &'static Runner,
    plan: Plan,
    regions: Vec<Region>,
    backup: Backup,
    queue: Handle,
}

impl Runs {
    /// Most faults show in the guilty group alone. The others need what earlier groups have done.
    fn search(&mut self, case: &Arc<Case>, seconds: usize) -> Result<(), Unsupported> {
        let mut tried = Vec::new();
        let items = || case.open_findings().into_iter().filter_map(|finding| finding.kernel?.work_item);
        // The log is not safe from a kernel's unchecked writes, so a work-item may not be the launch's.
        let range = self.plan.launch.range;
        let is_in_range =
            |item: &[u64; 3]| (0..3).all(|i| item[i].wrapping_sub(range.offset[i]) < range.global[i]);
        while let Some(item) =
            items().filter(|it| is_in_range(it) && !tried.contains(it)).min_by_key(|&[x, y, z]| [z, y, x])
        {
            tried.push(item);
            // A group that waits for an earlier one cannot end alone.
            _ = self.run(&Search::in_group_of(case, item).into());
        }
        if case.open_findings().is_empty() {
            return Ok(());
        }
        let search = Search::in_launch(case, Duration::from_secs(seconds as u64)).into();
        self.run(&search)?;
        if search.is_out_of_time() {
            let time = counted(seconds as u64, "second");
            let reason = format!(
                "the engine has not come to this fault in {time}; `cl set engine-budget` gives it more"
            );
            return Err(Unsupported::new(reason));
        }
        Ok(())
    }

    fn run(&mut self, search: &Arc<Search>) -> Result<(), Unsupported> {
        // SAFETY: the regions are valid during a pause.
        let _copy = unsafe { copy::make(&mut self.plan, &self.regions) }?;
        // SAFETY: the twin has ended, and the plan's regions lie in the copy.
        unsafe { self.backup.copy_into(&self.plan, self.queue) }?;
        self.plan.inquiry = Some(search.clone());
        self.runner.attempt(&self.plan).map_err(copy::given_up)
    }
}
