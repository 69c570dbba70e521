//! Logs every call, one to a line.
//!
//! The arguments are written before the driver sees them, so a call that crashes or blocks is in the log.
//! The result completes the line. If something else was written in between, the whole line comes again.

use std::fs::File;
use std::io::Write;

use clgdb_files::output;
use clgdb_model::settings::OutputFile;
use clgdb_model::text::harmless;
use clgdb_objects::stack::Stack;
use clgdb_objects::{Call, Log, lasting};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

const UNFINISHED: &str = " ...\n";

struct Sink {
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

#[derive(Default)]
pub struct Trace {
    sink: Mutex<Option<Sink>>,
    /// For each stack, how its lines start.
    places: Mutex<FxHashMap<Stack, String>>,
}

/// A call whose result is still to be written.
pub struct Line {
    number: u64,
    text: String,
}

impl Trace {
    /// Has each message in `log` start on a line of its own.
    pub fn start(log: &Log) -> &'static Trace {
        let trace = lasting(Trace::default());
        log.share_with(|| trace.sink.lock().iter_mut().for_each(Sink::break_line));
        trace
    }

    #[cold]
    pub fn begin(&self, call: &Call) -> Option<Line> {
        let mut described = call.describe();
        described.result = None;
        let text = harmless(&format!("[{}] {}{described}", call.thread.id(), self.place(call.stack)));
        let settings = &call.config.settings;
        let target = settings.trace.file().or(settings.log_file.as_ref()).unwrap_or(&OutputFile::Stderr);
        let mut sink = self.sink.lock();
        if sink.as_ref().is_none_or(|sink| sink.target != *target || sink.process != std::process::id()) {
            *sink = Some(Sink::open(target)?);
        }
        let number = sink.as_mut()?.begin(&text);
        Some(Line { number, text })
    }

    #[cold]
    pub fn end(&self, call: &Call, line: &Line) {
        let event = call.event.map_or(String::new(), |event| format!(", {}", event.id()));
        let result = format!(" = {}{event}\n", call.describe().result.unwrap_or_default());
        if let Some(sink) = self.sink.lock().as_mut() {
            sink.end(line, &result);
        }
    }

    /// `app.c:12: `, if the caller has line information.
    fn place(&self, stack: Stack) -> String {
        if let Some(known) = self.places.lock().get(&stack) {
            return known.clone();
        }
        let text = stack.location().map_or(String::new(), |location| {
            format!("{}:{}: ", location.file.file_name().unwrap_or_default().display(), location.line)
        });
        self.places.lock().entry(stack).or_insert(text).clone()
    }
}

impl Sink {
    fn open(target: &OutputFile) -> Option<Sink> {
        let (file, is_named) = match output::open(target) {
            Ok(file) => (file, matches!(target, OutputFile::Pattern(_))),
            Err(error) => {
                let _ = writeln!(std::io::stderr(), "clgdb: {error}");
                (output::open(&OutputFile::Stderr).ok()?, false)
            }
        };
        let is_rewritable = is_named && file.metadata().is_ok_and(|facts| facts.is_file());
        let (target, process) = (target.clone(), std::process::id());
        Some(Sink { target, process, file, is_rewritable, lines: 0, open_end: None, has_ended: false })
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
    fn alone(&mut self, action: impl FnOnce(&mut Sink, u64)) {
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
            self.alone(|sink, length| {
                sink.write(&format!("{text}{UNFINISHED}"));
                sink.open_end = Some(length + (text.len() + UNFINISHED.len()) as u64);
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
            _ if self.is_rewritable => self.alone(|sink, length| {
                let is_reopened =
                    open_end == Some(length) && sink.file.set_len(length - UNFINISHED.len() as u64).is_ok();
                sink.write(&if is_reopened { result.into() } else { whole() });
            }),
            Some(_) => self.write(result),
            None => self.write(&whole()),
        }
    }
}
