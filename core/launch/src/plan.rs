//! Turns a launch that the user has chosen into one that the engine can run, or says why not.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clgdb_api::{Args, Ptr, PtrMut};
use clgdb_driver as driver;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::{Checks, Finding, KernelContext, Kind};
use clgdb_model::launch::{Argument, NdRange};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{
    AddressSpace, Device, KernelSignature, Parameter, ParameterKind, ProgramInterface,
};
use clgdb_model::quirks::Quirk;
use clgdb_model::shared::ArgumentState;
use clgdb_model::stepping::{Destination, Id};
use clgdb_objects::commands::launch_rules;
use clgdb_objects::kinds::argument::Argument as GivenArgument;
use clgdb_objects::kinds::program::build::{Build, Target};
use clgdb_objects::stack::python;
use clgdb_objects::{Call, Config, Process, Sampler, Stack};
use clgdb_runtime::{Fault, Kernel, Launch, MemoryShape, Program};
use clgdb_stepping::SteppableKernel;
use opencl_sys as cl;

use crate::breakpoints::Breakpoints;
use crate::candidate::Candidate;
use crate::group_size::GroupSizes;
use crate::memory::LaunchMemory;

#[derive(Clone)]
pub struct Plan {
    pub process: &'static Process,
    pub program: Arc<Program>,
    pub program_id: Option<ObjectId>,
    pub kernel: Arc<Kernel>,
    /// Under a debugger, `kernel` in the form that it can step.
    pub steppable: Option<SteppableKernel>,
    pub checks: Checks,
    pub context: KernelContext,
    /// The application's call.
    pub stack: Stack,
    /// It has no regions until the memory is mapped.
    pub launch: Launch,
    pub memory: LaunchMemory,
    /// Whether the device will run it too whatever the engine finds, and print for it.
    pub is_trial: bool,
    /// Present if it runs under a debugger on a copy of its memory.
    pub inquiry: Option<Arc<dyn Inquiry>>,
    /// For a launch that runs on both, how far the results may differ.
    pub tolerance: Option<f64>,
    /// Present if its program has variables that last from one launch to the next. See [`Target::device_keeps_up`].
    pub device_keeps_up: Option<Arc<AtomicBool>>,
    pub witness: Option<Arc<clgdb_runtime::touches::Witness>>,
    /// Present if the user has asked to go somewhere in it.
    pub destination: Option<Destination>,
    /// Present if it is the application's own launch, and its lines are counted.
    pub counting: Option<MemoryShape>,
}

/// Steers a launch that runs only for the sake of its findings. See [`clgdb_stepping::Debugger`].
pub trait Inquiry: Send + Sync {
    fn first_item(&self) -> Option<Id>;
    fn wants_more_groups(&self) -> bool;
    fn note_stop(&self, time: Duration);
    /// What to report for one of the engine's findings.
    fn admit(&self, finding: Finding) -> Option<Finding>;
}

/// Why the engine does not run a launch that was chosen for it.
pub enum Refusal {
    /// The device runs it.
    Device(Unsupported),
    /// The device runs it, and all others that lack their source for this reason.
    NoSource(Unsupported),
    /// Its program's variables are on the engine, so the device would give wrong results.
    Nowhere(Unsupported),
}

impl Refusal {
    pub fn of(candidate: &Candidate, reason: Unsupported) -> Refusal {
        match candidate.build() {
            Some((build, _)) if build.parts.is_err() => Refusal::NoSource(reason),
            Some((build, target)) if build.targets[target].lives_on_engine.get() == Some(&true) => {
                Refusal::Nowhere(reason)
            }
            _ => Refusal::Device(reason),
        }
    }
}

/// What a plan is compiled from.
pub struct Request {
    pub program: Arc<Program>,
    pub checks: Checks,
    pub launch: Launch,
    pub memory: LaunchMemory,
}

impl Plan {
    /// Those of its checks that cannot judge all of the kernel.
    pub fn missed_checks(&self) -> Checks {
        let front_end = self.program.front_end().ok();
        let blind =
            front_end.and_then(|it| it.blind_spots.get(&self.context.name)).copied().unwrap_or_default();
        let hidden = self.kernel.facts.hides_overflow.then_some(Kind::Overflow);
        blind.kinds().chain(hidden).filter(|kind| self.checks.has(*kind)).collect()
    }

    /// Whether it is a replay for `cl why ... go`.
    pub fn is_visit(&self) -> bool {
        self.is_trial && self.destination.is_some() && self.stack.addresses().is_empty()
    }

