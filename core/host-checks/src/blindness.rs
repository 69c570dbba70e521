//! Notices the features with which a correct program could seem to misuse a transfer's memory.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Word};
use clgdb_objects::{Phase, Process, Stage};
use opencl_sys as cl;

pub struct Blindness {
    process: &'static Process,
    /// Whether commands can change any host memory, or tell the host of their progress through it.
    is_blind: AtomicBool,
    has_destructors: AtomicBool,
}

/// Watched even when the check is off, since it may be turned on later.
pub fn stage(blindness: &'static Blindness) -> Stage {
    Stage::new(
        Phase::Watch,
        move |entry, _| {
            use Entry::*;
            matches!(
                entry,
                clEnqueueNativeKernel
                    | clSVMAlloc
                    | clHostMemAllocINTEL
                    | clSharedMemAllocINTEL
                    | clSetKernelArgSVMPointer
                    | clSetKernelArgMemPointerINTEL
                    | clSetKernelExecInfo
                    | clEnqueueSVMMemFill
                    | clEnqueueMemFillINTEL
                    | clEnqueueMemsetINTEL
                    | clCommandSVMMemcpyKHR
                    | clCommandSVMMemFillKHR
                    | clSetMemObjectDestructorCallback
            )
        },
        move |call| {
            let is_plain_memory =
                |address| address != 0 && call.process.allocations.containing(address).is_none();
            let blinds = match *call.args() {
                Args::clSetMemObjectDestructorCallback { .. } => {
                    return blindness.has_destructors.store(true, Relaxed);
                }
                Args::clSVMAlloc { flags, .. } => flags as u64 & cl::CL_MEM_SVM_ATOMICS != 0,
                Args::clSetKernelExecInfo { param_name, .. } => {
                    param_name as u32 == cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
                }
                Args::clSetKernelArgSVMPointer { arg_value, .. }
                | Args::clSetKernelArgMemPointerINTEL { arg_value, .. } => is_plain_memory(arg_value.word()),
                Args::clEnqueueSVMMemFill { svm_ptr: target, .. }
                | Args::clEnqueueMemFillINTEL { dst_ptr: target, .. }
                | Args::clEnqueueMemsetINTEL { dst_ptr: target, .. } => is_plain_memory(target.word()),
                _ => true,
            };
            if blinds {
                blindness.is_blind.store(true, Relaxed);
            }
        },
    )
}

impl Blindness {
    pub fn new(process: &'static Process) -> Blindness {
        Blindness { process, is_blind: false.into(), has_destructors: false.into() }
    }

    /// Whether a command might use host memory that none of its arguments names.
    pub fn is_blind(&self) -> bool {
        self.is_blind.load(Relaxed) || self.process.has_unknown_calls()
    }

    /// A memory object's destructor callback tells that its commands have ended, and so all that they waited for.
    pub fn has_destructor_callbacks(&self) -> bool {
        self.has_destructors.load(Relaxed)
    }
}
