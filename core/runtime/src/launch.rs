//! What goes into a launch, and what comes out.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use clgdb_kernel_abi::counts::{Counters, Totals};
use clgdb_model::finding::Finding;
use clgdb_model::launch::{Argument, NdRange};
use clgdb_model::object::ObjectId;
use clgdb_model::program::Access;

use crate::counting::MemoryShape;
use crate::initialized::Initialized;
use crate::trial::Trial;

#[derive(Clone)]
pub struct Launch {
    /// Counts from 1 for each kernel name.
    pub number: u64,
    pub range: NdRange,
    /// The real device's, for this kernel and group size.
    pub sub_group_size: u32,
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Argument>,
    /// All the memory that the kernel may reach, whether or not an argument names it.
    pub regions: Vec<Region>,
    /// Whether pointers in memory may also lead to any of the host's own memory, as with system SVM.
    pub reaches_host_memory: bool,
    /// Present if a device may run the launch afterwards.
    pub trial: Option<Arc<Trial>>,
}

impl Launch {
    /// No device may run the launch afterwards. See [`Trial::make_final`].
    #[inline]
    pub fn make_final(&self) {
        self.trial.iter().for_each(|trial| trial.make_final());
    }
}

/// The contents of one buffer, sub-buffer, image or SVM allocation. Regions whose objects share
/// storage overlap at the same addresses, and have the same `initialized`.
#[derive(Clone)]
pub struct Region {
    pub object: ObjectId,
    /// The kernel sees this very address, since SVM holds pointers.
    pub address: usize,
    pub size: u64,
    /// What the object's flags allow a kernel.
    pub access: Access,
    /// Which bytes of the root allocation have been written. `None` counts as all.
    pub initialized: Option<Arc<Initialized>>,
    /// Where the region starts in the root allocation.
    pub root_offset: u64,
    /// Whether the host or another launch may use it meanwhile, as with fine-grained SVM. Groups that use
    /// such memory run only once, and a kernel may wait for it to change for as long as it likes.
    pub is_shared: bool,
    /// Present if the region's bytes are brought only as the kernel touches them. Never for a launch that is stepped.
    pub pager: Option<Arc<dyn Pager>>,
}

/// Brings a region's bytes on demand. It is called on a work-item's small stack.
pub trait Pager: Send + Sync {
    /// These bytes are about to be used. The engine may also read up to a page on each side of a write.
    fn touch(&self, addresses: Range<usize>, writes: bool);
}

impl Region {
    pub fn holds(&self, addresses: &Range<usize>) -> bool {
        self.address <= addresses.start && addresses.end <= self.address + self.size as usize
    }
}

/// A kernel's fault. The host adds its own stack.
#[derive(Clone, Debug)]
pub struct Fault {
    pub finding: Finding,
    /// The objects that the message names, so that the host can show where they were created.
    pub objects: Vec<ObjectId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Read,
    Write,
    /// An atomic operation that may write.
    Update,
}

/// Bytes that a launch has surely touched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub object: ObjectId,
    /// Absent for an object that was reached through stored pointers alone.
    pub parameter: Option<usize>,
    pub action: Action,
    /// In rising order, counted from the start of the root allocation.
    pub ranges: Vec<Range<usize>>,
}

/// Hears what a launch has touched.
pub type Witness = dyn Fn(&[Touch]) + Send + Sync;

/// The engine's way out. It is called on any of the launch's threads, one call at a time.
pub trait Host {
    /// During a long launch a fault comes once when it is made, and again at the end with the rest of its count.
    fn fault(&self, fault: Fault);
    /// The finding for a fault that is reported only if the host later reads what the launch has written.
    fn complete(&self, fault: Fault) -> Finding {
        fault.finding
    }
    /// Output of the kernel's `printf`.
    fn print(&self, text: &[u8]);
    /// Called about once a second during a long launch.
    fn progress(&self, groups_done: u64, groups: u64);
    /// Soon after this time no more groups start, and the launch is given up.
    fn deadline(&self) -> Option<Instant> {
        None
    }
    /// For a kernel that counts its accesses.
    fn memory_shape(&self) -> MemoryShape {
        MemoryShape::default()
    }
    /// Called at the end, with a total for each counter of a kernel that has some.
    fn counted(&self, _counters: &Counters, _totals: &[Totals]) {}
    /// What to call at the launch's end with the bytes that it has touched. Noting them slows every access.
    fn witness(&self) -> Option<&Witness> {
        None
    }
}

/// Why a launch was given up part of the way through, as one line for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Aborted(pub String);

impl From<std::io::Error> for Aborted {
    fn from(error: std::io::Error) -> Aborted {
        Aborted(format!("the engine could not get memory: {error}"))
    }
}
