//! Saves launches as `.clcap` files. Nothing here needs clang.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clgdb_capture::{Capture, Contents, Manifest, Place, Stretch, VERSION, sources};
use clgdb_engine::{Launch, Program, Region, Unsupported};
use clgdb_files::tally::Counter;
use clgdb_model::finding::{Finding, KernelContext, Kind};
use clgdb_model::launch::{Argument, NdRange};
use clgdb_model::object::ObjectKind;
use clgdb_model::program::Access;
use clgdb_model::shared::ArgumentState;
use clgdb_model::text::{byte_size, reason};
use parking_lot::Mutex;

use super::memory::Memory;
use super::pause::{Ending, pause};
use super::plan::{self, Plan};
use super::snapshot::Layout;
use super::{Candidate, event, group_size, rules};
use crate::call::Call;
use crate::driver::trouble;
use crate::process::tally;
use crate::report;
use crate::stack::Stack;
use crate::track::kernel;

/// The file for the next launch, from `cl capture`.
static NEXT: Mutex<Option<PathBuf>> = Mutex::new(None);
/// The launch in which a debugger may be stopped, as it was at its start.
static STEPPED: Mutex<Option<Result<Capture, String>>> = Mutex::new(None);

/// Where this launch is to be saved, if anywhere.
pub fn file_for(call: &Call, candidate: &Candidate) -> Option<PathBuf> {
    let settings = &call.config.settings;
    let asked = call.config.directives.as_ref().and_then(|_| NEXT.lock().take());
    asked.or_else(|| {
        let folder =
            settings.capture.as_ref().filter(|_| settings.selects(candidate.name, candidate.number))?;
        Some(folder.join(format!("{}-{}-{}.clcap", candidate.name, candidate.number, std::process::id())))
    })
}

/// Saves the launch before `launch` enqueues it, in case it never ends, and again with its results.
/// `launch` tells where it put it.
pub fn around(
    call: &mut Call,
    candidate: &Candidate,
    file: PathBuf,
    launch: impl FnOnce(&mut Call) -> Place,
) {
    let (context, stack) = (candidate.context(), call.stack);
    let complain_if_launched = |call: &mut Call, Unsupported(why)| {
        if call.succeeds() {
            complain(&candidate.context(), stack, &why);
        }
    };
    let (manifest, memory, waits) = match (describe(call, candidate), event::waits(call)) {
        (Ok(Some((manifest, memory))), Ok(waits)) => (manifest, memory.read_only(), waits),
        (Err(why), _) => {
            launch(call);
            return complain_if_launched(call, why);
        }
        _ => {
            launch(call);
            return;
        }
    };
    let draft = Arc::new(Draft { file, context, stack, capture: Mutex::new(None) });
    let first = draft.clone();
    let begin = move |regions: Vec<Region>| {
        first.begin(manifest, &regions);
        true
    };
    let before = match pause(call, &memory, &waits, begin, draft.on_end()) {
        Ok(before) => before,
        Err(failure) => {
            let why = failure.go_without(call, |call| _ = launch(call));
            return complain_if_launched(call, why);
        }
    };
    let place = std::cell::Cell::new(Place::Device);
    event::surround(
        call,
        &[before.last.handle()],
        |call| place.set(launch(call)),
        |call, launched| {
            let (place, last) = (place.get(), draft.clone());
            let end = move |regions: Vec<Region>| {
                last.end(place, &regions);
                true
            };
            let after = pause(call, &memory, &[launched], end, draft.on_end());
            Some(after.map_err(|failure| draft.lacks_results(&failure.reason.0)).ok()?.last)
        },
    );
}

struct Draft {
    file: PathBuf,
    context: KernelContext,
    stack: Stack,
    capture: Mutex<Option<Capture>>,
}

impl Draft {
    fn on_end(self: &Arc<Draft>) -> impl FnOnce(Ending) + use<> {
        let draft = self.clone();
        move |ending| {
            if let Ending::Lost(Unsupported(why)) = ending {
                complain(&draft.context, draft.stack, &why);
            }
        }
    }

    fn begin(&self, manifest: Manifest, regions: &[Region]) {
        // SAFETY: the regions are valid during a pause.
        let saved = unsafe { with_memory(manifest, regions) }.and_then(|capture| save(capture, &self.file));
        *self.capture.lock() = saved.inspect_err(|why| complain(&self.context, self.stack, why)).ok();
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
            self.lacks_results(&why);
        }
    }

    fn lacks_results(&self, why: &str) {
        complain(&self.context, self.stack, &format!("its results are missing: {why}"));
    }
}

fn save(mut capture: Capture, file: &Path) -> Result<Capture, String> {
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)
            .map_err(|error| format!("cannot make {}: {}", folder.display(), reason(&error)))?;
    }
    if capture.files.is_empty() {
        capture.files = sources::gather(&capture.manifest.program, &capture.manifest.include_folders);
    }
    clgdb_capture::write(&capture, file)?;
    tally().add(Counter::CapturedLaunches, 1);
    Ok(capture)
}

fn complain(context: &KernelContext, stack: Stack, why: &str) {
    let finding =
        Finding::new(Kind::Unsupported, format!("a launch of {} was not captured: {why}", context.name));
    report::submit_aside(Finding { kernel: Some(context.clone()), ..finding }, stack);
}

