//! A compiled kernel: which launches it takes, and how one is run.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use clgdb_files::inject::panic_at;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::{KernelFacts, Manifest, Site, Uses};
use clgdb_kernel_abi::symbols::{entry_symbol, variable_symbol};
use clgdb_model::finding::Kind;
use clgdb_model::launch::Argument;
use clgdb_model::program::{AddressSpace, KernelSignature, Parameter, ParameterKind, ProgramSource};
use clgdb_model::text::{byte_size, counted};

use crate::builtins::ImageDescriptor;
use crate::checks::race;
use crate::code::Code;
use crate::runtime::pages::{self, Pages};
use crate::runtime::panics::contained;
use crate::runtime::{FirstFaultHook, Object, Reporter, Run, Strategy, pool};
use crate::{Aborted, Fault, Host, Launch};

/// Another thread pays for itself once it gets this much work.
const NANOSECONDS_PER_THREAD: u64 = 150_000;
const LONG_LAUNCH_NANOSECONDS: u64 = 20_000_000;
/// A page for each of a few arrays.
const LIKELY_SHADOW_PER_ITEM: u64 = 16 << 10;

/// A kernel that is ready to run. Several threads may run launches of it at once.
pub struct Kernel {
    pub code: Arc<Code>,
    /// Holds the program-scope variables, if there are any.
    pub variables: Option<Arc<Code>>,
    pub signature: KernelSignature,
    pub device: String,
    pub flushes_denormals: bool,
    pub facts: KernelFacts,
    pub entry: extern "C" fn(),
    pub accesses: AccessFacts,
    /// For one work-item in the last launch; 0 before the first.
    nanoseconds: AtomicU64,
    /// Whether a launch had a finding that depends on the order of groups. Later ones keep one order.
    needs_order: AtomicBool,
    /// Whether a launch has followed a pointer into the host's own memory.
    pub has_reached_host: AtomicBool,
}

/// What the kernel's accesses have in common.
pub struct AccessFacts {
    pub largest: usize,
    pub has_atomics: bool,
    pub splits_words: bool,
}

impl Kernel {
    pub fn new(
        code: Arc<Code>,
        variables: Option<Arc<Code>>,
        signature: KernelSignature,
        source: &ProgramSource,
    ) -> Result<Kernel, Unsupported> {
        let missing = || Unsupported::new(format!("the compiled program has no kernel {}", signature.name));
        let facts = code.manifest.kernels.get(&signature.name).ok_or_else(missing)?.clone()?;
        let address = code.symbol(&entry_symbol(&signature.name)).ok_or_else(missing)?;
        // SAFETY: the compiler gives every entry this signature.
        let entry = unsafe { std::mem::transmute::<usize, extern "C" fn()>(address) };
        let each = || code.manifest.sites.iter().filter_map(Site::access);
        let accesses = AccessFacts {
            largest: each().map(|access| access.size as usize).max().unwrap_or(0),
            has_atomics: each().any(|access| access.is_atomic),
            splits_words: each().any(|access| access.size % 4 != 0),
        };
        Ok(Kernel {
            code,
            variables,
            signature,
            device: source.device.name.clone(),
            flushes_denormals: source.units.iter().all(|unit| unit.options.contains("-cl-denorms-are-zero")),
            facts,
            entry,
            accesses,
            nanoseconds: 0.into(),
            needs_order: false.into(),
            has_reached_host: false.into(),
        })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.code.manifest
    }

    /// What the kernel may do through this parameter, unless the compiler lost sight of it.
    pub fn uses(&self, parameter: usize) -> Option<Uses> {
        *self.facts.uses.get(parameter)?
    }

    /// Whether the kernel may write through this parameter.
    pub fn may_write(&self, parameter: usize) -> bool {
        let is_const = matches!(
            self.signature.parameters[parameter].kind,
            ParameterKind::Pointer { is_const: true, .. }
                | ParameterKind::Pointer { space: AddressSpace::Constant, .. }
        );
        self.uses(parameter).map_or(!is_const, |uses| uses.writes)
    }

    /// Whether its code, and not just the declaration, shows that it never writes through this parameter.
    pub fn only_reads(&self, parameter: usize) -> bool {
        self.uses(parameter).is_some_and(|uses| !uses.writes)
    }

    /// Whether it may reach memory through a pointer that is stored, or passed as an integer.
    pub fn follows_pointers(&self) -> bool {
        self.facts.follows_pointers
    }

    pub fn constants(&self) -> impl Iterator<Item = &Object> {
        [&self.code].into_iter().chain(&self.variables).flat_map(|code| code.constants())
    }