    /// Prints a kernel's output, unless the device may yet print it. It goes through C's own stream, to keep its order
    /// with what the application has printed.
    pub fn print(&self, text: &[u8]) {
        let due = self.launch.trial.as_ref().map(|trial| trial.hold_output(text));
        let text = due.as_deref().unwrap_or(text);
        if !text.is_empty() {
            clgdb_sys::c_stdio::print(text);
        }
    }

    /// The application is to get the engine's results and output.
    pub fn keep_results(&self) {
        self.launch.make_final();
        self.print(&[]);
    }

    /// Adds what only the host knows to one of the engine's findings.
    pub fn complete(&self, fault: Fault) -> Finding {
        self.complete_for(python::Thread::current(), fault)
    }

    /// The same, on any thread, while `thread` runs the launch.
    pub fn complete_for(&self, thread: python::Thread, Fault { mut finding, objects }: Fault) -> Finding {
        let (work_item, checked_on) = finding.kernel.map_or((None, None), |it| (it.work_item, it.checked_on));
        finding.kernel = Some(KernelContext { work_item, checked_on, ..self.context.clone() });
        finding.stack =
            python::Traceback::of(thread, self.stack).and_then(|it| it.frames()).unwrap_or_default();
        let created = |id| self.memory.objects().find(|object| object.id == id)?.remembered()?.created_here();
        finding.related.extend(objects.into_iter().filter_map(created));
        if finding.location.is_none() && self.program.source().has_spirv() {
            let advice = "the SPIR-V has no line for this; compile it with `-g -O0` to get one";
            finding.help = Some(finding.help.map_or(advice.into(), |help| format!("{help}; {advice}")));
        }
        clgdb_model::quotes::add(&mut finding, self.program.source());
        finding
    }

    /// [`complete_for`](Plan::complete_for), for a finding that another call will report.
    pub fn complete_for_later(&self, thread: python::Thread, fault: Fault) -> Finding {
        let mut finding = self.complete_for(thread, fault);
        if finding.stack.is_empty() {
            finding.stack = self.stack.frames();
        }
        finding
    }

    /// [`complete_for`](Plan::complete_for), unless the fault is no news.
    pub fn finding_to_report(&self, thread: python::Thread, fault: Fault) -> Option<Finding> {
        let finding = self.complete_for(thread, fault);
        match &self.inquiry {
            Some(inquiry) => inquiry.admit(finding),
            None => Some(finding),
        }
    }
}

pub struct Planner {
    pub breakpoints: &'static Breakpoints,
    pub group_sizes: &'static GroupSizes,
}

impl Planner {
    /// `None` for a launch that belongs on the device.
    pub fn choose(&self, call: &Call, candidate: &Candidate) -> Result<Option<Plan>, Refusal> {
        let settings = &call.config.settings;
        let is_selected = settings.uses_engine() && settings.selects(candidate.name, candidate.number);
        let is_wanted = self.breakpoints.wants(candidate, is_selected) || is_selected;
        let Some((build, target)) = candidate.build() else {
            let reason = Unsupported::new("clgdb did not see its program being built");
            return if is_wanted { Err(Refusal::Device(reason)) } else { Ok(None) };
        };
        let target = &build.targets[target];
        let checks = if is_selected { settings.check.on_engine() } else { Checks::NONE };
        let has_variables =
            build.interface(call.config).is_some_and(|interface| interface.has_program_variables);
        let lives_on_engine = has_variables
            && *target.lives_on_engine.get_or_init(|| {
                let can = (settings.uses_engine() || self.breakpoints.is_active())
                    && first_refusal(&build, target, checks).is_ok();
                target.device_keeps_up.store(can && should_run_on_both(&build, target, checks), Relaxed);
                can
            });
        let plan = match (has_variables, lives_on_engine) {
            (_, false) if !is_wanted => return Ok(None),
            (true, false) => Err(why_variables_are_on_device(&build, target, checks)),
            _ => self.plan(call, candidate, &build, target, checks),
        };
        // Both copies of a program's variables must see every launch.
        let tolerance = settings.compare.tolerance().filter(|_| is_selected || has_variables);
        match plan {
            Ok(plan) => {
                let device_keeps_up = has_variables.then(|| target.device_keeps_up.clone());
                Ok(plan.map(|plan| Plan {
                    tolerance,
                    device_keeps_up,
                    witness: call.witness.clone(),
                    counting: settings.counts_lines().then(|| memory_shape(candidate)),
                    ..plan
                }))
            }
            Err(reason) if tolerance.is_some() && lives_on_engine => Err(Refusal::Device(reason)),
            Err(reason) => Err(Refusal::of(candidate, reason)),
        }
    }

