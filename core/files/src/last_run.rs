//! What each program built and found in its last run, kept in the cache folder for editors.
//!
//! A run is one file of JSON Lines, to which all of its processes append.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use clgdb_model::finding::{Checks, Finding, Location, Related, user_frame};
use clgdb_model::os_text;
use clgdb_model::program::{Device, SourceMap};
use clgdb_model::settings::Settings;
use serde::{Deserialize, Serialize};

use crate::{cache, output, paths};

/// The folder's name carries the format's version.
const FOLDER: &str = "runs-1";
const MOST_RUNS: usize = 64;
const MOST_EARLIER_FINDINGS: usize = 100;
/// Builds may fill a record this far, and findings twice as far.
pub const ROOM_FOR_BUILDS: u64 = 1 << 19;
/// For these programs, the first argument tells which application runs.
const INTERPRETERS: [&str; 6] = ["python", "java", "julia", "node", "ruby", "dotnet"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    Command(CommandLine),
    Build(Build),
    Finding(Found),
    /// A finding of the program's earlier runs, which none has looked for since.
    Earlier(Found),
    Checked(Checked),
    Counted(CountedFile),
}

/// One process's counts for a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountedFile {
    #[serde(with = "os_text")]
    pub file: PathBuf,
    /// The [`digest`] of the text whose lines these are.
    pub digest: u64,
    pub lines: Vec<CountedLine>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountedLine {
    pub line: u32,
    pub executions: u64,
    /// How often it was divergent and uncoalesced, and its bank conflicts.
    pub costs: [u64; 3],
    /// For each way of its branches, whether a work-item took it.
    pub ways: Vec<bool>,
}

/// An editor's text has the digest of the file, whatever the ends of its lines.
pub fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.trim_start_matches('\u{feff}').lines().for_each(|line| line.hash(&mut hasher));
    hasher.finish()
}

/// What a run has looked for: in all of it, or in a launch of `kernel` that came to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub kernel: Option<String>,
    pub checks: Checks,
}

impl Checked {
    /// Whether the run would have made this finding again, had the fault not been mended.
    pub fn covers(&self, finding: &Finding) -> bool {
        let needs_launch = Checks::NONE.with(finding.kind).on_engine() != Checks::NONE;
        let kernel = finding.kernel.as_ref().filter(|_| needs_launch).map(|kernel| &kernel.name);
        kernel == self.kernel.as_ref() && self.checks.has(finding.kind)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandLine {
    #[serde(with = "os_text")]
    pub program: PathBuf,
    /// `None` if the arguments were not kept, since they may hold secrets.
    pub args: Option<Vec<String>>,
    #[serde(with = "os_text")]
    pub cwd: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    /// The source, as the application gave it. A very long text is cut short.
    pub strings: Vec<String>,
    /// Empty unless the run had another reason to look for the files.
    pub map: SourceMap,
    pub options: String,
    pub headers: std::collections::BTreeMap<String, String>,
    #[serde(with = "os_text")]
    pub working_directory: PathBuf,
    pub device: Device,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub finding: Finding,
    /// The text of the finding's source line, by which an editor finds that line again.
    /// Those of its related places are among its `quotes`.
    pub line: String,
}

impl Found {
    /// The places that explain the finding, with their labels.
    pub fn related(finding: &Finding) -> impl Iterator<Item = (&str, Location)> {
        finding.related.iter().filter_map(|Related { label, location, stack }| {
            Some((&**label, location.clone().or_else(|| user_frame(stack)?.location())?))
        })
    }
}

pub fn folder(cache_dir: Option<&Path>) -> Result<PathBuf, String> {
    paths::private_folder(&cache::folder(cache_dir)?.join(FOLDER))
}

/// When the run in `file` began, in nanoseconds since 1970.
pub fn start_of(file: &Path) -> Option<u128> {
    file.file_stem()?.to_str()?.split_once('-')?.1.parse().ok()
}

/// The entries of a record, without a line that is still being written.
pub fn read(file: &Path) -> Vec<Entry> {
    let bytes = fs::read(file).unwrap_or_default();
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// The record of this process's run. A record that cannot be written is no error.
pub struct Record(PathBuf);

impl Record {
    /// Takes the place of the same program's earlier record, and takes over the findings that still stand.
    pub fn begin(settings: &Settings) -> Option<Record> {
        let (folder, mut command) =
            (folder(settings.cache_dir.as_deref()).ok()?, CommandLine::of_this_process()?);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_nanos();
        let start = output::run_start().unwrap_or(now);
        let prefix = format!("{:016x}-", command.identity());
        let mut earlier = make_room(&folder, &prefix, start);
        let record = Record(folder.join(format!("{prefix}{start}.jsonl")));
        command.args.take_if(|args| !args.is_empty() && !settings.record_arguments);
        record.add(&Entry::Command(command));
        let every_kind = Checks::from_bits(u32::MAX).kinds();
        let checked =
            Checked { kernel: None, checks: every_kind.filter(|it| settings.reports(*it)).collect() };
        earlier.retain(|found| !checked.covers(&found.finding));
        record.add(&Entry::Checked(checked));
        earlier.into_iter().take(MOST_EARLIER_FINDINGS).for_each(|found| record.add(&Entry::Earlier(found)));
        Some(record)
    }

    pub fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |facts| facts.len())
    }

    pub fn add(&self, entry: &Entry) {
        let room = if matches!(entry, Entry::Build(_)) { ROOM_FOR_BUILDS } else { 2 * ROOM_FOR_BUILDS };
        if let Ok(line) = serde_json::to_string(entry).map(|line| line + "\n")
            && self.size() + line.len() as u64 <= room
            && let Ok(mut file) = clgdb_sys::files::append_private(&self.0)
        {
            _ = file.write_all(line.as_bytes());
        }
    }
}

/// A run's own findings, and then the earlier ones that it has not looked for.
pub fn standing(entries: &[Entry]) -> Vec<Found> {
    let is_covered = |found: &Found| {
        entries.iter().any(|it| matches!(it, Entry::Checked(it) if it.covers(&found.finding)))
    };
    let own = entries.iter().filter_map(|it| if let Entry::Finding(it) = it { Some(it) } else { None });
    let earlier = entries.iter().filter_map(|it| if let Entry::Earlier(it) = it { Some(it) } else { None });
    let mut seen = HashSet::new();
    let is_new = |it: &&Found| seen.insert((it.finding.kind, it.finding.location.clone(), it.line.clone()));
    own.chain(earlier.filter(|found| !is_covered(found))).filter(is_new).cloned().collect()
}

/// Removes the records of earlier runs whose names start with `prefix`, and the oldest of the other records.
/// Gives the findings that stand in the former.
fn make_room(folder: &Path, prefix: &str, start: u128) -> Vec<Found> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let (mut others, mut found) = (Vec::new(), Vec::new());
    for file in files {
        match start_of(&file.path()) {
            Some(other) if other == start => {}
            _ if file.file_name().to_string_lossy().starts_with(prefix) => {
                found.extend(standing(&read(&file.path())));
                _ = fs::remove_file(file.path());
            }
            other => others.push((other, file.path())),
        }
    }
    others.sort_unstable();
    others.iter().rev().skip(MOST_RUNS - 1).for_each(|(_, file)| _ = fs::remove_file(file));
    found
}

