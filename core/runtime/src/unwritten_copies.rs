//! A launch's copies of unwritten memory into buffers.
//!
//! Correct kernels move unwritten memory too, such as the padding of a matrix. So the fault waits with the
//! target's bytes, and is reported only if the host reads them before anything else has written them.

use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeMap;
use rustc_hash::FxHashMap;

use crate::launch::{Fault, Host, Launch};

/// A worker notes no more separate stretches of memory than this. Further copies go unreported.
const MOST_STRETCHES: usize = 4096;

/// What makes two copies the same bug.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route {
    pub origin: u8,
    /// The index of the target's area.
    pub target: usize,
    /// The `line_key` of the store.
    pub line: u32,
}

#[derive(Default)]
pub struct UnwrittenCopies {
    /// By the address of the target.
    stretches: RangeMap<u64, Route>,
    /// The first fault of each route, and its group.
    faults: FxHashMap<Route, (u64, Fault)>,
}

impl UnwrittenCopies {
    pub fn add(&mut self, addresses: Range<u64>, route: Route, group: u64, describe: impl FnOnce() -> Fault) {
        if self.stretches.len() < MOST_STRETCHES {
            self.stretches.insert(addresses, route);
            self.faults.entry(route).or_insert_with(|| (group, describe()));
        }
    }

    pub fn overwrite(&mut self, addresses: Range<u64>) {
        self.stretches.remove(addresses);
    }

    pub fn merge(&mut self, other: UnwrittenCopies) {
        self.stretches.extend(other.stretches);
        for (route, first) in other.faults {
            if self.faults.get(&route).is_none_or(|known| first.0 < known.0) {
                self.faults.insert(route, first);
            }
        }
    }

    /// Leaves each fault with its target. If the copies `are_last`, nothing in the launch can have written those
    /// bytes afterwards, so they become unwritten even if they held values.
    pub fn leave(self, launch: &Launch, are_last: bool, host: &dyn Host) {
        let complete = |(route, (_, fault))| (route, Arc::new(host.complete(fault)));
        let findings: FxHashMap<_, _> = self.faults.into_iter().map(complete).collect();
        for (addresses, route) in self.stretches {
            let addresses = addresses.start as usize..addresses.end as usize;
            let region = launch.regions.iter().find(|region| region.holds(&addresses));
            if let Some((region, Some(known))) = region.map(|region| (region, &region.initialized)) {
                let start = region.root_offset + (addresses.start - region.address) as u64;
                let bytes = start..start + addresses.len() as u64;
                if are_last {
                    known.unmark(bytes.clone());
                }
                known.blame(bytes, findings[&route].clone());
            }
        }
    }
}
