//! The specification's rules for a launch. One that breaks a rule goes to the driver, to be refused there.

use clgdb_api::{Args, Handle};
use clgdb_driver::query;
use clgdb_model::finding::KernelContext;
use clgdb_model::launch::NdRange;
use clgdb_model::program::Device as DeviceInfo;
use clgdb_model::quirks::Quirk;
use clgdb_model::shared::ArgumentState;
use clgdb_model::text::{byte_size, joined};
use opencl_sys as cl;

use crate::call::Call;
use crate::kinds::{Device, Kernel, Memory, Queue};
use crate::registry::Object;

/// The most work-items in a group whose size neither the application nor the driver gives.
const MODEST_GROUP: u64 = 64;

pub struct Broken {
    pub code: i32,
    /// With the actual values.
    pub reason: String,
    pub help: Option<String>,
}

fn require(holds: bool, code: i32, reason: impl FnOnce() -> String) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(Broken { code, reason: reason(), help: None }) }
}

/// A launch's queue, device and kernel.
pub fn participants(call: &Call) -> Option<(Queue, Device, Kernel)> {
    let queue = call.queue()?;
    Some((queue, queue.device()?, call.launched_kernel()?))
}

/// For a stage that comes after the launch has been counted: which launch the call is.
pub fn context_of(call: &Call) -> Option<KernelContext> {
    let (_, device, kernel) = participants(call)?;
    Some(KernelContext::new(kernel.name(), device.name(), kernel.launch_count()))
}

/// The launch's work-items; `None` if it has none, or the call is no launch.
pub fn check(call: &Call) -> Result<Option<NdRange>, Broken> {
    check_with(call, None)
}

/// [`check`], with the local size that the driver chooses if the call gives none.
pub fn check_with(call: &Call, chosen: Option<[u64; 3]>) -> Result<Option<NdRange>, Broken> {
    let mut broken = Vec::new();
    let outcome = examine(call, chosen, &mut broken);
    broken.into_iter().next().map_or(outcome, Err)
}

/// Every rule that the launch breaks, where [`check`] gives the first.
pub fn all_broken(call: &Call) -> Vec<Broken> {
    let mut broken = Vec::new();
    let last = examine(call, None, &mut broken).err();
    broken.into_iter().chain(last).collect()
}

/// Adds broken rules to `broken`, and ends with an error at one that makes the rest meaningless.
fn examine(
    call: &Call,
    chosen: Option<[u64; 3]>,
    broken: &mut Vec<Broken>,
) -> Result<Option<NdRange>, Broken> {
    let Some((queue, device, kernel)) = participants(call) else { return Ok(None) };
    let Some(limits) = device.info() else { return Ok(None) };
    require(queue.shares_context_with(*kernel), cl::CL_INVALID_CONTEXT, || {
        let context = |object: Object| object.context_id().map_or("no context".into(), |id| id.to_string());
        format!("{} belongs to {}, but {} to {}", queue.id(), context(*queue), kernel.id(), context(*kernel))
    })?;
    let build = kernel.program().and_then(|program| program.build_for(device));
    require(build.is_some(), cl::CL_INVALID_PROGRAM_EXECUTABLE, || {
        format!("the program of {} was not built for {} ({})", kernel.id(), device.id(), limits.name)
    })?;
    broken.extend(check_arguments(kernel, &limits).err());
    let rules = Rules {
        kernel: kernel.handle(),
        device: device.handle(),
        may_be_uneven: may_be_uneven(kernel, device),
        chosen,
        limits: &limits,
    };
    let range = rules.range(call, broken)?;
    broken.extend(rules.check_local_memory().err());
    let fitting = range.filter(|range| items_in_group(range) <= limits.max_work_group_size);
    broken.extend(fitting.and_then(|range| rules.check_kernel_limit(&range, call).err()));
    Ok(range)
}

/// Whether the local size need not divide the global size.
pub fn may_be_uneven(kernel: Kernel, device: Device) -> bool {
    let build = || kernel.program()?.build_for(device);
    device.info().is_some_and(|limits| limits.non_uniform_groups)
        && build().is_some_and(|(build, _)| build.allows_uneven_groups())
}

