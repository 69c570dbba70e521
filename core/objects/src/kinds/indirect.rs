//! The memory that a kernel may reach through stored pointers, as `clSetKernelExecInfo` declares it.

use clgdb_api::Ptr;
use clgdb_kernel_abi::Unsupported;
use opencl_sys as cl;

use super::memory::Usm;

#[derive(Clone, Default)]
pub struct IndirectPointers {
    /// For SVM, USM and device addresses. Setting one list leaves the others.
    lists: [Vec<usize>; 3],
    pub reaches_all_svm: bool,
    /// By [`Usm`].
    reaches_usm: [bool; 3],
    /// Unless the application has said, it is as the device allows.
    pub uses_system_memory: Option<bool>,
    /// An unknown extension function that has changed the kernel, after which nothing is known of it.
    pub changed_by: Option<String>,
    /// Each name with its latest value, as the application gave them.
    given: Vec<(u32, Vec<u8>)>,
}

impl IndirectPointers {
    pub(crate) fn set(&mut self, name: u32, size: usize, value: Ptr<u8>) {
        self.given.retain(|(own, _)| *own != name);
        self.given.push((name, value.bytes(size).unwrap_or_default().into()));
        let list = || value.cast().items(size / size_of::<usize>()).filter(|it| *it != 0).collect();
        let is_on = || value.bytes(size).is_some_and(|bytes| bytes.iter().any(|byte| *byte != 0));
        match name {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => self.lists[0] = list(),
            cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => self.lists[1] = list(),
            cl::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => self.lists[2] = list(),
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => {
                self.reaches_usm[Usm::Host as usize] = is_on()
            }
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                self.reaches_usm[Usm::Shared as usize] = is_on()
            }
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => {
                self.reaches_usm[Usm::Device as usize] = is_on()
            }
            cl::CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR => self.reaches_all_svm = is_on(),
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => self.uses_system_memory = Some(is_on()),
            _ => {}
        }
    }

    /// The calls that would give another kernel the same.
    pub fn given(&self) -> &[(u32, Vec<u8>)] {
        &self.given
    }

    pub fn require_known(&self) -> Result<(), Unsupported> {
        let unknown = |name| Unsupported::new(format!("it was given to {name}, which clgdb does not know"));
        self.changed_by.as_ref().map(unknown).map_or(Ok(()), Err)
    }

    #[inline]
    pub fn declared(&self) -> impl Iterator<Item = usize> {
        self.lists.iter().flatten().copied()
    }

    /// Whether the kernel is declared to reach all allocations of this kind.
    pub fn reaches(&self, kind: Usm) -> bool {
        self.reaches_usm[kind as usize]
    }

    pub fn reaches_any_usm(&self) -> bool {
        self.reaches_usm.contains(&true)
    }
}
