//! Opens outputs so that the processes of one run add to the same file, and an earlier run's text goes.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use clgdb_model::os_text;
use clgdb_model::settings::{OutputFile, Settings};
use clgdb_model::text::reason;
use clgdb_sys::files;

use super::content::Content;
use super::names::{NamedOutput, expand, named_outputs};

/// A launcher sets this variable for [`run_start`].
pub const START_VARIABLE: &str = "_CLGDB_START";

/// When the run began, in nanoseconds since 1970. An output file that is older is left over from another run.
pub fn run_start() -> Option<u128> {
    std::env::var(START_VARIABLE).ok()?.parse().ok()
}

/// Opens an output to append to, and empties what an earlier run left in it. Any other old file is refused.
///
/// One `write_all` stays whole among those of other processes.
pub fn open(file: &OutputFile) -> Result<File, String> {
    let opened = open_to_append(file)?;
    if let (OutputFile::Pattern(pattern), Some(start)) = (file, run_start())
        && is_older(&opened, start).map_err(|error| cannot_write(file, &error))?
    {
        Content::check_any(&expand(pattern))?;
        empty_if_older(&opened, start).map_err(|error| cannot_write(file, &error))?;
    }
    Ok(opened)
}

/// Like [`open`], for a format that must have the file to itself.
pub fn open_for(content: Content, file: &OutputFile) -> Result<File, String> {
    if let OutputFile::Pattern(pattern) = file {
        content.check(&expand(pattern))?;
    }
    open(file)
}

/// For a launcher: checks that all outputs can be written and hold nothing else, and only then empties them.
pub fn prepare(settings: &Settings) -> Result<(), String> {
    let outputs = named_outputs(settings);
    let files = outputs.iter().map(|output| (output, OutputFile::Pattern(output.pattern.into())));
    // A pipe's reader would take the first close for the end.
    let is_pipe = |pattern| expand(pattern).metadata().is_ok_and(|facts| files::is_pipe(&facts));
    let files: Vec<_> = files.filter(|(output, _)| !is_pipe(output.pattern)).collect();
    for (output, file) in &files {
        let path = expand(output.pattern);
        let existed = path.symlink_metadata().is_ok();
        open_to_append(file)?;
        if !existed {
            std::fs::remove_file(&path).map_err(|error| cannot_write(file, &error))?;
        }
    }
    for (NamedOutput { setting, content, pattern }, _) in &files {
        content.check(&expand(pattern)).map_err(|error| format!("{setting}: {error}"))?;
    }
    for (NamedOutput { pattern, .. }, file) in &files {
        let is_for_each_process = expand(pattern) != os_text::decode(&pattern.replace("%%", "%"));
        if !is_for_each_process || expand(pattern).exists() {
            empty_if_older(&open_to_append(file)?, u128::MAX).map_err(|error| cannot_write(file, &error))?;
        }
    }
    Ok(())
}

pub fn open_to_append(file: &OutputFile) -> Result<File, String> {
    let opened = match file {
        OutputFile::Stdout => files::duplicate(io::stdout()),
        OutputFile::Stderr => files::duplicate(io::stderr()),
        OutputFile::Pattern(pattern) => OpenOptions::new().append(true).create(true).open(expand(pattern)),
    };
    opened.map_err(|error| cannot_write(file, &error))
}

/// Whether the file holds something from before `start`.
fn is_older(file: &File, start: u128) -> io::Result<bool> {
    let facts = file.metadata()?;
    let written_at = facts.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(facts.is_file() && facts.len() > 0 && written_at.as_nanos() < start)
}

fn empty_if_older(file: &File, start: u128) -> io::Result<()> {
    // Without the lock, two processes could both find the file old, and the second wipe the first's lines.
    let lock = file.lock();
    if is_older(file, start)? {
        file.set_len(0)?;
    }
    // Some network file systems have no locks.
    lock.map_or(Ok(()), |()| file.unlock())
}

/// Writes to an output in one piece. With no output, or if writing fails, the text goes to standard error.
pub fn tell(file: Option<&OutputFile>, text: &str) {
    let write = |file| open(file)?.write_all(text.as_bytes()).map_err(|error| cannot_write(file, &error));
    _ = match file.map(write) {
        Some(Ok(())) => Ok(()),
        Some(Err(error)) => io::stderr().write_all(format!("clgdb: {error}\n{text}").as_bytes()),
        None => io::stderr().write_all(text.as_bytes()),
    };
}

pub fn cannot_write(file: &OutputFile, error: &io::Error) -> String {
    format!("cannot write {file}: {}", reason(error))
}
