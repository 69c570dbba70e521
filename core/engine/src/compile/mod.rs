//! Gets a program compiled, from the cache or by the compiler process.
//!
//! Drivers load their own LLVM, and a compiler can crash, so none of it runs in the application.

pub mod cache;
mod manifest;
pub mod message;
mod process;
pub mod toolchain;

use std::path::PathBuf;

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

/// A file that clang read, or looked for in vain.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Include {
    path: PathBuf,
    content: Option<Key>,
}

impl Include {
    pub fn as_it_is(path: PathBuf) -> Include {
        Include { content: std::fs::read(&path).ok().map(Key::of), path }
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
            parsed.includes.iter().all(|file| *file == Include::as_it_is(file.path.clone()))
        };
        let Message { head, payload } =
            perform(&toolchain, Job::Parse(source.clone().into()), &[], is_current)?;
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
