//! Has a kernel rewritten and built at its first checked launch, and keeps the result with the program's build.

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use clgdb_api::Handle;
use clgdb_api::names::error_name;
use clgdb_driver::{self as driver, Owned, query};
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::races::Premises;
use clgdb_kernel_abi::device::{Extra, Problem, Twin};
use clgdb_model::finding::{CheckedOn, Checks, Finding, Kind};
use clgdb_model::launch::NdRange;
use clgdb_model::program::{Device as DeviceInfo, KernelSignature};
use clgdb_model::quirks::{self, Quirk};
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::kinds::program::build::{Build, Target};
use clgdb_objects::{Call, Process, Stack};
use opencl_sys as cl;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::shadows::CELL_BYTES;
use super::{premises, races};
use crate::candidate::Candidate;
use crate::plan::signature_in;

/// A twin that compares barriers takes a little local memory, and a driver may add padding.
const SPARE_LOCAL_BYTES: u64 = 256;

/// What has been made, or why it could not be.
type Made<K, T> = Mutex<FxHashMap<K, Result<Arc<T>, Unsupported>>>;

/// The twins of one build for one device.
#[derive(Default)]
struct Twins {
    /// By the kernel's name, the wanted checks, those that were asked of it, and its premises.
    made: Made<(&'static str, Checks, Checks, Premises), BuiltTwin>,
    /// The kernels whose touched bytes have been asked for. A twin that can note them serves the later launches too.
    noting: Mutex<FxHashSet<&'static str>>,
}

fn refuse_if_misrun(twin: &Twin, device: &DeviceInfo) -> Result<(), Unsupported> {
    if twin.multiplies_iterations && Quirk::CapsIterations.affects(device) {
        Err(Unsupported::new("the checks add loops, and this driver may cut long loops short"))
    } else if twin.moves_computed_blocks && Quirk::CrashesOnComputedBlocks.affects(device) {
        Err(Unsupported::new("this driver's compiler may crash on its checked copy of a private struct"))
    } else {
        Ok(())
    }
}

/// No thread waits for another that is in the driver, so two may make the same thing.
fn get_or_make<K: Eq + Hash, T>(
    made: &Made<K, T>,
    key: K,
    make: impl FnOnce() -> Result<T, Unsupported>,
) -> Result<Arc<T>, Unsupported> {
    if let Some(known) = made.lock().get(&key) {
        return known.clone();
    }
    let new = make().map(Arc::new);
    made.lock().entry(key).or_insert_with(|| new.clone()).clone()
}

pub struct BuiltTwin {
    pub code: Twin,
    pub signature: KernelSignature,
    pub original: Arc<clgdb_runtime::Program>,
    /// The wanted checks that it does not do, or not everywhere.
    pub lacking: Checks,
    /// Whether it could tell one local size from another.
    pub sees_groups: bool,
    pub context: Handle,
    pub device: Arc<DeviceInfo>,
    device_handle: Handle,
    takes_local_memory: bool,
    /// Whether some launch has had unwritten inputs or other than plain arguments, against its premises.
    has_been_too_lean: AtomicBool,
    /// By the limit on registers that each was built under.
    programs: Made<Option<u64>, Owned>,
    /// Logs that no launch uses, and that hold only zeros.
    pub spare_logs: Mutex<Vec<Arc<Owned>>>,
    /// How many of its logs have held no fault.
    pub clean_logs: AtomicU32,
    /// The least size of a shadow with which the driver has refused a launch.
    pub refused_shadow: AtomicU64,
    /// The first finding of each bug.
    reported: Mutex<Vec<Finding>>,
    /// The reasons that findings have given why its launches lack checks.
    pub reported_lacks: Mutex<FxHashSet<String>>,
}

impl BuiltTwin {
    pub fn of(
        call: &Call,
        candidate: &Candidate,
        arguments: &[Argument],
    ) -> Result<Arc<BuiltTwin>, Unsupported> {
        let (checks, premises) =
            (call.config.settings.check.on_engine(), premises::of(call, candidate, arguments));
        let lean = Premises { has_written_inputs: true, has_plain_arguments: true, ..premises.clone() };
        let lean = BuiltTwin::with(call, candidate, checks, &lean)?;
        // The other twin serves every launch, so from then on this one need not be compiled.
        if lean.has_been_too_lean.load(Relaxed)
            || !premises::are_written(call, arguments, &lean.code.written_inputs)
            || !premises::are_plain(call, arguments, &lean.code)
        {
            lean.has_been_too_lean.store(true, Relaxed);
            return BuiltTwin::with(call, candidate, checks, &premises);
        }
        Ok(lean)
    }

