//! Gets a program compiled, from the cache or by the compiler process.
//!
//! Drivers load their own LLVM, and a compiler can crash, so none of it runs in the application.

pub mod cache;
pub mod macros;
mod manifest;
pub mod message;
pub mod options;
mod process;
pub mod toolchain;

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clgdb_model::os_text;
use clgdb_model::program::{ProgramInterface, ProgramSource};
use serde::{Deserialize, Serialize};

use cache::{Cache, Key};
pub use manifest::*;
use message::Message;
use toolchain::Toolchain;

use crate::Unsupported;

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
    /// Takes that payload. Answered by a [`Manifest`], with an object file as the payload.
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
    path: PathBuf,
    content: Option<Key>,
    /// The index of its unit; none for a file that the engine wrote.
    unit: Option<usize>,
}

impl Include {
    pub fn as_it_is(path: PathBuf, unit: Option<usize>) -> Include {
        Include { content: std::fs::read(&path).ok().map(Key::of), path, unit }
    }

    /// Whether the driver cannot have read it as it is now.
    fn is_newer_than_its_unit(&self, source: &ProgramSource) -> bool {
        let read_at = self.unit.and_then(|unit| source.units.get(unit)?.included.read_at);
        let changed_at = self.path.metadata().ok().filter(|facts| facts.is_file()).map(|facts| {
            SystemTime::UNIX_EPOCH + Duration::new(facts.ctime().max(0) as u64, facts.ctime_nsec() as u32)
        });
        read_at.zip(changed_at).is_some_and(|(read_at, changed_at)| changed_at > read_at)
    }
}

/// Separates the units in the payload of [`Parsed`].
pub const UNIT_SEPARATOR: &str = "\0";

/// A program after clang's front end. Later changes to its include files do not reach it.
pub struct FrontEnd {
    toolchain: Toolchain,
    pub interface: std::sync::Arc<ProgramInterface>,
    pub sees_groups: bool,
    units: Vec<u8>,
}

pub struct Compiled {
    pub manifest: Manifest,
    /// An ELF object file.
    pub object: Vec<u8>,
}

impl FrontEnd {
    pub fn of(source: &ProgramSource) -> Result<FrontEnd, Unsupported> {
        let toolchain = Toolchain::find()?;
        let is_current = |parsed: &Parsed| {
            parsed.includes.iter().all(|file| *file == Include::as_it_is(file.path.clone(), file.unit))
        };
        let Message { head, payload } =
            perform(&toolchain, Job::Parse(source.clone().into()), &[], is_current)?;
        if let Some(file) = head.includes.iter().find(|file| file.is_newer_than_its_unit(source)) {
            let file = file.path.display();
            return Err(Unsupported(format!("{file} has changed since the driver compiled the program")));
        }
        Ok(FrontEnd {
            toolchain,
            interface: head.interface.into(),
            sees_groups: head.sees_groups,
            units: payload,
        })
    }

    pub fn compile(&self, variant: Variant) -> Result<Compiled, Unsupported> {
        let kernels = self.interface.kernels.iter().map(|kernel| kernel.name.clone()).collect();
        let Message { head, payload } =
            perform(&self.toolchain, Job::Generate { variant, kernels }, &self.units, |_| true)?;
        Ok(Compiled { manifest: head, object: payload })
    }

    /// The clang that compiled it.
    pub fn clang(&self) -> &std::path::Path {
        &self.toolchain.clang
    }
}

fn perform<T: Serialize + for<'a> Deserialize<'a>>(
    toolchain: &Toolchain,
    job: Job,
    payload: &[u8],
    is_current: impl Fn(&T) -> bool,
) -> Result<Message<T>, Unsupported> {
    let (cache, key) = (Cache::configured(), Key::of((toolchain, &job, payload)));
    if let Some(kept) = cache.get(key).filter(|kept| is_current(&kept.head)) {
        return Ok(kept);
    }
    let request = Request { toolchain: toolchain.clone(), cache: cache.clone(), job };
    let reply = process::ask(&request, payload)?;
    cache.put(key, &reply);
    Ok(reply)
}
