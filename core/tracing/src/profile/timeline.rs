//! The profile as a file in the Trace Event format, which Perfetto opens.
//!
//! The file is whole after every write, so it outlives a crash, and several processes can add to it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};

use clgdb_files::output::{self, Content, TIMELINE_OPENING as OPENING};
use clgdb_model::finding::Location;
use clgdb_model::settings::OutputFile;
use clgdb_model::text::joined;
use clgdb_objects::Log;
use serde_json::{Value, json};

use super::{Runner, Span, Track, now};

const CLOSING: &str = "\n]}\n";
/// Events are written when they are this many, or this many nanoseconds after the last write.
const BATCH: (usize, u64) = (1024, 100_000_000);
/// Above every thread id that Linux gives.
const FIRST_ROW: u32 = 1 << 23;

#[derive(Default)]
pub(super) struct Timeline {
    events: Vec<Value>,
    written_at: u64,
    /// The spans on one row must not overlap, so a queue that runs commands side by side has several.
    rows: BTreeMap<Track, Vec<Row>>,
    row_count: u32,
    has_failed: bool,
}

struct Row {
    id: u32,
    busy_until: u64,
}

impl Timeline {
    pub fn add(&mut self, log: &Log, file: &OutputFile, span: &Span, location: Option<Location>) {
        let microseconds = |time: u64| time as f64 / 1e3;
        let name =
            if span.runner == Runner::Engine { format!("{} (engine)", span.name) } else { span.name.into() };
        let mut details = serde_json::Map::new();
        details.extend(location.map(|location| ("location".into(), location.to_string().into())));
        details.extend((span.bytes > 0).then(|| ("bytes".into(), span.bytes.into())));
        let row = self.row(span);
        self.events.push(json!({
            "ph": "X", "name": name, "cat": span.runner.to_string(), "pid": std::process::id(), "tid": row,
            "ts": microseconds(span.start), "dur": microseconds(span.duration), "args": details,
        }));
        if self.events.len() >= BATCH.0 || now() - self.written_at >= BATCH.1 {
            self.flush(log, file);
        }
    }

    fn row(&mut self, span: &Span) -> u32 {
        let queue = match span.track {
            Track::Thread(id) => return id,
            Track::Queue(queue) => queue,
        };
        let (rows, busy_until) = (self.rows.entry(span.track).or_default(), span.start + span.duration);
        if let Some(row) = rows.iter_mut().find(|row| row.busy_until <= span.start) {
            row.busy_until = busy_until;
            return row.id;
        }
        let id = FIRST_ROW + self.row_count;
        self.row_count += 1;
        rows.push(Row { id, busy_until });
        self.events.push(json!({
            "ph": "M", "name": "thread_name", "pid": std::process::id(), "tid": id,
            "args": {"name": queue.to_string()},
        }));
        id
    }

    pub fn flush(&mut self, log: &Log, file: &OutputFile) {
        let (events, opened) = (std::mem::take(&mut self.events), output::open_for(Content::Profile, file));
        let cannot_write = |error| output::cannot_write(file, &error);
        let written = opened.and_then(|opened| append(&opened, &events).map_err(cannot_write));
        if let Err(error) = written
            && !std::mem::replace(&mut self.has_failed, true)
        {
            log.warn(&error);
        }
        self.written_at = now();
    }
}

fn append(mut file: &File, events: &[Value]) -> io::Result<()> {
    // Some network file systems have no locks. Closing the file gives the lock up.
    let _ = file.lock();
    let (length, empty) = (file.metadata()?.len(), (OPENING.len() + CLOSING.len()) as u64);
    let (kept, start) = match length > empty {
        true if events.is_empty() => return Ok(()),
        true => (length - CLOSING.len() as u64, ",\n"),
        false => (0, OPENING),
    };
    file.set_len(kept)?;
    file.write_all(format!("{start}{}{CLOSING}", joined(events, ",\n")).as_bytes()).inspect_err(|_| {
        // On a full disk the earlier events still make a whole file.
        let ending = if kept == 0 { [OPENING, CLOSING].concat() } else { CLOSING.into() };
        _ = file.set_len(kept).and_then(|()| file.write_all(ending.as_bytes()));
    })
}
