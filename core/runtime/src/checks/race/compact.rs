//! Cells of half the usual size, which leave room for undoing a parallel run that may write nearly all its memory.
//!
//! A compact cell has 64 bits for four bytes: the stamp of its first record, and the number of a shape. That
//! is all the records of the full cells, less the stamp. No race is lost: if there are too many shapes, the
//! run is cancelled, and the one that follows on one thread has full cells.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use rustc_hash::FxBuildHasher;

use super::packed;
use super::record::{BYTES, LEAST_ITEM_SHIFT, Layout, Records};
use super::shadow::{Cells, Form};
use super::shapes::Shapes;
use super::visit::{Conflict, Visit};
use crate::checks::Run;

const BYTES_FOR_A_SHAPE: usize = 512;
/// The table is filled for each launch, so a small one must not get the table that its buffers would justify.
const SHAPES_FOR_AN_ITEM: usize = 16;
const LEAST_NUMBER_BITS: u32 = 10;
const CACHED_UPDATES: usize = 512;

/// The shapes of cells that stand for `FULL` full ones.
type Table<const FULL: usize> = OnceLock<Shapes<[Records; FULL]>>;

/// The shapes of the whole launch.
#[derive(Default)]
pub struct Tables {
    words: Table<1>,
    bytes: Table<4>,
}

/// All that decides what an access does to a cell, relative to the access's stamp. It is the same for most work-items.
#[derive(Clone, Copy, Default, PartialEq)]
struct Situation {
    cell: u64,
    record: u64,
    since_fence: u64,
    splits_words: bool,
}

/// A worker's cache from a [`Situation`] to the new cell, both relative to the access's stamp. An access that met
/// a conflict or a second reader is not cached.
pub struct UpdateCache([Cell<(Situation, u64)>; CACHED_UPDATES]);

impl Default for UpdateCache {
    fn default() -> UpdateCache {
        UpdateCache(std::array::from_fn(|_| Cell::default()))
    }
}

/// One access on its way through compact cells.
struct Pass<'a> {
    visit: &'a Visit<'a>,
    splits_words: bool,
    conflict: Conflict,
}

#[inline(never)]
pub fn visit(visit: &Visit, cells: &Cells, offset: usize, record: u64) -> Conflict {
    let (words, size) = (cells.memory.words(), visit.access.facts.size as usize);
    let mut pass = Pass { visit, splits_words: cells.form == Form::CompactBytes, conflict: None };
    if offset % 4 + size <= 4 {
        pass.update(&words[offset / 4], record | ((1 << size) - 1) << (offset % 4), 0);
    } else {
        for (index, bytes, at) in visit.parts(offset, cells.form) {
            pass.update(&words[index], record | bytes, at);
        }
    }
    pass.conflict
}

