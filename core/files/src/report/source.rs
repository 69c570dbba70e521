//! Reads the line of source that a finding points to.

use std::io::{BufRead, BufReader, Read};

use clgdb_model::finding::{Finding, Location};

/// No line is taken from further into a file.
const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// A longer line is a whole program, which no report should repeat.
const MAX_STORED_BYTES: usize = 4096;

/// The line as it is now, without white space at its end.
pub(super) fn line_at(location: &Location) -> Option<Vec<u8>> {
    // Opening a pipe would block.
    let file = location.file.is_file().then(|| std::fs::File::open(&location.file).ok())??;
    let mut lines = BufReader::new(file.take(MAX_SOURCE_BYTES)).split(b'\n');
    let mut line = lines.nth(location.line.checked_sub(1)? as usize)?.ok()?;
    line.truncate(line.trim_ascii_end().len());
    Some(line)
}

/// Each byte that is not UTF-8 becomes one `?`, so that columns stay right.
pub(super) fn text_at(location: &Location) -> Option<String> {
    let piece = |chunk: std::str::Utf8Chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len());
    Some(line_at(location)?.utf8_chunks().map(piece).collect())
}

/// What a finding at `location` has as its `source_line`.
pub fn source_line(location: &Location) -> Option<String> {
    text_at(location).filter(|text| (1..=MAX_STORED_BYTES).contains(&text.len()))
}

/// The line as it was in the run. For a report that lacks it, the line as it is now.
pub(super) fn of(finding: &Finding) -> Option<String> {
    finding.source_line.clone().or_else(|| source_line(finding.location.as_ref()?))
}
