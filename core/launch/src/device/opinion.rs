//! The engine's second opinion: it runs a launch on a copy of its memory, for the checks that the twin lacks,
//! or whose faults it cannot always judge.
//!
//! The twin runs afterwards, and the program gets the twin's results. The engine is far slower than a device, so
//! each kernel name has a budget of time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clgdb_driver::Owned;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::{Checks, Finding, Kind};
use clgdb_model::text::counted;
use clgdb_objects::Call;
use clgdb_objects::commands::stand_in;
use clgdb_objects::stack::python;
use clgdb_runtime::{Fault, Host, Region};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::case::{Case, Search};
use super::copy::{self, Engine};
use super::twin::BuiltTwin;
use crate::candidate::Candidate;
use crate::gaps;
use crate::job::{Ending, NoPause};
use crate::plan::{Plan, Refusal};
use crate::runner::Runner;
use crate::verdict;

/// What a pause of the queue is taken to cost, so that small launches use the budget up too.
const PAUSE_TIME: Duration = Duration::from_millis(1);
/// For memory that is brought to the host and copied there.
const NANOSECONDS_PER_BYTE: u64 = 2;
/// The engine cannot stop half-way where it takes the device's place, so it does that only for a small launch.
const MOST_ITEMS_IN_PLACE: u64 = 1 << 16;
const NANOSECONDS_PER_ITEM_IN_PLACE: u64 = 1000;

/// A launch that lacks only checks for warnings gets one part in this many of the budget.
const PARTS_FOR_WARNINGS: u32 = 10;

#[derive(Default)]
pub struct SecondOpinions {
    /// By kernel name.
    spent: Mutex<FxHashMap<&'static str, Duration>>,
}

/// What became of the request for one launch.
pub enum Opinion {
    /// The kernel's budget is spent.
    TooCostly,
    Refused(Unsupported),
    /// The answer is there before the twin runs.
    Asked(Arc<Mutex<Answer>>),
}

#[derive(Default)]
pub struct Answer {
    /// Why the engine has not checked the launch to its end.
    pub shortfall: Option<Unsupported>,
    /// Findings of the kinds that the twin looks for too. They count only if the twin misses them.
    pub doubled: Vec<Finding>,
    /// Whether the twin may write bytes that the engine has left unwritten.
    has_gaps: bool,
    has_ended: bool,
    /// Whether the twin was enqueued before the engine had ended.
    is_late: bool,
}

impl Opinion {
    /// Whether the engine has checked the launch to its end, as far as is known.
    pub fn is_whole(&self) -> bool {
        matches!(self, Opinion::Asked(answer) if answer.lock().shortfall.is_none())
    }

    /// Whether the engine has noted all that the twin will write, or will do so.
    pub fn notes_writes(&self) -> bool {
        let Opinion::Asked(answer) = self else { return false };
        let answer = answer.lock();
        answer.is_late || (answer.shortfall.is_none() && !answer.has_gaps)
    }

    /// Whether the engine has yet to run.
    pub fn is_late(&self) -> bool {
        matches!(self, Opinion::Asked(answer) if answer.lock().is_late)
    }
}

/// The reason for [`Opinion::TooCostly`].
pub fn over_budget(seconds: usize) -> Unsupported {
    let budget = counted(seconds as u64, "second");
    Unsupported::new(format!("it would take the engine more than its budget of {budget} for this kernel"))
}

