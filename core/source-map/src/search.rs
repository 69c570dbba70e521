//! Lists and reads the files that may hold a program's text, from the likeliest down, at a bounded cost.
//!
//! The files that the program opened are inferred from its descriptors, its arguments and the names in
//! its binary. Hooking `open` would find a few more, but would put clgdb into every read of every child.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use clgdb_sys::files::{FileId, SYSTEM_FOLDERS};
use clgdb_sys::process;
use memchr::memmem;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::Candidate;
use super::{Hints, binaries, log};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// For all the files of one step, and for those that are kept for the next program.
const MAX_TOTAL_BYTES: u64 = 16 << 20;
const MAX_ENTRIES: usize = 4000;
const MAX_ENTRIES_IN_FOLDER: usize = 1500;
const MAX_DEPTH: usize = 5;
/// For slow network file systems.
const MAX_TIME: Duration = Duration::from_secs(3);

const KERNEL_ENDINGS: &[&str] = &["cl", "ocl", "clc", "clh", "clcpp", "opencl", "kernel"];
const HOST_ENDINGS: &[&str] = &[
    "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl", "py", "pyx", "java", "kt", "scala", "cs",
    "rs", "go", "js", "jl", "rb",
];
const SKIPPED_FOLDERS: &[&str] =
    &["node_modules", "__pycache__", "site-packages", "CMakeFiles", "target", "kcache"];

/// What the process itself tells about where its sources are.
#[derive(Default)]
pub struct Surroundings {
    pub working_folder: PathBuf,
    pub program: Option<PathBuf>,
    /// Files that it has open or that its arguments name.
    pub files: Vec<PathBuf>,
}

impl Surroundings {
    pub fn of_this_process() -> Surroundings {
        let (open, named) =
            (process::open_files().take(256), process::argument_parts().into_iter().take(256));
        Surroundings {
            working_folder: std::env::current_dir().unwrap_or_default(),
            program: std::env::current_exe().ok(),
            files: open.chain(named).filter(|file| is_source(file) || is_script(file)).collect(),
        }
    }
}

fn has_ending(file: &Path, endings: &[&str]) -> bool {
    file.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn is_source(file: &Path) -> bool {
    has_ending(file, KERNEL_ENDINGS) || has_ending(file, HOST_ENDINGS)
}

fn is_script(file: &Path) -> bool {
    let mut start = [0; 2];
    let is_plain = file.extension().is_none() && file.is_file() && !file.starts_with("/proc");
    is_plain
        && fs::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}

pub struct Search<'a> {
    hints: &'a Hints,
    surroundings: &'a Surroundings,
    /// The folder of clgdb's own copies.
    copies: Option<&'a Path>,
    step: usize,
    seen: FxHashSet<FileId>,
    bytes_left: u64,
    started: Instant,
}