/// From `reqd_work_group_size`.
pub fn required_group(kernel: Handle, device: Handle) -> Option<[u64; 3]> {
    query::value::<[u64; 3]>(query::work_group(kernel, device), cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
        .filter(|size| size[0] != 0)
}

fn check_arguments(kernel: Kernel, limits: &DeviceInfo) -> Result<(), Broken> {
    let (arguments, name) = (kernel.arguments(), |index| kernel.argument_label(index));
    let unset = arguments.iter().enumerate().filter(|(_, argument)| argument.state == ArgumentState::Unset);
    let unset: Vec<_> = unset.map(|(index, _)| name(index)).collect();
    require(unset.is_empty(), cl::CL_INVALID_KERNEL_ARGS, || {
        let (noun, verb) = if unset.len() == 1 { ("argument", "is") } else { ("arguments", "are") };
        format!("{noun} {} of kernel {} {verb} not set", joined(&unset, ", "), kernel.name())
    })?;
    // With one device, the driver had its say when it made the sub-buffer, and NVIDIA's takes any offset.
    if kernel.context_devices().len() <= 1 {
        return Ok(());
    }
    for (index, object) in
        arguments.iter().enumerate().filter_map(|(index, set)| Some((index, set.live::<Memory>()?)))
    {
        let (offset, alignment) = (object.offset(), limits.base_address_alignment.max(1));
        require(offset.is_multiple_of(alignment), cl::CL_MISALIGNED_SUB_BUFFER_OFFSET, || {
            format!(
                "argument {}, {}, starts at byte {offset}, but the device needs a multiple of {alignment}",
                name(index),
                object.id()
            )
        })?;
    }
    Ok(())
}

fn items_in_group(range: &NdRange) -> u64 {
    range.local.iter().fold(1, |items, size| items.saturating_mul(*size))
}

struct Rules<'a> {
    kernel: Handle,
    device: Handle,
    limits: &'a DeviceInfo,
    may_be_uneven: bool,
    chosen: Option<[u64; 3]>,
}

