//! Runs a kernel on the engine, with no checks.

use std::sync::Arc;

use clgdb_api::{Args, Ptr, PtrMut};
use clgdb_model::finding::Checks;
use clgdb_model::launch::{self as model, Address, NdRange};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, AddressSpace, ParameterKind};
use clgdb_rules::launch::{Rules, even_group, require as rule};
use clgdb_runtime::{Fault, Host, Launch, Region};
use opencl_sys as cl;

use crate::context::Allocation;
use crate::device::limit;
use crate::handles;
use crate::kernel::{Argument, Kernel};
use crate::platform::{platform, tell};
use crate::queue::{Command, Queue};
use crate::reply::{DONE, Refusal, Reply, require};

/// The most work-items in a group whose size the application leaves open.
const USUAL_GROUP: u64 = 256;

/// What a launch may reach.
#[derive(Default)]
struct Reach {
    regions: Vec<Region>,
    /// Keep the regions alive.
    owners: Vec<Arc<dyn Send + Sync>>,
}

impl Reach {
    fn add(
        &mut self,
        owner: Arc<dyn Send + Sync>,
        object: ObjectId,
        address: usize,
        size: usize,
        is_shared: bool,
    ) -> usize {
        self.regions.iter().position(|region| region.object == object).unwrap_or_else(|| {
            let (size, access) = (size as u64, Access::ReadWrite);
            self.regions.push(Region {
                object,
                address,
                size,
                access,
                initialized: None,
                root_offset: 0,
                is_shared,
                pager: None,
            });
            self.owners.push(owner);
            self.regions.len() - 1
        })
    }

    fn add_allocation(&mut self, allocation: Arc<Allocation>) -> usize {
        let (bytes, is_fine) =
            (allocation.storage.addresses(), allocation.flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0);
        self.add(
            allocation,
            ObjectId { kind: ObjectKind::Svm, number: bytes.start as u64 },
            bytes.start,
            bytes.len(),
            is_fine,
        )
    }

    fn argument(&mut self, kernel: &Kernel, argument: Option<Argument>) -> Result<model::Argument, Refusal> {
        Ok(match argument.ok_or(cl::CL_INVALID_KERNEL_ARGS)? {
            Argument::Value(bytes) => model::Argument::Value(bytes),
            Argument::Null => model::Argument::Null,
            Argument::Local(size) => model::Argument::Local(size as u64),
            Argument::Sampler(modes) => model::Argument::Sampler(modes),
            Argument::Svm(address) => {
                let allocation =
                    kernel.program.context.allocation_at(address).ok_or(cl::CL_INVALID_KERNEL_ARGS)?;
                let offset = (address - allocation.storage.address) as u64;
                model::Argument::Pointer(Address { region: self.add_allocation(allocation), offset })
            }
            Argument::Memory(memory) => {
                let memory = memory.upgrade().ok_or(cl::CL_INVALID_MEM_OBJECT)?;
                let region = self.add(memory.clone(), memory.identity.id, memory.address, memory.size, false);
                match memory.image {
                    Some((_, layout)) => model::Argument::Image { region, layout },
                    None => model::Argument::Pointer(Address { region, offset: 0 }),
                }
            }
        })
    }
}

struct Printer;

impl Host for Printer {
    fn fault(&self, _: Fault) {}

    fn print(&self, text: &[u8]) {
        clgdb_sys::c_stdio::print(text);
    }

    fn progress(&self, _: u64, _: u64) {}
}

fn chosen_group(kernel: &Kernel, dimensions: usize, global: Ptr<usize>) -> [u64; 3] {
    let device = &platform().device;
    let global =
        std::array::from_fn(|axis| global.items(dimensions.min(3)).nth(axis).map_or(1, |size| size as u64));
    kernel
        .signature
        .required_group_size
        .unwrap_or_else(|| even_group(device, global, USUAL_GROUP.min(device.max_work_group_size)))
}

pub fn suggest_group(kernel: &Kernel, dimensions: usize, global: Ptr<usize>, local: PtrMut<usize>) -> Reply {
    require((1..=3).contains(&dimensions), cl::CL_INVALID_WORK_DIMENSION)?;
    require(
        !global.is_null() && global.items(dimensions).all(|size| size > 0),
        cl::CL_INVALID_GLOBAL_WORK_SIZE,
    )?;
    let chosen = chosen_group(kernel, dimensions, global);
    (0..dimensions).for_each(|axis| local.nth(axis).set(chosen[axis] as usize));
    DONE
}

