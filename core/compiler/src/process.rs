//! Runs child processes from inside the application, without disturbing it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use clgdb_kernel_abi::{Cause, Unsupported};
use clgdb_model::program::source_text;
use clgdb_model::text::reason;
use clgdb_sys::files::memory_file;
use clgdb_sys::signals::Signal;
use clgdb_sys::{child, preload};

use crate::config::Config;

pub struct Output {
    /// Absent if the application ignores `SIGCHLD`, or has reaped the child itself.
    pub status: Option<ExitStatus>,
    pub out: Vec<u8>,
    pub errors: String,
}

/// A command that does not load clgdb, and that a Ctrl-C meant for the application does not reach.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    let others = ["OPENCL_LAYERS", "CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"];
    for name in preload::INJECTING_VARIABLES.into_iter().chain(others) {
        command.env_remove(name);
    }
    child::in_new_group(&mut command);
    command
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Fails with `TimedOut` after ending the child's process group. The pauses add at most 2% to the time.
fn wait(mut child: Child, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
    // Whoever reaps the child, each of these waits lasts until it has ended.
    let Some(limit) = limit else { return Ok(child.wait().ok()) };
    let start = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if start.elapsed() > limit => break,
            Ok(None) => std::thread::sleep(
                (start.elapsed() / 50).clamp(Duration::from_micros(250), Duration::from_millis(50)),
            ),
            ended => return Ok(ended.ok().flatten()),
        }
    }
    child::signal_group(child.id(), Signal::KILL);
    _ = child.wait();
    Err(io::ErrorKind::TimedOut.into())
}

pub fn run(command: &mut Command, input: &[u8]) -> Result<Output, Unsupported> {
    run_within(command, input, Config::read(|config| config.compile_timeout))
}

pub fn run_within(
    command: &mut Command,
    input: &[u8],
    limit: Option<Duration>,
) -> Result<Output, Unsupported> {
    let program = command.get_program().display().to_string();
    let mut attempt = || -> io::Result<Output> {
        let (mut source, out, errors) = (memory_file()?, memory_file()?, memory_file()?);
        source.write_all(input)?;
        source.rewind()?;
        let child = command.stdin(source).stdout(out.try_clone()?).stderr(errors.try_clone()?).spawn()?;
        Ok(Output {
            status: wait(child, limit)?,
            out: contents(out)?,
            errors: source_text(&contents(errors)?),
        })
    };
    attempt().map_err(|error| match limit.filter(|_| error.kind() == io::ErrorKind::TimedOut) {
        Some(limit) => Unsupported::because(
            Cause::TimedOut,
            format!("the compiler did not finish within {limit:?} (--compile-timeout)"),
        ),
        None => Unsupported::new(format!("cannot run {program}: {}", reason(&error))),
    })
}
