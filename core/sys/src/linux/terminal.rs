//! Pseudo-terminals and named pipes, to serve as another program's standard streams.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::pty::{ptsname, unlockpt};
use rustix::termios::{LocalModes, OptionalActions, OutputModes, tcgetattr, tcsetattr};

use super::os_str;

/// A terminal that neither echoes nor adds carriage returns.
pub struct Terminal {
    /// Gives what the program writes, and takes its input. It never blocks.
    pub controller: File,
    /// What the program opens.
    pub path: PathBuf,
    /// While this is open, `controller` does not end when the program closes the terminal.
    pub program_end: File,
}

impl Terminal {
    pub fn open() -> io::Result<Terminal> {
        let controller = open("/dev/ptmx".as_ref(), OFlags::NONBLOCK)?;
        let mut modes = tcgetattr(&controller)?;
        modes.local_modes.remove(LocalModes::ECHO);
        modes.output_modes.remove(OutputModes::OPOST);
        tcsetattr(&controller, OptionalActions::Now, &modes)?;
        unlockpt(&controller)?;
        let path = os_str::path(ptsname(&controller, [])?.as_bytes());
        Ok(Terminal { controller, program_end: open(&path, OFlags::empty())?, path })
    }
}

/// Makes a private named pipe, and opens it for reading and writing. The file never blocks.
pub fn named_pipe(path: &Path) -> io::Result<File> {
    rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    open(path, OFlags::NONBLOCK)
}

fn open(path: &Path, flags: OFlags) -> io::Result<File> {
    Ok(rustix::fs::open(path, flags | OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?.into())
}
