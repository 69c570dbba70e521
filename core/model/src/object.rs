//! The names of OpenCL objects, and the parts of their state that seldom change.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, EnumIter, EnumString, FromRepr};

use crate::launch::{ImageLayout, Sampler};
use crate::program::{Device, ProgramInterface, SourceMap};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumCount,
    EnumIter,
    EnumString,
    FromRepr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[repr(u8)]
pub enum ObjectKind {
    Platform,
    Device,
    Context,
    Queue,
    Buffer,
    Image,
    Pipe,
    /// An allocation of shared virtual memory, or of Intel's unified shared memory. Its handle is its address.
    Svm,
    Sampler,
    Program,
    Kernel,
    Event,
    /// An enqueued command that is not known to have finished. It has no handle.
    Command,
    CommandBuffer,
    Semaphore,
}

impl ObjectKind {
    /// Whether the handle of this kind of object is a `cl_mem`.
    #[inline]
    pub fn is_memory(self) -> bool {
        matches!(self, ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Pipe)
    }
}

/// A name such as `buffer#3`. Numbers count from 1 for each kind, and are never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct ObjectId {
    pub kind: ObjectKind,
    pub number: u64,
}

impl ObjectId {
    const NUMBER_BITS: u32 = 56;
    /// Set in every packed id, and in no address of a user process.
    const TAG: u64 = 0x80;

    /// The id as one word, which is never 0 and never a valid address.
    #[inline]
    pub fn pack(self) -> u64 {
        (Self::TAG | self.kind as u64) << Self::NUMBER_BITS | self.number
    }

    #[inline]
    pub fn number_of(word: u64) -> u64 {
        word & ((1 << Self::NUMBER_BITS) - 1)
    }

    /// The kind of a packed id, without the test that it is one.
    #[inline]
    pub fn kind_of(word: u64) -> ObjectKind {
        ObjectKind::from_repr((word >> Self::NUMBER_BITS ^ Self::TAG) as u8).unwrap_or(ObjectKind::Command)
    }

    #[inline]
    pub fn unpack(word: u64) -> Option<ObjectId> {
        let kind = ObjectKind::from_repr((word >> Self::NUMBER_BITS).checked_sub(Self::TAG)? as u8)?;
        Some(ObjectId { kind, number: word & ((1 << Self::NUMBER_BITS) - 1) })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}#{}", self.kind, self.number)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("'{0}' is not an object's name, such as buffer#3")]
pub struct BadObjectName(String);

impl FromStr for ObjectId {
    type Err = BadObjectName;

    fn from_str(name: &str) -> Result<ObjectId, BadObjectName> {
        name.split_once('#')
            .and_then(|(kind, number)| {
                Some(ObjectId { kind: kind.parse().ok()?, number: number.parse().ok()? })
            })
            .ok_or_else(|| BadObjectName(name.into()))
    }
}

impl From<ObjectId> for String {
    fn from(id: ObjectId) -> String {
        id.to_string()
    }
}

impl TryFrom<String> for ObjectId {
    type Error = BadObjectName;

    fn try_from(name: String) -> Result<ObjectId, BadObjectName> {
        name.parse()
    }
}

/// What an object's fixed record has no room for. Buffers, queues and events have none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Detail {
    Platform { name: String, version: String },
    Device(Device),
    Context { devices: Vec<ObjectId> },
    Image(ImageLayout),
    Sampler(Sampler),
    Program(ProgramDetail),
    Kernel { name: String },
    Command(CommandDetail),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ProgramOrigin {
    #[default]
    Source,
    Binary,
    Il,
    BuiltIn,
    Linked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum BuildState {
    #[default]
    NotBuilt,
    Compiled,
    Built,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProgramDetail {
    pub origin: ProgramOrigin,
    pub state: BuildState,
    pub source: Option<String>,
    /// Empty until something has needed it.
    pub map: SourceMap,
    pub options: String,
    /// The whole log, with the user's files and lines in place of the driver's.
    pub log: String,
    pub kernel_names: Vec<String>,
    /// Absent until clang has read the source, and when it cannot.
    pub interface: Option<ProgramInterface>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CommandDetail {
    /// The event that the application got for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<ObjectId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<ObjectId>,
    /// Its wait list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<ObjectId>,
    /// The memory objects that it may write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<ObjectId>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_survives_text_and_packing() {
        let id: ObjectId = "Buffer#3".parse().unwrap();
        assert_eq!(id.to_string(), "buffer#3");
        assert_eq!(ObjectId::unpack(id.pack()), Some(id));
    }

    #[test]
    fn null_and_addresses_are_not_ids() {
        assert_eq!([0, 0x7fff_1234_5678, u64::MAX].map(ObjectId::unpack), [None; 3]);
    }
}
