//! Finds clang, the LLVM library that it uses, and the engine's own compiler program.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clgdb_files::installation::Part;
use clgdb_files::paths::find_command;
use clgdb_kernel_abi::{Cause, Unsupported};
use clgdb_model::os_text;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Key};
use super::message::Message;
use crate::config::Config;

pub use super::process::{command, memory_file, run};

const OLDEST_CLANG: u32 = 14;
const NEWEST_CLANG: u32 = 21;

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
    stamps: [Option<(u64, SystemTime)>; 2],
    cpu: Vec<u32>,
}

impl Toolchain {
    /// The toolchain that the engine uses, or why it has none.
    pub fn find() -> Result<Toolchain, Unsupported> {
        type Choice = Option<PathBuf>;
        static FOUND: Mutex<Option<(Choice, Result<Toolchain, Unsupported>)>> = Mutex::new(None);
        let choice = Config::read(|config| config.clang.clone());
        let mut found = FOUND.lock();
        found.take_if(|(earlier, _)| *earlier != choice);
        found.get_or_insert_with(|| (choice.clone(), search(choice))).1.clone()
    }

    /// In the compiler process: LLVM's name for the application's CPU, if that is not the real one.
    /// Valgrind shows a program fewer features, and stops at an instruction that needs more.
    pub fn emulated_cpu(&self) -> Option<&'static CStr> {
        let has_avx2 = self.cpu[3] & 1 << 5 != 0;
        (self.cpu != cpu_identity()).then_some(if has_avx2 { c"x86-64-v3" } else { c"x86-64" })
    }
}

fn search(chosen: Option<PathBuf>) -> Result<Toolchain, Unsupported> {
    let compiler = Part::Compiler.find().map_err(Unsupported::new)?;
    let mut first_failure = None;
    for clang in candidates(chosen.as_deref()) {
        match examine(&clang) {
            Ok((version, llvm)) => {
                let stamps = [stamp(&clang), stamp(&compiler)];
                return Ok(Toolchain { clang, version, llvm, compiler, stamps, cpu: cpu_identity() });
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

fn candidates(chosen: Option<&Path>) -> Vec<PathBuf> {
    let versioned = (OLDEST_CLANG..=NEWEST_CLANG).rev().map(|version| format!("clang-{version}").into());
    let names: Vec<PathBuf> = match chosen {
        Some(path) if path.components().count() > 1 => {
            return std::path::absolute(path).into_iter().collect();
        }
        Some(name) => vec![name.into()],
        None => ["clang".into()].into_iter().chain(versioned).collect(),
    };
    // A program may have been started with a bare environment.
    let find = |name: &PathBuf| {
        find_command(name.to_str()?)
            .or_else(|| Some(Path::new("/usr/bin").join(name)).filter(|at| at.is_file()))
    };
    names.iter().filter_map(find).collect()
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
    let listing = run(command(clang).env("LD_TRACE_LOADED_OBJECTS", "1"), &[]).ok()?.out;
    let linked = String::from_utf8_lossy(&listing).lines().find_map(|line| {
        let (name, rest) = line.split_once(" => ")?;
        name.contains("libLLVM").then(|| Some(PathBuf::from(rest.rsplit_once(" (")?.0)))?
    });
    let beside = clang.canonicalize().ok()?.parent()?.join("../lib");
    let others = [
        beside.join(format!("libLLVM-{version}.so")),
        format!("/usr/lib/llvm-{version}/lib/libLLVM-{version}.so.1").into(),
    ];
    linked.into_iter().chain(others).find(|library| library.exists())
}

/// The CPU's model and features. Machines of several kinds may share a home folder.
fn cpu_identity() -> Vec<u32> {
    use std::arch::x86_64::__cpuid_count;
    let (basic, extended) = (__cpuid_count(1, 0), __cpuid_count(7, 0));
    vec![basic.eax, basic.ecx, basic.edx, extended.ebx, extended.ecx, extended.edx]
}
