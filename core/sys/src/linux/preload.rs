//! Gets a library into a program that is about to start, and looks at what running processes have loaded.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::read::ReadCache;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, FileKind, elf};
use rustix::process::{getgid, getuid};

use super::proc_files;

/// The environment variable that lists the libraries to load first.
pub const VARIABLE: &str = "LD_PRELOAD";
/// Every variable through which the dynamic linker puts foreign code into a program.
pub const INJECTING_VARIABLES: [&str; 2] = [VARIABLE, "LD_AUDIT"];

/// The libraries in a value of [`VARIABLE`].
pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split([':', ' ']).filter(|entry| !entry.is_empty())
}

/// The path as an entry of [`VARIABLE`], if it can be one. The list has no way to quote.
pub fn entry_for(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| !text.contains([' ', ':', '$']))
}

/// What in a program's file keeps a preloaded library out, in words for the user.
pub fn obstacle(program: &Path) -> Option<&'static str> {
    let facts = program.metadata().ok()?;
    let has = |bit: u32| facts.mode() & bit != 0;
    if (has(libc::S_ISUID) && facts.uid() != getuid().as_raw())
        || (has(libc::S_ISGID) && facts.gid() != getgid().as_raw())
    {
        return Some("it is setuid or setgid, so the system ignores LD_PRELOAD; run a plain copy");
    }
    let data = ReadCache::new(fs::File::open(program).ok()?);
    if FileKind::parse(&data).ok()? == FileKind::Elf32 {
        return Some("it is a 32-bit program");
    }
    let file = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    let has_loader =
        file.elf_program_headers().iter().any(|header| header.p_type(file.endian()) == elf::PT_INTERP);
    (!has_loader).then_some("it is statically linked")
}

/// A process, by its id. One that has ended, or that is another user's, gives empty answers.
#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// Bytes that differ for each start of a program, even within one process.
    pub fn image_id(self) -> Vec<u8> {
        fs::read(format!("/proc/{}/auxv", self.0)).unwrap_or_default()
    }

    pub fn program(self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/exe", self.0)).ok()
    }

    /// Reading the list holds a large process up. The list can have gaps while the process changes its mappings.
    pub fn mapped_files(self) -> Vec<PathBuf> {
        proc_files::regions(self.0).into_iter().filter_map(|region| region.file).collect()
    }

    pub fn children(self) -> Vec<Process> {
        let lists: String = proc_files::threads(self.0)
            .map(|(_, folder)| proc_files::text(folder.join("children")))
            .collect();
        lists.split_whitespace().filter_map(|id| id.parse().ok()).map(Process).collect()
    }
}

/// Whether this process was started with a library of this file name preloaded.
pub fn has_library_named_like(file: &std::path::Path) -> bool {
    let list = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    std::env::split_paths(&list).any(|entry| entry.file_name() == file.file_name())
}
