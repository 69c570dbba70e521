//! A launch, before it is known where it runs.

use std::sync::Arc;

use clgdb_model::finding::KernelContext;
use clgdb_objects::kinds::program::build::Build;
use clgdb_objects::{Device, Kernel, Queue};

pub struct Candidate {
    pub queue: Queue,
    pub device: Device,
    pub kernel: Kernel,
    pub name: &'static str,
    /// Counts from 1 for each kernel name.
    pub number: u64,
}

impl Candidate {
    #[inline]
    pub fn new((queue, device, kernel): (Queue, Device, Kernel), number: u64) -> Candidate {
        Candidate { queue, device, kernel, name: kernel.name(), number }
    }

    /// Its program's build, and its device's place among the targets.
    pub fn build(&self) -> Option<(Arc<Build>, usize)> {
        self.kernel.program()?.build_for(self.device)
    }

    pub fn context(&self) -> KernelContext {
        KernelContext::new(self.name, self.device.name(), self.number)
    }
}
