//! What the standard library leaves to each system about files: owners, permissions, identity and special names.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{Access, MemfdFlags};

/// A file that is always empty.
pub const NULL_DEVICE: &str = "/dev/null";
pub const STANDARD_INPUT: &str = "/dev/stdin";
pub const STANDARD_OUTPUT: &str = "/dev/stdout";
pub const STANDARD_ERROR: &str = "/dev/stderr";
/// A shared folder whose files take no room on a disk.
pub const MEMORY_FOLDER: &str = "/dev/shm";
/// The shared folder for temporary files, whatever the environment says.
pub const TEMPORARY_FOLDER: &str = "/tmp";
/// Where the system's C and C++ headers are.
pub const HEADER_FOLDER: &str = "/usr/include";
/// Folders that hold none of a user's own files.
pub const SYSTEM_FOLDERS: &[&str] = &["/usr/bin", HEADER_FOLDER, "/usr/lib", "/bin", "/proc", "/sys", "/dev"];

/// The same for all names of one file, and different for each file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(facts: &Metadata) -> FileId {
        FileId(facts.dev(), facts.ino())
    }

    /// One word that is all but certain to differ for each file.
    pub fn digest(self) -> u64 {
        self.1 ^ self.0.rotate_left(32)
    }
}

/// When the file's contents or attributes last changed. Unlike the time of modification, no program can set it.
pub fn changed_at(facts: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(facts.ctime().max(0) as u64, facts.ctime_nsec() as u32)
}

pub fn is_pipe(facts: &Metadata) -> bool {
    facts.file_type().is_fifo()
}

/// Whether the file is the kernel's view of a process. Reading such a file can block, or take data away.
pub fn is_process_view(file: &Path) -> bool {
    file.starts_with("/proc")
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Whether the user of this process owns the file.
pub fn is_own(facts: &Metadata) -> bool {
    facts.uid() == user_id()
}

pub fn is_writable_by_all(facts: &Metadata) -> bool {
    facts.mode() & 0o002 != 0
}

/// Whether the file is marked as a program, for any user.
pub fn is_executable(facts: &Metadata) -> bool {
    facts.mode() & 0o111 != 0
}

pub fn may_execute(file: &Path) -> bool {
    rustix::fs::access(file, Access::EXEC_OK).is_ok()
}

pub fn may_write(file: &Path) -> bool {
    rustix::fs::access(file, Access::WRITE_OK).is_ok()
}

/// Makes `folder` and its missing parents, closed to other users. A folder that exists stays as it is.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Closes a folder that exists to other users.
pub fn make_folder_private(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

/// Opens `file` to append to. If the file is new, it is closed to other users.
pub fn append_private(file: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(file)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Where a write to this absolute path would land, through any links. The file need not exist.
pub fn real_path(file: &Path) -> Option<PathBuf> {
    fn follow(file: &Path, links_left: u32) -> Option<PathBuf> {
        file.canonicalize().ok().or_else(|| match file.read_link() {
            Ok(target) => follow(&file.parent()?.join(target), links_left.checked_sub(1)?),
            Err(_) => Some(follow(file.parent()?, links_left)?.join(file.file_name()?)),
        })
    }
    /// Linux's own limit.
    const MOST_LINKS: u32 = 40;
    (file.as_os_str().len() < libc::PATH_MAX as usize).then(|| follow(file, MOST_LINKS))?
}

/// A second handle to a standard stream, with no buffer.
pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// The number by which C code knows the file.
pub fn descriptor(file: &File) -> i32 {
    file.as_raw_fd()
}

/// A file with no name, in memory. Unlike a pipe it never fills up, and never raises `SIGPIPE`.
pub fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create(c"clgdb", MemfdFlags::CLOEXEC)?.into())
}

/// The name under which this process, and a child that inherits the file, can open it again.
pub fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// The name under which another process of this user can open it.
pub fn path_for_others(file: &File) -> std::path::PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}

/// Lets the children that start from here on inherit the file.
pub fn share_with_children(file: &File) -> io::Result<()> {
    Ok(rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty())?)
}
