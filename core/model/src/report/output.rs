//! The files that clgdb writes, which several processes may share.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::PathBuf;

use super::Content;
use crate::finding::Finding;
use crate::os_text;
use crate::settings::{NamedOutput, OutputFile};
use crate::text::reason;

/// When the run began. An output file that is older is left over from another run.
pub(crate) const START_VARIABLE: &str = "_CLGDB_START";

const RANK_VARIABLES: [&str; 6] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"];

/// A time in nanoseconds that lies between the stamps of files written before and after this call.
pub(crate) fn start_time() -> i64 {
    let read = |clock| {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is valid to write.
        unsafe { libc::clock_gettime(clock, &mut time) };
        time.tv_sec * 1_000_000_000 + time.tv_nsec
    };
    let now = read(libc::CLOCK_REALTIME);
    // Stamps may come from a clock that lags by a few milliseconds.
    for _ in (0..20).take_while(|_| read(libc::CLOCK_REALTIME_COARSE) < now) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    now
}

/// This process's file: `%p` is its id, `%r` its MPI rank (0 without MPI), and `%%` a percent sign.
pub fn expand(pattern: &str) -> PathBuf {
    let rank = RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse::<u64>().ok());
    let (process, rank) = (std::process::id().to_string(), rank.unwrap_or(0).to_string());
    let pieces = pattern.split("%%").map(|piece| piece.replace("%p", &process).replace("%r", &rank));
    os_text::decode(&crate::text::joined(pieces, "%"))
}

/// Opens an output to append to, and empties what an earlier run left in it. Any other old file is refused.
///
/// One `write_all` stays whole among those of other processes.
pub fn open(file: &OutputFile) -> Result<File, String> {
    let opened = open_to_append(file)?;
    let start = std::env::var(START_VARIABLE).ok().and_then(|time| time.parse().ok());
    if let (OutputFile::Pattern(pattern), Some(start)) = (file, start)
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

/// For a launcher: checks that all of `outputs` can be written and hold nothing else, and only then empties them.
pub fn prepare(outputs: &[NamedOutput]) -> Result<(), String> {
    let files = outputs.iter().map(|output| (output, OutputFile::Pattern(output.pattern.into())));
    // A pipe's reader would take the first close for the end.
    let is_pipe = |pattern| expand(pattern).metadata().is_ok_and(|facts| facts.file_type().is_fifo());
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
            empty_if_older(&open_to_append(file)?, i64::MAX).map_err(|error| cannot_write(file, &error))?;
        }
    }
    Ok(())
}

fn open_to_append(file: &OutputFile) -> Result<File, String> {
    let opened = match file {
        OutputFile::Stdout => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        OutputFile::Stderr => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        OutputFile::Pattern(pattern) => OpenOptions::new().append(true).create(true).open(expand(pattern)),
    };
    opened.map_err(|error| cannot_write(file, &error))
}

/// Whether the file holds something from before `start`.
fn is_older(file: &File, start: i64) -> io::Result<bool> {
    let facts = file.metadata()?;
    Ok(facts.is_file() && facts.len() > 0 && facts.mtime() * 1_000_000_000 + facts.mtime_nsec() < start)
}

fn empty_if_older(file: &File, start: i64) -> io::Result<()> {
    // Without the lock, two processes could both find it old, and the second wipe the first's lines.
    let lock = file.lock();
    if is_older(file, start)? {
        file.set_len(0)?;
    }
    // Some network file systems have no locks.
    lock.map_or(Ok(()), |()| file.unlock())
}

/// Writes to an output in one piece. Without one, or if that fails, the text goes to standard error.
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

/// Writes findings as JSON Lines.
///
/// It keeps no descriptor, which the program could close, and a forked child gets its own `%p`.
#[derive(Clone, Debug)]
pub struct Appender(OutputFile);

impl Appender {
    /// Makes the file, so that it exists even with no findings.
    pub fn create(file: &OutputFile) -> Result<Appender, String> {
        open_for(Content::Report, file).map(|_| Appender(file.clone()))
    }

    /// When this returns, the line survives a crash or a kill.
    pub fn append(&self, finding: &Finding) -> Result<(), String> {
        let mut line = serde_json::to_vec(finding).map_err(|error| cannot_write(&self.0, &error.into()))?;
        line.push(b'\n');
        let mut file = open_to_append(&self.0)?;
        // A full disk must not leave half a line, which the next would join. Closing gives the lock up.
        let is_locked = matches!(self.0, OutputFile::Pattern(_)) && file.lock().is_ok();
        let length = file.metadata().ok().filter(|_| is_locked).map(|facts| facts.len());
        file.write_all(&line).map_err(|error| {
            _ = length.map(|length| file.set_len(length));
            cannot_write(&self.0, &error)
        })
    }
}
