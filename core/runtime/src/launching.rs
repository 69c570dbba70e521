//! Decides whether a launch can run and on how many threads, and runs it to its end.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use clgdb_files::inject::panic_at;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::Kind;
use clgdb_model::launch::Argument;
use clgdb_model::program::{AddressSpace, Parameter, ParameterKind};
use clgdb_model::text::{byte_size, counted};

use crate::builtins::ImageDescriptor;
use crate::checks::{AllChecks, Run, race};
use crate::execution::{FirstFaultHook, Order, Selection, Strategy};
use crate::kernel::Kernel;
use crate::launch::{Aborted, Fault, Host, Launch};
use crate::pages::{self, Pages};
use crate::panics::contained;
use crate::process::{self, PROCESS};
use crate::reporter::Reporter;

/// Another thread pays for itself once it gets this much work.
const NANOSECONDS_PER_THREAD: u64 = 150_000;
const LONG_LAUNCH_NANOSECONDS: u64 = 20_000_000;
/// A page for each of a few arrays.
const LIKELY_SHADOW_PER_ITEM: u64 = 16 << 10;

impl Kernel {
    /// Whether `launch` can run. `region_bytes` is the size of all its regions together, since this
    /// is asked before their memory is at hand.
    pub fn admit(&self, launch: &Launch, region_bytes: u64) -> Result<(), Unsupported> {
        let parameters = &self.signature.parameters;
        if launch.arguments.len() != parameters.len() {
            let [wanted, given] = [parameters.len(), launch.arguments.len()].map(|count| count as u64);
            return Err(Unsupported::new(format!(
                "on the host it has {}, and the launch has {given}",
                counted(wanted, "parameter")
            )));
        }
        (0..parameters.len())
            .filter(|index| self.host_pointer(launch, *index).is_none())
            .try_for_each(|index| admit_argument(&parameters[index], &launch.arguments[index]))?;
        race::Layout::of(self, &launch.range)
            .ok_or_else(|| Unsupported::new("it has more work-items than the engine can number"))?;
        let (stacks, frames) = self.stacks(&launch.range);
        let private = self.facts.private_bytes.saturating_mul(stacks).saturating_add(frames);
        let private = private.saturating_mul(3 * self.threads(launch) as u64);
        let shadow = self.shadow_bytes(region_bytes);
        // See `Strategy::Frugal`.
        let has_budget = is_sparse(launch, shadow) && Pages::mapped(shadow as usize).is_ok();
        let shadow = if has_budget { 0 } else { shadow };
        let purpose = if shadow > private { "the data-race check" } else { "its private variables" };
        let needed = private.saturating_add(shadow);
        match pages::fits(needed) {
            true => Ok(()),
            false => Err(Unsupported::new(format!(
                "it needs {} of memory for {purpose}, more than is free",
                byte_size(needed)
            ))),
        }
    }

    /// What the race check takes if the launch touches all its memory.
    fn shadow_bytes(&self, region_bytes: u64) -> u64 {
        region_bytes.saturating_mul(race::BYTES_PER_BYTE) * u64::from(self.checks_races())
    }

    fn checks_races(&self) -> bool {
        self.manifest().checks.has(Kind::DataRace)
    }

    /// How long one thread would take, going by the last launch. Before the first, it may be for ever.
    fn expected_nanoseconds(&self, launch: &Launch) -> u64 {
        match self.nanoseconds.load(Relaxed) {
            0 => u64::MAX,
            each => launch.range.global.into_iter().fold(each, u64::saturating_mul),
        }
    }

    fn threads(&self, launch: &Launch) -> usize {
        let groups = launch.range.groups().into_iter().fold(1, u64::saturating_mul);
        let worthwhile = self.expected_nanoseconds(launch) / NANOSECONDS_PER_THREAD;
        worthwhile.min(groups).clamp(1, process::most_threads() as u64) as usize
    }

    /// A sieve needs a run that can be undone, which takes a while to set up.
    fn is_worth_sieving(&self, launch: &Launch) -> bool {
        self.expected_nanoseconds(launch) > NANOSECONDS_PER_THREAD / 2 && launch.range.global != [1; 3]
    }

    fn strategy(&self, launch: &Launch) -> Strategy {
        let shadow = self.shadow_bytes(launch.regions.iter().map(|region| region.size).sum());
        // Another launch may be using the program's variables, through atomic operations.
        let is_shared = self.shares_memory(launch) || (self.variables.is_some() && self.accesses.has_atomics);
        match () {
            () if is_sparse(launch, shadow) && !pages::fits(shadow) => Strategy::Frugal,
            () if PROCESS.config.read().schedule.is_some() => Strategy::Threads(1),
            // The race check can use several threads only if it may undo their work.
            () if self.needs_order.load(Relaxed) || (is_shared && self.checks_races()) => {
                Strategy::Threads(1)
            }
            () if self.threads(launch) == 1
                && (self.accesses.may_acquire || self.is_worth_sieving(launch))
                && self.checks_races() =>
            {
                Strategy::Tentative
            }
            () => Strategy::Threads(self.threads(launch)),
        }
    }

