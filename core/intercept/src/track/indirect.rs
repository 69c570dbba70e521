//! The memory that a kernel may reach through stored pointers, as `clSetKernelExecInfo` declares it.

use clgdb_api::Ptr;
use opencl_sys as cl;

use super::{device_address, svm};
use crate::registry::Object;

#[derive(Clone, Default)]
pub struct IndirectPointers {
    /// For SVM, USM and device addresses. Setting one list leaves the others.
    lists: [Vec<usize>; 3],
    pub reaches_all_svm: bool,
    pub reaches_host_usm: bool,
    pub reaches_shared_usm: bool,
    pub reaches_device_usm: bool,
    /// Unless the application has said, it is as the device allows.
    pub uses_system_memory: Option<bool>,
    /// An unknown extension function that has changed the kernel, after which nothing is known of it.
    pub changed_by: Option<String>,
}

impl IndirectPointers {
    pub fn set(&mut self, name: u32, size: usize, value: Ptr<u8>) {
        let list = || value.cast().items(size / size_of::<usize>()).filter(|it| *it != 0).collect();
        let is_on = || value.bytes(size).is_some_and(|bytes| bytes.iter().any(|byte| *byte != 0));
        match name {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => self.lists[0] = list(),
            cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => self.lists[1] = list(),
            cl::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => self.lists[2] = list(),
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => self.reaches_host_usm = is_on(),
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => self.reaches_shared_usm = is_on(),
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => self.reaches_device_usm = is_on(),
            cl::CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR => self.reaches_all_svm = is_on(),
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => self.uses_system_memory = Some(is_on()),
            _ => {}
        }
    }

    pub fn declared(&self) -> impl Iterator<Item = usize> {
        self.lists.iter().flatten().copied()
    }
}

/// The live allocation or buffer to which a kernel's pointer leads, and the offset there.
pub fn target_of(pointer: usize) -> Option<(&'static Object, u64)> {
    let allocation = svm::containing(pointer).map(|object| (object, (pointer - object.handle().0) as u64));
    allocation.or_else(|| device_address::containing(pointer))
}
