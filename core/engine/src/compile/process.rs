//! Runs child processes from inside the application, without disturbing it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use serde::de::DeserializeOwned;

use super::Request;
use super::message::{self, Message};
use crate::Unsupported;

pub struct Output {
    /// Absent if the application ignores `SIGCHLD`, or has reaped the child itself.
    pub status: Option<ExitStatus>,
    pub out: Vec<u8>,
    pub errors: String,
}

/// A command that does not load clgdb, and that a Ctrl-C meant for the application does not reach.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for name in ["LD_PRELOAD", "LD_AUDIT", "OPENCL_LAYERS", "CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"]
    {
        command.env_remove(name);
    }
    command.process_group(0);
    command
}

/// A file with no name. Unlike a pipe it never fills up, and never raises `SIGPIPE`.
fn memory_file() -> io::Result<File> {
    // SAFETY: the name ends in NUL.
    match unsafe { libc::memfd_create(c"clgdb".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn run(command: &mut Command, input: &[u8]) -> Result<Output, Unsupported> {
    let program = command.get_program().display().to_string();
    let mut attempt = || -> io::Result<Output> {
        let (mut source, out, errors) = (memory_file()?, memory_file()?, memory_file()?);
        source.write_all(input)?;
        source.rewind()?;
        // Whoever reaps the child, this wait lasts until it has ended.
        let status =
            command.stdin(source).stdout(out.try_clone()?).stderr(errors.try_clone()?).spawn()?.wait().ok();
        Ok(Output {
            status,
            out: contents(out)?,
            errors: String::from_utf8_lossy(&contents(errors)?).into_owned(),
        })
    };
    attempt().map_err(|error| Unsupported(format!("cannot run {program}: {error}")))
}

pub fn ask<T: DeserializeOwned>(request: &Request, payload: &[u8]) -> Result<Message<T>, Unsupported> {
    let input = message::encode(request, payload)
        .map_err(|error| Unsupported(format!("cannot describe the program to the compiler: {error}")))?;
    let output = run(&mut command(&request.toolchain.compiler), &input)?;
    let Some(Message { head, payload }) = message::decode::<Result<T, Unsupported>>(&output.out) else {
        let status = output.status.map(|status| format!(" ({status})")).unwrap_or_default();
        let words: Vec<_> = output.errors.split_whitespace().take(40).collect();
        return Err(Unsupported(
            format!("the engine's compiler crashed{status} {}", words.join(" ")).trim_end().into(),
        ));
    };
    Ok(Message { head: head?, payload })
}
