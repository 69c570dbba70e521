//! How two runs of one launch differ: in their results, in what they began with, and in their first step.

use clgdb_capture::Capture;
use clgdb_kernel_abi::device::trace::StepKind;
use clgdb_model::launch::Argument;
use clgdb_model::program::{ParameterKind, ProgramSource};
use clgdb_model::text::joined;
use clgdb_protocol::history::{DivergenceKind, RunDifference};

use super::words::WHOSE;
use crate::difference::{self, Difference, Side, Tolerance};
use crate::machine::{Engine, Machine};
use crate::scene::Scene;
use crate::trace::{Tracer, first_divergence, show_value};

fn before(scene: &Scene) -> Side<'_> {
    Side::of(scene, scene.capture.memory.iter().map(|contents| &contents.before))
}

fn after(scene: &Scene) -> Side<'_> {
    Side {
        before: Some(before(scene).memory),
        ..Side::of(scene, scene.capture.memory.iter().flat_map(|it| &it.after))
    }
}

fn in_memory(sides: [Side; 2], tolerance: Tolerance) -> Vec<Difference> {
    difference::in_arguments(&sides, tolerance)
        .into_iter()
        .chain(difference::behind_pointers(&sides))
        .collect()
}

/// Both launches must have ended.
pub fn results(scenes: &[Scene; 2], tolerance: Tolerance) -> Vec<Difference> {
    in_memory(scenes.each_ref().map(after), tolerance)
}

fn argument_text(scene: &Scene, index: usize) -> String {
    let manifest = &scene.capture.manifest;
    match (&manifest.arguments[index], &scene.signature.parameters[index].kind) {
        (Argument::Value(bytes), ParameterKind::Value(ty)) => show_value(ty, bytes).unwrap_or_default(),
        (Argument::Pointer(at), _) if at.offset > 0 => {
            format!("byte {} of {}", at.offset, manifest.regions[at.region].size)
        }
        (Argument::Pointer(at), _) => format!("{} bytes", manifest.regions[at.region].size),
        (Argument::Local(size), _) => format!("{size} bytes of local memory"),
        (Argument::Image { layout, .. }, _) => format!(
            "a {} image of the format {:#x}, {:#x}",
            joined(layout.extent, "x"),
            layout.channel_order,
            layout.channel_type
        ),
        (Argument::Sampler(it), _) => format!(
            "a sampler with the modes {:#x}, {:#x}, {}",
            it.addressing_mode, it.filter_mode, it.normalized_coordinates
        ),
        _ => "null".into(),
    }
}

/// The first lines that differ. Files go by their texts, since two versions may lie in different folders.
fn source_change(programs: [&ProgramSource; 2]) -> Option<String> {
    let [old, new] = programs.map(|it| it.units.iter().filter_map(|unit| unit.spirv.as_ref()));
    if !old.eq(new) {
        return Some("the SPIR-V, or its specialisation constants".into());
    }
    let lines = programs.map(|program| {
        program
            .units
            .iter()
            .flat_map(|unit| unit.texts())
            .flat_map(|text| text.lines())
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.contains("pyopencl_defeat_cache_"))
            .collect::<Vec<_>>()
    });
    let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &lines[0], &lines[1]);
    let mut changes =
        changes.iter().map(|it| it.as_tag_tuple()).filter(|(tag, ..)| *tag != similar::DiffTag::Equal);
    let (_, old, new) = changes.next()?;
    let [old, new] = [&lines[0][old], &lines[1][new]]
        .map(|lines| lines.first().map_or("nothing".into(), |line| format!("`{line:.120}`")));
    Some(format!(
        "the source, in {}; the first has {old} in A and {new} in B",
        clgdb_model::text::counted(1 + changes.count() as u64, "place")
    ))
}