    /// For a launch that can have no shadow.
    pub fn without_races(call: &Call, candidate: &Candidate) -> Result<Arc<BuiltTwin>, Unsupported> {
        let checks = call.config.settings.check.on_engine().without(Kind::DataRace);
        BuiltTwin::with(call, candidate, checks, &Premises::default())
    }

    fn with(
        call: &Call,
        candidate: &Candidate,
        checks: Checks,
        premises: &Premises,
    ) -> Result<Arc<BuiltTwin>, Unsupported> {
        let (build, target) =
            candidate.build().ok_or_else(|| Unsupported::new("clgdb did not see its program being built"))?;
        let (target, wanted) = (&build.targets[target], call.config.settings.check.on_engine());
        let twins = target.twins.get_or_init(|| Box::new(Twins::default())).downcast_ref();
        let Twins { made, noting } = twins.expect("only this module stores a build's twins");
        if call.needs_touched_arguments {
            noting.lock().insert(candidate.name);
        }
        let with = |asked, premises: &Premises| {
            let new = || BuiltTwin::new(candidate, &build, target, wanted, asked, premises);
            get_or_make(made, (candidate.name, wanted, asked, premises.clone()), new)
        };
        let may_note_touches = noting.lock().contains(candidate.name);
        let noting = |asked, premises: Premises| {
            with(asked, &Premises { may_note_touches, ..premises.clone() })
                .or_else(|_| with(asked, &premises))
        };
        let fitting = |asked| match noting(asked, premises.clone())? {
            twin if twin.fits_local_memory(candidate) => Ok(Some(twin)),
            twin if twin.code.extras.contains(&Extra::LocalCells) => {
                let twin = noting(asked, Premises { lacks_local_room: true, ..premises.clone() })?;
                Ok(Some(twin).filter(|twin| twin.fits_local_memory(candidate)))
            }
            _ => Ok::<_, Unsupported>(None),
        };
        // A check that keeps the twin from running is left to the engine.
        if let Ok(Some(twin)) = fitting(checks) {
            return Ok(twin);
        }
        let plainer = checks.without(Kind::Uninitialized);
        match fitting(plainer)? {
            Some(twin) => Ok(twin),
            None => fitting(plainer.without(Kind::BarrierDivergence))?
                .ok_or_else(|| Unsupported::new("local memory is full")),
        }
    }

    /// It is taken that all of the kernel's local memory has the finest flags and cells that any of it has.
    fn fits_local_memory(&self, candidate: &Candidate) -> bool {
        let flags = self.code.flagged.iter().map(|flagged| flagged.unit).min();
        let cells = self.code.races.regions.iter().filter(|it| it.has_local_cells).map(|it| it.unit).min();
        if flags.is_none() && cells.is_none() && !self.takes_local_memory {
            return true;
        }
        let facts = query::work_group(candidate.kernel.handle(), candidate.device.handle());
        let used: u64 = query::value(facts, cl::CL_KERNEL_LOCAL_MEM_SIZE).unwrap_or(0);
        let notes = [(flags, 1), (cells, CELL_BYTES)]
            .map(|(unit, bytes)| unit.map_or(0, |unit| (used / unit).saturating_mul(bytes)));
        notes.into_iter().fold(used.saturating_add(SPARE_LOCAL_BYTES), u64::saturating_add)
            <= self.device.local_memory_size
    }

