//! `clgdb replay`: runs a launch from a file, with no application and no driver.
//!
//! It happens in the library so that checks, reports and debuggers treat it like any other launch.

mod scene;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use clgdb_capture::{Place, View};
use clgdb_files::tally::Counter;
use clgdb_model::finding::Kind;
use clgdb_model::settings::Compare;
use clgdb_objects::{Stack, replayed};
use clgdb_runtime::{Initialized, Launch, Region};
use scene::Scene;

use crate::breakpoints;
use crate::candidate::Candidate;
use crate::difference::{Comparison, Results};
use crate::memory::LaunchMemory;
use crate::plan::{self, Plan, Planner};
use crate::runner::Runner;

pub fn run(planner: &Planner, runner: &Runner, file: &Path) -> Result<(), String> {
    let process = planner.breakpoints.process;
    let cannot = |why: &dyn std::fmt::Display| format!("cannot replay {}: {why}", file.display());
    let mut scene = Scene::load(process, file)?;
    scene.fit_arguments().map_err(|why| cannot(&why))?;
    let config = process.config();
    let regions = regions(&mut scene, config.checks(Kind::Uninitialized));
    let manifest = &scene.capture.manifest;
    let objects = replayed::register(process, manifest, scene.program.clone(), &scene.signature, &regions);
    let candidate = Candidate::new((objects.queue, objects.device, objects.kernel), manifest.launch);
    let memory = LaunchMemory::of(process, &objects.memory);
    breakpoints::renew_directives(config);
    planner.breakpoints.wants(&candidate, true);
    let launch = Launch {
        number: manifest.launch,
        range: manifest.range,
        sub_group_size: manifest.sub_group_size,
        reaches_host_memory: false,
        trial: None,
        arguments: manifest.arguments.clone(),
        regions,
    };
    let request = plan::Request {
        program: scene.program.clone(),
        checks: config.settings.check.on_engine(),
        launch,
        memory,
    };
    let plan = planner.compile(&candidate, Stack::empty(), request).map_err(|why| cannot(&why))?;
    if scene.program.interface().is_ok_and(|interface| interface.has_program_variables) {
        process.log.warn(
            "the program's variables start at their initial values, since a capture does not hold them",
        );
    }
    process.tally.add(Counter::EngineLaunches, 1);
    if runner.run(&plan) {
        print_dumps(&scene).map_err(|error| format!("cannot print the results: {error}"))?;
        compare(&scene, &plan);
    }
    Ok(())
}

fn regions(scene: &mut Scene, follows_contents: bool) -> Vec<Region> {
    let stretches: Vec<_> = (scene.capture.memory.iter_mut())
        .map(|contents| {
            let initialized = Initialized::none(contents.before.len() as u64);
            contents.written().for_each(|bytes| initialized.mark(bytes));
            (contents.before.as_mut_ptr() as usize, follows_contents.then(|| Arc::new(initialized)))
        })
        .collect();
    let region = |&View { object, stretch, offset, size, access }: &View| {
        let (start, initialized) = stretches[stretch].clone();
        let address = start + offset as usize;
        Region {
            object,
            address,
            size,
            access,
            initialized,
            root_offset: offset,
            is_shared: false,
            pager: None,
        }
    };
    scene.capture.manifest.regions.iter().map(region).collect()
}

fn print_dumps(scene: &Scene) -> std::io::Result<()> {
    let mut out = std::io::BufWriter::new(std::io::stdout());
    scene
        .dumps
        .iter()
        .try_for_each(|dump| dump.print(&scene.capture.memory[dump.stretch].before, &mut out))?;
    out.flush()
}

fn compare(scene: &Scene, plan: &Plan) {
    let (process, manifest, memory) = (plan.process, &scene.capture.manifest, &scene.capture.memory);
    let Some(captured) = memory.iter().map(|contents| contents.after.as_deref()).collect() else {
        if !scene.is_sim {
            process
                .log
                .warn("the capture was taken before the launch ended, so it has no results to compare");
        }
        return;
    };
    let comparison = Comparison {
        signature: &scene.signature,
        arguments: &manifest.arguments,
        views: &manifest.regions,
        tolerance: process.config().settings.compare.tolerance().unwrap_or(Compare::USUAL),
        local_size_was_open: manifest.local_size_was_open,
        results: [
            Results { whose: "in the capture", memory: captured },
            Results {
                whose: "in the replay",
                memory: memory.iter().map(|contents| &*contents.before).collect(),
            },
        ],
    };
    let place = if manifest.ran_on == Place::Device { &manifest.program.device.name } else { "the engine" };
    match comparison.fault() {
        Some(fault) => {
            process.reporter.submit(plan.complete(fault), plan.stack);
            process.log.warn(&format!("the results differ from those captured on {place}"));
        }
        None if scene.is_sim => {}
        None => process.log.warn(&format!("the results match those captured on {place}")),
    }
}