/// What differed at the start. `writers` tells who had written a pair of stretches.
pub fn earlier(
    scenes: &[Scene; 2],
    tolerance: Tolerance,
    writers: impl Fn([usize; 2]) -> Option<String>,
) -> Vec<String> {
    let mut found = Vec::new();
    let mut compare = |what: &str, tell: &dyn Fn(usize) -> String| {
        found.extend((tell(0) != tell(1)).then(|| format!("{what}: {} in A and {} in B", tell(0), tell(1))));
    };
    let manifests = scenes.each_ref().map(|scene| &scene.capture.manifest);
    compare("the device", &|side| manifests[side].program.device.name.clone());
    compare("the options", &|side| {
        format!("`{}`", joined(manifests[side].program.units.iter().map(|unit| &unit.options), " "))
    });
    let ranges = manifests.map(|manifest| manifest.range);
    compare("the global size", &|side| ranges[side].coordinates(ranges[side].global));
    compare("the local size", &|side| ranges[side].coordinates(ranges[side].local));
    compare("the global offset", &|side| ranges[side].coordinates(ranges[side].offset));
    for indices in difference::paired_parameters(scenes.each_ref().map(|scene| &scene.signature)) {
        let name = &scenes[0].signature.parameters[indices[0]].name;
        compare(&format!("the argument {name}"), &|side| argument_text(&scenes[side], indices[side]));
    }
    found.extend(source_change(manifests.map(|manifest| &manifest.program)));
    let is_written = |capture: &Capture, spot: difference::Spot| {
        !capture.memory[spot.stretch].unwritten.iter().any(|gap| gap.contains(&spot.offset))
    };
    let inputs = in_memory(scenes.each_ref().map(before), tolerance).into_iter();
    let inputs = inputs.filter(|it| (0..2).any(|side| is_written(&scenes[side].capture, it.first[side])));
    for Difference { shown, first } in inputs {
        let writers =
            writers(first.map(|spot| spot.stretch)).map(|text| format!("; {text}")).unwrap_or_default();
        found.push(format!(
            "the input {}; {}{writers}",
            difference::sentence(&shown.first, WHOSE),
            difference::count(&shown)
        ));
    }
    found
}

/// Runs both again, to find where they part on the way to the first element of `difference`.
pub fn explain(
    found: &mut RunDifference,
    scenes: &[Scene; 2],
    difference: &Difference,
    tolerance: Tolerance,
) -> Result<(), String> {
    let tracers = [Tracer::new(&scenes[0], &Engine)?, Tracer::new(&scenes[1], &Engine)?];
    let is_reproduced = |side: usize| -> Result<bool, String> {
        let again = Engine.run(&scenes[side])?;
        let differences =
            difference::in_arguments(&[after(&scenes[side]), Side::of(&scenes[side], &again)], tolerance);
        Ok(differences.iter().all(|it| it.first[0].stretch != difference.first[side].stretch))
    };
    let strays: Vec<_> = [is_reproduced(0)?, is_reproduced(1)?]
        .into_iter()
        .zip(["A", "B"])
        .filter(|it| !it.0)
        .map(|it| it.1)
        .collect();
    found.divergence =
        first_divergence([&tracers[0], &tracers[1]], difference.first, tolerance)?.map(|it| it.point);
    let (name, [one, other]) =
        (&difference.shown.first.name, scenes.each_ref().map(|scene| scene.capture.manifest.range));
    if one != other && found.divergence.is_some() {
        found.notes.push("the sizes differ, so this work-item may have another job in each run, and its line may be innocent".into());
    }
    if found.earlier.iter().all(|what| what.starts_with("the device") || what.starts_with("the local size"))
        && follows_atomics(&tracers[1], difference)?
    {
        found.divergence.take_if(|it| it.kind == DivergenceKind::Atomic);
        found.notes.push(format!("the order of atomic operations can explain this: {name} depends on what they find, and that order is not defined"));
    } else if !strays.is_empty() {
        found.notes.push(format!(
            "on the engine, {} does not give its recorded results, so its driver, or a fault such as a race, has a part; `--compare` on that run tells which",
            joined(strays, " or ")
        ));
    } else if found.divergence.is_none() {
        found.notes.push(format!(
            "no step of the work-item that writes {name} differs, or only one run has that work-item"
        ));
    }
    Ok(())
}

/// Whether the element is computed from what an atomic operation has found, or is put where that says.
fn follows_atomics(tracer: &Tracer, difference: &Difference) -> Result<bool, String> {
    let writes = tracer.writes_to(difference.first[1])?;
    let Some(last) = writes.last_write(difference.first[1]) else { return Ok(false) };
    let trace = tracer.group_of(writes.events[last].item)?;
    let Some(last) = trace.last_write(difference.first[1]) else { return Ok(false) };
    let behind = crate::trace::Causes::of(&trace).behind([last], |_| true);
    Ok(behind.into_iter().any(|index| trace.step(&trace.events[index]).kind == StepKind::Update))
}
