//! What the application's process asks of `clgdb-compile`, and the answers.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clgdb_kernel_abi::manifest::Variant;
use clgdb_model::os_text;
use clgdb_model::program::{ProgramInterface, ProgramSource};
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Key};
use crate::toolchain::Toolchain;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub toolchain: Toolchain,
    pub cache: Cache,
    pub job: Job,
}

#[derive(Hash, Serialize, Deserialize)]
pub enum Job {
    /// Answered by [`Parsed`], with the units' IR as the payload.
    Parse(Box<ProgramSource>),
    /// Takes that payload. Answered by a `Manifest`, with an object file as the payload.
    Generate { variant: Variant, kernels: Vec<String> },
}

#[derive(Serialize, Deserialize)]
pub struct Parsed {
    pub interface: ProgramInterface,
    pub includes: Vec<Include>,
    pub sees_groups: bool,
}

/// A file that clang read, or looked for in vain, and that its unit does not carry.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Include {
    #[serde(with = "os_text")]
    pub(crate) path: PathBuf,
    content: Option<Key>,
    /// The index of its unit; none for a file that the engine wrote.
    pub(crate) unit: Option<usize>,
}

impl Include {
    pub fn as_it_is(path: PathBuf, unit: Option<usize>) -> Include {
        Include { content: std::fs::read(&path).ok().map(Key::of), path, unit }
    }

    /// Whether the driver cannot have read it as it is now.
    pub(crate) fn is_newer_than_its_unit(&self, source: &ProgramSource) -> bool {
        let read_at = self.unit.and_then(|unit| source.units.get(unit)?.included.read_at);
        let changed_at = self.path.metadata().ok().filter(|facts| facts.is_file()).map(|facts| {
            SystemTime::UNIX_EPOCH + Duration::new(facts.ctime().max(0) as u64, facts.ctime_nsec() as u32)
        });
        read_at.zip(changed_at).is_some_and(|(read_at, changed_at)| changed_at > read_at)
    }
}

/// Separates the units in the payload of [`Parsed`].
pub const UNIT_SEPARATOR: &str = "\0";