impl CommandLine {
    fn of_this_process() -> Option<CommandLine> {
        let text = |word: OsString| word.to_string_lossy().into_owned();
        let mut words = std::env::args_os();
        let (binary, cwd) = (std::env::current_exe().ok()?, std::env::current_dir().ok()?);
        // A virtual environment's Python is a link, and must be started as such.
        let called = words.next().map(text).map(|name| paths::find_command(&name).unwrap_or(cwd.join(name)));
        let called = called.filter(|called| called.canonicalize().is_ok_and(|real| real == binary));
        let program = called.unwrap_or(binary).components().collect();
        Some(CommandLine { program, args: Some(words.map(text).collect()), cwd })
    }

    /// The same for every run of one program, or of one script, on one MPI rank.
    fn identity(&self) -> u64 {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let is_interpreter = INTERPRETERS.iter().any(|known| name.starts_with(known));
        let script =
            is_interpreter.then(|| (&self.cwd, self.args.iter().flatten().find(|arg| !arg.starts_with('-'))));
        let mut hasher = DefaultHasher::new();
        (&self.program, script, output::expand("%r")).hash(&mut hasher);
        hasher.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clgdb_model::finding::Kind;

    #[test]
    fn a_record_stays_within_its_room() {
        let cache = tempfile::tempdir().unwrap();
        let record =
            Record::begin(&Settings { cache_dir: Some(cache.path().into()), ..Settings::default() }).unwrap();
        let found = Found { finding: Finding::new(Kind::Leak, "m".repeat(100_000)), line: String::new() };
        (0..20).for_each(|_| record.add(&Entry::Finding(found.clone())));
        assert_eq!(read(&record.0).len(), 2 + 10);
    }

    #[test]
    fn the_same_programs_record_and_the_oldest_ones_make_room() {
        let folder = tempfile::tempdir().unwrap();
        (0..100).for_each(|run| fs::write(folder.path().join(format!("{run:x}-{run}.jsonl")), "").unwrap());
        make_room(folder.path(), "63-", 1000);
        let mut kept: Vec<_> =
            folder.path().read_dir().unwrap().filter_map(|file| start_of(&file.unwrap().path())).collect();
        kept.sort_unstable();
        assert_eq!(kept, (36..99).collect::<Vec<_>>());
    }
}