impl<'a> Search<'a> {
    pub fn new(hints: &'a Hints, surroundings: &'a Surroundings, copies: Option<&'a Path>) -> Search<'a> {
        let started = Instant::now();
        Search { hints, surroundings, copies, step: 0, seen: FxHashSet::default(), bytes_left: 0, started }
    }

    /// The next files to try, and whether they are guesses: files that only happen to lie nearby.
    pub fn next_files(&mut self) -> Option<(Vec<PathBuf>, bool)> {
        self.step += 1;
        self.bytes_left = MAX_TOTAL_BYTES;
        Some(match self.step {
            1 => (self.known_files().chain(self.in_likely_folders(&self.hints.files)).collect(), false),
            2 => (self.files_of_binaries(), false),
            3 => (self.files_under(&self.hints.folders, is_source), true),
            4 => (self.files_under(&self.nearby_folders(), is_source), true),
            // As for `build/app` and `kernels/blur.cl`.
            5 => {
                let parents =
                    self.nearby_folders().into_iter().filter_map(|folder| Some(folder.parent()?.to_owned()));
                let parents: Vec<_> = parents.filter(|parent| parent.components().count() > 2).collect();
                (self.files_under(&parents, |file| has_ending(file, KERNEL_ENDINGS)), true)
            }
            _ => return None,
        })
    }

    fn known_files(&self) -> impl Iterator<Item = PathBuf> {
        let callers = self.hints.callers.iter().map(|caller| &caller.file).filter(|file| !is_system(file));
        let files = self.hints.files.iter().chain(callers).chain(&self.surroundings.files);
        files.map(|file| self.surroundings.working_folder.join(file))
    }

    fn files_of_binaries(&self) -> Vec<PathBuf> {
        let binaries = self.hints.binaries.iter().chain(&self.surroundings.program);
        let known: Vec<_> = binaries.map(|binary| binaries::known_to(binary)).collect();
        let named = known.iter().flat_map(|known| self.in_likely_folders(&known.names));
        let sources = known.iter().flat_map(|known| &known.sources).filter(|file| !is_system(file));
        named.chain(sources.take(MAX_ENTRIES).cloned()).collect()
    }

    fn in_likely_folders(&self, names: &[PathBuf]) -> Vec<PathBuf> {
        let folders = [self.nearby_folders(), self.hints.folders.clone()].concat();
        names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name))).collect()
    }

    fn nearby_folders(&self) -> Vec<PathBuf> {
        let files = self.surroundings.program.clone().into_iter().chain(self.known_files());
        let folders = files.filter(|file| file.is_file()).filter_map(|file| Some(file.parent()?.to_owned()));
        let mut seen = FxHashSet::default();
        let all = [self.surroundings.working_folder.clone()].into_iter().chain(folders);
        all.filter(|folder| folder.is_absolute() && !is_system(folder) && seen.insert(folder.clone()))
            .collect()
    }

    /// Breadth first, so that the limit cuts off the deepest. Kernel files come before host files.
    fn files_under(&self, roots: &[PathBuf], is_wanted: fn(&Path) -> bool) -> Vec<PathBuf> {
        let mut waiting: VecDeque<_> = roots.iter().map(|root| (root.clone(), 0)).collect();
        let (mut files, mut entries_left, mut seen) = (Vec::new(), MAX_ENTRIES, FxHashSet::default());
        while let Some((folder, depth)) = waiting.pop_front().filter(|_| entries_left > 0 && self.has_time())
        {
            if Some(folder.as_path()) == self.copies || !seen.insert(folder.clone()) {
                continue;
            }
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            let mut entries: Vec<_> = entries.take(entries_left.min(MAX_ENTRIES_IN_FOLDER)).collect();
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            entries_left -= entries.len();
            for entry in entries {
                let (name, path) = (entry.file_name(), entry.path());
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    files.extend(is_wanted(&path).then_some(path));
                } else if depth < MAX_DEPTH && !is_skipped(&name) && !is_system(&path) {
                    waiting.push_back((path, depth + 1));
                }
            }
        }
        files.sort_by_key(|file| !has_ending(file, KERNEL_ENDINGS));
        files
    }

    fn has_time(&self) -> bool {
        self.step == 1 || self.started.elapsed() < MAX_TIME
    }

    /// Nothing for a file that was tried before, is past a limit, or is a guess with no sign of a kernel.
    pub fn read(&mut self, file: &Path, is_guess: bool) -> Option<Arc<Candidate>> {
        let facts = self.has_time().then(|| file.metadata().ok())??;
        let fits = facts.is_file() && facts.len() <= self.bytes_left.min(MAX_FILE_BYTES);
        let identity = FileId::of(&facts);
        if !fits || log::is_drivers_copy(file) || !self.seen.insert(identity) {
            return None;
        }
        self.bytes_left -= facts.len();
        cached(tidy(file), (facts.modified().ok(), facts.len(), is_guess))
    }
}

fn is_skipped(folder: &OsStr) -> bool {
    folder.as_encoded_bytes().starts_with(b".") || SKIPPED_FOLDERS.iter().any(|skipped| folder == *skipped)
}

fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// The path as it was given, links and all, unless it has a `..`.
fn tidy(file: &Path) -> PathBuf {
    let goes_up = file.components().any(|part| part == std::path::Component::ParentDir);
    goes_up.then(|| file.canonicalize().ok()).flatten().unwrap_or_else(|| file.components().collect())
}

/// When a file was changed, its size, and whether it is a guess.
type Version = (Option<SystemTime>, u64, bool);

/// Test suites make thousands of programs, so files are parsed once.
fn cached(file: PathBuf, version: Version) -> Option<Arc<Candidate>> {
    type Parsed = FxHashMap<(PathBuf, Version), Option<Arc<Candidate>>>;
    static CACHE: LazyLock<Mutex<(Parsed, u64)>> = LazyLock::new(Mutex::default);

    let (changed, size, is_guess) = version;
    let key = (file, version);
    // Never waiting for the lock keeps a child safe that was forked while another thread held it.
    if let Some(known) = CACHE.try_lock().and_then(|cache| cache.0.get(&key).cloned()) {
        return known;
    }
    let source = fs::read(&key.0).ok()?;
    let has_kernel_words = [&b"kernel void"[..], b"__kernel", b"__global", b"get_global_id"]
        .iter()
        .any(|word| memmem::find(&source, word).is_some());
    let is_wanted = !is_guess || has_kernel_words || has_ending(&key.0, KERNEL_ENDINGS);
    let candidate = is_wanted.then(|| Arc::new(Candidate::new(key.0.clone(), &source)));
    // A file that was just written may be written again within the same tick of the clock.
    let is_settled = changed.and_then(|time| time.elapsed().ok()).is_some_and(|age| age.as_secs() > 0);
    if let Some((parsed, bytes)) = CACHE.try_lock().filter(|_| is_settled).as_deref_mut() {
        let cost = 256 + if is_wanted { size } else { 0 };
        if *bytes + cost > MAX_TOTAL_BYTES {
            (*parsed, *bytes) = Default::default();
        }
        *bytes += cost;
        parsed.insert(key, candidate.clone());
    }
    candidate
}
