//! Runs saved launches with no application and no driver: for `clgdb replay`, and for `cl why ... go`.
//!
//! It happens in the library so that checks, reports and debuggers treat them like any other launch.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clgdb_capture::recording::{Command, Recording};
use clgdb_capture::sim::{self, Dump};
use clgdb_capture::{Capture, Place, sources};
use clgdb_files::tally::Counter;
use clgdb_model::control::{History, StandsFor};
use clgdb_model::finding::{Checks, Kind, Location};
use clgdb_model::object::ObjectId;
use clgdb_model::settings::Compare;
use clgdb_model::stepping::Destination;
use clgdb_model::text::counted;
use clgdb_objects::replayed::ReplayedObjects;
use clgdb_objects::{Process, Stack, replayed};
use clgdb_replay::Scene;
use clgdb_replay::difference::{self, Side, Tolerance};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::breakpoints;
use crate::candidate::Candidate;
use crate::memory::LaunchMemory;
use crate::plan::{self, Plan, Planner};
use crate::runner::Runner;

pub struct Replayer<'a> {
    pub planner: &'a Planner,
    pub runner: &'a Runner,
    pub shown: &'a Mutex<Option<Showing>>,
}

/// What a debugger needs of the launch that is being replayed.
pub struct Showing {
    /// Absent unless it is a recording's.
    pub history: Option<History>,
    objects: Arc<ReplayedObjects>,
    /// With no memory, and with the files as the running code has them.
    sources: Capture,
}

/// A launch of a recording.
pub struct Recorded {
    pub parts: Vec<PathBuf>,
    pub command: Command,
}

impl Replayer<'_> {
    fn process(&self) -> &'static Process {
        self.planner.breakpoints.process
    }

    /// If the user has edited the launch that is being replayed: what reloads its program, and where the line `at` is now.
    pub fn edited(
        &self,
        at: Option<&Location>,
    ) -> Result<Option<(impl FnOnce() -> ObjectId, Option<Location>)>, String> {
        let Some((objects, old)) =
            self.shown.lock().as_ref().map(|it| (it.objects.clone(), it.sources.clone()))
        else {
            return Ok(None);
        };
        if old
            .files
            .iter()
            .all(|(file, text)| std::fs::read(file).is_ok_and(|now| now == *text) || !file.exists())
        {
            return Ok(None);
        }
        let Scene { mut capture, program, .. } = Scene::edited(old.clone())?;
        capture.manifest.program = program.source().clone();
        capture.files = sources::gather(&capture.manifest.program, &capture.manifest.include_folders);
        let moved = at.and_then(|at| {
            let (file, text) = old.files.iter().find(|(file, _)| file.file_name() == at.file.file_name())?;
            Some(Location {
                line: clgdb_source_map::moved_line(text, capture.files.get(file)?, at.line),
                ..at.clone()
            })
        });
        let reload = move || {
            let id = objects.rebuild(self.process(), &capture.manifest, program);
            if let Some(showing) = &mut *self.shown.lock() {
                showing.sources = capture;
            }
            id
        };
        Ok(Some((reload, moved)))
    }

    /// With `is_edited` it takes the source files as they are now.
    pub fn run_file(&self, file: &Path, is_edited: bool) -> Result<(), String> {
        let cannot = |why: String| format!("cannot replay {}: {why}", file.display());
        let settings = &self.process().config().settings;
        let scene =
            |capture: Capture| if is_edited { Scene::edited(capture) } else { Scene::of(capture, settings) };
        if Recording::is_named_by(file) {
            return self.run_recording(&Recording::open(file)?, &scene, is_edited).map_err(cannot);
        }
        let (mut scene, dumps, warning) = match sim::is_sim(file) {
            true => Scene::of_sim(file)?,
            false => (scene(clgdb_capture::read(file)?).map_err(cannot)?, Vec::new(), None),
        };
        warning.inspect(|line| self.process().log.warn(line));
        let Some(plan) = self.run(&mut scene, None, None).map_err(cannot)? else { return Ok(()) };
        print_dumps(&scene, &dumps).map_err(|error| format!("cannot print the results: {error}"))?;
        let place = place(&scene);
        match compare(&scene, &plan, is_edited) {
            _ if sim::is_sim(file) => {}
            None => plan
                .process
                .log
                .warn("the capture was taken before the launch ended, so it has no results to compare"),
            Some(true) => plan.process.log.warn(&format!("the results match those captured on {place}")),
            Some(false) => {
                plan.process.log.warn(&format!("the results differ from those captured on {place}"))
            }
        }
        Ok(())
    }

    fn run_recording(
        &self,
        recording: &Recording,
        new_scene: &dyn Fn(Capture) -> Result<Scene, String>,
        is_edited: bool,
    ) -> Result<(), String> {
        let process = self.process();
        recording.cut_short.iter().for_each(|why| {
            process.log.warn(&format!("the recording stops before the program's end: {why}"))
        });
        let is_chosen = |command: &&Command| {
            command
                .kernel
                .as_ref()
                .is_some_and(|(name, number)| process.config().settings.selects(name, *number))
        };
        let (mut programs, mut chosen, mut matching) = (FxHashMap::default(), 0, 0);
        for command in recording.commands.iter().filter(is_chosen) {
            chosen += 1;
            let mut run = || {
                let (capture, sources) = (
                    recording.capture(command)?,
                    command.launch.as_ref().map(|launch| launch.sources.digest),
                );
                let mut scene = match programs.get(&sources) {
                    Some(program) => Scene::new(capture, Arc::clone(program))?,
                    None => new_scene(capture)?,
                };
                programs.insert(sources, scene.program.clone());
                let plan = self.run(
                    &mut scene,
                    Some(Recorded { parts: recording.parts.clone(), command: command.clone() }),
                    None,
                )?;
                Ok::<_, String>(plan.and_then(|plan| compare(&scene, &plan, is_edited)))
            };
            match run() {
                Ok(Some(has_matched)) => matching += u64::from(has_matched),
                Ok(None) => process
                    .log
                    .warn(&format!("{} did not end, so it has no results to compare", command.title())),
                Err(why) => {
                    process.log.warn(&format!("{} was not replayed: {why}", command.title()));
                    crate::verdict::count_unchecked(process);
                }
            }
        }
        (chosen > 0).then_some(()).ok_or("it has no launch that --kernel and --launch choose")?;
        process.log.warn(&format!(
            "the results of {matching} of {} match those recorded",
            counted(chosen, "launch")
        ));
        Ok(())
    }

    /// Gives the plan if the launch ran to its end. With a destination it is a visit, in a process that has objects of
    /// its own.
    pub fn run(
        &self,
        scene: &mut Scene,
        recorded: Option<Recorded>,
        destination: Option<Destination>,
    ) -> Result<Option<Plan>, String> {
        let (process, is_visit) = (self.process(), destination.is_some());
        let config = process.config();
        let checks = if is_visit { Checks::NONE } else { config.settings.check.on_engine() };
        let launch = scene.launch_in_place(checks.has(Kind::Uninitialized));
        let (manifest, mut launch) = (&scene.capture.manifest, launch);
        let objects = replayed::register(
            process,
            manifest,
            scene.program.clone(),
            &scene.signature,
            &mut launch.regions,
            !is_visit,
        );
        let candidate = Candidate::new((objects.queue, objects.device, objects.kernel), manifest.launch);
        let memory = LaunchMemory::of(process, &objects.memory);
        breakpoints::renew_directives(config);
        self.planner.breakpoints.wants(&candidate, true);
        let request = plan::Request { program: scene.program.clone(), checks, launch, memory };
        let plan =
            self.planner.compile(&candidate, Stack::empty(), request).map_err(|why| why.to_string())?;
        let plan = Plan { destination, is_trial: is_visit, ..plan };
        if scene.program.interface().is_ok_and(|interface| interface.has_program_variables) {
            let warning =
                "the program's variables start at their initial values, since a capture does not hold them";
            process.log.warn_once(warning, warning);
        }
        let is_one_of_many = recorded.is_some();
        let shown = recorded.map(|Recorded { parts, command }| {
            let stands_for = |(object, view): (&clgdb_objects::Memory, &clgdb_capture::View)| {
                let memory = &command.launch.as_ref()?.memory[view.stretch];
                Some(StandsFor {
                    object: object.id(),
                    root: memory.root,
                    offset: memory.root_offset + view.offset,
                })
            };
            let objects = objects.memory.iter().zip(&manifest.regions).filter_map(stands_for).collect();
            History { parts, replayed: Some(command.number), objects }
        });
        let (objects, without_memory) = (Arc::new(objects), || Capture {
            manifest: manifest.clone(),
            files: scene.capture.files.clone(),
            memory: Vec::new(),
        });
        let showing = config.has_debugger().then(|| Showing {
            history: shown,
            objects: objects.clone(),
            sources: without_memory(),
        });
        let outer = std::mem::replace(&mut *self.shown.lock(), showing);
        process.tally.add(Counter::EngineLaunches, (!is_visit).into());
        let has_ended = self.runner.run(&plan);
        *self.shown.lock() = outer;
        if is_one_of_many {
            objects.hide();
        }
        Ok(has_ended.then_some(plan))
    }
}

