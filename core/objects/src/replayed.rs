//! The objects of a replayed launch, which no driver has, for checks and debuggers to name.

use std::sync::Arc;

use clgdb_api::Handle;
use clgdb_capture::Manifest;
use clgdb_model::launch::Argument;
use clgdb_model::object::{BuildState, Detail, ObjectId, ObjectKind, ProgramDetail, ProgramOrigin};
use clgdb_model::program::{Access, KernelSignature};
use clgdb_model::shared::ArgumentState;
use clgdb_runtime::Region;
use opencl_sys as cl;

use crate::kinds::argument::Value;
use crate::kinds::program::build::Build;
use crate::kinds::{Context, Device, Kernel, Memory, Program, Queue, Sampler};
use crate::process::Process;
use crate::publish::Field;
use crate::registry::{Mark, Object, Typed};
use crate::stack::Stack;
use crate::sync::lasting;

pub struct ReplayedObjects {
    pub queue: Queue,
    pub device: Device,
    program: Program,
    pub kernel: Kernel,
    /// One for each region.
    pub memory: Vec<Memory>,
}

impl ReplayedObjects {
    /// Gives the program another build, and names it.
    pub fn rebuild(
        &self,
        process: &Process,
        manifest: &Manifest,
        compiled: Arc<clgdb_runtime::Program>,
    ) -> ObjectId {
        self.program.publish(&Detail::Program(program_detail(manifest, &compiled)));
        self.program.add_build(Arc::new(Build::replayed(process.log, self.device, compiled)));
        self.program.id()
    }

    /// Takes those with contents out of a debugger's sight, since their memory is about to go.
    pub fn hide(&self) {
        self.memory
            .iter()
            .map(|it| it.object())
            .chain([self.kernel.object()])
            .for_each(|object| object.record().id.set(0));
    }
}

/// With `keeps_names`, the memory objects are named as they were in the application. Else their regions are renamed.
pub fn register(
    process: &'static Process,
    manifest: &Manifest,
    compiled: Arc<clgdb_runtime::Program>,
    signature: &KernelSignature,
    regions: &mut [Region],
    keeps_names: bool,
) -> ReplayedObjects {
    let device: Device = add(process, ObjectKind::Device, None);
    device.describe(compiled.source().device.clone());
    let context: Context = add(process, ObjectKind::Context, None);
    context.describe(vec![device]);
    let program: Program = add(process, ObjectKind::Program, Some(*context));
    program.publish(&Detail::Program(program_detail(manifest, &compiled)));
    program.describe(ProgramOrigin::Linked, None, None);
    program.add_build(Arc::new(Build::replayed(process.log, device, compiled)));
    let memory: Vec<_> =
        regions.iter_mut().map(|region| add_memory(process, region, context, keeps_names)).collect();
    let kernel: Kernel = add(process, ObjectKind::Kernel, Some(*program));
    kernel.describe(process.prototypes.intern(&manifest.kernel, Some(signature)), manifest.arguments.len());
    for (index, argument) in manifest.arguments.iter().enumerate() {
        let handle = |object| Value {
            state: ArgumentState::Object,
            size: size_of::<Handle>(),
            bytes: &[],
            object: Some(object),
        };
        let no_value = |size| Value { state: ArgumentState::NoValue, size, bytes: &[], object: None };
        let value = match argument {
            Argument::Value(bytes) => {
                Value { state: ArgumentState::Bytes, size: bytes.len(), bytes, object: None }
            }
            Argument::Local(size) => no_value(*size as usize),
            Argument::Null => no_value(size_of::<Handle>()),
            Argument::Pointer(at) => handle(*memory[at.region]),
            Argument::Image { region, layout } => {
                memory[*region].publish(&Detail::Image(*layout));
                handle(*memory[*region])
            }
            Argument::Sampler(info) => {
                let sampler: Sampler = add(process, ObjectKind::Sampler, Some(*context));
                sampler.describe(*info);
                handle(*sampler)
            }
        };
        kernel.set_argument(index, value, None);
    }
    ReplayedObjects {
        queue: add(process, ObjectKind::Queue, Some(*context)),
        device,
        program,
        kernel,
        memory,
    }
}

fn add<T: Typed>(process: &'static Process, kind: ObjectKind, keeper: Option<Object>) -> T {
    let unique = Handle(std::ptr::from_ref(lasting(0u8)) as usize);
    process.threads.current().registry.add(kind, unique, keeper, Stack::empty(), |new: T| {
        // No application made it, so none must release it.
        new.object().record().created.set(0);
        new.object().mark(Mark::Permanent);
    })
}

fn program_detail(manifest: &Manifest, compiled: &clgdb_runtime::Program) -> ProgramDetail {
    let unit = compiled.source().units.first().cloned().unwrap_or_default();
    let interface = compiled.interface().ok().as_deref().cloned();
    ProgramDetail {
        state: BuildState::Built,
        source: unit.spirv.is_none().then_some(unit.text),
        map: unit.map,
        options: manifest.program.units.first().map_or_else(String::new, |unit| unit.options.clone()),
        kernel_names: interface.iter().flat_map(|it| &it.kernels).map(|kernel| kernel.name.clone()).collect(),
        interface,
        ..ProgramDetail::default()
    }
}

fn add_memory(process: &'static Process, region: &mut Region, context: Context, keeps_name: bool) -> Memory {
    let memory: Memory = add(process, region.object.kind, Some(*context));
    let record = memory.record();
    if keeps_name {
        record.id.set(region.object.pack());
    }
    region.object = memory.id();
    record.size.set(region.size);
    record.engine_copy.set(region.address as u64);
    record.flags.set(match region.access {
        Access::ReadWrite => cl::CL_MEM_READ_WRITE,
        Access::ReadOnly => cl::CL_MEM_READ_ONLY,
        Access::WriteOnly => cl::CL_MEM_WRITE_ONLY,
    });
    memory
}
