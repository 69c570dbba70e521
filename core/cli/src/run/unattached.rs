//! Notices programs that use OpenCL without the library in them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clgdb_files::installation::Part;
use object::read::ReadCache;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, FileKind, elf};

/// The most processes that one look takes in.
const MAX_PROCESSES: usize = 64;

pub struct Watch {
    /// Programs that had an OpenCL loader in memory and not the library, by their auxiliary vectors.
    missed: BTreeMap<Vec<u8>, PathBuf>,
    /// The auxiliary vectors of those that had it. Each `exec` makes a new one.
    attached: BTreeSet<Vec<u8>>,
    program: PathBuf,
}

impl Watch {
    pub fn new(program: &Path) -> Watch {
        let program = program.canonicalize().unwrap_or_else(|_| program.into());
        Watch { missed: BTreeMap::new(), attached: BTreeSet::new(), program }
    }

    /// Samples a process and its descendants; one that lives only for a moment may go unseen.
    pub fn look_at(&mut self, root: u32) {
        let mut waiting = vec![PathBuf::from(format!("/proc/{root}"))];
        for _ in 0..MAX_PROCESSES {
            let Some(process) = waiting.pop() else { break };
            let start = fs::read(process.join("auxv")).unwrap_or_default();
            if self.is_unattached(&process, &start) {
                self.missed.extend(process.join("exe").read_link().map(|program| (start, program)));
            } else if self.attached.contains(&start) {
                // A loader brings the library in as a layer only at its first call.
                self.missed.remove(&start);
            }
            waiting.extend(children(&process));
        }
    }

    /// Reading a large program's mappings holds it up, so one that has the library is not read again.
    fn is_unattached(&mut self, process: &Path, start: &[u8]) -> bool {
        if self.attached.contains(start) {
            return false;
        }
        let mut lacks_library = || {
            let maps = fs::read(process.join("maps")).unwrap_or_default();
            let maps = String::from_utf8_lossy(&maps);
            let has_library = maps.contains(Part::Library.file_name());
            self.attached.extend(has_library.then(|| start.to_vec()));
            maps.contains("/libOpenCL") && !has_library
        };
        // The list is read in pieces, so it can have gaps while the process changes its mappings.
        lacks_library() && lacks_library()
    }

    /// Whether some program had OpenCL in it and not the library.
    pub fn has_missed(&self) -> bool {
        !self.missed.is_empty()
    }

    /// A line for each program that went unchecked.
    pub fn warnings(&self) -> String {
        let programs: BTreeSet<_> = self.missed.values().collect();
        let missed = programs.iter().map(|program| {
            let cause = obstacle(program)
                .unwrap_or("it was started without clgdb's LD_PRELOAD, as by `env -i` or sudo");
            format!(
                "clgdb: warning: {} loaded OpenCL, but clgdb was not attached: {cause}\n",
                program.display()
            )
        });
        let barred = obstacle(&self.program).filter(|_| !programs.contains(&self.program));
        let barred = barred
            .map(|cause| format!("clgdb: warning: cannot attach to {}: {cause}\n", self.program.display()));
        missed.chain(barred).collect()
    }
}

fn children(process: &Path) -> Vec<PathBuf> {
    let threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().map(|child| Path::new("/proc").join(child)).collect()
}

/// What in a program's file keeps a preloaded library out.
fn obstacle(program: &Path) -> Option<&'static str> {
    let facts = program.metadata().ok()?;
    // SAFETY: they have no preconditions.
    let (user, group) = unsafe { (libc::getuid(), libc::getgid()) };
    let has = |bit: u32| facts.mode() & bit != 0;
    if (has(libc::S_ISUID) && facts.uid() != user) || (has(libc::S_ISGID) && facts.gid() != group) {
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
