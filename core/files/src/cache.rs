//! Chooses the cache folder, and keeps its size within the `cache_size` setting.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use crate::paths::{private_folder, temporary_folder};

/// The cache folder, made if need be. `chosen` is the `cache_dir` setting. Only the user can change the folder.
pub fn folder(chosen: Option<&Path>) -> Result<PathBuf, String> {
    match preferred_folder(chosen)
        .filter(|folder| !is_read_only(folder))
        .map(|folder| private_folder(&folder))
    {
        Some(outcome) if outcome.is_ok() || chosen.is_some() => outcome,
        // A cluster's nodes and containers often have no home that can be written.
        _ => temporary_folder(&std::env::temp_dir()),
    }
}

/// The cache's folders that count toward the `cache_size` setting.
#[derive(Clone, Copy)]
pub enum CachePart {
    Kernels,
    /// The sources of binaries that applications took from a driver.
    Binaries,
    /// Copies of the sources that no file holds.
    Sources,
    /// The source files of captures.
    Replays,
}

impl CachePart {
    /// The name carries the format's version.
    pub fn folder_name(self) -> &'static str {
        match self {
            CachePart::Kernels => "kernels",
            CachePart::Binaries => "binaries-2",
            CachePart::Sources => "sources",
            CachePart::Replays => "replays",
        }
    }

    /// This part's share of the whole cache's limit.
    pub fn limit(self, cache_size: u64) -> u64 {
        let sixteenths = match self {
            CachePart::Kernels => 10,
            CachePart::Binaries => 4,
            CachePart::Sources | CachePart::Replays => 1,
        };
        cache_size / 16 * sixteenths
    }

    /// Makes room in this part's `folder` for a new entry of `size` bytes.
    ///
    /// Listing a folder for each of many small entries would be slow. So this frees an eighth of the limit
    /// more, and lists the folder again when this process has filled that spare room.
    pub fn make_room(self, folder: &Path, cache_size: u64, size: u64) {
        static SPARE: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];
        let (spare, limit) = (&SPARE[self as usize], self.limit(cache_size));
        if spare.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(size)).is_err() {
            let room = limit.saturating_sub(size);
            trim(folder, room - room / 8, |name| self.has_entry(name));
            spare.store(room / 8, Relaxed);
        }
    }

    fn has_entry(self, name: &str) -> bool {
        match self {
            CachePart::Kernels | CachePart::Binaries => is_hash(name, 32),
            CachePart::Sources => name
                .strip_suffix(".cl")
                .and_then(|stem| stem.rsplit_once('-'))
                .is_some_and(|(_, end)| is_hash(end, 12)),
            CachePart::Replays => is_hash(name, 16),
        }
    }
}

/// Whether this is the cache's copy of a program's text. Its name changes with every edit of the program.
pub fn is_source_copy(file: &Path) -> bool {
    let (part, name) = (CachePart::Sources, file.file_name().unwrap_or_default().to_string_lossy());
    file.parent().is_some_and(|folder| folder.ends_with(part.folder_name())) && part.has_entry(&name)
}

/// Whether `name` is exactly this many hexadecimal digits.
pub fn is_hash(name: &str, digits: usize) -> bool {
    name.len() == digits && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Removes the least recently used entries of `folder`, until the rest take at most `room` bytes.
/// The user may keep files of their own there, so only those whose names pass `is_entry` count.
pub fn trim(folder: &Path, room: u64, is_entry: impl Fn(&str) -> bool) {
    let listing = folder.read_dir().into_iter().flatten().flatten();
    let own = listing.filter(|entry| entry.file_name().to_str().is_some_and(&is_entry));
    let mut entries: Vec<_> = own.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    entries.sort_by_key(|(facts, _)| std::cmp::Reverse(facts.modified().ok()));
    let mut kept = 0;
    for (facts, path) in entries {
        kept += size_of_tree(&path, &facts);
        if kept > room {
            _ = if facts.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
        }
    }
}

fn size_of_tree(path: &Path, facts: &Metadata) -> u64 {
    if !facts.is_dir() {
        return facts.len();
    }
    let entries = path.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| Some(size_of_tree(&entry.path(), &entry.metadata().ok()?))).sum()
}

/// Marks an entry as used just now. If that fails, the entry is only removed sooner.
pub fn touch(entry: &Path) {
    _ = File::open(entry).and_then(|file| file.set_modified(SystemTime::now()));
}

/// One line for the user, if the cache cannot be where it belongs.
pub fn trouble(chosen: Option<&Path>) -> Option<String> {
    match folder(chosen) {
        Ok(used) => preferred_folder(chosen).filter(|folder| is_read_only(folder)).map(|folder| {
            format!("the cache {} is read-only, so {} is used", folder.display(), used.display())
        }),
        Err(why) => Some(format!("{why}; compiled kernels are not kept")),
    }
}

fn preferred_folder(chosen: Option<&Path>) -> Option<PathBuf> {
    let base = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|base| base.is_absolute());
    chosen
        .map(Into::into)
        .or_else(|| Some(base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("clgdb")))
}

fn is_read_only(folder: &Path) -> bool {
    folder.is_dir() && !clgdb_sys::files::may_write(folder)
}
