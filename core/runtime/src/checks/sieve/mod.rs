//! Quick proofs that an area has no race and no unwritten read, in place of the full checks.
//!
//! A sieve keeps too little to word a finding, and passes only the commonest patterns. At any other access the run is
//! abandoned and undone. The next run, and every later launch of the kernel, has the full checks for that area.
//!
//! Compiled code does nearly all the sieving, on a [`Sieve`](clgdb_kernel_abi::sieve::Sieve). The rest is here.

mod claims;
mod settled;
mod stamps;

use clgdb_kernel_abi::fences::LOCAL_FENCE;
use clgdb_kernel_abi::sieve::Class;

use super::access::{Access, CheckedAddress};
use super::{Run, Worker, uninitialized};
use crate::areas::{Area, Areas, Storage};
use crate::kernel::Kernel;
use crate::launch::Aborted;
use claims::Claimant;
pub use settled::settle;
use stamps::Stamps;

/// Chooses the areas that get a sieve, in a run that can be undone.
pub fn choose(kernel: &Kernel, areas: &mut Areas) {
    let addresses: Vec<_> = areas.all.iter().filter_map(Area::addresses).collect();
    for (_, area) in areas.all.iter_mut().enumerate().filter(|(index, _)| kernel.may_sieve(*index)) {
        let own = area.addresses().unwrap_or_default();
        let overlapping = addresses.iter().filter(|other| other.start < own.end && own.start < other.end);
        area.is_sieved = match area.storage {
            Storage::Local(_) => !kernel.manifest().has_sub_group_scope,
            Storage::Region(region) => area.uses.writes && region.pager.is_none() && overlapping.count() == 1,
            _ => false,
        };
    }
}

/// A worker's sieved areas.
pub struct Sieves {
    local: Vec<Stamps>,
    global: Vec<usize>,
}

impl Sieves {
    pub fn new(run: &Run) -> Result<Sieves, Aborted> {
        let sieved = (0..run.areas.all.len()).filter(|index| run.areas.all[*index].is_sieved);
        let (global, local): (_, Vec<_>) =
            sieved.partition(|index| run.areas.all[*index].addresses().is_some());
        Ok(Sieves {
            local: local.into_iter().map(|index| Stamps::new(run, index)).collect::<Result<_, _>>()?,
            global,
        })
    }

    #[inline]
    pub fn begin_group(&self, worker: &Worker) {
        self.local.iter().for_each(|stamps| stamps.begin_group(worker));
    }

    #[inline]
    pub fn pass_barrier(&self, worker: &Worker, fences: u32) {
        self.local
            .iter()
            .filter(|_| fences & LOCAL_FENCE != 0)
            .for_each(|stamps| stamps.pass_barrier(worker));
    }

    /// Makes the accesses so far known to the other workers.
    #[inline]
    pub fn publish(&self, worker: &Worker) {
        self.global.iter().for_each(|index| Claimant::of(worker, *index).publish());
    }

    /// While an asynchronous copy is in flight, only that of another copy passes among all accesses.
    pub fn mind_copies(&self, worker: &Worker) {
        let is_open = !worker.checks.races.copies.are_busy();
        self.local.iter().for_each(|stamps| stamps.set_open(worker, is_open));
        self.global.iter().for_each(|index| Claimant::of(worker, *index).close());
    }
}

/// For an access within a sieved area that compiled code has not let through. It may not return.
#[inline(never)]
pub fn pass(access: &Access, index: usize) -> CheckedAddress {
    let Access { item, worker, address, facts, .. } = *access;
    let (copies, class) = (&worker.checks.races.copies, Class::of(facts));
    let has_passed = matches!(class, Class::Read | Class::Write)
        && address.is_multiple_of(facts.alignment)
        && !uninitialized::stores_unwritten(access)
        && match worker.checks.sieves.local.iter().find(|stamps| stamps.area == index) {
            Some(stamps) => {
                copies.is_copying() && copies.conflict(access).is_none() && stamps.pass_copy(access)
            }
            None => {
                !copies.are_busy()
                    && Claimant::of(worker, index).pass(item, address..address + facts.size, class)
            }
        };
    if !has_passed {
        worker.run.abandon(index);
    }
    if worker.run.is_abandoned() {
        item.leave_group();
    }
    CheckedAddress { address, shadow: uninitialized::clean_shadow(access) }
}
