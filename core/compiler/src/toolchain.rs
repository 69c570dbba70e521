//! Finds clang, the LLVM library that it uses, and the engine's own compiler program.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clgdb_files::installation::Part;
use clgdb_kernel_abi::{Cause, Unsupported};
use clgdb_model::os_text;
use clgdb_sys::{codegen, cpu, files, llvm_files};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Key};
use super::message::Message;
use crate::config::Config;

pub use super::process::{command, run};

/// With opaque pointers, LLVM 14 miscompiles some checked kernels and crashes on others.
const OLDEST_CLANG: u32 = 15;

/// All that decides what a program compiles to, apart from the program.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Toolchain {
    #[serde(with = "os_text")]
    pub clang: PathBuf,
    /// Clang's major version.
    pub version: u32,
    #[serde(with = "os_text")]
    pub llvm: PathBuf,
    #[serde(with = "os_text")]
    pub(crate) compiler: PathBuf,
    /// The user's choice, if any.
    pub(crate) translator: Option<PathBuf>,
    /// The size and the time of `clang` and of `compiler`.
    stamps: [Option<(u64, SystemTime)>; 2],
    /// Machines of several kinds may share a home folder, and so the cache.
    cpu: Vec<u32>,
}

impl Toolchain {
    /// The toolchain that the engine uses, or why it has none.
    pub fn find() -> Result<Toolchain, Unsupported> {
        type Choice = (Option<PathBuf>, Option<PathBuf>);
        static FOUND: Mutex<Option<(Choice, Result<Toolchain, Unsupported>)>> = Mutex::new(None);
        let choice = Config::read(|config| (config.clang.clone(), config.translator.clone()));
        let mut found = FOUND.lock();
        found.take_if(|(earlier, _)| *earlier != choice);
        found.get_or_insert_with(|| (choice.clone(), search(choice))).1.clone()
    }

    /// In the compiler process: LLVM's name for the application's CPU, if that is not the real one.
    pub fn emulated_cpu(&self) -> Option<&'static CStr> {
        codegen::emulated_cpu(&self.cpu)
    }
}

fn search((chosen, translator): (Option<PathBuf>, Option<PathBuf>)) -> Result<Toolchain, Unsupported> {
    let compiler = Part::Compiler.find().map_err(Unsupported::new)?;
    let (folders, mut first_failure) = (program_folders(), None);
    let candidates: Vec<_> = match &chosen {
        Some(chosen) => find_chosen(chosen, &folders).into_iter().collect(),
        None => find_program("clang".as_ref(), &[bundle(&compiler)])
            .into_iter()
            .chain(clangs_in(&folders))
            .collect(),
    };
    for clang in candidates {
        match examine(&clang) {
            Ok((version, llvm)) => {
                let stamps = [stamp(&clang), stamp(&compiler)];
                return Ok(Toolchain {
                    clang,
                    version,
                    llvm,
                    compiler,
                    translator,
                    stamps,
                    cpu: cpu::identity(),
                });
            }
            Err(failure) => _ = first_failure.get_or_insert(failure),
        }
    }
    Err(first_failure.unwrap_or_else(|| match chosen {
        Some(name) => Unsupported::new(format!("the chosen clang, {}, was not found", name.display())),
        None => {
            Unsupported::new(format!("the engine needs clang {OLDEST_CLANG} or newer, and none is on PATH"))
        }
    }))
}

pub(crate) fn program_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH");
    path.iter().flat_map(std::env::split_paths).chain([llvm_files::SYSTEM_PROGRAMS.into()]).collect()
}

/// Where a wheel keeps the programs that it brings.
pub(crate) fn bundle(compiler: &Path) -> PathBuf {
    compiler.with_file_name("toolchain").join("bin")
}

/// The user may give a path or a name.
pub(crate) fn find_chosen(chosen: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    if chosen.components().count() > 1 {
        std::path::absolute(chosen).ok()
    } else {
        find_program(chosen, folders)
    }
}

/// Each N for which there is a `program-N`.
pub(crate) fn versions_of(program: &str, folders: &[PathBuf]) -> BTreeSet<u32> {
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let version =
        |entry: DirEntry| entry.file_name().to_str()?.strip_prefix(program)?.strip_prefix('-')?.parse().ok();
    entries.filter_map(version).collect()
}

/// `clang`, and then each `clang-N` that is recent enough, the newest first.
fn clangs_in(folders: &[PathBuf]) -> Vec<PathBuf> {
    let versions = versions_of("clang", folders);
    let versioned = versions.range(OLDEST_CLANG..).rev().map(|version| format!("clang-{version}"));
    ["clang".into()]
        .into_iter()
        .chain(versioned)
        .filter_map(|name| find_program(name.as_ref(), folders))
        .collect()
}

pub(crate) fn find_program(name: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    let found = folders
        .iter()
        .map(|folder| folder.join(name))
        .find(|file| file.is_file() && files::may_execute(file));
    std::path::absolute(found?).ok()
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let facts = file.metadata().ok()?;
    Some((facts.len(), facts.modified().ok()?))
}

/// The version of a clang, and its LLVM library.
fn examine(clang: &Path) -> Result<(u32, PathBuf), Unsupported> {
    let (cache, key) = (Cache::configured(), Key::of((clang, stamp(clang))));
    if let Some(known) = cache.get::<(u32, PathBuf)>(key).filter(|known| known.head.1.exists()) {
        return Ok(known.head);
    }
    let refusal = |reason: &str| Unsupported::new(format!("{} {reason}", clang.display()));
    let answer = run(command(clang).arg("--version"), &[])?;
    if let Some(status) = answer.status.filter(|status| status.code().is_none()) {
        return Err(Unsupported { cause: Cause::Crashed, ..refusal(&format!("crashed ({status})")) });
    }
    let banner = String::from_utf8_lossy(&answer.out);
    let version =
        banner.split_once("clang version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    let version: u32 = version.ok_or_else(|| refusal("does not answer as a clang does"))?;
    if version < OLDEST_CLANG {
        return Err(refusal(&format!("is clang {version}, and the engine needs {OLDEST_CLANG} or newer")));
    }
    let llvm = llvm_library(clang, version).ok_or_else(|| refusal("comes without a shared LLVM library"))?;
    cache.put(key, &Message { head: (version, &llvm), payload: Vec::new() });
    Ok((version, llvm))
}

fn llvm_library(clang: &Path, version: u32) -> Option<PathBuf> {
    let listing = run(llvm_files::list_libraries_instead(&mut command(clang)), &[]).ok()?.out;
    llvm_files::library_of(clang, version, &String::from_utf8_lossy(&listing))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_newer_clang_is_found_and_the_newest_comes_first() {
        let root = tempfile::tempdir().unwrap();
        let folders = ["first", "missing", "second"].map(|name| root.path().join(name));
        let found = ["second/clang", "second/clang-100", "first/clang-37", "first/clang-15"];
        let passed_over = ["second/clang-37", "first/clang-14", "first/clang-format-40", "first/clang++-41"];
        for name in found.iter().chain(&passed_over) {
            let link = root.path().join(name);
            std::fs::create_dir_all(link.parent().unwrap()).unwrap();
            files::symlink(&std::env::current_exe().unwrap(), &link).unwrap();
        }
        std::fs::write(folders[0].join("clang-50"), "not a program").unwrap();
        assert_eq!(clangs_in(&folders), found.map(|name| root.path().join(name)));
    }
}
