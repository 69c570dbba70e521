//! What a recording says of each command.

use std::ops::Range;

use clgdb_model::finding::Frame;
use clgdb_model::object::ObjectId;
use clgdb_model::program::{KernelSignature, ProgramSource};
use clgdb_model::rectangle::Rectangle;
use clgdb_protocol::history::{PastCommand, PastObject};
use serde::{Deserialize, Serialize};

use crate::{Manifest, Place};

/// Some stored bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Blob {
    pub size: u64,
    pub digest: u64,
    /// The place in the file of its only chunk, or else of a chunk that lists the places of its chunks.
    pub(super) at: u64,
}

/// By their contents, so also between recordings.
impl PartialEq for Blob {
    fn eq(&self, other: &Blob) -> bool {
        (self.size, self.digest) == (other.size, other.digest)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    /// From 1, in the order of the calls.
    pub number: u64,
    pub call: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Frame>,
    /// In a debugger's history, the call's stack in the process stands for `caller`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<u64>,
    /// The thread that made the call.
    pub thread: u32,
    /// Whether it may have waited for the program, so that it ran after later commands, or never.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_held: bool,
    /// A launch's kernel, and its number among that kernel's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<(String, u64)>,
    /// The allocations that it may change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<Box<Launch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Box<Transfer>>,
    /// Why its memory was not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    /// Absent for a launch that did not end.
    #[serde(skip)]
    pub results: Option<Results>,
    /// Which of the recording's files has it.
    #[serde(skip)]
    pub file: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    /// Without its program and its include folders.
    pub manifest: Manifest,
    /// [`Sources`], as JSON.
    pub sources: Blob,
    /// One for each of the manifest's stretches.
    pub memory: Vec<Memory>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    /// The allocation that holds the stretch, and where.
    pub root: ObjectId,
    pub root_offset: u64,
    pub before: Blob,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unwritten: Vec<Range<u64>>,
}

/// Paths and texts are encoded by [`clgdb_model::os_text`].
#[derive(Serialize, Deserialize)]
pub struct Sources {
    pub program: ProgramSource,
    /// Empty unless the recorded run had a use for them.
    pub kernels: Vec<KernelSignature>,
    pub include_folders: Vec<Vec<String>>,
    pub files: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    /// The command's.
    pub number: u64,
    pub ran_on: Place,
    pub after: Vec<Blob>,
    /// Which of the recording's files has them.
    #[serde(skip)]
    pub file: usize,
}

/// A write, a fill, a copy, a download or an unmap, or the first contents of an object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Transfer {
    pub source: Option<Area>,
    pub target: Option<Area>,
    /// The host's bytes, without gaps. A fill has its pattern once.
    pub data: Option<Blob>,
}

/// Rows of bytes in an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area {
    pub root: ObjectId,
    pub start: u64,
    /// The bytes in a row, the rows in a slice, and the slices.
    pub region: [u64; 3],
    pub pitch: [u64; 2],
}

impl Area {
    pub fn of(root: ObjectId, Rectangle { start, region, pitch }: Rectangle) -> Area {
        Area {
            root,
            start: start as u64,
            region: region.map(|it| it as u64),
            pitch: pitch.map(|it| it as u64),
        }
    }

    /// Which of its bytes this one of the allocation is.
    pub fn index_of(&self, byte: u64) -> Option<u64> {
        let ([width, height, depth], mut rest) = (self.region, byte.checked_sub(self.start)?);
        let [z, y] = [(depth, self.pitch[1]), (height, self.pitch[0])].map(|(count, pitch)| {
            let steps = rest.checked_div(pitch).unwrap_or(0).min(count.saturating_sub(1));
            rest -= steps * pitch;
            steps
        });
        (rest < width).then(|| z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(rest))
    }

    /// The reverse of [`index_of`](Area::index_of).
    pub fn byte_at(&self, index: u64) -> u64 {
        let [width, height, _] = self.region.map(|count| count.max(1));
        let steps = [
            (index / width % height, self.pitch[0]),
            (index / width / height, self.pitch[1]),
            (index % width, 1),
        ];
        steps
            .into_iter()
            .fold(self.start, |byte, (count, pitch)| byte.wrapping_add(count.wrapping_mul(pitch)))
    }
}

impl Command {
    pub fn is_unmap(&self) -> bool {
        self.call.contains("Unmap")
    }

    /// Whether it is a read, or a map for reading.
    pub fn is_download(&self) -> bool {
        self.transfer.as_ref().is_some_and(|transfer| transfer.target.is_none())
    }

    /// Its objects have no parameters yet.
    pub fn summary(&self) -> PastCommand {
        let object = |launch: &Launch, view: &crate::View| PastObject {
            id: view.object,
            parameter: None,
            has_changed: self
                .results
                .as_ref()
                .map(|results| results.after[view.stretch] != launch.memory[view.stretch].before),
        };
        let objects = self
            .launch
            .iter()
            .flat_map(|launch| launch.manifest.regions.iter().map(move |view| object(launch, view)));
        PastCommand {
            number: self.number,
            title: self.title(),
            caller: self.caller.clone(),
            objects: objects.collect(),
            missing: self.missing.clone(),
        }
    }

    /// `launch 3 of blur`, or the name of the call.
    pub fn title(&self) -> String {
        self.kernel.as_ref().map_or(self.call.clone(), |(name, launch)| format!("launch {launch} of {name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_area_has_exactly_the_bytes_of_its_rows() {
        let area = Area { root: "buffer#1".parse().unwrap(), start: 5, region: [3, 2, 2], pitch: [4, 10] };
        let bytes: Vec<_> = (0..40).filter(|byte| area.index_of(*byte).is_some()).collect();
        assert_eq!(bytes, [5, 6, 7, 9, 10, 11, 15, 16, 17, 19, 20, 21]);
        assert!(
            bytes
                .iter()
                .zip(0..)
                .all(|(byte, at)| area.index_of(*byte) == Some(at) && area.byte_at(at) == *byte)
        );
    }
}