impl SecondOpinions {
    /// Also gives the event that the twin must wait for, in place of the call's wait list. An error says that the
    /// engine should run the launch in the twin's place, or else comes with a call that has failed.
    pub fn ask(
        &'static self,
        call: &mut Call,
        candidate: &Candidate,
        engine: Engine,
        twin: &Arc<BuiltTwin>,
        lacking: Checks,
        case: Option<Arc<Case>>,
    ) -> Result<(Opinion, Option<Owned>), Unsupported> {
        let (name, budget) = (candidate.name, call.config.settings.engine_budget);
        let allowance = Duration::from_secs(budget as u64)
            / if verdict::only_warn(lacking) { PARTS_FOR_WARNINGS } else { 1 };
        let refused = |reason| Ok((Opinion::Refused(reason), None));
        if !self.spend(name, allowance, PAUSE_TIME) {
            return Ok((Opinion::TooCostly, None));
        }
        let plan = match engine.planner.choose(call, candidate) {
            // Otherwise the twin notes the touched bytes.
            Ok(Some(plan)) if lacking.has(Kind::CommandRace) => plan,
            Ok(Some(plan)) => Plan { witness: None, ..plan },
            Ok(None) => return Err(Unsupported::new("it has no work-items")),
            Err(Refusal::Device(reason) | Refusal::NoSource(reason) | Refusal::Nowhere(reason)) => {
                return refused(reason);
            }
        };
        if let Some(obstacle) = copy::obstacle(&plan, twin) {
            let items = plan.launch.range.global.into_iter().fold(1, u64::saturating_mul);
            let cost = || Duration::from_nanos(items * NANOSECONDS_PER_ITEM_IN_PLACE);
            let is_affordable = !verdict::only_warn(lacking)
                && items <= MOST_ITEMS_IN_PLACE
                && self.spend(name, allowance, cost());
            let reason = Unsupported::new(format!("the engine cannot check it on a copy, since {obstacle}"));
            return if is_affordable { Err(reason) } else { refused(reason) };
        }
        if !self.spend(name, allowance, Duration::from_nanos(plan.memory.bytes() * NANOSECONDS_PER_BYTE)) {
            return Ok((Opinion::TooCostly, None));
        }
        let (answer, memory, process) = (Arc::<Mutex<Answer>>::default(), plan.memory.clone(), call.process);
        let (own, twin, only_read) = (answer.clone(), twin.clone(), memory.clone().read_only());
        let work = move |regions: Vec<Region>| {
            let (mut plan, began, left) = (plan, Instant::now(), self.left(name, allowance));
            let search = case.map(|case| Arc::new(Search::for_any(&case, left)));
            // SAFETY: the regions are valid during a pause.
            let (shortfall, doubled) = match (unsafe { copy::make(&mut plan, &regions) }, &search) {
                (Ok(_copy), Some(search)) => {
                    (run_with_stops(engine.runner, &mut plan, search, budget), Vec::new())
                }
                // SAFETY: the plan's regions lie in the copy.
                (Ok(_copy), None) => unsafe { run(&plan, &twin, began.checked_add(left), budget) },
                (Err(reason), _) => (Some(reason), Vec::new()),
            };
            let mut answer = own.lock();
            (answer.shortfall, answer.doubled) = (shortfall, doubled);
            answer.has_gaps = gaps::in_doubt(&plan).next().is_some();
            let time = search.map_or_else(|| began.elapsed(), |search| search.time_spent());
            *self.spent.lock().entry(name).or_default() += time;
            true
        };
        let own = answer.clone();
        let on_end = move |ending| {
            let mut answer = own.lock();
            answer.has_ended = true;
            if let Ending::Lost(reason) = ending {
                answer.shortfall = Some(reason);
            }
            // The engine has not noted all that the twin will write.
            if (answer.shortfall.is_some() || answer.has_gaps) && answer.is_late {
                memory.written().for_each(|object| process.mark_written(object, 0..object.size()));
            }
        };
        let waits = stand_in::waits(call).map_err(NoPause::from);
        match waits.and_then(|waits| engine.pauses.pause(call, &only_read, &waits, work, on_end)) {
            Ok(pause) => {
                let mut so_far = answer.lock();
                so_far.is_late = !so_far.has_ended;
                Ok((Opinion::Asked(answer.clone()), Some(pause.last)))
            }
            Err(failure) if failure.is_stuck => Err(failure.go_without(call, |_| {})),
            Err(failure) => refused(failure.reason),
        }
    }

    fn left(&self, name: &str, budget: Duration) -> Duration {
        let spent = self.spent.lock().get(name).copied().unwrap_or_default();
        budget.saturating_sub(spent)
    }

    /// Tells whether the budget has room for it.
    fn spend(&self, name: &'static str, budget: Duration, cost: Duration) -> bool {
        let has_room = cost <= self.left(name, budget);
        if has_room {
            *self.spent.lock().entry(name).or_default() += cost;
        }
        has_room
    }
}

/// The engine reports each finding as it makes it, so that the debugger stops in the work-item.
fn run_with_stops(
    runner: &Runner,
    plan: &mut Plan,
    search: &Arc<Search>,
    budget: usize,
) -> Option<Unsupported> {
    plan.inquiry = Some(search.clone());
    match runner.attempt(plan) {
        Ok(()) => search.is_out_of_time().then(|| over_budget(budget)),
        Err(aborted) => Some(copy::given_up(aborted)),
    }
}

/// Gives the shortfall and the doubled findings of an [`Answer`].
///
/// # Safety
/// The plan's regions must be valid, and this function's alone.
unsafe fn run(
    plan: &Plan,
    twin: &BuiltTwin,
    deadline: Option<Instant>,
    budget: usize,
) -> (Option<Unsupported>, Vec<Finding>) {
    let (thread, shared) = (python::Thread::current(), twin.code.checks.beyond(twin.code.sieved));
    let listener = Listener { plan, thread, shared, doubled: Mutex::default(), deadline };
    // SAFETY: the caller's promise.
    let outcome = unsafe { plan.kernel.run(&plan.launch, &listener) };
    let doubled = listener.doubled.into_inner();
    let Err(aborted) = outcome else { return (None, doubled) };
    // What kept the engine from the launch's end may keep the twin from it too, and then its log is never read.
    for finding in doubled {
        twin.report(plan.process, finding, plan.stack);
    }
    let shortfall = match deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        true => over_budget(budget),
        false => copy::given_up(aborted),
    };
    (Some(shortfall), Vec::new())
}

struct Listener<'a> {
    plan: &'a Plan,
    /// The one that runs the launch. The engine may report a fault on another.
    thread: python::Thread,
    /// The checks that the twin does as well as the engine.
    shared: Checks,
    doubled: Mutex<Vec<Finding>>,
    deadline: Option<Instant>,
}

impl Host for Listener<'_> {
    fn witness(&self) -> Option<&clgdb_runtime::touches::Witness> {
        self.plan.witness.as_deref()
    }

    fn fault(&self, fault: Fault) {
        let finding = self.plan.complete_for(self.thread, fault);
        match self.shared.has(finding.kind) {
            true => self.doubled.lock().push(finding),
            false => self.plan.process.reporter.record_and_show(finding, self.plan.stack),
        }
    }

    fn complete(&self, fault: Fault) -> Finding {
        self.plan.complete_for_later(self.thread, fault)
    }

    /// The twin prints.
    fn print(&self, _: &[u8]) {}

    fn progress(&self, _: u64, _: u64) {}

    fn deadline(&self) -> Option<Instant> {
        self.deadline
    }
}
