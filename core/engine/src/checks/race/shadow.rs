//! The shadow memory of the race check.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::undo::Undo;
use crate::runtime::pages::Pages;
use crate::runtime::places::{Place, Storage};
use crate::{Aborted, Launch};

/// What a cell covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Words,
    Bytes,
    /// One byte, in the four bytes that a buffer can spare for it. See `packed`.
    PackedBytes,
}

impl Form {
    /// A cell covers `1 << shift` bytes.
    pub fn shift(self) -> u32 {
        if self == Form::Words { 2 } else { 0 }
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

    fn global(bytes: usize, splits_words: bool, is_shared: bool, is_dense: bool) -> io::Result<Cells> {
        let (form, slots) = (if splits_words { Form::PackedBytes } else { Form::Words }, 2);
        let memory = Pages::zeroed(bytes.div_ceil(4) * slots * size_of::<u64>())?.expect_dense(is_dense);
        Ok(Cells { memory, form, slots, is_shared })
    }

    /// For the forms that are not packed.
    #[inline(always)]
    pub fn get(&self, index: usize) -> &[AtomicU64] {
        &self.memory.words()[index * self.slots..][..self.slots]
    }
}

/// A stretch of global memory. Places that overlap are in the same one.
pub struct Span<'a> {
    pub addresses: Range<usize>,
    /// Absent if the kernel only reads it.
    pub cells: Option<Cells>,
    /// Present in a parallel run.
    pub undo: Option<Undo<'a>>,
}

impl<'a> Span<'a> {
    /// Gives each place in global memory its span.
    pub fn cover(
        places: &mut [Place<'a>],
        launch: &Launch,
        is_parallel: bool,
    ) -> Result<Vec<Span<'a>>, Aborted> {
        let mut sorted: Vec<_> =
            places.iter_mut().filter_map(|place| Some((place.addresses()?, place))).collect();
        sorted.sort_by_key(|(addresses, _)| addresses.start);
        let mut groups: Vec<(Range<usize>, Vec<&Place>)> = Vec::new();
        for (addresses, place) in sorted {
            if groups.last().is_none_or(|(last, _)| last.end <= addresses.start) {
                groups.push((addresses.clone(), Vec::new()));
            }
            place.span = Some(groups.len() - 1);
            let (all, members) = groups.last_mut().expect("one has just been added");
            all.end = all.end.max(addresses.end);
            members.push(place);
        }
        groups
            .into_iter()
            .map(|(addresses, members)| Span::new(addresses, &members, launch, is_parallel))
            .collect()
    }

    fn new(
        addresses: Range<usize>,
        members: &[&Place<'a>],
        launch: &Launch,
        is_parallel: bool,
    ) -> Result<Span<'a>, Aborted> {
        const BYTES_PER_ITEM_IF_DENSE: u64 = 64;
        let (size, items) = (addresses.len(), launch.range.global.iter().product::<u64>());
        let is_dense = items.saturating_mul(BYTES_PER_ITEM_IF_DENSE) >= size as u64;
        let splits_words = members.iter().any(|place| place.uses.splits_words);
        let cells = (items > 1 && members.iter().any(|place| place.uses.writes))
            .then(|| Cells::global(size, splits_words, is_parallel, is_dense));
        let initialized = members.iter().find_map(|place| match place.storage {
            Storage::Region(region) => Some((
                place.unwritten?,
                region.root_offset.checked_sub((region.address - addresses.start) as u64)?,
            )),
            _ => None,
        });
        let undo = is_parallel.then(|| Undo::new(&addresses, initialized, is_dense));
        Ok(Span { addresses, cells: cells.transpose()?, undo: undo.transpose()? })
    }

    pub fn is_watched(&self) -> bool {
        self.cells.is_some()
    }
}
