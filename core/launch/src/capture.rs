//! Saves launches as `.clcap` files. Nothing here needs clang.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clgdb_capture::{Capture, Contents, Manifest, Place, VERSION, sources};
use clgdb_files::tally::Counter;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::{Finding, KernelContext, Kind};
use clgdb_model::launch::{Argument, NdRange};
use clgdb_model::program::{Access, ProgramSource};
use clgdb_model::shared::ArgumentState;
use clgdb_model::text::{byte_size, reason};
use clgdb_objects::commands::{launch_rules, stand_in};
use clgdb_objects::kinds::argument::Argument as GivenArgument;
use clgdb_objects::{Call, Memory, Process, Sampler, Stack};
use clgdb_runtime::{Launch, Program, Region, Trial};
use parking_lot::Mutex;

use crate::candidate::Candidate;
use crate::group_size::GroupSizes;
use crate::job::Ending;
use crate::layout::Layout;
use crate::memory::LaunchMemory;
use crate::pause::Pauses;
use crate::plan::{self, Plan};

pub struct Captures {
    pauses: &'static Pauses,
    group_sizes: &'static GroupSizes,
    /// The file for the next launch, from `cl capture`.
    next: Mutex<Option<PathBuf>>,
    /// The launch in which a debugger may be stopped, as it was at its start.
    stepped: Mutex<Option<Result<Capture, String>>>,
}

impl Captures {
    pub fn new(pauses: &'static Pauses, group_sizes: &'static GroupSizes) -> Captures {
        Captures { pauses, group_sizes, next: Mutex::default(), stepped: Mutex::default() }
    }

    /// Where this launch is to be saved, if anywhere.
    #[inline]
    pub fn file_for(&self, call: &Call, candidate: &Candidate) -> Option<PathBuf> {
        let settings = &call.config.settings;
        let asked = call.config.directives.as_ref().and_then(|_| self.next.lock().take());
        asked.or_else(|| {
            let folder =
                settings.capture.as_ref().filter(|_| settings.selects(candidate.name, candidate.number))?;
            Some(folder.join(format!("{}-{}-{}.clcap", candidate.name, candidate.number, std::process::id())))
        })
    }

    pub fn draft(&self, call: &Call, candidate: &Candidate, file: PathBuf) -> Arc<dyn Keeper> {
        Arc::new(Draft {
            process: call.process,
            file,
            context: candidate.context(),
            stack: call.stack,
            capture: Mutex::new(None),
        })
    }

    /// Shows the launch to `keeper` before `launch` enqueues it, in case it never ends, and again with its results.
    /// `launch` tells where it put it. With `patience`, the call waits no longer than that for each.
    pub fn around(
        &self,
        call: &mut Call,
        candidate: &Candidate,
        keeper: Arc<dyn Keeper>,
        patience: Option<Duration>,
        launch: impl FnOnce(&mut Call) -> Source,
    ) -> Source {
        let source = Cell::new(Source::Device);
        let launch = |call: &mut Call| source.set(launch(call));
        let complain_if_launched = |call: &mut Call, why: String| {
            if call.succeeds() {
                keeper.complain(&why);
            }
        };
        let on_end = || {
            let keeper = keeper.clone();
            move |ending| match ending {
                Ending::Lost(why) => keeper.complain(&why.to_string()),
                Ending::Cancelled(_) => keeper.cancel(),
                _ => {}
            }
        };
        let described = describe(self.group_sizes, call, candidate).map_err(|why| why.to_string());
        let admitted =
            described.and_then(|it| it.map(|it| keeper.admit(call, &it.2).map(|()| it)).transpose());
        let (manifest, program, memory, waits) = match (admitted, stand_in::waits(call)) {
            (Ok(Some((manifest, program, memory))), Ok(waits)) => {
                (manifest, program, memory.read_only(), waits)
            }
            (admitted, _) => {
                launch(call);
                admitted.err().into_iter().for_each(|why| complain_if_launched(call, why));
                return source.into_inner();
            }
        };
        let (first, reached) = (keeper.clone(), memory.clone());
        let begin = move |regions: Vec<Region>| {
            first.begin(manifest, &program, &reached, &regions);
            true
        };
        let before = match self.pauses.pause_within(patience, call, &memory, &waits, begin, on_end()) {
            Ok(before) => before,
            Err(failure) => {
                let why = failure.go_without(call, launch);
                complain_if_launched(call, why.to_string());
                return source.into_inner();
            }
        };
        stand_in::surround(call, &[before.last.handle()], launch, |call, launched| {
            let (placed, last) = (source.replace(Source::Device), keeper.clone());
            source.set(placed.clone());
            let end = move |regions: Vec<Region>| {
                last.end(placed.place(), &regions);
                true
            };
            let after = self.pauses.pause_within(patience, call, &memory, &[launched], end, on_end());
            Some(after.map_err(|failure| keeper.complain(&lacks_results(&failure.reason))).ok()?.last)
        });
        source.into_inner()
    }
}

