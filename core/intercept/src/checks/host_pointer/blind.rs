//! Notices the features with which a correct program could seem to misuse a transfer's memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clgdb_api::{Args, Entry, Word};
use opencl_sys as cl;

use crate::stages::Stage;
use crate::track::{svm, unknown};

/// Whether commands can change any host memory, or tell the host of their progress through it.
static IS_BLIND: AtomicBool = AtomicBool::new(false);
static HAS_DESTRUCTORS: AtomicBool = AtomicBool::new(false);

/// Watched even when the check is off, since it may be turned on later.
pub const BLINDING: Stage = Stage {
    watches: |entry, _| {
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
    run: |call| {
        let blinds = match *call.args {
            Args::clSetMemObjectDestructorCallback { .. } => return HAS_DESTRUCTORS.store(true, Relaxed),
            Args::clSVMAlloc { flags, .. } => flags as u64 & cl::CL_MEM_SVM_ATOMICS != 0,
            Args::clSetKernelExecInfo { param_name, .. } => {
                param_name as u32 == cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
            }
            Args::clSetKernelArgSVMPointer { arg_value: target, .. }
            | Args::clSetKernelArgMemPointerINTEL { arg_value: target, .. }
            | Args::clEnqueueSVMMemFill { svm_ptr: target, .. }
            | Args::clEnqueueMemFillINTEL { dst_ptr: target, .. }
            | Args::clEnqueueMemsetINTEL { dst_ptr: target, .. } => {
                !target.is_null() && svm::containing(target.word()).is_none()
            }
            _ => true,
        };
        if blinds {
            IS_BLIND.store(true, Relaxed);
        }
    },
};

/// Whether a command might use host memory that none of its arguments names.
pub fn is_blind() -> bool {
    IS_BLIND.load(Relaxed) || unknown::any_called()
}

/// A memory object's destructor callback tells that its commands have ended, and so all that they waited for.
pub(super) fn has_destructor_callbacks() -> bool {
    HAS_DESTRUCTORS.load(Relaxed)
}
