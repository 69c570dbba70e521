//! Logs every call, one to a line.
//!
//! The arguments are written before the driver sees them, so a call that crashes or blocks is in the log.
//! The result completes the line. If something else was written in between, the whole line comes again.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clgdb_files::output;
use clgdb_model::settings::OutputFile;
use clgdb_model::text::harmless;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::call::Call;
use crate::stack::Stack;

const UNFINISHED: &str = " ...\n";

struct Log {
    target: OutputFile,
    process: u32,
    file: File,
    /// Whether an unfinished line can be taken back. Then every write is of whole lines, and several
    /// processes can share the file.
    is_rewritable: bool,
    lines: u64,
    /// The file's length after the last line, if that line is unfinished.
    open_end: Option<u64>,
    /// After a write has failed no more are made, since a gap would mislead.
    has_ended: bool,
}

static LOG: Mutex<Option<Log>> = Mutex::new(None);
static IS_USED: AtomicBool = AtomicBool::new(false);

/// A call whose result is still to be written.
pub struct Line {
    number: u64,
    text: String,
}

#[cold]
pub fn begin(call: &Call) -> Option<Box<Line>> {
    let mut described = call.describe();
    described.result = None;
    let text = harmless(&format!("[{}] {}{described}", call.thread.id(), place(call.stack)));
    let settings = &call.config.settings;
    let target = settings.trace.file().or(settings.log_file.as_ref()).unwrap_or(&OutputFile::Stderr);
    IS_USED.store(true, Relaxed);
    let mut log = LOG.lock();
    if log.as_ref().is_none_or(|log| log.target != *target || log.process != std::process::id()) {
        *log = Some(Log::open(target)?);
    }
    let number = log.as_mut()?.begin(&text);
    Some(Box::new(Line { number, text }))
}

#[cold]
pub fn end(call: &Call, line: &Line) {
    let event = call.event.map_or(String::new(), |event| format!(", {}", event.id()));
    let result = format!(" = {}{event}\n", call.describe().result.unwrap_or_default());
    if let Some(log) = LOG.lock().as_mut() {
        log.end(line, &result);
    }
}

/// Lets another message start on a line of its own.
pub fn make_room() {
    if IS_USED.load(Relaxed)
        && let Some(log) = LOG.lock().as_mut()
    {
        log.break_line();
    }
}

/// `app.c:12: `, if the caller has line information.
fn place(stack: Stack) -> String {
    static PLACES: LazyLock<Mutex<FxHashMap<Stack, String>>> = LazyLock::new(Mutex::default);
    if let Some(known) = PLACES.lock().get(&stack) {
        return known.clone();
    }
    let text = stack.location().map_or(String::new(), |location| {
        format!("{}:{}: ", location.file.file_name().unwrap_or_default().display(), location.line)
    });
    PLACES.lock().entry(stack).or_insert(text).clone()
}

impl Log {
    fn open(target: &OutputFile) -> Option<Log> {
        let (file, is_named) = match output::open(target) {
            Ok(file) => (file, matches!(target, OutputFile::Pattern(_))),
            Err(error) => {
                let _ = writeln!(std::io::stderr(), "clgdb: {error}");
                (output::open(&OutputFile::Stderr).ok()?, false)
            }
        };
        let is_rewritable = is_named && file.metadata().is_ok_and(|facts| facts.is_file());
        let (target, process) = (target.clone(), std::process::id());
        Some(Log { target, process, file, is_rewritable, lines: 0, open_end: None, has_ended: false })
    }

    fn write(&mut self, text: &str) {
        if !self.has_ended
            && let Err(error) = self.file.write_all(text.as_bytes())
            && error.kind() != std::io::ErrorKind::WouldBlock
        {
            self.has_ended = true;
            let why = output::cannot_write(&self.target, &error);
            output::tell(None, &format!("clgdb: {why}; the trace ends here\n"));
        }
    }

    /// Runs `action`, with the file's length, while no other process writes to it.
    fn alone(&mut self, action: impl FnOnce(&mut Log, u64)) {
        let _ = self.file.lock();
        action(self, self.file.metadata().map_or(0, |facts| facts.len()));
        let _ = self.file.unlock();
    }

    fn break_line(&mut self) {
        if self.open_end.take().is_some() && !self.is_rewritable {
            self.write(UNFINISHED);
        }
    }

    fn begin(&mut self, text: &str) -> u64 {
        self.break_line();
        if self.is_rewritable {
            self.alone(|log, length| {
                log.write(&format!("{text}{UNFINISHED}"));
                log.open_end = Some(length + (text.len() + UNFINISHED.len()) as u64);
            });
        } else {
            self.write(text);
            self.open_end = Some(0);
        }
        self.lines += 1;
        self.lines
    }

    fn end(&mut self, line: &Line, result: &str) {
        let open_end = self.open_end.take_if(|_| self.lines == line.number);
        self.break_line();
        let whole = || format!("{}{result}", line.text);
        match open_end {
            _ if self.is_rewritable => self.alone(|log, length| {
                let is_reopened =
                    open_end == Some(length) && log.file.set_len(length - UNFINISHED.len() as u64).is_ok();
                log.write(&if is_reopened { result.into() } else { whole() });
            }),
            Some(_) => self.write(result),
            None => self.write(&whole()),
        }
    }
}