    fn new(
        candidate: &Candidate,
        build: &Build,
        target: &Target,
        wanted: Checks,
        asked: Checks,
        premises: &Premises,
    ) -> Result<BuiltTwin, Unsupported> {
        let original = build.on_engine(target)?;
        let front_end = clgdb_compiler::front_end_for_device(original.source())?;
        // Each twin is a program of its own, and would have its own copy of them.
        if front_end.interface.has_program_variables {
            return Err(Unsupported::new("its program has variables in global memory"));
        }
        let signature = signature_in(&front_end.interface, candidate)?.clone();
        let code = clgdb_compiler::rewrite_for_device(original.source(), candidate.name, asked, premises)?;
        refuse_if_misrun(&code, &target.device)?;
        let context = candidate.queue.context().ok_or(Unsupported::new("its queue has no known context"))?;
        let device = context.devices().into_iter().find(|device| device.id() == target.id);
        let (context, device_handle) = (context.handle(), device.unwrap_or(candidate.device).handle());
        Ok(BuiltTwin {
            lacking: if code.gaps.is_empty() { wanted.beyond(code.checks) } else { wanted },
            takes_local_memory: code.slots.iter().any(|slot| slot.problem == Problem::Divergence),
            code,
            signature,
            original: original.clone(),
            sees_groups: front_end.sees_groups,
            context,
            device: target.device.clone(),
            device_handle,
            has_been_too_lean: false.into(),
            programs: Mutex::default(),
            spare_logs: Mutex::default(),
            clean_logs: 0.into(),
            refused_shadow: u64::MAX.into(),
            reported: Mutex::default(),
            reported_lacks: Mutex::default(),
        })
    }

    /// Checks take registers, so a group that fits the application's kernel may fit its twin only under a limit.
    pub fn program_for(&self, range: &NdRange) -> Result<Arc<Owned>, Unsupported> {
        let limit = quirks::register_limit(&self.device, range.local.iter().product());
        get_or_make(&self.programs, limit, || {
            let limited = limit.map(|limit| quirks::with_register_limit(&self.code.options, limit));
            compile(
                self.context,
                self.device_handle,
                &self.code,
                limited.as_ref().unwrap_or(&self.code.options),
            )
        })
    }

    /// Reports a fault of a kind that the twin looks for. The reporter tells findings apart by their columns too,
    /// so a repeat takes the place of its bug's first finding.
    pub fn report(&self, process: &Process, mut finding: Finding, stack: Stack) {
        let mut reported = self.reported.lock();
        match reported.iter().find(|first| is_same_finding(first, &finding)) {
            Some(first) => {
                finding.location = first.location.clone();
                finding.kernel_stack = first.kernel_stack.clone();
            }
            None => reported.push(finding.clone()),
        }
        drop(reported);
        process.reporter.record_and_show(finding, stack);
    }

    pub fn has_reported(&self, finding: &Finding) -> bool {
        self.reported.lock().iter().any(|first| is_same_finding(first, finding))
    }
}

/// One work-item that strays makes every later barrier diverge too.
pub fn is_same_bug(first: &Finding, second: &Finding) -> bool {
    let [first_line, second_line] =
        [first, second].map(|it| it.location.as_ref().map(|at| (&at.file, at.line)));
    match first.kind {
        kind if kind != second.kind => false,
        Kind::BarrierDivergence | Kind::Nan => true,
        Kind::DataRace => races::are_one_bug(first, second),
        Kind::Uninitialized => first.variable == second.variable,
        _ => first_line == second_line,
    }
}

/// Bad accesses on one line are told apart by their variables, and by their callers. A twin may not know those.
pub fn is_same_finding(first: &Finding, second: &Finding) -> bool {
    let lacks_callers = second.kernel.as_ref().is_some_and(|it| it.checked_on == Some(CheckedOn::Device))
        && second.kernel_stack.is_empty();
    let has_same_path =
        || first.variable == second.variable && (lacks_callers || first.kernel_stack == second.kernel_stack);
    is_same_bug(first, second) && (!first.kind.is_bad_access() || has_same_path())
}

fn compile(context: Handle, device: Handle, twin: &Twin, options: &str) -> Result<Owned, Unsupported> {
    let failure = |code, detail: &str| {
        Unsupported::new(format!(
            "the driver did not build the rewritten kernel ({}){detail}",
            error_name(code)
        ))
    };
    let program = driver::create_program(context, &twin.source).map_err(|code| failure(code, ""))?;
    driver::build_program(program.handle(), device, options.as_bytes()).map_err(|code| {
        let log = query::text(query::build(program.handle(), device), cl::CL_PROGRAM_BUILD_LOG);
        let complaint = log.lines().find(|line| line.contains("error"));
        failure(code, &complaint.map(|line| format!(": {}", line.trim())).unwrap_or_default())
    })?;
    Ok(program)
}