/// `None` for a launch that the driver will refuse, or that has no work-items.
fn describe(call: &Call, candidate: &Candidate) -> Result<Option<(Manifest, Memory)>, Unsupported> {
    trouble::require_whole_records()?;
    let chosen = group_size::of_driver(call, candidate, || Ok(true))?;
    let Ok(Some(range)) = rules::check_with(call, chosen) else { return Ok(None) };
    let (Some((build, target)), Some(state)) = (candidate.build(), candidate.kernel.kernel()) else {
        return Ok(None);
    };
    let (values, indirect, signature) =
        (state.arguments.clone(), state.indirect_pointers.clone(), state.signature);
    drop(state);
    let target = &build.targets[target];
    let mut memory = Memory::default();
    let known = |(index, value)| {
        argument(value, &mut memory).ok_or(Unsupported(format!("argument {index} cannot be saved")))
    };
    let arguments = values.iter().enumerate().map(known).collect::<Result<_, _>>()?;
    memory.add_indirect(&indirect, signature.map(|signature| &**signature), true, candidate.queue)?;
    if memory.bytes() > clgdb_capture::MAX_MEMORY {
        return Err(Unsupported(format!(
            "it has more than {} of memory",
            byte_size(clgdb_capture::MAX_MEMORY)
        )));
    }
    let sub_group_size = plan::sub_group_size(candidate, target, &range);
    let mut manifest =
        manifest(&*build.on_engine(target)?, &candidate.context(), range, sub_group_size, arguments);
    manifest.local_size_was_open = call.word("local_work_size") == Some(0);
    Ok(Some((manifest, memory)))
}

/// What was set tells enough, but for a null buffer, which a replay tells by the kernel's parameter.
fn argument(value: &kernel::Argument, memory: &mut Memory) -> Option<Argument> {
    match (value.state, value.object.and_then(|object| object.alive())) {
        (ArgumentState::Bytes, _) => Some(Argument::Value(value.bytes.clone())),
        (ArgumentState::NoValue, _) => Some(Argument::Local(value.size as u64)),
        (ArgumentState::SvmPointer, _) if value.word() == Some(0) => Some(Argument::Null),
        (ArgumentState::SvmPointer, _) => memory.add_pointer(value.word()?).map(Argument::Pointer),
        (_, Some(image)) if image.kind() == ObjectKind::Image => memory.add_image(image, Access::ReadWrite),
        (_, Some(sampler)) if sampler.kind() == ObjectKind::Sampler => {
            Some(Argument::Sampler(*sampler.sampler()?))
        }
        (_, buffer) => memory.add_buffer(buffer?).map(Argument::Pointer),
    }
}

fn manifest(
    program: &Program,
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
        program: program.source().clone(),
        include_folders: program.source().units.iter().map(clgdb_engine::include_folders).collect(),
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
unsafe fn with_memory(mut manifest: Manifest, regions: &[Region]) -> Result<Capture, String> {
    let layout = Layout::of(regions);
    let mut memory = Vec::new();
    // SAFETY: the caller vouches for them.
    for (addresses, before) in layout.stretches.iter().zip(unsafe { layout.copy() }?) {
        let first = regions.iter().find(|region| region.address == addresses.start);
        let (start, size) = (first.map_or(0, |region| region.root_offset), addresses.len() as u64);
        let unwritten = first
            .and_then(|region| region.initialized.as_ref())
            .map(|known| known.unwritten(start..start + size));
        let unwritten =
            unwritten.into_iter().flatten().map(|gap| gap.start - start..gap.end - start).collect();
        let is_shared = first.is_some_and(|region| region.object.kind == ObjectKind::Svm);
        manifest.stretches.push(Stretch { size, address: is_shared.then_some(addresses.start as u64) });
        memory.push(Contents { before, after: None, unwritten });
    }
    manifest.regions = layout.views;
    Ok(Capture { manifest, files: [].into(), memory })
}

/// Keeps the start of a launch for `cl capture`, until it is dropped.
pub struct AtHand(());

impl AtHand {
    /// # Safety
    /// The plan's regions must be valid.
    pub unsafe fn keep(plan: &Plan) -> AtHand {
        const MOST: u64 = 256 << 20;
        let Launch { range, sub_group_size, arguments, regions, .. } = &plan.launch;
        let manifest = manifest(&plan.program, &plan.context, *range, *sub_group_size, arguments.clone());
        *STEPPED.lock() = Some(match regions.iter().map(|region| region.size).sum::<u64>() {
            // SAFETY: the caller vouches for them.
            ..=MOST => unsafe { with_memory(manifest, regions) },
            _ => Err(format!(
                "the launch has changed its memory, and over {} is not kept; capture it before it starts",
                byte_size(MOST)
            )),
        });
        AtHand(())
    }
}

impl Drop for AtHand {
    fn drop(&mut self) {
        STEPPED.lock().take();
    }
}

/// Saves the launch that the debugger is in, and tells that it has; or else has the next one saved.
pub fn on_request(file: PathBuf) -> Result<bool, String> {
    let mut stepped = STEPPED.lock();
    match stepped.as_mut() {
        Some(kept) => {
            let capture = kept.as_mut().map_err(|why| why.clone())?;
            capture.files = sources::gather(&capture.manifest.program, &capture.manifest.include_folders);
            clgdb_capture::write(capture, &file).map(|()| true)
        }
        None => {
            *NEXT.lock() = Some(file);
            Ok(false)
        }
    }
}
