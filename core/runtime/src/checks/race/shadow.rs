//! The shadow memory of the race check.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use clgdb_kernel_abi::fences::Memory;
use clgdb_model::launch::Argument;

use super::budget::CellBudget;
use crate::areas::{Area, Name, Storage};
use crate::execution::Strategy;
use crate::launch::{Aborted, Launch};
use crate::pages::{self, Pages};
use crate::undo::Undo;

/// A written byte takes 4 bytes of full cells, 5/4 for undoing, 1/4 for its written-bits and 1 in a GPU driver's
/// copy. So a parallel run that may write more of its memory than this gets compact cells, to stay well within 6.
const MOST_QUARTERS_IN_FULL_CELLS: usize = 3;

/// What a cell covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Words,
    Bytes,
    /// One byte, in the four bytes that a buffer can spare for it. See `packed`.
    PackedBytes,
    /// The compact forms hold the same as `Words` and `PackedBytes`, in half the room. See `compact`.
    CompactWords,
    CompactBytes,
}

impl Form {
    /// A cell covers `1 << shift` bytes.
    pub fn shift(self) -> u32 {
        if matches!(self, Form::Bytes | Form::PackedBytes) { 0 } else { 2 }
    }
}

/// How a run keeps track of the buffers that it may write.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// The check is off, and the spans serve only a trial.
    NoCells,
    Frugal,
    OneThread,
    Parallel,
    ParallelAndCompact,
}

impl Mode {
    fn is_parallel(self) -> bool {
        matches!(self, Mode::Parallel | Mode::ParallelAndCompact)
    }
}

/// A cell holds the last plain write and one other access. In local memory it also holds a second reader.
pub struct Cells {
    pub memory: Pages,
    pub form: Form,
    slots: usize,
    /// Whether several threads update it.
    pub is_shared: bool,
}

impl Cells {
    pub fn local(bytes: usize, splits_words: bool) -> io::Result<Cells> {
        let (form, slots) = (if splits_words { Form::Bytes } else { Form::Words }, 3);
        let memory = Pages::zeroed(bytes.div_ceil(1 << form.shift()) * slots * size_of::<u64>())?;
        Ok(Cells { memory, form, slots, is_shared: false })
    }

    fn global(bytes: usize, splits_words: bool, mode: Mode, is_dense: bool) -> io::Result<Cells> {
        let (form, slots) = match (mode, splits_words) {
            (Mode::ParallelAndCompact, true) => (Form::CompactBytes, 1),
            (Mode::ParallelAndCompact, false) => (Form::CompactWords, 1),
            (_, true) => (Form::PackedBytes, 2),
            (_, false) => (Form::Words, 2),
        };
        let memory = Pages::for_use(bytes.div_ceil(4) * slots * size_of::<u64>(), is_dense)?;
        Ok(Cells { memory, form, slots, is_shared: mode.is_parallel() })
    }

    /// For the forms that are neither packed nor compact.
    #[inline(always)]
    pub fn get(&self, index: usize) -> &[AtomicU64] {
        &self.memory.words()[index * self.slots..][..self.slots]
    }
}

/// A stretch of global memory. Areas that overlap are in the same span.
pub struct Span {
    pub addresses: Range<usize>,
    pub memory: Memory,
    /// Absent if the kernel only reads the span, and if it is sieved.
    pub cells: Option<Cells>,
    /// If it is sieved, a bit for each byte that a work-item has claimed.
    pub claims: Option<Pages>,
    /// Present in a parallel run, and for the regions of a trial.
    pub undo: Option<Arc<Undo>>,
    /// Present in a frugal run.
    pub budget: Option<CellBudget>,
}