impl Pass<'_> {
    #[inline(always)]
    fn update(&mut self, cell: &AtomicU64, record: u64, at: usize) {
        let mut old = cell.load(SeqCst);
        loop {
            match self.cell(old, record, at) {
                new if new == old => break,
                new => match cell.compare_exchange(old, new, SeqCst, SeqCst) {
                    Ok(_) => break,
                    Err(changed) => old = changed,
                },
            }
        }
    }

    /// Returns the cell as it must be after the access.
    #[inline(always)]
    fn cell(&mut self, old: u64, record: u64, at: usize) -> u64 {
        let Visit { access, layout, fenced, .. } = *self.visit;
        let (stamp, tables) = (layout.stamp(record), &access.worker.run.checker.races.compact);
        let situation = Situation {
            cell: layout.relative(old, stamp),
            record: record ^ stamp,
            since_fence: layout.time(record).wrapping_sub(fenced),
            splits_words: self.splits_words,
        };
        let UpdateCache(cache) = &**access.worker.checks.races.compact_updates.get_or_init(Box::default);
        let entry =
            &cache[FxBuildHasher.hash_one((situation.record, situation.cell)) as usize % CACHED_UPDATES];
        let (new, is_uncacheable) = match entry.get() {
            (known, new) if known == situation => return layout.absolute(new, stamp),
            _ if self.splits_words => self.full_cells(&tables.bytes, old, record, at),
            _ => self.full_cells(&tables.words, old, record, at),
        };
        if !is_uncacheable {
            entry.set((situation, layout.relative(new, stamp)));
        }
        new
    }

    /// Like [`Pass::cell`], by way of the full cells that `old` stands for. Also tells whether the access met a
    /// conflict or a second reader, in which case the result must not be cached.
    #[inline(never)]
    fn full_cells<const FULL: usize>(
        &mut self,
        table: &Table<FULL>,
        old: u64,
        record: u64,
        at: usize,
    ) -> (u64, bool) {
        let (visit, run) = (self.visit, self.visit.access.worker.run);
        let shapes = table.get_or_init(|| Shapes::new(number_bits(run)));
        let (mut full, mut has_changed, mut is_uncacheable) =
            (unpack(shapes, visit.layout, old), false, false);
        let (first, count, each) = match FULL {
            1 => (0, 1, record),
            _ => (record.trailing_zeros(), (record & BYTES).count_ones(), record & !BYTES | 1),
        };
        for (records, at) in full[first as usize..][..count as usize].iter_mut().zip(at..) {
            let step = visit.unshared(*records, each, at);
            self.conflict = self.conflict.or(step.conflict.map(|other| (other, at)));
            is_uncacheable |= step.is_uncacheable;
            if step.records != *records {
                *records =
                    if FULL == 1 { step.records } else { packed::simplified(visit, step.records, each) };
                has_changed = true;
            }
        }
        if !has_changed {
            return (old, is_uncacheable);
        }
        if !run.kernel.accesses.has_atomics {
            full.as_flattened_mut().iter_mut().for_each(|kept| *kept = nameless(visit, *kept, record));
        }
        let new = pack(shapes, visit.layout, full).unwrap_or_else(|| {
            run.cancel_if_unordered();
            old
        });
        (new, is_uncacheable)
    }
}

fn number_bits(run: &Run) -> u32 {
    let bytes: usize = run.checker.races.spans.iter().map(|span| span.addresses.len()).sum();
    let items: u64 = run.launch.range.global.iter().product();
    (bytes / BYTES_FOR_A_SHAPE)
        .min((items as usize).saturating_mul(SHAPES_FOR_AN_ITEM))
        .max(1)
        .ilog2()
        .clamp(LEAST_NUMBER_BITS, LEAST_ITEM_SHIFT)
}

fn unpack<const FULL: usize>(
    shapes: &Shapes<[Records; FULL]>,
    layout: &Layout,
    cell: u64,
) -> [Records; FULL] {
    let (mut full, stamp) = (shapes.get(cell as usize), layout.stamp(cell));
    full.as_flattened_mut().iter_mut().for_each(|record| *record = layout.absolute(*record, stamp));
    full
}

/// Gives nothing if there is no room for another shape.
fn pack<const FULL: usize>(
    shapes: &Shapes<[Records; FULL]>,
    layout: &Layout,
    mut full: [Records; FULL],
) -> Option<u64> {
    let stamp = layout.stamp(*full.as_flattened().iter().find(|record| **record != 0)?);
    full.as_flattened_mut().iter_mut().for_each(|record| *record = layout.relative(*record, stamp));
    Some(stamp | shapes.number(full, usize::MAX)? as u64)
}

/// Behind a barrier a record races only with other groups, so its work-item and time matter to the finding's
/// words alone. Those come from the run on one thread. Without them, rounds of barriers add no shapes.
fn nameless(visit: &Visit, kept: u64, record: u64) -> u64 {
    if kept == 0 || !visit.is_settled(kept, record) {
        return kept;
    }
    visit.just_before_fence(kept & !visit.layout.owner_mask | record & visit.layout.owner_mask, record)
}
