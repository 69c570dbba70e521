//! Where clgdb's parts lie, and the folders that it may write to.

use std::ffi::CString;
use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use crate::text::reason;

/// One of the files that make up clgdb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Part {
    Program,
    Library,
    PythonModule,
    Compiler,
    /// The script that both gdb and LLDB load.
    Plugin,
}

impl Part {
    pub fn file_name(self) -> &'static str {
        match self {
            Part::Program => "clgdb",
            Part::Library => "libclgdb_intercept.so",
            Part::PythonModule => "libclgdb_python.so",
            Part::Compiler => "clgdb-compile",
            Part::Plugin => "clgdb.py",
        }
    }

    /// Its absolute path: beside the binary that runs this code, or for the plugin, in the checkout.
    pub fn find(self) -> Result<PathBuf, String> {
        let name = self.file_name();
        let folder =
            binary_folder().ok_or("cannot tell where clgdb is, since /proc/self/maps is unreadable")?;
        let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        let checkouts =
            folder.ancestors().nth(2).into_iter().chain(built_from).filter(|_| self == Part::Plugin);
        let places = [folder.clone()].into_iter().chain(checkouts.map(|root| root.join("gdb-plugin")));
        places.map(|place| place.join(name)).find(|file| file.is_file()).ok_or_else(|| {
            format!("{name} is missing from {}; `cargo build --release` builds every part", folder.display())
        })
    }
}

/// The kernel's own record holds after a `chdir`, and sees through links.
fn binary_folder() -> Option<PathBuf> {
    let here = binary_folder as fn() -> _ as usize;
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let file = maps.split(|byte| *byte == b'\n').find_map(|line| {
        let (fields, file) = line.split_at(line.iter().position(|byte| *byte == b'/')?);
        let (start, end) = str::from_utf8(fields).ok()?.split(' ').next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&here).then(|| Path::new(std::ffi::OsStr::from_bytes(file)))
    })?;
    let folder = file.parent()?;
    // Cargo keeps test programs one level down.
    Some(if folder.ends_with("deps") { folder.parent()? } else { folder }.into())
}

/// The program that a shell would run for a name without a slash.
pub fn find_command(name: &str) -> Option<PathBuf> {
    if name.is_empty() || name.contains('/') {
        return None;
    }
    let path = std::env::var_os("PATH")?;
    let mut files = std::env::split_paths(&path).map(|folder| folder.join(name));
    std::path::absolute(files.find(|file| file.is_file() && may(file, libc::X_OK))?).ok()
}

fn may(path: &Path, access: libc::c_int) -> bool {
    // SAFETY: the path is a C string that outlives the call.
    CString::new(path.as_os_str().as_bytes())
        .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), access) } == 0)
}

/// The cache folder, made if need be. `chosen` is the `cache_dir` setting. Only its owner can change it.
pub fn cache_folder(chosen: Option<&Path>) -> Result<PathBuf, String> {
    match preferred_cache(chosen).filter(|folder| !is_read_only(folder)).map(|folder| private_folder(&folder))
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
    /// A name carries its format's version.
    pub fn folder_name(self) -> &'static str {
        match self {
            CachePart::Kernels => "kernels",
            CachePart::Binaries => "binaries-2",
            CachePart::Sources => "sources",
            CachePart::Replays => "replays",
        }
    }

    /// Its share of the whole cache's limit.
    pub fn limit(self, cache_size: u64) -> u64 {
        let sixteenths = match self {
            CachePart::Kernels => 10,
            CachePart::Binaries => 4,
            CachePart::Sources | CachePart::Replays => 1,
        };
        cache_size / 16 * sixteenths
    }

    /// Makes room in its `folder` for a new entry of `size` bytes.
    ///
    /// Listing a folder for each of many small entries would be slow. So this frees an eighth of the limit
    /// more, and lists the folder again when this process has used that up.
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

/// Marks an entry as used just now. If that fails, it is only removed sooner.
pub fn touch(entry: &Path) {
    _ = File::open(entry).and_then(|file| file.set_modified(SystemTime::now()));
}

/// One line for the user, if the cache cannot be where it belongs.
pub fn cache_trouble(chosen: Option<&Path>) -> Option<String> {
    match cache_folder(chosen) {
        Ok(used) => preferred_cache(chosen).filter(|folder| is_read_only(folder)).map(|folder| {
            format!("the cache {} is read-only, so {} is used", folder.display(), used.display())
        }),
        Err(why) => Some(format!("{why}; compiled kernels are not kept")),
    }
}

fn preferred_cache(chosen: Option<&Path>) -> Option<PathBuf> {
    let base = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|base| base.is_absolute());
    chosen
        .map(Into::into)
        .or_else(|| Some(base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("clgdb")))
}

fn is_read_only(folder: &Path) -> bool {
    folder.is_dir() && !may(folder, libc::W_OK)
}

/// The user's own folder in a shared one such as `/tmp`.
pub fn temporary_folder(shared: &Path) -> Result<PathBuf, String> {
    let folder = shared.join(format!("clgdb-{}", user_id()));
    if folder.is_symlink() {
        return Err(format!("cannot use the folder {}: it is a link", folder.display()));
    }
    private_folder(&folder)
}

/// Makes `folder` if need be, and refuses one in which another user could plant code.
pub fn private_folder(folder: &Path) -> Result<PathBuf, String> {
    let make = || {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let facts = folder.metadata()?;
        match () {
            _ if facts.uid() != user_id() => Err(io::Error::other("it belongs to another user")),
            _ if facts.mode() & 0o002 != 0 => Err(io::Error::other("other users can write to it")),
            _ if !may(folder, libc::W_OK) => Err(io::Error::other("it is read-only")),
            _ => Ok(folder.into()),
        }
    };
    make().map_err(|error| format!("cannot use the folder {}: {}", folder.display(), reason(&error)))
}

fn user_id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

/// The path from the root, without `.` and `..`. It cannot climb above the root.
pub fn tidy(path: &Path) -> PathBuf {
    without_detours(&Path::new("/").join(path))
}

/// Without `.`, and without `..` except at the start of a relative path.
pub fn without_detours(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if direct.has_root() || direct.file_name().is_some() => _ = direct.pop(),
            _ => direct.push(part),
        }
    }
    direct
}
