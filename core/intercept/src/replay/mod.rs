//! `clgdb replay`: runs a launch from a file, with no application and no driver.
//!
//! It happens in the library so that checks, reports and debuggers treat it like any other launch.

mod objects;
mod scene;

use std::ffi::{CStr, OsStr, c_char};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::panic::catch_unwind;
use std::path::Path;

use clgdb_capture::Place;
use clgdb_engine::Launch;
use clgdb_files::tally::Counter;
use clgdb_model::settings::Compare;

use crate::launch::difference::{Comparison, Results};
use crate::launch::plan::{self, Plan};
use crate::launch::{debugging, host};
use crate::{config, process, report};
use scene::Scene;

/// The `clgdb` program calls this in a process of its own, and exits with the result.
#[unsafe(no_mangle)]
unsafe extern "C" fn clgdb_replay(file: *const c_char) -> i32 {
    const REFUSED: i32 = 2;
    // SAFETY: the caller gives a C string.
    let file = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(file) }.to_bytes()));
    let outcome = catch_unwind(|| {
        process::attach_without_driver();
        replay(file).inspect_err(|why| report::warn(&format!("error: {why}"))).is_ok()
    });
    if outcome.unwrap_or(false) { 0 } else { REFUSED }
}

fn replay(file: &Path) -> Result<(), String> {
    let cannot = |why: &dyn std::fmt::Display| format!("cannot replay {}: {why}", file.display());
    let mut scene = Scene::load(file)?;
    scene.fit_arguments().map_err(|why| cannot(&why))?;
    let (candidate, memory, regions) = objects::register(&mut scene);
    let (manifest, config) = (&scene.capture.manifest, config::current());
    debugging::renew_directives(config);
    debugging::wants(&candidate, true);
    let launch = Launch {
        number: manifest.launch,
        range: manifest.range,
        sub_group_size: manifest.sub_group_size,
        reaches_host_memory: false,
        arguments: manifest.arguments.clone(),
        regions,
    };
    let request = plan::Request {
        program: scene.program.clone(),
        checks: config.settings.check.on_engine(),
        launch,
        memory,
    };
    let plan =
        Plan::compile(&candidate, crate::stack::Stack::empty(), request).map_err(|why| cannot(&why))?;
    if scene.program.interface().is_ok_and(|interface| interface.has_program_variables) {
        report::warn(
            "the program's variables start at their initial values, since a capture does not hold them",
        );
    }
    process::tally().add(Counter::EngineLaunches, 1);
    if host::run(&plan) {
        print_dumps(&scene).map_err(|error| format!("cannot print the results: {error}"))?;
        compare(&scene, &plan);
    }
    Ok(())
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
    let (manifest, memory) = (&scene.capture.manifest, &scene.capture.memory);
    let Some(captured) = memory.iter().map(|contents| contents.after.as_deref()).collect() else {
        if !scene.is_sim {
            report::warn("the capture was taken before the launch ended, so it has no results to compare");
        }
        return;
    };
    let comparison = Comparison {
        signature: &scene.signature,
        arguments: &manifest.arguments,
        views: &manifest.regions,
        tolerance: config::current().settings.compare.tolerance().unwrap_or(Compare::USUAL),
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
            report::submit(host::complete(plan, fault), plan.stack);
            report::warn(&format!("the results differ from those captured on {place}"));
        }
        None if scene.is_sim => {}
        None => report::warn(&format!("the results match those captured on {place}")),
    }
}
