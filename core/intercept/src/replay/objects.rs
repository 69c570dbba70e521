//! The objects of a replayed launch, which no driver has, for checks and debuggers to name.

use std::sync::Arc;

use clgdb_api::Handle;
use clgdb_capture::{Manifest, View};
use clgdb_engine::{Initialized, Region};
use clgdb_model::finding::Kind;
use clgdb_model::launch::Argument;
use clgdb_model::object::{BuildState, Detail, ObjectKind, ProgramDetail};
use clgdb_model::program::Access;
use clgdb_model::shared::ArgumentState;
use opencl_sys as cl;

use super::scene::Scene;
use crate::config;
use crate::launch::Candidate;
use crate::launch::memory::Memory;
use crate::publish::Field;
use crate::registry::{Object, State};
use crate::stack::Stack;
use crate::thread::Thread;
use crate::track::build::Build;
use crate::track::kernel;
use crate::track::program::ProgramState;

fn add(kind: ObjectKind, keeper: Option<&'static Object>) -> &'static Object {
    let unique = Handle(Box::into_raw(Box::new(0u8)) as usize);
    let object = Thread::current().registry.add(kind, unique, keeper, Stack::empty(), |_| {});
    // No application made it, so none must release it.
    object.record.created.set(0);
    object.mark(crate::registry::Mark::Permanent);
    object
}

pub fn register(scene: &mut Scene) -> (Candidate, Memory, Vec<Region>) {
    let description = Arc::new(scene.program.source().device.clone());
    let device = add(ObjectKind::Device, None);
    device.publish(&Detail::Device((*description).clone()));
    device.set_state(State::Device(description.clone()));
    let context = add(ObjectKind::Context, None);
    context.publish(&Detail::Context { devices: vec![device.id()] });
    let program =
        add_program(scene, context, Build::replayed((device.id(), description), scene.program.clone()));
    let regions = regions(scene);
    let manifest = &scene.capture.manifest;
    let objects: Vec<_> = regions
        .iter()
        .enumerate()
        .map(|(index, region)| add_memory(manifest, index, region, context))
        .collect();
    let kernel = add(ObjectKind::Kernel, Some(program));
    kernel::install(kernel, manifest.kernel.clone(), Some(&scene.signature), manifest.arguments.len());
    for (index, argument) in manifest.arguments.iter().enumerate() {
        set_argument(kernel, index, argument, &objects);
    }
    let (queue, name) = (add(ObjectKind::Queue, Some(context)), manifest.kernel.clone().leak());
    (Candidate { queue, device, kernel, name, number: manifest.launch }, Memory::of(&objects), regions)
}

fn add_program(scene: &Scene, context: &'static Object, build: Build) -> &'static Object {
    let (object, state) = (add(ObjectKind::Program, Some(context)), ProgramState::linked());
    state.add_build(Arc::new(build));
    object.set_state(State::Program(Arc::new(state)));
    let unit = scene.program.source().units.first().cloned().unwrap_or_default();
    let interface = scene.program.interface().ok().as_deref().cloned();
    object.publish(&Detail::Program(ProgramDetail {
        state: BuildState::Built,
        source: Some(unit.text),
        map: unit.map,
        options: scene
            .capture
            .manifest
            .program
            .units
            .first()
            .map_or_else(String::new, |unit| unit.options.clone()),
        kernel_names: interface
            .iter()
            .flat_map(|interface| &interface.kernels)
            .map(|kernel| kernel.name.clone())
            .collect(),
        interface,
        ..ProgramDetail::default()
    }));
    object
}

fn regions(scene: &mut Scene) -> Vec<Region> {
    let is_checked = config::current().checks(Kind::Uninitialized);
    let stretches: Vec<_> = (scene.capture.memory.iter_mut())
        .map(|contents| {
            let initialized = Initialized::none(contents.before.len() as u64);
            contents.written().for_each(|bytes| initialized.mark(bytes));
            (contents.before.as_mut_ptr() as usize, is_checked.then(|| Arc::new(initialized)))
        })
        .collect();
    let region = |&View { object, stretch, offset, size, access }: &View| {
        let (start, initialized) = stretches[stretch].clone();
        Region {
            object,
            address: start + offset as usize,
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

/// It has the name that it had in the application.
fn add_memory(
    manifest: &Manifest,
    index: usize,
    region: &Region,
    context: &'static Object,
) -> &'static Object {
    let object = add(region.object.kind, Some(context));
    object.record.id.set(region.object.pack());
    object.record.size.set(region.size);
    object.record.engine_copy.set(region.address as u64);
    object.record.flags.set(match region.access {
        Access::ReadWrite => cl::CL_MEM_READ_WRITE,
        Access::ReadOnly => cl::CL_MEM_READ_ONLY,
        Access::WriteOnly => cl::CL_MEM_WRITE_ONLY,
    });
    for argument in &manifest.arguments {
        if let Argument::Image { region, layout } = argument
            && *region == index
        {
            object.publish(&Detail::Image(*layout));
        }
    }
    object
}

fn set_argument(kernel: &Object, index: usize, argument: &Argument, objects: &[&'static Object]) {
    let (state, size, bytes, object) = match argument {
        Argument::Value(bytes) => (ArgumentState::Bytes, bytes.len(), &bytes[..], None),
        Argument::Local(size) => (ArgumentState::NoValue, *size as usize, &[][..], None),
        Argument::Null => (ArgumentState::NoValue, size_of::<Handle>(), &[][..], None),
        Argument::Pointer(at) => {
            (ArgumentState::Object, size_of::<Handle>(), &[][..], Some(objects[at.region]))
        }
        Argument::Image { region, .. } => {
            (ArgumentState::Object, size_of::<Handle>(), &[][..], Some(objects[*region]))
        }
        Argument::Sampler(sampler) => {
            let object = add(ObjectKind::Sampler, kernel.context());
            object.publish(&Detail::Sampler(*sampler));
            (ArgumentState::Object, size_of::<Handle>(), &[][..], Some(object))
        }
    };
    if let Some(mut kernel) = kernel.kernel() {
        kernel.assign(index, (state, size), bytes, object, None);
    }
}
