//! Finds again the object of a pointer that was kept in a struct, an array or an integer.
//!
//! The pointer's address tells, unless the group has kept that same address for an object that it lies outside, as
//! with `values - 1`. Even then, the only places on the stack that the pointer can rightly reach are known.

mod host_memory;

use std::collections::BTreeMap;

use clgdb_kernel_abi::object::{Identity, Object};
use rustc_hash::FxHashSet;

use crate::checks::Item;
use host_memory::HostMemory;

/// A stray is a stored address outside its object. With this many strays, every address counts as one.
const MOST_STRAYS: usize = 4096;

/// The pointers that one group has stored.
#[derive(Default)]
pub struct KeptPointers {
    strays: FxHashSet<u64>,
    /// The live private variables that were pointed to, by their start: each one's size and descriptor.
    variables: BTreeMap<u64, (u64, usize)>,
    /// Whether a pointer may lead to a private variable that is not among these.
    lacks_variables: bool,
    /// Where else a pointer may lead, with system SVM. This outlasts the group.
    pub host_memory: HostMemory,
}

fn reaches(object: &Object, address: u64) -> bool {
    object.size > 0 && address.wrapping_sub(object.base) <= object.size
}

impl KeptPointers {
    pub fn clear(&mut self) {
        self.strays.clear();
        self.variables.clear();
        self.lacks_variables = false;
    }

    pub fn note_store(&mut self, object: &Object, address: u64) {
        let is_within = match object.identity() {
            Identity::Private(_) => {
                self.variables.insert(object.base, (object.size, std::ptr::from_ref(object) as usize));
                // The end of a variable may be the start of the next.
                object.holds(address, 1)
            }
            _ => address == 0 || reaches(object, address),
        };
        if !is_within && self.strays.len() < MOST_STRAYS {
            self.strays.insert(address);
        }
    }

    /// The pointer has come without its provenance, and not by way of memory or an integer.
    pub fn note_untraced(&mut self, item: &Item, address: u64) {
        self.lacks_variables |= item.is_private(address);
    }

    pub fn end_variable(&mut self, start: u64) {
        self.variables.remove(&start);
    }

    fn variable(&self, address: u64, size: u64) -> Option<*const Object> {
        let (start, (length, descriptor)) = self.variables.range(..=address).next_back()?;
        (size <= length.saturating_sub(address - start)).then_some(*descriptor as *const Object)
    }

    /// Whether a pointer of unknown provenance can rightly lead to these bytes of the stack.
    pub fn may_reach(&self, address: u64, size: u64) -> bool {
        self.lacks_variables || self.variable(address, size).is_some()
    }

    pub fn object_of_loaded(&self, item: &Item, address: u64) -> *const Object {
        let (worker, is_private) = (item.worker(), item.is_private(address));
        // The host's own memory may begin where an object ends, and a stretch of it may span the stack.
        let is_candidate = |object: &&Object| match worker.run.launch.reaches_host_memory {
            true => object.holds(address, 1) && !is_private,
            false => reaches(object, address),
        };
        // A constant lies in the host's memory, so where all of that may be reached, only its object bounds it.
        let constants = worker.run.kernel.constants();
        let constants = constants.filter(|it| worker.run.launch.reaches_host_memory && reaches(it, address));
        let mut areas = worker.objects.iter().filter(is_candidate).chain(constants);
        match (areas.next(), areas.next()) {
            _ if self.strays.len() == MOST_STRAYS || self.strays.contains(&address) => &Object::UNKNOWN,
            (Some(area), None) => area,
            (None, _) => self.variable(address, 1).unwrap_or(&Object::UNKNOWN),
            // Two that overlap or meet.
            _ => &Object::UNKNOWN,
        }
    }
}
