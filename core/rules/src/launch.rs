//! The rules for a launch's sizes.

use clgdb_api::Args;
use clgdb_model::launch::NdRange;
use clgdb_model::program::Device;
use clgdb_model::quirks::Quirk;
use clgdb_model::text::{byte_size, joined};
use opencl_sys as cl;

/// The most work-items in a group whose size neither the application nor the driver gives.
const MODEST_GROUP: u64 = 64;

pub struct Broken {
    pub code: i32,
    /// With the actual values.
    pub reason: String,
    pub help: Option<String>,
}

pub fn require(holds: bool, code: i32, reason: impl FnOnce() -> String) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(Broken { code, reason: reason(), help: None }) }
}

/// The largest local size of up to `room` work-items that divides `global`, filled from the first dimension.
pub fn even_group(device: &Device, global: [u64; 3], mut room: u64) -> [u64; 3] {
    std::array::from_fn(|axis| {
        let most = room.min(device.max_work_item_sizes[axis]);
        let size = (1..=most).rev().find(|size| global[axis].is_multiple_of(*size)).unwrap_or(1);
        room /= size;
        size
    })
}

/// Whether a unit's build options allow a smaller last group. `default` is the language version without `-cl-std`.
pub fn allows_uneven_groups(options: &str, default: Option<u32>) -> bool {
    let is_new = match options.rsplit_once("-cl-std=") {
        Some((_, name)) => !name.to_ascii_uppercase().starts_with("CL1"),
        None => default.is_some_and(|version| version >= 200),
    };
    is_new && !options.contains("-cl-uniform-work-group-size")
}

fn items_in_group(range: &NdRange) -> u64 {
    range.local.iter().fold(1, |items, size| items.saturating_mul(*size))
}

/// What a kernel, with its arguments, asks of a launch on one device.
pub struct KernelLimits {
    /// From `reqd_work_group_size`.
    pub required_group: Option<[u64; 3]>,
    /// `CL_KERNEL_WORK_GROUP_SIZE`.
    pub most_items: u64,
    pub local_bytes: u64,
    /// Whether the local size need not divide the global size.
    pub may_be_uneven: bool,
}

pub struct Rules<'a> {
    pub kernel: KernelLimits,
    pub limits: &'a Device,
    /// The local size that the driver chooses if the call gives none.
    pub chosen: Option<[u64; 3]>,
    /// The driver's answer to the call, if it has been asked.
    pub code: i32,
}

impl Rules<'_> {
    /// Adds broken rules to `broken`, and ends with an error at one that makes the rest meaningless. A launch with no
    /// work-items has no range.
    pub fn examine(&self, args: &Args, broken: &mut Vec<Broken>) -> Result<Option<NdRange>, Broken> {
        let range = self.range(args, broken)?;
        broken.extend(self.check_local_memory().err());
        let fitting = range.filter(|range| items_in_group(range) <= self.limits.max_work_group_size);
        broken.extend(fitting.and_then(|range| self.check_kernel_limit(&range).err()));
        Ok(range)
    }

    fn range(&self, args: &Args, broken: &mut Vec<Broken>) -> Result<Option<NdRange>, Broken> {
        let required = self.kernel.required_group;
        let Args::clEnqueueNDRangeKernel {
            work_dim,
            global_work_offset,
            global_work_size,
            local_work_size,
            ..
        } = *args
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
            (None, None) => even_group(self.limits, global, MODEST_GROUP.min(self.kernel.most_items)),
        };
        let range = NdRange { dimensions: work_dim as u32, offset, global, local };
        self.check_group(&range, required, broken).map(|()| Some(range))
    }

    fn unstated_group(&self, required: [u64; 3]) -> Broken {
        let reason =
            format!("local_work_size is NULL, but the kernel requires groups of {}", joined(required, " x "));
        Broken { code: cl::CL_INVALID_WORK_GROUP_SIZE, reason, help: None }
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
            note(require(self.kernel.may_be_uneven || global.is_multiple_of(local), CODE, || {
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

    fn check_kernel_limit(&self, range: &NdRange) -> Result<(), Broken> {
        let is_advice = Quirk::KernelLimitIsAdvice.affects(self.limits);
        let code = if is_advice { cl::CL_OUT_OF_RESOURCES } else { cl::CL_INVALID_WORK_GROUP_SIZE };
        let (items, limit) = (items_in_group(range), self.kernel.most_items);
        require(items <= limit || (is_advice && self.code != code), code, || {
            format!(
                "a group of {items} work-items is over this kernel's CL_KERNEL_WORK_GROUP_SIZE of {limit}"
            )
        })
    }

    fn check_local_memory(&self) -> Result<(), Broken> {
        let (needed, present) = (self.kernel.local_bytes, self.limits.local_memory_size);
        require(needed <= present, cl::CL_OUT_OF_RESOURCES, || {
            format!(
                "the kernel needs {} of local memory, but the device's CL_DEVICE_LOCAL_MEM_SIZE is {}",
                byte_size(needed),
                byte_size(present)
            )
        })
    }
}
