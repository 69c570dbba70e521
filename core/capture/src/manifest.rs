//! All of a capture but its files and memory, as `capture.json` stores it.

use std::path::PathBuf;

use clgdb_model::launch::{Argument, ImageLayout, NdRange};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, ProgramSource};
use clgdb_model::text::byte_size;
use serde::{Deserialize, Serialize};

use crate::MAX_MEMORY;

pub const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub kernel: String,
    /// Counts from 1 for each kernel name.
    pub launch: u64,
    pub ran_on: Place,
    pub program: ProgramSource,
    /// Where each of the program's units looks for include files, in order.
    #[serde(with = "folder_lists")]
    pub include_folders: Vec<Vec<PathBuf>>,
    pub range: NdRange,
    /// Whether the application left the local size to the driver, which may have chosen another.
    pub local_size_was_open: bool,
    pub sub_group_size: u32,
    /// Without clang a null buffer cannot be told from a value of 0 or from local memory, so it may
    /// be stored as either.
    pub arguments: Vec<Argument>,
    /// The regions that the arguments name by index.
    pub regions: Vec<View>,
    pub stretches: Vec<Stretch>,
}

mod folder_lists {
    use clgdb_model::os_text;
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(lists: &[Vec<PathBuf>], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(lists.iter().map(|list| list.iter().map(os_text::encode).collect::<Vec<_>>()))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Vec<Vec<PathBuf>>, D::Error> {
        let lists = Vec::<Vec<String>>::deserialize(input)?;
        Ok(lists.iter().map(|list| list.iter().map(|text| os_text::decode(text)).collect()).collect())
    }
}

/// Where the captured results came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Device,
    Engine,
}

/// One object's bytes. Objects that overlap lie in the same stretch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    pub object: ObjectId,
    pub stretch: usize,
    pub offset: u64,
    pub size: u64,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub size: u64,
    /// Where it lay, if it is shared virtual memory, to which other memory may point.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
}

pub fn check_memory(sizes: impl IntoIterator<Item = u64>) -> Result<(), String> {
    match sizes.into_iter().fold(0, u64::saturating_add) {
        total if total > MAX_MEMORY => Err(format!(
            "its launch has {} of memory, and the limit is {}",
            byte_size(total),
            byte_size(MAX_MEMORY)
        )),
        _ => Ok(()),
    }
}

pub fn check_range(range: &NdRange) -> Result<(), String> {
    const MAX_GROUP: u64 = 1 << 16;
    let product =
        |sizes: [u64; 3]| sizes.into_iter().try_fold(1, u64::checked_mul).filter(|items| *items > 0);
    let ends = (0..3).all(|axis| range.offset[axis].checked_add(range.global[axis]).is_some());
    match (product(range.global), product(range.local)) {
        (Some(_), Some(..=MAX_GROUP)) if ends && (1..=3).contains(&range.dimensions) => Ok(()),
        _ => {
            Err(format!("no launch can have global size {:?} and local size {:?}", range.global, range.local))
        }
    }
}

impl Manifest {
    /// The layout of the image that lies in a stretch, if an argument is one.
    pub fn image_in(&self, stretch: usize) -> Option<&ImageLayout> {
        self.arguments.iter().find_map(|argument| match argument {
            Argument::Image { region, layout } if self.regions[*region].stretch == stretch => Some(layout),
            _ => None,
        })
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        self.check_shape()?;
        (self.include_folders.len() == self.program.units.len())
            .then_some(())
            .ok_or("its program is incomplete".into())
    }

    /// Makes sure that nothing in it points outside the capture's memory.
    pub(crate) fn check_shape(&self) -> Result<(), String> {
        check_memory(self.stretches.iter().map(|stretch| stretch.size))?;
        check_range(&self.range)?;
        let is_memory = |view: &View| {
            matches!(view.object.kind, ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Svm)
        };
        let lies_inside = |view: &View| {
            let (stretch, end) = (self.stretches.get(view.stretch), view.offset.checked_add(view.size));
            stretch.zip(end).is_some_and(|(stretch, end)| end <= stretch.size)
        };
        if let Some(view) = self.regions.iter().find(|view| !is_memory(view) || !lies_inside(view)) {
            return Err(format!("{} lies outside its memory", view.object));
        }
        let size = |region: &usize| self.regions.get(*region).map(|view| view.size);
        let fits = |argument: &Argument| match argument {
            Argument::Pointer(address) => size(&address.region).is_some_and(|size| address.offset <= size),
            Argument::Image { region, layout } => {
                size(region).zip(span(layout)).is_some_and(|(size, span)| span <= size)
            }
            _ => true,
        };
        match self.arguments.iter().position(|argument| !fits(argument)) {
            Some(index) => Err(format!("argument {index} points outside its memory")),
            None if self.sub_group_size == 0 => Err("its sub-groups are empty".into()),
            None => Ok(()),
        }
    }
}

/// The bytes from an image's first pixel to the end of its last.
fn span(layout: &ImageLayout) -> Option<u64> {
    let steps = [layout.pixel_size, layout.pitch[0], layout.pitch[1]];
    let reach = |axis: usize| layout.extent[axis].checked_sub(1)?.checked_mul(steps[axis]);
    (0..3).try_fold(layout.pixel_size, |span, axis| span.checked_add(reach(axis)?))
}
