//! Keeps the record of written bytes true when the device runs a launch after the engine.
//!
//! The record is the engine's, but the device's rounding or its order of atomic operations may make it write other bytes.
//! So the unwritten bytes are hashed before and after. If they have changed, their whole region counts as written.
//!
//! A write of the value that was there changes no hash. If most writes are such, the launch's integer results are
//! compared too, since only those can tell the program where its values lie.
//!
//! A small launch must not pay for a large buffer. There only the pages that the engine has written are hashed, and the
//! other bytes are compared with a [baseline](clgdb_runtime::Initialized::keep_baseline) when a kernel reads them.

use std::ops::Range;

use clgdb_model::launch::Argument;
use clgdb_model::program::{Access, ParameterKind};
use clgdb_model::types::Type;
use clgdb_runtime::{Region, Trial, Writes};
use xxhash_rust::xxh3::Xxh3;

use crate::plan::Plan;

const LEAST_HASHED: u64 = 1 << 20;
const MOST_HASHED_PER_ITEM: u64 = 1 << 10;

/// Some unwritten bytes of one region.
pub struct Gaps {
    region: usize,
    /// From the start of the root.
    runs: Vec<Range<u64>>,
    hash: u64,
    /// Whether most of the engine's writes to the region have changed nothing.
    has_silent_writes: bool,
}

fn bytes_of(region: &Region) -> Range<u64> {
    region.root_offset..region.root_offset + region.size
}

/// The regions that have unwritten bytes after the engine's run, and in which a device might write some of those.
pub fn in_doubt(plan: &Plan) -> impl Iterator<Item = (usize, &Region)> {
    let facts = &plan.kernel.facts;
    let is_only_read = move |index: usize| {
        let mut uses = plan
            .launch
            .arguments
            .iter()
            .zip(&facts.uses)
            .filter(|(argument, _)| argument.region() == Some(index));
        !facts.follows_pointers && uses.all(|(_, uses)| uses.is_some_and(|uses| !uses.writes))
    };
    plan.launch.regions.iter().enumerate().filter(move |(index, region)| {
        facts.may_write_elsewhere
            && region.access != Access::ReadOnly
            && !is_only_read(*index)
            && region.initialized.as_ref().is_some_and(|known| !known.covers(bytes_of(region)))
    })
}

impl Gaps {
    /// # Safety
    /// The plan's regions must be valid, and hold the results of `trial`.
    pub unsafe fn of(plan: &Plan, trial: &Trial) -> Vec<Gaps> {
        let items = plan.launch.range.global.into_iter().fold(1, u64::saturating_mul);
        let of_region = |(index, region): (usize, &Region)| {
            let known = region.initialized.as_ref()?;
            let runs = if region.size <= LEAST_HASHED.max(items.saturating_mul(MOST_HASHED_PER_ITEM)) {
                known.unwritten(bytes_of(region))
            } else {
                // SAFETY: the caller's promise.
                known.keep_baseline(bytes_of(region), |run| unsafe { read(region, &run) });
                let pages = trial.written_pages().into_iter().filter_map(|page| part_of(region, page));
                pages.flat_map(|page| known.unwritten(page)).collect()
            };
            // SAFETY: the caller's promise.
            Some(Gaps { region: index, hash: unsafe { hash(region, &runs) }, runs, has_silent_writes: false })
        };
        in_doubt(plan).filter_map(of_region).collect()
    }

    /// Tells whether there is anything to compare after the device's run.
    ///
    /// # Safety
    /// The plan's regions must be valid, and `writes` must have been taken back.
    pub unsafe fn note_writes(&mut self, plan: &Plan, writes: &Writes) -> bool {
        let region = &plan.launch.regions[self.region];
        // SAFETY: the caller's promise.
        let [same, other] = unsafe { count_words(writes, region, region.address) };
        self.has_silent_writes = same > other;
        self.has_silent_writes || !self.runs.is_empty()
    }

    /// `addresses` are where the regions were when the engine made its `writes`.
    ///
    /// # Safety
    /// `regions` must be the launch's, and valid.
    pub unsafe fn compare(&self, plan: &Plan, writes: &Writes, regions: &[Region], addresses: &[usize]) {
        let region = &regions[self.region];
        // SAFETY: the caller's promise.
        let differs = |index: usize| unsafe { count_words(writes, &regions[index], addresses[index]) }[1] > 0;
        // SAFETY: the caller's promise.
        if unsafe { hash(region, &self.runs) } != self.hash
            || (self.has_silent_writes && integer_regions(plan).any(differs))
        {
            region.initialized.iter().for_each(|known| known.mark(bytes_of(region)));
        }
    }
}

fn integer_regions(plan: &Plan) -> impl Iterator<Item = usize> {
    let pairs = plan.launch.arguments.iter().zip(&plan.kernel.signature.parameters);
    pairs.filter_map(|(argument, parameter)| match (argument, &parameter.kind) {
        (
            Argument::Pointer(address),
            ParameterKind::Pointer {
                element: Type::Scalar(scalar) | Type::Vector { element: scalar, .. },
                ..
            },
        ) if !scalar.is_float() => Some(address.region),
        _ => None,
    })
}

/// How many of the words that the engine wrote to a region, then at `address`, it holds now, and how many not.
///
/// # Safety
/// The region must be valid.
unsafe fn count_words(writes: &Writes, region: &Region, address: usize) -> [usize; 2] {
    let (then, mut counts) = (Region { address, ..region.clone() }, [0; 2]);
    writes.for_each(|stretch, offset, bytes| {
        let start = stretch + offset;
        let Some(run) = part_of(&then, start..start + bytes.len()) else { return };
        // SAFETY: the caller's promise.
        let words =
            unsafe { read(region, &run) }.chunks(4).zip(bytes[address.saturating_sub(start)..].chunks(4));
        words.for_each(|(now, written)| counts[usize::from(!written.starts_with(now))] += 1);
    });
    counts
}

/// The region's bytes among these addresses, from the start of the root.
fn part_of(region: &Region, addresses: Range<usize>) -> Option<Range<u64>> {
    let end = addresses.end.min(region.address + region.size as usize);
    let start = Some(addresses.start.max(region.address)).filter(|start| *start < end)?;
    let offset = |address: usize| region.root_offset + (address - region.address) as u64;
    Some(offset(start)..offset(end))
}

/// # Safety
/// The region must be valid, and hold the run.
unsafe fn read<'a>(region: &'a Region, run: &Range<u64>) -> &'a [u8] {
    let (start, size) =
        (region.address + (run.start - region.root_offset) as usize, (run.end - run.start) as usize);
    region.pager.iter().for_each(|pager| pager.touch(start..start + size, false));
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start as *const u8, size) }
}

/// # Safety
/// The region must be valid, and hold the runs.
unsafe fn hash(region: &Region, runs: &[Range<u64>]) -> u64 {
    let mut hasher = Xxh3::new();
    // SAFETY: the caller's promise.
    runs.iter().for_each(|run| hasher.update(unsafe { read(region, run) }));
    hasher.digest()
}