fn print_dumps(scene: &Scene, dumps: &[Dump]) -> std::io::Result<()> {
    let mut out = std::io::BufWriter::new(std::io::stdout());
    dumps.iter().try_for_each(|dump| dump.print(&scene.capture.memory[dump.stretch].before, &mut out))?;
    out.flush()
}

fn place(scene: &Scene) -> &str {
    let manifest = &scene.capture.manifest;
    if manifest.ran_on == Place::Device { &manifest.program.device.name } else { "the engine" }
}

/// Tells whether the results match the saved ones, if there are any. After an edit, a difference is no fault.
fn compare(scene: &Scene, plan: &Plan, is_edited: bool) -> Option<bool> {
    const WHOSE: [&str; 2] = ["in the capture", "in the replay"];
    let (process, memory) = (plan.process, &scene.capture.memory);
    let captured: Vec<_> = memory.iter().map(|contents| contents.after.as_ref()).collect::<Option<_>>()?;
    let tolerance =
        Tolerance::relative(process.config().settings.compare.tolerance().unwrap_or(Compare::USUAL));
    let sides = [Side::of(scene, captured), Side::of(scene, memory.iter().map(|contents| &contents.before))];
    let found = difference::in_arguments(&sides, tolerance);
    let Some(fault) = difference::fault(
        &scene.signature,
        &found,
        WHOSE,
        tolerance,
        scene.capture.manifest.local_size_was_open,
    ) else {
        return Some(true);
    };
    match is_edited {
        true => process.log.warn(&format!(
            "launch {} of {}: {}",
            plan.context.launch,
            plan.context.name,
            fault.finding.detail.unwrap_or_default().trim_end()
        )),
        false => process.reporter.submit(plan.complete(fault), plan.stack),
    }
    Some(false)
}
