//! Cells of 32 bits, one for each byte of a buffer that is accessed in parts smaller than a word.
//!
//! A packed cell keeps the low bits of its first record's work-item, group and time, and the number of a
//! shape: both records, less those bits.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::record::{CLASS, Layout, Records, SHARED, WRITES};
use super::report;
use super::shadow::Cells;
use super::shapes::Shapes;
use super::visit::{Conflict, Visit};

const SHAPE_BITS: u32 = 12;
/// Beyond so many shapes only those of one record are added, so that writes can still be kept.
const MOST_WITH_PAIRS: usize = (1 << SHAPE_BITS) * 5 / 8;

/// Absent records stay so.
fn moved(records: Records, distance: u64) -> Records {
    records.map(|record| if record == 0 { 0 } else { record.wrapping_add(distance) })
}

fn unpack(shapes: &Shapes<Records>, layout: &Layout, cell: u32) -> Records {
    moved(shapes.get(cell as usize), u64::from(cell >> SHAPE_BITS) << layout.item_shift)
}

/// Gives nothing if there is no room for another shape.
#[inline(always)]
fn pack(shapes: &Shapes<Records>, layout: &Layout, records: Records) -> Option<u32> {
    let first = if records[0] == 0 { records[1] } else { records[0] };
    let kept = ((first >> layout.item_shift) as u32) << SHAPE_BITS;
    let shape = moved(records, (u64::from(kept >> SHAPE_BITS) << layout.item_shift).wrapping_neg());
    let most = if shape.contains(&0) { usize::MAX } else { MOST_WITH_PAIRS };
    Some(kept | shapes.number(shape, most)? as u32)
}

/// One access on its way through packed cells.
struct Pass<'a> {
    visit: &'a Visit<'a>,
    shapes: &'a Shapes<Records>,
    record: u64,
    /// The last cell whose update can be repeated, before and after. A vector's bytes mostly fare alike.
    last: Option<(u32, u32)>,
    conflict: Conflict,
}

#[inline(never)]
pub fn visit(visit: &Visit, cells: &Cells, offset: usize, record: u64) -> Conflict {
    let shapes = visit.access.worker.run.checker.races.packed.get_or_init(|| Shapes::new(SHAPE_BITS));
    let (end, record) = (offset + visit.access.facts.size as usize, record | 1);
    let alone = if record & WRITES != 0 { [record, 0] } else { [0, record] };
    // Most cells are empty.
    let last = pack(shapes, visit.layout, alone).map(|cell| (0, cell));
    let mut pass = Pass { visit, shapes, record, last, conflict: None };
    // Two cells change at once, which halves the locked instructions.
    for index in offset / 2..end.div_ceil(2) {
        let (pair, byte) = (&cells.memory.words()[index], 2 * index);
        let mut old = pair.load(SeqCst);
        loop {
            let [low, high] = [old as u32, (old >> 32) as u32];
            let low = if byte >= offset { pass.cell(low, byte - offset) } else { low };
            let high = if byte + 1 < end { pass.cell(high, byte + 1 - offset) } else { high };
            match u64::from(high) << 32 | u64::from(low) {
                new if new == old => break,
                new if !cells.is_shared => break pair.store(new, Relaxed),
                new => match pair.compare_exchange(old, new, SeqCst, SeqCst) {
                    Ok(_) => break,
                    Err(changed) => old = changed,
                },
            }
        }
    }
    pass.conflict
}

impl Pass<'_> {
    /// Returns the cell as it must be after the access.
    #[inline(always)]
    fn cell(&mut self, old: u32, at: usize) -> u32 {
        match self.last {
            Some((before, after)) if before == old => after,
            _ => self.unpacked_cell(old, at),
        }
    }

    #[inline(never)]
    fn unpacked_cell(&mut self, old: u32, at: usize) -> u32 {
        let (visit, record) = (self.visit, self.record);
        let before = unpack(self.shapes, visit.layout, old);
        let step = visit.unshared(before, record, at);
        self.conflict = self.conflict.or(step.conflict.map(|other| (other, at)));
        let new = match step.records {
            after if after == before => old,
            after => self.packed(simplified(visit, after, record)).unwrap_or(old),
        };
        if at + 1 < visit.access.facts.size as usize && !step.is_uncacheable {
            self.last = Some((old, new));
        }
        new
    }

    #[inline(always)]
    fn packed(&self, records: Records) -> Option<u32> {
        let layout = self.visit.layout;
        pack(self.shapes, layout, records).or_else(|| {
            report::no_room(self.visit.access);
            pack(self.shapes, layout, [records[0], 0])
        })
    }
}

/// Forgets what can no longer matter after `record`, or else each round of a loop with barriers would add a shape.
#[inline(always)]
pub fn simplified(visit: &Visit, [write, other]: Records, record: u64) -> Records {
    let layout = visit.layout;
    let is_own_earlier =
        visit.is_same_owner(other, record) && other & SHARED == 0 && layout.time(other) < layout.time(record);
    if record & CLASS == WRITES && (is_own_earlier || visit.is_settled(other, record)) {
        [write, 0]
    } else if write != 0
        && visit.is_settled(write, record)
        && !visit.access.worker.run.kernel.accesses.has_atomics
    {
        [visit.just_before_fence(write, record), other]
    } else {
        [write, other]
    }
}