/// Keeps one launch. The regions that it gets are valid during the call.
pub trait Keeper: Send + Sync {
    /// The error tells why the memory is not wanted.
    fn admit(&self, _: &Call, _: &LaunchMemory) -> Result<(), String> {
        Ok(())
    }
    /// The manifest lacks its program and its memory.
    fn begin(&self, manifest: Manifest, program: &Arc<Program>, memory: &LaunchMemory, regions: &[Region]);
    fn end(&self, place: Place, regions: &[Region]);
    fn complain(&self, why: &str);
    /// A command that it waited for has failed, so it never ran.
    fn cancel(&self) {}
}

fn lacks_results(why: &dyn std::fmt::Display) -> String {
    format!("its results are missing: {why}")
}

/// Where a launch's results come from.
#[derive(Clone)]
pub enum Source {
    Device,
    /// Unless its trial ends in a handover.
    Engine(Option<Arc<Trial>>),
}

impl Source {
    /// For a launch that has ended.
    fn place(&self) -> Place {
        match self {
            Source::Engine(trial) if trial.as_ref().is_none_or(|trial| trial.is_final()) => Place::Engine,
            _ => Place::Device,
        }
    }
}

struct Draft {
    process: &'static Process,
    file: PathBuf,
    context: KernelContext,
    stack: Stack,
    capture: Mutex<Option<Capture>>,
}

impl Keeper for Draft {
    fn begin(&self, manifest: Manifest, program: &Arc<Program>, _: &LaunchMemory, regions: &[Region]) {
        // SAFETY: the regions are valid during a pause.
        let saved = unsafe { with_memory(manifest, program, regions) }
            .and_then(|capture| save(self.process, capture, &self.file));
        *self.capture.lock() = saved.inspect_err(|why| self.complain(why)).ok();
    }

    fn end(&self, place: Place, regions: &[Region]) {
        let Some(mut capture) = self.capture.lock().take() else { return };
        capture.manifest.ran_on = place;
        // SAFETY: the regions are valid during a pause.
        let saved = unsafe { Layout::of(regions).copy() }.and_then(|results| {
            capture.memory.iter_mut().zip(results).for_each(|(contents, after)| contents.after = Some(after));
            clgdb_capture::write(&capture, &self.file)
        });
        if let Err(why) = saved {
            self.complain(&lacks_results(&why));
        }
    }

    fn complain(&self, why: &str) {
        let finding = Finding::new(
            Kind::Unsupported,
            format!("a launch of {} was not captured: {why}", self.context.name),
        );
        self.process
            .reporter
            .submit_aside(Finding { kernel: Some(self.context.clone()), ..finding }, self.stack);
    }
}

fn save(process: &Process, mut capture: Capture, file: &Path) -> Result<Capture, String> {
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)
            .map_err(|error| format!("cannot make {}: {}", folder.display(), reason(&error)))?;
    }
    if capture.files.is_empty() {
        capture.files = sources::gather(&capture.manifest.program, &capture.manifest.include_folders);
    }
    clgdb_capture::write(&capture, file)?;
    process.tally.add(Counter::CapturedLaunches, 1);
    Ok(capture)
}

/// `None` for a launch that the driver will refuse, or that has no work-items.
fn describe(
    group_sizes: &GroupSizes,
    call: &Call,
    candidate: &Candidate,
) -> Result<Option<(Manifest, Arc<Program>, LaunchMemory)>, Unsupported> {
    call.process.require_whole_records()?;
    let chosen = group_sizes.of_driver(call, candidate, || Ok(true))?;
    let Ok(Some(range)) = launch_rules::check_with(call, chosen) else { return Ok(None) };
    let (Some((build, target)), Some(state)) = (candidate.build(), candidate.kernel.state()) else {
        return Ok(None);
    };
    let (values, indirect, signature) =
        (state.arguments.clone(), state.indirect_pointers.clone(), candidate.kernel.signature());
    drop(state);
    let target = &build.targets[target];
    let mut memory = LaunchMemory::new(call.process);
    let known = |(index, value)| {
        argument(value, &mut memory).ok_or(Unsupported::new(format!("argument {index} cannot be saved")))
    };
    let arguments = values.iter().enumerate().map(known).collect::<Result<_, _>>()?;
    memory.add_indirect(&indirect, signature, true, candidate.queue)?;
    if memory.bytes() > clgdb_capture::MAX_MEMORY {
        return Err(Unsupported::new(format!(
            "it has more than {} of memory",
            byte_size(clgdb_capture::MAX_MEMORY)
        )));
    }
    let sub_group_size = plan::sub_group_size(candidate, target, &range, false);
    let mut manifest = manifest(&candidate.context(), range, sub_group_size, arguments);
    manifest.local_size_was_open = call.word("local_work_size") == Some(0);
    Ok(Some((manifest, build.on_engine(target)?, memory)))
}

