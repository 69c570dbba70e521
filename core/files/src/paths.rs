//! Finds commands, compares and tidies paths, and makes folders that only the user can change.

use std::io;
use std::path::{Component, Path, PathBuf};

use clgdb_model::text::reason;
use clgdb_sys::files;

/// The program that a shell would run for a name without a slash.
pub fn find_command(name: &str) -> Option<PathBuf> {
    if name.is_empty() || name.contains('/') {
        return None;
    }
    let path = std::env::var_os("PATH")?;
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
    std::path::absolute(candidates.find(|file| file.is_file() && files::may_execute(file))?).ok()
}

/// The user's own folder in a shared one such as `/tmp`.
pub fn temporary_folder(shared: &Path) -> Result<PathBuf, String> {
    let folder = shared.join(format!("clgdb-{}", files::user_id()));
    if folder.is_symlink() {
        return Err(format!("cannot use the folder {}: it is a link", folder.display()));
    }
    private_folder(&folder)
}

/// Makes `folder` if need be, and refuses one in which another user could plant code.
pub fn private_folder(folder: &Path) -> Result<PathBuf, String> {
    let make = || {
        files::create_private_folder(folder)?;
        let facts = folder.metadata()?;
        match () {
            _ if !files::is_own(&facts) => Err(io::Error::other("it belongs to another user")),
            _ if files::is_writable_by_all(&facts) => Err(io::Error::other("other users can write to it")),
            _ if !files::may_write(folder) => Err(io::Error::other("it is read-only")),
            _ => Ok(folder.into()),
        }
    };
    make().map_err(|error| format!("cannot use the folder {}: {}", folder.display(), reason(&error)))
}

/// The path from the root, without `.` and `..`. A `..` cannot climb above the root.
pub fn tidy(path: &Path) -> PathBuf {
    without_detours(&Path::new("/").join(path))
}

/// The path without `.`, and without `..` except at the start of a relative path.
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

/// Whether `name`, as the user typed it, stands for `path`: it is any last part of `path`, or the same file.
pub fn names_file(name: &Path, path: &Path) -> bool {
    let same_file =
        || name.canonicalize().is_ok_and(|name| path.canonicalize().is_ok_and(|path| name == path));
    path.ends_with(name) || (name.file_name() == path.file_name() && same_file())
}

/// Whether both exist, and `file` was changed after `other`.
pub fn is_newer(file: &Path, other: &Path) -> bool {
    let [file, other] = [file, other].map(|it| it.metadata().and_then(|facts| facts.modified()).ok());
    other.is_some() && file > other
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_by_whole_parts_of_its_path() {
        let path = Path::new("/src/kernels/blur.cl");
        assert!(names_file(Path::new("kernels/blur.cl"), path));
        assert!(!names_file(Path::new("lur.cl"), path));
    }
}