    fn plan(
        &self,
        call: &Call,
        candidate: &Candidate,
        build: &Build,
        target: &Target,
        checks: Checks,
    ) -> Result<Option<Plan>, Unsupported> {
        call.process.require_whole_records()?;
        let chosen =
            self.group_sizes.of_driver(call, candidate, || build.on_engine(target)?.sees_groups())?;
        let range = match launch_rules::check_with(call, chosen) {
            Ok(Some(range)) => range,
            Ok(None) => return Ok(None),
            // The driver will refuse it too, so it cannot reach the device's copy of the variables.
            Err(_) if target.lives_on_engine.get() == Some(&true) => return Ok(None),
            Err(broken) => {
                return Err(Unsupported::new(format!("the driver accepted it although {}", broken.reason)));
            }
        };
        let program = program_on_engine(build, target)?;
        let interface = program.interface()?;
        let (values, indirect) = match candidate.kernel.state() {
            Some(state) => (state.arguments.clone(), state.indirect_pointers.clone()),
            None => return Ok(None),
        };
        let signature = signature_in(&interface, candidate)?;
        let mut memory = LaunchMemory::new(call.process);
        let arguments = (signature.parameters.iter().zip(&values))
            .map(|(parameter, value)| {
                argument(call.config, parameter, value, &mut memory)
                    .map_err(|why| Unsupported::new(format!("argument {} {why}", parameter.name)))
            })
            .collect::<Result<_, _>>()?;
        // In a debugger the user may make a pointer lead anywhere.
        let can_follow =
            call.config.has_debugger() || program.kernel(candidate.name, checks)?.follows_pointers();
        memory.add_indirect(&indirect, Some(signature), can_follow, candidate.queue)?;
        let launch = Launch {
            number: candidate.number,
            range,
            sub_group_size: sub_group_size(candidate, target, &range, call.config.settings.counts_lines()),
            arguments,
            regions: Vec::new(),
            reaches_host_memory: memory.reaches_host_memory(),
            trial: None,
        };
        self.compile(candidate, call.stack, Request { program, checks, launch, memory }).map(Some)
    }

    pub fn compile(
        &self,
        candidate: &Candidate,
        stack: Stack,
        request: Request,
    ) -> Result<Plan, Unsupported> {
        let Request { program, checks, launch, mut memory } = request;
        let steppable = self.breakpoints.steppable(&program, candidate.name, checks)?;
        let kernel = steppable
            .as_ref()
            .map_or_else(|| program.kernel(candidate.name, checks), |it| Ok(it.kernel.clone()))?;
        kernel.admit(&launch, memory.bytes())?;
        memory.keep_writes(&launch.arguments, &kernel);
        let context = candidate.context();
        Ok(Plan {
            process: self.breakpoints.process,
            program,
            program_id: candidate.kernel.program().map(|program| program.id()),
            kernel,
            steppable,
            checks,
            context,
            stack,
            launch,
            memory,
            is_trial: false,
            inquiry: None,
            tolerance: None,
            device_keeps_up: None,
            witness: None,
            destination: None,
            counting: None,
        })
    }
}

pub fn signature_in<'a>(
    interface: &'a ProgramInterface,
    candidate: &Candidate,
) -> Result<&'a KernelSignature, Unsupported> {
    (interface.kernel(candidate.name))
        .filter(|signature| signature.parameters.len() == candidate.kernel.argument_count())
        .ok_or_else(|| Unsupported::new("clang does not find the same kernel in the source as the driver"))
}

fn program_on_engine(build: &Build, target: &Target) -> Result<Arc<Program>, Unsupported> {
    match target.device.address_bits {
        32 => Err(Unsupported::new("its device has pointers of 32 bits, and the engine's have 64")),
        _ => build.on_engine(target),
    }
}

/// The device and the engine each have their own copy of a program's variables, so all its kernels run on one.
fn first_refusal(build: &Build, target: &Target, checks: Checks) -> Result<(), Unsupported> {
    let program = program_on_engine(build, target)?;
    for kernel in &program.interface()?.kernels {
        let has_other = kernel.parameters.iter().any(|parameter| parameter.kind == ParameterKind::Other);
        let outcome = match has_other {
            true => Err(Unsupported::new("it has a pipe or a device queue")),
            false => program.kernel(&kernel.name, checks).map(drop),
        };
        outcome.map_err(|why| {
            Unsupported::new(format!(
                "its program's variables stay on the device for kernel {}: {why}",
                kernel.name
            ))
        })?;
    }
    Ok(())
}

