//! Notices programs that use OpenCL without the library in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use clgdb_files::installation::Part;
use clgdb_sys::preload::{Process, obstacle};

/// The most processes that one look takes in.
const MAX_PROCESSES: usize = 64;

pub struct Watch {
    /// Programs that had an OpenCL loader in memory and not the library, by their image ids.
    missed: BTreeMap<Vec<u8>, PathBuf>,
    /// The image ids of those that had it. Each `exec` makes a new one.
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
        let mut waiting = vec![Process(root)];
        for _ in 0..MAX_PROCESSES {
            let Some(process) = waiting.pop() else { break };
            let start = process.image_id();
            if self.is_unattached(process, &start) {
                self.missed.extend(process.program().map(|program| (start, program)));
            } else if self.attached.contains(&start) {
                // A loader brings the library in as a layer only at its first call.
                self.missed.remove(&start);
            }
            waiting.extend(process.children());
        }
    }

    /// Reading a large program's mappings holds it up, so one that has the library is not read again.
    fn is_unattached(&mut self, process: Process, start: &[u8]) -> bool {
        if self.attached.contains(start) {
            return false;
        }
        let mut lacks_library = || {
            let files = process.mapped_files();
            let has = |name: &str| {
                files.iter().filter_map(|file| file.file_name()?.to_str()).any(|own| own.starts_with(name))
            };
            let has_library = has(Part::Library.file_name());
            self.attached.extend(has_library.then(|| start.to_vec()));
            has("libOpenCL") && !has_library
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
