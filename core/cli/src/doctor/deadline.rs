//! Runs a command that may hang or crash.

use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clgdb_model::text::reason;

/// A GPU's driver can take several seconds to start.
const DEADLINE: Duration = Duration::from_secs(10);

/// The command's standard output, or a phrase that says how it failed.
pub fn output(command: &mut Command) -> Result<String, String> {
    output_within(command, DEADLINE)
}

pub fn output_within(command: &mut Command, deadline: Duration) -> Result<String, String> {
    attempt(command, deadline).unwrap_or_else(|error| Err(reason(&error)))
}

fn attempt(command: &mut Command, deadline: Duration) -> io::Result<Result<String, String>> {
    // Files, since a full pipe would block the command.
    let (out, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(out.try_clone()?).stderr(errors.try_clone()?);
    clgdb_sys::child::end_with_parent(command, clgdb_sys::signals::Signal::KILL);
    let mut child = command.spawn()?;
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if start.elapsed() < deadline => std::thread::sleep(Duration::from_millis(10)),
            None => {
                // No wait follows: a process that is stuck in a driver may never die.
                child.kill()?;
                return Ok(Err(format!("it hangs (no answer in {} s)", deadline.as_secs())));
            }
        }
    };
    let errors = text(errors)?;
    let last_words = errors.lines().rfind(|line| !line.trim().is_empty());
    Ok(match (status.code(), last_words) {
        (Some(0), _) => Ok(text(out)?),
        (Some(_), Some(last_words)) => Err(last_words.trim_start_matches("clgdb: error: ").into()),
        (Some(_), None) => Err(format!("it fails ({status})")),
        (None, Some(last_words)) => Err(format!("it crashes ({status}), saying: {last_words}")),
        (None, None) => Err(format!("it crashes ({status})")),
    })
}

fn text(mut file: std::fs::File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(1 << 20).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
