//! The sieve for local memory: each cell has the stamp of its last write, and of the reads since the last barrier.
//!
//! Time moves on at each barrier and each group, so no cell is ever cleared.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_kernel_abi::sieve::TICK;

use crate::checks::{Access, Run, Worker};
use crate::pages::Pages;

pub struct Stamps {
    pub area: usize,
    cells: Pages,
}

impl Stamps {
    pub fn new(run: &Run, area: usize) -> io::Result<Stamps> {
        let count = run.areas.all[area].size.div_ceil(1 << run.kernel.manifest().local_grain);
        Ok(Stamps { area, cells: Pages::zeroed(count as usize * size_of::<[u64; 2]>())? })
    }

    pub fn begin_group(&self, worker: &Worker) {
        let sieve = &worker.sieves[self.area];
        sieve.cells.set(self.cells.address() as u64);
        sieve.group_time.set(sieve.time.get() + TICK);
        sieve.time.set(sieve.group_time.get() + TICK);
        self.set_open(worker, true);
    }

    pub fn pass_barrier(&self, worker: &Worker) {
        worker.sieves[self.area].time.update(|time| time + TICK);
    }

    pub fn set_open(&self, worker: &Worker, is_open: bool) {
        worker.sieves[self.area].stamped_bytes.set(if is_open { worker.objects[self.area].size } else { 0 });
    }

    /// An asynchronous copy belongs to no work-item. It must come after all earlier accesses, and once it has been
    /// waited for, it comes before all later ones.
    pub fn pass_copy(&self, access: &Access) -> bool {
        let (worker, grain) = (access.worker, access.worker.run.kernel.manifest().local_grain);
        let (sieve, offset) = (&worker.sieves[self.area], access.address - worker.objects[self.area].base);
        let (group_time, time) = (sieve.group_time.get(), sieve.time.get());
        let cells = (offset >> grain) as usize..((offset + access.facts.size) >> grain) as usize;
        offset.trailing_zeros() >= grain
            && self.cells.words().as_chunks::<2>().0[cells].iter().all(|[write, read]| {
                match access.writes() {
                    true => (write.load(Relaxed).max(read.load(Relaxed)) < time)
                        .then(|| write.store(group_time, Relaxed))
                        .is_some(),
                    false => (group_time..time).contains(&write.load(Relaxed)),
                }
            })
    }
}