/// Whether a program with variables needs the driver's results, and can have them. The device's pointers to its own
/// copy of the variables would mean nothing to the engine.
fn should_run_on_both(build: &Build, target: &Target, checks: Checks) -> bool {
    let kernels = || -> Result<Vec<_>, Unsupported> {
        let program = program_on_engine(build, target)?;
        program.interface()?.kernels.iter().map(|kernel| program.kernel(&kernel.name, checks)).collect()
    };
    !target.device.is_virtual()
        && kernels().is_ok_and(|kernels| {
            kernels.iter().any(|kernel| kernel.facts.depends_on_driver)
                && !kernels.iter().any(|kernel| kernel.follows_pointers())
        })
}

fn why_variables_are_on_device(build: &Build, target: &Target, checks: Checks) -> Unsupported {
    first_refusal(build, target, checks)
        .err()
        .unwrap_or_else(|| Unsupported::new("its program's variables are already in use on the device"))
}

fn argument(
    config: &Config,
    parameter: &Parameter,
    value: &GivenArgument,
    memory: &mut LaunchMemory,
) -> Result<Argument, String> {
    let object = || value.live().ok_or("is not a live object that clgdb knows");
    match &parameter.kind {
        ParameterKind::Value(ty) if value.bytes.len() as u64 == ty.size() => {
            Ok(Argument::Value(value.bytes.clone()))
        }
        // The mismatch has been reported. Like the device, the engine gets the bytes that there are.
        ParameterKind::Value(ty) if config.checks(Kind::ArgMismatch) => {
            let mut bytes = value.bytes.clone();
            bytes.resize(ty.size() as usize, 0);
            Ok(Argument::Value(bytes))
        }
        ParameterKind::Value(ty) => {
            Err(format!("was given {} bytes, but a {ty} has {}", value.size, ty.size()))
        }
        ParameterKind::Pointer { space: AddressSpace::Local, .. } => Ok(Argument::Local(value.size as u64)),
        ParameterKind::Pointer { .. } if value.state == ArgumentState::NoValue || value.word() == Some(0) => {
            Ok(Argument::Null)
        }
        ParameterKind::Pointer { .. } if value.state == ArgumentState::SvmPointer => {
            memory.add_any_pointer(value.word().unwrap_or(0))
        }
        ParameterKind::Pointer { .. } => {
            memory.add_buffer(object()?).map(Argument::Pointer).ok_or("is not a buffer".into())
        }
        ParameterKind::Image(access) => memory.add_image(object()?, *access).ok_or("is not an image".into()),
        ParameterKind::Sampler => {
            value.live().and_then(Sampler::info).map(Argument::Sampler).ok_or("is not a sampler".into())
        }
        ParameterKind::Other => Err(format!("is a {}, which the engine does not have", parameter.type_name)),
    }
}

fn memory_shape(Candidate { device, .. }: &Candidate) -> MemoryShape {
    let (usual, ask) =
        (MemoryShape::default(), |query| device.number(query).filter(|it| (1..=4096).contains(it)));
    let states_banks = device.info().is_some_and(|it| it.has_extension("cl_amd_device_attribute_query"));
    MemoryShape {
        cache_line: ask(cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE).unwrap_or(usual.cache_line),
        banks: states_banks.then(|| ask(cl::CL_DEVICE_LOCAL_MEM_BANKS_AMD)).flatten().unwrap_or(usual.banks),
    }
}

/// On a device without sub-groups, it is a warp on NVIDIA's and for counts, and otherwise the whole group.
pub fn sub_group_size(candidate: &Candidate, target: &Target, range: &NdRange, counts_lines: bool) -> u32 {
    let mut names = target.device.extensions.iter().chain(&target.device.features);
    const WARP: u64 = 32;
    let has_warps = counts_lines || Quirk::TakesPtx.affects(&target.device);
    let mut size = if has_warps { WARP } else { range.local.iter().product() };
    if names.any(|name| name.ends_with("_subgroups") || name == Device::VIRTUAL) {
        let _ = driver::run(Args::clGetKernelSubGroupInfoKHR {
            kernel: candidate.kernel.handle(),
            device: candidate.device.handle(),
            param_name: cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE as usize,
            input_value_size: range.dimensions as usize * size_of::<u64>(),
            input_value: Ptr::from(&range.local).cast(),
            param_value_size: size_of::<u64>(),
            param_value: PtrMut::from(&mut size).cast(),
            param_value_size_ret: PtrMut::NULL,
        });
    }
    size.max(1) as u32
}