impl Span {
    /// Gives each area in global memory its span. There is no `strategy` if the check is off.
    pub fn cover(
        areas: &mut [Area],
        launch: &Launch,
        strategy: Option<Strategy>,
    ) -> Result<Vec<Span>, Aborted> {
        let mut sorted: Vec<_> =
            areas.iter_mut().filter_map(|area| Some((area.addresses()?, area))).collect();
        sorted.sort_by_key(|(addresses, _)| addresses.start);
        let mut groups: Vec<(Range<usize>, Vec<&mut Area>)> = Vec::new();
        for (addresses, area) in sorted {
            if groups.last().is_none_or(|(last, _)| last.end <= addresses.start) {
                groups.push((addresses.clone(), Vec::new()));
            }
            area.span = Some(groups.len() - 1);
            let (all, members) = groups.last_mut().expect("one has just been added");
            all.end = all.end.max(addresses.end);
            members.push(area);
        }
        let all: usize = groups.iter().map(|(addresses, _)| addresses.len()).sum();
        let written: usize =
            groups.iter().filter(|(_, members)| may_write(members)).map(|(it, _)| it.len()).sum();
        let mode = match strategy {
            None => Mode::NoCells,
            Some(Strategy::Frugal) => Mode::Frugal,
            Some(Strategy::Threads(1)) => Mode::OneThread,
            _ if 4 * written <= MOST_QUARTERS_IN_FULL_CELLS * all => Mode::Parallel,
            _ => Mode::ParallelAndCompact,
        };
        let span = |(addresses, members): (_, Vec<&mut Area>)| {
            let span = Span::new(addresses, &members, launch, mode)?;
            members.into_iter().for_each(|area| area.may_race = span.cells.is_some() || area.is_sieved);
            Ok(span)
        };
        groups.into_iter().map(span).collect()
    }

    fn new(
        addresses: Range<usize>,
        members: &[&mut Area],
        launch: &Launch,
        mode: Mode,
    ) -> Result<Span, Aborted> {
        const BYTES_PER_ITEM_IF_DENSE: u64 = 64;
        let (size, items) = (addresses.len(), launch.range.global.iter().product::<u64>());
        let is_dense = items.saturating_mul(BYTES_PER_ITEM_IF_DENSE) >= size as u64 && may_write(members);
        let splits_words = members.iter().any(|area| area.uses.splits_words);
        let claims = members[0]
            .is_sieved
            .then(|| Pages::for_use(size.div_ceil(64) * size_of::<u64>(), is_dense))
            .transpose()?;
        let cells = (mode != Mode::NoCells && claims.is_none() && items > 1 && may_write(members))
            .then(|| Cells::global(size, splits_words, mode, is_dense));
        let initialized = members.iter().find_map(|area| match area.storage {
            Storage::Region(region) => Some((
                area.unwritten.and(region.initialized.clone())?,
                region.root_offset.checked_sub((region.address - addresses.start) as u64)?,
            )),
            _ => None,
        });
        let new_undo = |initialized| Undo::new(&addresses, initialized, is_dense).map(Arc::new);
        let mut undo = mode.is_parallel().then(|| new_undo(initialized)).transpose()?;
        // The device has its own copy of the program's variables.
        let is_region = members.iter().any(|area| matches!(area.storage, Storage::Region(_)));
        if let Some(trial) = launch.trial.as_ref().filter(|trial| is_region && !trial.is_final()) {
            let has_room = || !is_dense || pages::fits(Undo::most_bytes(size));
            undo = trial.undo_of(&addresses, || undo.or_else(|| has_room().then(|| new_undo(None).ok())?));
        }
        let budget = (mode == Mode::Frugal).then(|| CellBudget::new(size));
        let is_image = |area: &&mut Area| matches!(area.name, Name::Parameter(index) if matches!(launch.arguments[index], Argument::Image { .. }));
        Ok(Span {
            addresses,
            memory: if members.iter().any(is_image) { Memory::Image } else { Memory::Global },
            cells: cells.transpose()?,
            claims,
            undo,
            budget: budget.transpose()?,
        })
    }
}

fn may_write(members: &[&mut Area]) -> bool {
    members.iter().any(|area| area.uses.writes)
}