    /// Where the program-scope variable with this index in the manifest is.
    pub fn program_variable(&self, index: usize) -> Option<Range<usize>> {
        let code = self.variables.as_ref()?;
        // SAFETY: the symbol is a pointer to the variable.
        let start = unsafe { *(code.symbol(&variable_symbol(index))? as *const usize) };
        Some(start..start + code.manifest.variables[index].size as usize)
    }

    /// The address that the launch gives this parameter, if it points into the host's own memory.
    pub fn host_pointer(&self, launch: &Launch, parameter: usize) -> Option<u64> {
        use AddressSpace::{Constant, Global};
        match (&self.signature.parameters.get(parameter)?.kind, launch.arguments.get(parameter)?) {
            (ParameterKind::Pointer { space: Global | Constant, .. }, Argument::Value(bytes))
                if launch.reaches_host_memory =>
            {
                Some(u64::from_ne_bytes(bytes[..].try_into().ok()?))
            }
            _ => None,
        }
    }

    /// Whether the host or another launch may use some of the launch's memory meanwhile. Some devices let every
    /// kernel reach the host's own memory, so that counts only once the kernel is known to do it.
    pub fn shares_memory(&self, launch: &Launch) -> bool {
        launch.regions.iter().any(|region| region.is_shared)
            || (launch.reaches_host_memory && self.has_reached_host.load(Relaxed))
            || (0..launch.arguments.len()).any(|index| self.host_pointer(launch, index).is_some())
    }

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
        race::Layout::new(&launch.range, self.manifest().sites.len())
            .ok_or_else(|| Unsupported::new("it has more work-items than the engine can number"))?;
        let stacks = if self.facts.pauses { launch.range.local.iter().product() } else { 1 };
        let private =
            (3 * self.facts.private_bytes).saturating_mul(stacks).saturating_mul(self.threads(launch) as u64);
        let shadow = self.shadow_bytes(region_bytes);
        // See `Strategy::Frugal`.
        let is_rationed = is_sparse(launch, shadow) && Pages::mapped(shadow as usize).is_ok();
        let shadow = if is_rationed { 0 } else { shadow };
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
        worthwhile.min(groups).clamp(1, pool::size() as u64) as usize
    }

    fn strategy(&self, launch: &Launch) -> Strategy {
        let shadow = self.shadow_bytes(launch.regions.iter().map(|region| region.size).sum());
        // Another launch may be using the program's variables, through atomic operations.
        let is_shared = self.shares_memory(launch) || (self.variables.is_some() && self.accesses.has_atomics);
        match () {
            () if is_sparse(launch, shadow) && !pages::fits(shadow) => Strategy::Frugal,
            // The race check can use several threads only if it may undo their work.
            () if self.needs_order.load(Relaxed) || (is_shared && self.checks_races()) => {
                Strategy::Threads(1)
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
    pub unsafe fn run(&self, launch: &Launch, host: &dyn Host) -> Result<(), Aborted> {
        let reporter = Reporter::new(host);
        pool::with_helper_on_call(&|| reporter.watch(), |start_watching| {
            let on_first_fault = |run: &Run, group, bug, fault: &Fault| {
                reporter.note(run, group, bug, fault);
                start_watching();
            };
            // SAFETY: the caller's promise.
            let outcome = contained(|| unsafe { self.run_to_end(launch, &reporter, &on_first_fault) });
            reporter.stop_watching();
            outcome
        })
    }

    /// # Safety
    /// As for [`Kernel::run`].
    unsafe fn run_to_end(
        &self,
        launch: &Launch,
        reporter: &Reporter,
        on_first_fault: FirstFaultHook,
    ) -> Result<(), Aborted> {
        panic_at("engine-start");
        let attempt = |strategy| {
            // SAFETY: the caller's promise.
            let mut run = unsafe { Run::new(self, launch, strategy) }?;
            run.is_supervised = self.expected_nanoseconds(launch) > LONG_LAUNCH_NANOSECONDS;
            run.on_first_fault = Some(on_first_fault);
            let outcome = run.run_groups(0..run.group_count(), reporter);
            Ok::<_, Aborted>((run, outcome))
        };
        let (strategy, started) = (self.strategy(launch), Instant::now());
        let (mut run, mut outcome) = attempt(strategy)?;
        let threads = run.threads as u64;
        if run.was_cancelled() && (outcome.is_ok() || self.shares_memory(launch)) {
            run.undo();
            drop(run);
            (run, outcome) = attempt(Strategy::Threads(1))?;
            self.needs_order.store(run.has_findings(), Relaxed);
        }
        let items = launch.range.global.iter().product::<u64>().max(1);
        self.nanoseconds.store((started.elapsed().as_nanos() as u64 * threads).div_ceil(items), Relaxed);
        reporter.finish(run.finish(reporter));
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
