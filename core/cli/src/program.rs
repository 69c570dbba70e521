//! Finds the user's program as a shell would, and says why it cannot run.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use clgdb_files::paths::find_command;
use clgdb_model::text::reason;

#[derive(Debug)]
pub struct CannotRun {
    program: PathBuf,
    error: io::Error,
}

impl CannotRun {
    pub fn new(program: &Path, error: io::Error) -> CannotRun {
        CannotRun { program: program.into(), error }
    }

    /// A `--` after the program's name shows that the name was meant for an option.
    pub fn among(self, words: &[OsString]) -> anyhow::Error {
        match words {
            [value, dashes, ..] if dashes == "--" => anyhow::anyhow!(
                "`{}` was taken for the program; an optional value needs `=`, as in --trace=FILE",
                value.display()
            ),
            _ => self.into(),
        }
    }

    /// The status that a shell gives.
    pub fn status(&self) -> u8 {
        if self.error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }
}

impl fmt::Display for CannotRun {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.program.display();
        write!(out, "cannot run {name}: ")?;
        match self.error.kind() {
            io::ErrorKind::NotFound if is_bare(&self.program) && self.program.is_file() => {
                write!(out, "it is not on PATH; did you mean ./{name}?")
            }
            io::ErrorKind::NotFound if is_bare(&self.program) => write!(out, "it is not on PATH"),
            io::ErrorKind::NotFound if self.program.is_file() => {
                write!(out, "its interpreter is missing (in a script, see the #! line and its line ending)")
            }
            _ => out.write_str(&reason(&self.error)),
        }
    }
}

impl std::error::Error for CannotRun {}

fn is_bare(name: &Path) -> bool {
    !name.as_os_str().as_encoded_bytes().contains(&b'/')
}

/// The file that `name` runs.
pub fn find(name: &OsStr) -> Result<PathBuf, CannotRun> {
    let name = Path::new(name);
    let found = if is_bare(name) {
        find_command(&name.to_string_lossy()).ok_or(io::ErrorKind::NotFound.into())
    } else {
        name.metadata().and_then(|facts| match clgdb_sys::files::is_executable(&facts) {
            _ if facts.is_dir() => Err(io::Error::other("it is a folder")),
            false => Err(io::Error::other("it is not executable")),
            true => Ok(name.into()),
        })
    };
    found.map_err(|error| CannotRun::new(name, error))
}