    /// Runs the launch to its end, on the memory of its regions. It never panics.
    ///
    /// Groups run on all cores. If a finding might depend on their order, their writes are undone and
    /// they run again one after another, so that the findings are the same on every run. A launch that
    /// shares memory runs once.
    ///
    /// # Safety
    /// Each region's memory must be valid for the whole call, and writable unless the kernel leaves it
    /// alone: as on a device, a write to a read-only buffer takes effect. `admit` must have agreed.
    /// `host` must be safe to call on any thread, one call at a time.
    pub unsafe fn run(&self, launch: &Launch, host: &dyn Host) -> Result<(), Aborted> {
        // SAFETY: the caller's promise.
        unsafe { self.run_some(launch, Selection::All, host) }
    }

    /// Like [`run`](Kernel::run), for some of the launch's groups.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn run_some(
        &self,
        launch: &Launch,
        selection: Selection,
        host: &dyn Host,
    ) -> Result<(), Aborted> {
        let order = Order { selection, seed: PROCESS.config.read().schedule };
        // SAFETY: the caller's promise.
        let reporter = unsafe { Reporter::new(host) };
        process::with_helper_on_call(&|| reporter.watch(), |start_watching| {
            let on_first_fault = |run: &Run, group, bug, fault: &Fault| {
                reporter.note(run, group, bug, fault);
                start_watching();
            };
            // SAFETY: the caller's promise.
            let outcome =
                contained(|| unsafe { self.run_to_end(launch, order, &reporter, &on_first_fault, host) });
            reporter.stop_watching();
            outcome
        })
    }

    /// # Safety
    /// As for [`Kernel::run`].
    unsafe fn run_to_end(
        &self,
        launch: &Launch,
        order: Order,
        reporter: &Reporter,
        on_first_fault: FirstFaultHook<AllChecks>,
        host: &dyn Host,
    ) -> Result<(), Aborted> {
        panic_at("engine-start");
        let (witness, memory_shape) = (host.witness(), host.memory_shape());
        let attempt = |strategy| {
            // SAFETY: the caller's promise.
            let mut run = unsafe { Run::new(self, launch, strategy) }?;
            if witness.is_some() {
                run.areas.note_touches();
            }
            run.is_supervised = self.expected_nanoseconds(launch) > LONG_LAUNCH_NANOSECONDS;
            run.on_first_fault = Some(on_first_fault);
            (run.order, run.memory_shape) = (order, memory_shape);
            let outcome = run.run_groups(0..order.places(run.group_count()), reporter);
            Ok::<_, Aborted>((run, outcome))
        };
        let (strategy, mut started) = (self.strategy(launch), Instant::now());
        let (mut run, mut outcome) = attempt(strategy)?;
        while run.is_abandoned() {
            race::undo(&run);
            drop(run);
            started = Instant::now();
            (run, outcome) = attempt(strategy)?;
        }
        let threads = run.threads as u64;
        if run.was_cancelled() && (outcome.is_ok() || self.shares_memory(launch)) {
            race::undo(&run);
            drop(run);
            (run, outcome) = attempt(Strategy::Threads(1))?;
            self.needs_order.store(run.has_findings() || race::needs_one_thread(&run), Relaxed);
        }
        let items =
            order.places(run.group_count()).saturating_mul(launch.range.local.iter().product()).max(1);
        self.nanoseconds.store((started.elapsed().as_nanos() as u64 * threads).div_ceil(items), Relaxed);
        reporter.finish(run.finish(reporter));
        if self.manifest().conduct.counts_lines {
            host.counted(&self.manifest().counters, &run.counts.lock());
        }
        witness.filter(|_| outcome.is_ok()).inspect(|witness| witness(&run.areas.touches()));
        outcome
    }
}

/// Whether the launch has so few work-items that it is likely to touch little of this much shadow memory.
fn is_sparse(launch: &Launch, shadow_bytes: u64) -> bool {
    shadow_bytes / LIKELY_SHADOW_PER_ITEM > launch.range.global.iter().product()
}

fn admit_argument(parameter: &Parameter, argument: &Argument) -> Result<(), Unsupported> {
    use ParameterKind::*;
    let reason = match (&parameter.kind, argument) {
        (Value(ty), Argument::Value(bytes)) if bytes.len() as u64 != ty.size() => {
            format!(
                "takes {} on the host, and was given {}",
                byte_size(ty.size()),
                byte_size(bytes.len() as u64)
            )
        }
        (Image(_), Argument::Image { layout, .. }) => match ImageDescriptor::new(layout, 0) {
            Ok(_) => return Ok(()),
            Err(error) => format!("is an image that the engine cannot read: {error}"),
        },
        (Value(_), Argument::Value(_))
        | (Sampler, Argument::Sampler(_))
        | (Pointer { space: AddressSpace::Local, .. }, Argument::Local(_))
        | (Pointer { .. }, Argument::Null)
        | (Pointer { space: AddressSpace::Global | AddressSpace::Constant, .. }, Argument::Pointer(_)) => {
            return Ok(());
        }
        (Other, _) => "is a pipe or a device queue".into(),
        _ => format!("({}) was given another kind of argument", parameter.type_name),
    };
    Err(Unsupported::new(format!("its parameter {} {reason}", parameter.name)))
}
