//! Cells of 32 bits, one for each byte of a buffer that is accessed in parts smaller than a word.
//!
//! The records of different bytes differ mostly in their work-items. So a packed cell keeps the low bits of
//! its first record's work-item, group and time, and the number of a *shape*: both records, less those bits.
//! A launch has few shapes, and keeps each once.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use xxhash_rust::xxh3::xxh3_64;

use super::record::{CLASS, Layout, SHARED, WRITES};
use super::report;
use super::shadow::Cells;
use super::visit::Visit;

const SHAPE_BITS: u32 = 12;
const SHAPES: usize = 1 << SHAPE_BITS;
/// Beyond so many shapes only those of one record are added, so that writes can still be kept.
const MOST_WITH_PAIRS: usize = SHAPES * 5 / 8;
const MOST_PROBES: usize = 64;

type Records = [u64; 2];

/// A hash table, in which a shape's place is its number. Number 0 stands for the empty cell.
pub struct Shapes {
    table: Box<[OnceLock<Records>]>,
    count: AtomicUsize,
}

impl Default for Shapes {
    fn default() -> Shapes {
        let table = (0..SHAPES).map(|number| if number == 0 { [0; 2].into() } else { OnceLock::new() });
        Shapes { table: table.collect(), count: 0.into() }
    }
}

/// Absent records stay so.
fn moved(records: Records, distance: u64) -> Records {
    records.map(|record| if record == 0 { 0 } else { record.wrapping_add(distance) })
}

impl Shapes {
    fn unpack(&self, layout: &Layout, cell: u32) -> Records {
        let shape = self.table[cell as usize % SHAPES].get().copied().unwrap_or_default();
        moved(shape, u64::from(cell >> SHAPE_BITS) << layout.item_shift)
    }

    /// Gives nothing if there is no room for another shape.
    #[inline(always)]
    fn pack(&self, layout: &Layout, records: Records) -> Option<u32> {
        let first = if records[0] == 0 { records[1] } else { records[0] };
        let kept = ((first >> layout.item_shift) as u32) << SHAPE_BITS;
        let shape = moved(records, (u64::from(kept >> SHAPE_BITS) << layout.item_shift).wrapping_neg());
        let start = xxh3_64(bytemuck::bytes_of(&shape)) as usize % SHAPES;
        for number in (start..start + MOST_PROBES).map(|number| number % SHAPES) {
            let place = &self.table[number];
            if *place.get().or_else(|| self.add(place, shape))? == shape {
                return Some(kept | number as u32);
            }
        }
        None
    }

    /// Returns what the place then holds, which may be another thread's shape.
    #[cold]
    fn add<'a>(&self, place: &'a OnceLock<Records>, shape: Records) -> Option<&'a Records> {
        (shape.contains(&0) || self.count.load(Relaxed) < MOST_WITH_PAIRS).then(|| {
            self.count.fetch_add(1, Relaxed);
            place.get_or_init(|| shape)
        })
    }
}

/// One access on its way through packed cells.
struct Pass<'a> {
    visit: &'a Visit<'a>,
    shapes: &'a Shapes,
    record: u64,
    /// The last cell that held nothing of note, before and after. A vector's bytes mostly fare alike.
    last: Option<(u32, u32)>,
    conflict: Option<(u64, usize)>,
}

/// The first record that the access conflicts with, and how far into the access that is.
#[inline(never)]
pub fn visit(visit: &Visit, cells: &Cells, offset: usize, record: u64) -> Option<(u64, usize)> {
    let shapes = visit.access.worker.run.races.shapes.get_or_init(Shapes::default);
    let (end, record) = (offset + visit.access.facts.size as usize, record | 1);
    let alone = if record & WRITES != 0 { [record, 0] } else { [0, record] };
    // Most cells are empty.
    let last = shapes.pack(visit.layout, alone).map(|cell| (0, cell));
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
        let (visit, record) = (Visit { is_shared: false, ..*self.visit }, self.record);
        let before = self.shapes.unpack(visit.layout, old);
        let slots = before.map(AtomicU64::new);
        if let Some(other) = visit.cell(&slots, record, at) {
            self.conflict.get_or_insert((other, at));
        }
        let after = slots.map(AtomicU64::into_inner);
        let new = if after == before { old } else { self.packed(self.simplified(after)).unwrap_or(old) };
        // Whether it is a race may depend on the byte's value, and a second reader is kept for each byte.
        let is_of_note = |(old, new): (u64, u64)| visit.may_conflict(old, record) || new & !old & SHARED != 0;
        if at + 1 < visit.access.facts.size as usize && !before.into_iter().zip(after).any(is_of_note) {
            self.last = Some((old, new));
        }
        new
    }

    /// Forgets what can no longer matter, or else each round of a loop with barriers would add a shape.
    #[inline(always)]
    fn simplified(&self, [write, other]: Records) -> Records {
        let (visit, layout, record) = (self.visit, self.visit.layout, self.record);
        let is_own_earlier = visit.is_same_owner(other, record)
            && other & SHARED == 0
            && layout.time(other) < layout.time(record);
        if record & CLASS == WRITES && (is_own_earlier || visit.is_settled(other, record)) {
            [write, 0]
        } else if write != 0
            && visit.is_settled(write, record)
            && !visit.access.worker.run.kernel.accesses.has_atomics
        {
            [layout.at_time(write, visit.fenced.min(layout.time(record)) - 1), other]
        } else {
            [write, other]
        }
    }

    #[inline(always)]
    fn packed(&self, records: Records) -> Option<u32> {
        let layout = self.visit.layout;
        self.shapes.pack(layout, records).or_else(|| {
            report::no_room(self.visit.access);
            self.shapes.pack(layout, [records[0], 0])
        })
    }
}