/// The command of a launch.
pub fn command(queue: &Queue, args: &Args) -> Option<Result<Command, Refusal>> {
    let (kernel, command_type, dimensions, global) = match *args {
        Args::clEnqueueNDRangeKernel { kernel, work_dim, global_work_size, .. } => {
            (kernel, cl::CL_COMMAND_NDRANGE_KERNEL, work_dim, global_work_size)
        }
        Args::clEnqueueTask { kernel, .. } => (kernel, cl::CL_COMMAND_TASK, 1, Ptr::NULL),
        _ => return None,
    };
    let command = || {
        let kernel = handles::find::<Kernel>(kernel).ok_or(cl::CL_INVALID_KERNEL)?;
        let (mut reach, given) = (Reach::default(), kernel.arguments.lock().clone());
        let arguments =
            given.into_iter().map(|it| reach.argument(&kernel, it)).collect::<Result<Vec<_>, _>>()?;
        let (device, mut broken) = (&platform().device, Vec::new());
        // Before OpenCL 3.0's later revisions, a launch had to repeat the size that its kernel requires.
        let is_open = kernel.signature.required_group_size.is_none() || device.version >= 300;
        let chosen = is_open.then(|| chosen_group(&kernel, dimensions, global));
        let range =
            Rules { kernel: kernel.limits(), limits: device, chosen, code: 0 }.examine(args, &mut broken);
        let Some(range) = broken.into_iter().next().map_or(range, Err)? else {
            return Ok(Command::empty(command_type));
        };
        check_resources(&kernel, &arguments, &reach.regions)?;
        prepare(queue, &kernel, command_type, range, arguments, reach)
    };
    Some(command())
}

fn check_resources(
    kernel: &Kernel,
    arguments: &[model::Argument],
    regions: &[Region],
) -> Result<(), Refusal> {
    let kinds = || kernel.signature.parameters.iter().map(|parameter| &parameter.kind);
    let count = |wanted: ParameterKind| kinds().filter(|kind| **kind == wanted).count() as u64;
    let constants = || {
        kinds()
            .zip(arguments)
            .filter(|(kind, _)| matches!(kind, ParameterKind::Pointer { space: AddressSpace::Constant, .. }))
    };
    let size = |kind: &ParameterKind| {
        if let ParameterKind::Value(ty) = kind { ty.size() } else { size_of::<usize>() as u64 }
    };
    let largest_constant =
        constants().filter_map(|(_, argument)| Some(regions[argument.region()?].size)).max();
    let needs = [
        (cl::CL_DEVICE_MAX_PARAMETER_SIZE, kinds().map(size).sum()),
        (cl::CL_DEVICE_MAX_CONSTANT_ARGS, constants().count() as u64),
        (cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, largest_constant.unwrap_or(0)),
        (cl::CL_DEVICE_MAX_SAMPLERS, count(ParameterKind::Sampler)),
        (cl::CL_DEVICE_MAX_READ_IMAGE_ARGS, count(ParameterKind::Image(Access::ReadOnly))),
        (cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS, count(ParameterKind::Image(Access::WriteOnly))),
    ];
    for (query, needed) in needs.into_iter().filter(|(_, needed)| *needed > 0) {
        rule(needed <= limit(query), cl::CL_OUT_OF_RESOURCES, || {
            let name = clgdb_api::names::constant_name(query);
            format!(
                "kernel {} needs {needed}, and the device's {name} is {}",
                kernel.signature.name,
                limit(query)
            )
        })?;
    }
    Ok(())
}

fn prepare(
    queue: &Queue,
    kernel: &Kernel,
    command_type: u32,
    range: NdRange,
    arguments: Vec<model::Argument>,
    mut reach: Reach,
) -> Result<Command, Refusal> {
    let name = kernel.signature.name.clone();
    let cannot = |why: &dyn std::fmt::Display| {
        let reason = format!("the virtual device cannot run kernel {name}: {why}");
        tell(&reason);
        Refusal { code: cl::CL_OUT_OF_RESOURCES, reason: Some(reason) }
    };
    let compiled = kernel.executable.kernel(&name, Checks::NONE).map_err(|why| cannot(&why))?;
    if compiled.follows_pointers() {
        let all: Vec<_> = queue.context.allocations.lock().values().cloned().collect();
        all.into_iter().for_each(|allocation| _ = reach.add_allocation(allocation));
    }
    let (Reach { regions, owners }, sub_group_size) = (reach, kernel.sub_group_size() as u32);
    let launch = Launch {
        number: 1,
        range,
        sub_group_size,
        arguments,
        regions,
        reaches_host_memory: false,
        trial: None,
    };
    compiled.admit(&launch, 0).map_err(|why| cannot(&why))?;
    let context = queue.context.clone();
    Ok(Command::new(command_type, move || {
        // SAFETY: `owners` keep the regions alive, and `admit` has agreed.
        let outcome = unsafe { compiled.run(&launch, &Printer) };
        drop(owners);
        outcome.map_err(|why| {
            let reason = format!("the virtual device gave kernel {name} up: {why}");
            tell(&reason);
            context.notify(&reason);
            cl::CL_OUT_OF_RESOURCES
        })
    }))
}