/// What was set tells enough, but for a null buffer, which a replay tells by the kernel's parameter.
fn argument(value: &GivenArgument, memory: &mut LaunchMemory) -> Option<Argument> {
    match (value.state, value.live::<Memory>()) {
        (ArgumentState::Bytes, _) => Some(Argument::Value(value.bytes.clone())),
        (ArgumentState::NoValue, _) => Some(Argument::Local(value.size as u64)),
        (ArgumentState::SvmPointer, _) if value.word() == Some(0) => Some(Argument::Null),
        (ArgumentState::SvmPointer, _) => memory.add_pointer(value.word()?).map(Argument::Pointer),
        (_, Some(image)) if image.is_image() => memory.add_image(image, Access::ReadWrite),
        (_, None) => value.live().and_then(Sampler::info).map(Argument::Sampler),
        (_, Some(buffer)) => memory.add_buffer(buffer).map(Argument::Pointer),
    }
}

fn manifest(
    context: &KernelContext,
    range: NdRange,
    sub_group_size: u32,
    arguments: Vec<Argument>,
) -> Manifest {
    Manifest {
        version: VERSION,
        kernel: context.name.clone(),
        launch: context.launch,
        ran_on: Place::Device,
        program: ProgramSource::default(),
        include_folders: Vec::new(),
        range,
        local_size_was_open: false,
        sub_group_size,
        arguments,
        regions: Vec::new(),
        stretches: Vec::new(),
    }
}

/// # Safety
/// The regions must be valid.
unsafe fn with_memory(
    mut manifest: Manifest,
    program: &Program,
    regions: &[Region],
) -> Result<Capture, String> {
    let (layout, mut memory) = (Layout::of(regions), Vec::new());
    // SAFETY: the caller vouches for them.
    for (index, before) in unsafe { layout.copy() }?.into_iter().enumerate() {
        let (_, stretch, unwritten) = layout.describe(index, regions);
        manifest.stretches.push(stretch);
        memory.push(Contents { before, after: None, unwritten });
    }
    manifest.program = program.source().clone();
    manifest.include_folders = program.source().units.iter().map(clgdb_compiler::include_folders).collect();
    manifest.regions = layout.views;
    Ok(Capture { manifest, files: [].into(), memory })
}

const MOST_AT_HAND: u64 = 256 << 20;

/// A launch that is about to run on the engine, unless it is too large to copy unasked.
///
/// # Safety
/// The plan's regions must be valid.
pub unsafe fn of_plan(plan: &Plan) -> Option<Result<Capture, String>> {
    let Launch { range, sub_group_size, arguments, regions, .. } = &plan.launch;
    let manifest = manifest(&plan.context, *range, *sub_group_size, arguments.clone());
    let is_small = regions.iter().map(|region| region.size).sum::<u64>() <= MOST_AT_HAND;
    // SAFETY: the caller vouches for them.
    is_small.then(|| unsafe { with_memory(manifest, &plan.program, regions) })
}

/// Keeps the start of a launch for `cl capture`, until it is dropped.
pub struct AtHand<'a>(&'a Captures);

impl Captures {
    /// # Safety
    /// The plan's regions must be valid.
    pub unsafe fn keep_at_hand(&self, plan: &Plan) -> AtHand<'_> {
        // SAFETY: the caller vouches for them.
        let start = unsafe { of_plan(plan) }.unwrap_or_else(|| {
            Err(format!(
                "the launch has changed its memory, and over {} is not kept; capture it before it starts",
                byte_size(MOST_AT_HAND)
            ))
        });
        *self.stepped.lock() = Some(start);
        AtHand(self)
    }

    /// Saves the launch that the debugger is in, and tells that it has; or else has the next one saved.
    pub fn on_request(&self, file: PathBuf) -> Result<bool, String> {
        let mut stepped = self.stepped.lock();
        match stepped.as_mut() {
            Some(kept) => {
                let capture = kept.as_mut().map_err(|why| why.clone())?;
                capture.files = sources::gather(&capture.manifest.program, &capture.manifest.include_folders);
                clgdb_capture::write(capture, &file).map(|()| true)
            }
            None => {
                *self.next.lock() = Some(file);
                Ok(false)
            }
        }
    }
}

impl Drop for AtHand<'_> {
    fn drop(&mut self) {
        self.0.stepped.lock().take();
    }
}
