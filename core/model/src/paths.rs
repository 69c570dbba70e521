//! Where clgdb's parts lie, and the folders that it may write to.

use std::ffi::CString;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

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
