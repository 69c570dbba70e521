//! Tells clgdb's own outputs from other files, so that a slip in a name destroys nothing.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use clgdb_model::finding::Kind;
use strum::IntoEnumIterator;

/// The first line of a profile in the Trace Event format.
pub const TIMELINE_OPENING: &str = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n";
pub const COVERAGE_OPENING: &str = "TN:clgdb\n";
pub const COUNTS_TITLE: &str = "clgdb: counts for ";
/// Of counts in JSON.
pub const COUNTS_OPENING: &str = "{\"version\":1,\"counts\":";
const LONGEST_LINE: u64 = 1 << 20;

/// What an output file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Content {
    Report,
    Log,
    Trace,
    Profile,
    #[strum(to_string = "coverage file")]
    Coverage,
    #[strum(to_string = "table of counts")]
    Counts,
}

impl Content {
    /// Fails if `file` holds something else. An empty file, a pipe or a device has nothing to lose.
    pub fn check(self, file: &Path) -> Result<(), String> {
        check(file, &format!("a {self}"), |line| self.may_begin_with(line))
    }

    /// Fails if `file` holds something that is no output at all.
    pub(super) fn check_any(file: &Path) -> Result<(), String> {
        check(file, "an output", |line| Content::iter().any(|content| content.may_begin_with(line)))
    }

    fn may_begin_with(self, line: &str) -> bool {
        match self {
            Content::Report => {
                after_number(line, "{\"version\":").is_some_and(|rest| rest.starts_with(",\"pid\":"))
            }
            Content::Log => line.starts_with("clgdb: ") || is_finding(line) || is_call(line),
            Content::Coverage => line == COVERAGE_OPENING,
            Content::Counts => line.starts_with(COUNTS_OPENING) || line.starts_with(COUNTS_TITLE),
            Content::Trace => is_call(line),
            Content::Profile => line == TIMELINE_OPENING || line.starts_with("clgdb: profile "),
        }
    }
}

fn check(file: &Path, what: &str, is_own: impl Fn(&str) -> bool) -> Result<(), String> {
    if !file.metadata().is_ok_and(|facts| facts.is_file()) {
        return Ok(());
    }
    let mut line = Vec::new();
    File::open(file)
        .and_then(|opened| BufReader::new(opened.take(LONGEST_LINE)).read_until(b'\n', &mut line))
        .map_err(|error| format!("cannot read {}: {}", file.display(), clgdb_model::text::reason(&error)))?;
    if line.is_empty() || is_own(&String::from_utf8_lossy(&line)) {
        return Ok(());
    }
    Err(format!(
        "{} is not {what} of clgdb's, so it is left as it is; remove it, or choose another name",
        file.display()
    ))
}

/// What follows `start` and a number.
fn after_number<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    let number = line.strip_prefix(start)?;
    Some(number.trim_start_matches(|it: char| it.is_ascii_digit())).filter(|rest| rest.len() < number.len())
}

/// As in `[4242] app.c:26: clFinish(queue=queue#1)`.
fn is_call(line: &str) -> bool {
    let names_call = |word: &str| word.starts_with("cl") && word.contains('(');
    after_number(line, "[").is_some_and(|rest| rest.starts_with("] ") && rest.split(' ').any(names_call))
}

/// As in `app.c:26: error: ... [leak]`.
fn is_finding(line: &str) -> bool {
    let tag = line.trim_end().strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["));
    tag.is_some_and(|(_, tag)| Kind::iter().any(|kind| tag.split(',').next() == Some(kind.into())))
}
