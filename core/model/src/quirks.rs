//! The one table of the ways in which drivers differ, where clgdb must treat one unlike the others.
//!
//! A precaution that costs little is taken on every driver, and is explained where it is taken.

use crate::program::Device;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// On a CPU, a map gives the buffer's own storage, so one mapped byte shows where all are. Two maps of one
    /// address are confused.
    MapsInPlace,
    /// Version 3.1 crashes when a rectangular copy, or one between a buffer and an image, is given a sub-buffer.
    CrashesCopyingSubBuffers,
    /// It aborts at exit if a command that never ran waits for two events.
    AbortsOverTwoWaits,
    /// A cancelled command's status is `CL_COMPLETE`. Only a wait for it fails.
    HidesCancellation,
    /// Its older versions give the preferred multiple as a kernel's largest group, count the kernel's local
    /// variables twice, and refuse no launch for either.
    MayStateFalseKernelLimits,
    /// It states 256 as every kernel's largest group, and takes larger ones. A group that lacks registers gets
    /// `CL_OUT_OF_RESOURCES`.
    KernelLimitIsAdvice,
    /// Its compiler may give a kernel more registers than a large group can have. The launch's event may then
    /// fail after the call has succeeded.
    SpendsRegistersFreely,
    /// On llvmpipe, a work-item's loops all end, with no error, after some 65,000 iterations between them.
    CapsIterations,
    /// Its compiler crashes on a struct's copy through a cast of a computed private address.
    CrashesOnComputedBlocks,
    /// It searches the working directory for headers before the folders in the options.
    SearchesWorkingDirectoryFirst,
    /// Its inline assembly is PTX.
    TakesPtx,
    /// On a CPU it takes a fence for a barrier, even where no work-item runs it. Its stores stay in order.
    TakesFenceForBarrier,
    /// Its optimiser may move a local variable's address into a static function, where its later passes do not look.
    LosesLocalsInStaticFunctions,
    /// It cuts a kernel at its barriers, and sends a whole group the first work-item's way between them.
    CutsAtBarriers,
}

/// By `CL_PLATFORM_NAME`.
const PLATFORMS: &[(&str, &[Quirk])] = &[
    ("Intel(R) OpenCL", &[Quirk::AbortsOverTwoWaits, Quirk::HidesCancellation]),
    (
        "NVIDIA CUDA",
        &[
            Quirk::KernelLimitIsAdvice,
            Quirk::SpendsRegistersFreely,
            Quirk::SearchesWorkingDirectoryFirst,
            Quirk::TakesPtx,
        ],
    ),
    (
        "Portable Computing Language",
        &[
            Quirk::MapsInPlace,
            Quirk::CrashesCopyingSubBuffers,
            Quirk::SearchesWorkingDirectoryFirst,
            Quirk::LosesLocalsInStaticFunctions,
            Quirk::CutsAtBarriers,
        ],
    ),
    (
        "rusticl",
        &[
            Quirk::MayStateFalseKernelLimits,
            Quirk::CapsIterations,
            Quirk::CrashesOnComputedBlocks,
            Quirk::TakesFenceForBarrier,
        ],
    ),
];

impl Quirk {
    pub fn affects(self, device: &Device) -> bool {
        let of_platform = || {
            PLATFORMS.iter().any(|(platform, quirks)| *platform == device.platform && quirks.contains(&self))
        };
        // A virtual device bears another platform's name, and imitates only how that one reads a source.
        match self {
            Quirk::MapsInPlace => of_platform() || device.is_virtual(),
            Quirk::TakesPtx | Quirk::SearchesWorkingDirectoryFirst => of_platform(),
            _ => of_platform() && !device.is_virtual(),
        }
    }
}

/// The registers that each work-item may have in a group of this many, if the driver's compiler must be told.
pub fn register_limit(device: &Device, group_items: u64) -> Option<u64> {
    // A group has 65,536, and a work-item at most 255. They go in eights to whole sets of four warps.
    let limit = 65536 / group_items.max(1).next_multiple_of(128) / 8 * 8;
    (limit < 255 && Quirk::SpendsRegistersFreely.affects(device)).then_some(limit)
}

/// Build options that keep to a [`register_limit`], or to a lower one that they already have.
pub fn with_register_limit(options: &str, limit: u64) -> String {
    const OPTION: &str = "-cl-nv-maxrregcount=";
    let (own, mut others): (Vec<_>, Vec<_>) = options.split(' ').partition(|word| word.starts_with(OPTION));
    let lowest = own.iter().filter_map(|word| word[OPTION.len()..].parse().ok()).fold(limit, u64::min);
    let limiting = format!("{OPTION}{lowest}");
    others.push(&limiting);
    others.join(" ")
}

/// The environment variables through which drivers take more build options, or another processor to compile for.
pub const BUILD_VARIABLES: [&str; 7] = [
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "CLOVER_EXTRA_BUILD_OPTIONS",
    "OCLGRIND_BUILD_OPTIONS",
    "POCL_EXTRA_BUILD_FLAGS",
    "POCL_KERNELLIB_NAME",
    "POCL_LLVM_CPU_NAME",
];

/// NVIDIA's driver packs its host copies of smaller buffers into blocks of this size, and leaves the rest of
/// each block unused. Every device with memory of its own is taken to do so.
pub const HOST_COPY_BLOCK: u64 = 2 << 20;

/// Whether a thread of this name is a driver's that starts before any call can be seen. NVIDIA's are named
/// `cuda-EvtHandlr`, or `cuda` and eleven digits. A program's own threads bear its name, which may begin alike.
pub fn is_early_driver_thread(name: &str) -> bool {
    let is_serial = |rest: &str| rest.len() == 11 && rest.bytes().all(|digit| digit.is_ascii_hexdigit());
    name.strip_prefix("cuda").is_some_and(|rest| rest == "-EvtHandlr" || is_serial(rest))
}

/// A change that a provisional extension made without changing its functions' names.
#[derive(Clone, Copy)]
pub struct Revision {
    pub extension: &'static str,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

/// Every recorded command has `properties`, and not only a launch.
pub const COMMANDS_HAVE_PROPERTIES: Revision =
    Revision { extension: "cl_khr_command_buffer", version: [0, 9, 5] };
/// A running command buffer has no state of its own, and can be enqueued again.
pub const NO_PENDING_STATE: Revision = Revision { extension: "cl_khr_command_buffer", version: [0, 9, 8] };
/// Changes to recorded launches come as arrays, and not as a linked list.
pub const UPDATES_ARE_ARRAYS: Revision =
    Revision { extension: "cl_khr_command_buffer_mutable_dispatch", version: [0, 9, 2] };

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_groups_limit_the_registers() {
        let nvidia = Device { platform: "NVIDIA CUDA".into(), ..Device::default() };
        let limits = [256, 257, 512, 1024].map(|items| register_limit(&nvidia, items));
        assert_eq!(limits, [None, Some(168), Some(128), Some(64)]);
        assert_eq!(register_limit(&Device::default(), 1024), None);
        assert_eq!(with_register_limit("-cl-nv-maxrregcount=32 -w", 64), "-w -cl-nv-maxrregcount=32");
    }
}