impl Rules<'_> {
    fn ask<T: bytemuck::Pod>(&self, name: u32) -> Option<T> {
        query::value(query::work_group(self.kernel, self.device), name)
    }

    fn range(&self, call: &Call, broken: &mut Vec<Broken>) -> Result<Option<NdRange>, Broken> {
        let required = required_group(self.kernel, self.device);
        let Args::clEnqueueNDRangeKernel {
            work_dim,
            global_work_offset,
            global_work_size,
            local_work_size,
            ..
        } = *call.args()
        else {
            let task = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
            return self.check_group(&task, required, broken).map(|()| Some(task));
        };
        require((1..=3).contains(&work_dim), cl::CL_INVALID_WORK_DIMENSION, || {
            format!("work_dim is {work_dim}, not 1, 2 or 3")
        })?;
        let read = |sizes: clgdb_api::Ptr<usize>, otherwise| {
            std::array::from_fn(|axis| sizes.items(work_dim).nth(axis).map_or(otherwise, |size| size as u64))
        };
        let (offset, global): ([u64; 3], [u64; 3]) = (read(global_work_offset, 0), read(global_work_size, 1));
        if global_work_size.is_null() || global.contains(&0) {
            let reason =
                || if global.contains(&0) { "a global size is 0" } else { "global_work_size is NULL" }.into();
            return require(self.limits.version >= 210, cl::CL_INVALID_GLOBAL_WORK_SIZE, reason)
                .map(|()| None);
        }
        let largest = u64::MAX >> (64 - self.limits.address_bits.clamp(32, 64));
        for (offset, size) in offset.into_iter().zip(global) {
            require(size <= largest.min(i64::MAX as u64), cl::CL_INVALID_GLOBAL_WORK_SIZE, || {
                format!("global size {size} is more than the device can count")
            })?;
            require(offset <= largest - size, cl::CL_INVALID_GLOBAL_OFFSET, || {
                format!("global offset {offset} plus global size {size} is more than the device can count")
            })?;
        }
        let local = match (self.chosen, required) {
            _ if !local_work_size.is_null() => read(local_work_size, 1),
            (Some(size), _) => size,
            (None, Some(size)) => return Err(self.unstated_group(size)),
            (None, None) => self.modest_group(global),
        };
        let range = NdRange { dimensions: work_dim as u32, offset, global, local };
        self.check_group(&range, required, broken).map(|()| Some(range))
    }

    fn unstated_group(&self, required: [u64; 3]) -> Broken {
        let reason =
            format!("local_work_size is NULL, but the kernel requires groups of {}", joined(required, " x "));
        Broken { code: cl::CL_INVALID_WORK_GROUP_SIZE, reason, help: None }
    }

    fn has_false_limits(&self) -> bool {
        let [limit, multiple] =
            [cl::CL_KERNEL_WORK_GROUP_SIZE, cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE];
        Quirk::MayStateFalseKernelLimits.affects(self.limits) && self.ask::<u64>(limit) == self.ask(multiple)
    }

    fn group_limit(&self) -> u64 {
        let stated = self.ask(cl::CL_KERNEL_WORK_GROUP_SIZE).filter(|_| !self.has_false_limits());
        stated.unwrap_or(self.limits.max_work_group_size)
    }

    /// The largest even group up to [`MODEST_GROUP`], filled from the first dimension.
    fn modest_group(&self, global: [u64; 3]) -> [u64; 3] {
        let mut room = MODEST_GROUP.min(self.group_limit());
        std::array::from_fn(|axis| {
            let most = room.min(self.limits.max_work_item_sizes[axis]);
            let size = (1..=most).rev().find(|size| global[axis].is_multiple_of(*size)).unwrap_or(1);
            room /= size;
            size
        })
    }

    fn check_group(
        &self,
        range: &NdRange,
        required: Option<[u64; 3]>,
        broken: &mut Vec<Broken>,
    ) -> Result<(), Broken> {
        const CODE: i32 = cl::CL_INVALID_WORK_GROUP_SIZE;
        let shown = || joined(&range.local[..range.dimensions as usize], " x ");
        let place = |axis| if range.dimensions > 1 { format!(" in dimension {axis}") } else { String::new() };
        require(!range.local.contains(&0), CODE, || format!("local size {} has no work-items", shown()))?;
        let mut note = |outcome: Result<(), Broken>| broken.extend(outcome.err());
        note(require(required.is_none_or(|size| size == range.local), CODE, || {
            format!(
                "local size {} is not the {} that the kernel requires",
                shown(),
                joined(required.unwrap_or_default(), " x ")
            )
        }));
        let (items, most) = (items_in_group(range), self.limits.max_work_group_size);
        note(require(items <= most, CODE, || {
            format!(
                "a group of {items} work-items is over the device's CL_DEVICE_MAX_WORK_GROUP_SIZE of {most}"
            )
        }));
        for axis in 0..3 {
            let (global, local, most) =
                (range.global[axis], range.local[axis], self.limits.max_work_item_sizes[axis]);
            note(require(local <= most, cl::CL_INVALID_WORK_ITEM_SIZE, || {
                format!(
                    "local size {local}{} is over the device's CL_DEVICE_MAX_WORK_ITEM_SIZES of {most}",
                    place(axis)
                )
            }));
            note(require(self.may_be_uneven || global.is_multiple_of(local), CODE, || {
                format!("global size {global} is not a multiple of local size {local}{}", place(axis))
            })
            .map_err(|broken| {
                let rounded = global.div_ceil(local).saturating_mul(local);
                let help = format!(
                    "round the global size up to {rounded} and have the kernel skip the extra work-items, \
                     or pass NULL as the local size"
                );
                Broken { help: Some(help), ..broken }
            }));
        }
        Ok(())
    }

    fn check_kernel_limit(&self, range: &NdRange, call: &Call) -> Result<(), Broken> {
        let is_advice = Quirk::KernelLimitIsAdvice.affects(self.limits);
        let code = if is_advice { cl::CL_OUT_OF_RESOURCES } else { cl::CL_INVALID_WORK_GROUP_SIZE };
        let (items, limit) = (items_in_group(range), self.group_limit());
        require(items <= limit || (is_advice && call.code() != code), code, || {
            format!(
                "a group of {items} work-items is over this kernel's CL_KERNEL_WORK_GROUP_SIZE of {limit}"
            )
        })
    }

    fn check_local_memory(&self) -> Result<(), Broken> {
        let (needed, present) =
            (self.ask(cl::CL_KERNEL_LOCAL_MEM_SIZE).unwrap_or(0), self.limits.local_memory_size);
        require(needed <= present || self.has_false_limits(), cl::CL_OUT_OF_RESOURCES, || {
            format!(
                "the kernel needs {} of local memory, but the device's CL_DEVICE_LOCAL_MEM_SIZE is {}",
                byte_size(needed),
                byte_size(present)
            )
        })
    }
}
