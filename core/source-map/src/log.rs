//! Reads drivers' build logs, and puts the user's files and lines into them.

use std::ops::Range;
use std::path::Path;

use clgdb_model::finding::Location;
use clgdb_model::program::SourceMap;

/// What may stand before a place at the start of a line. PoCL puts the severity there.
const LEADS: [&str; 7] = [
    "error: ",
    "fatal error: ",
    "warning: ",
    "note: ",
    "remark: ",
    "In file included from ",
    "                 from ",
];
const ERRORS: [&str; 3] = ["error: ", "fatal error: ", "catastrophic error: "];
const SPELLING: &str = " <Spelling=";

/// The log with each place in the program's own text replaced by the user's file and line.
pub fn rewrite_log(log: &str, map: &SourceMap) -> String {
    let mut rewritten = String::with_capacity(log.len() + log.len() / 4);
    // The line number that a newer clang's excerpt starts with, and what it should be.
    let mut excerpt = None;
    for line in log.split_inclusive('\n') {
        let places = places(line);
        let mut done = 0;
        if let Some(place) = places.first() {
            excerpt = place.in_program(map).map(|location| (format!("{:5} |", place.line), location.line));
        } else if let Some((margin, number)) = excerpt.take().filter(|(margin, _)| line.starts_with(margin)) {
            rewritten += &format!("{number:5} |");
            done = margin.len();
        }
        for (place, location) in places.iter().filter_map(|place| Some((place, place.in_program(map)?))) {
            rewritten += &line[done..place.range.start];
            rewritten += &location.to_string();
            done = place.range.end;
        }
        rewritten += &line[done..];
    }
    rewritten
}

/// The first error of a log as the driver wrote it, if it has one with a place.
pub fn first_error(log: &str, map: &SourceMap) -> Option<(Location, String)> {
    let mut lines = log.lines();
    while let Some(line) = lines.next() {
        let places = places(line);
        let (Some(place), Some(last)) = (places.first(), places.last()) else { continue };
        let after = format!("{} ", line[last.range.end..].trim_start_matches(['>', ':', ' ']));
        let message = match ERRORS.iter().find_map(|severity| after.strip_prefix(severity)) {
            Some(message) => message,
            None if ERRORS.contains(&&line[..place.range.start]) => &after,
            None => continue,
        };
        let Some(location) = place.in_program(map).or_else(|| place.in_header()) else { continue };
        // AMD's older compiler wraps its messages.
        let wrapped = lines.take_while(|next| line.starts_with('"') && is_continuation(next));
        let message = wrapped.fold(message.trim().to_owned(), |message, more| message + " " + more.trim());
        return Some((location, message.trim().into()));
    }
    None
}

fn is_continuation(line: &str) -> bool {
    line.strip_prefix("          ").is_some_and(|rest| !rest.starts_with(' '))
}

struct Place<'a> {
    name: &'a str,
    line: u32,
    column: Option<u32>,
    /// Where all that stands in the log's line.
    range: Range<usize>,
}

impl Place<'_> {
    fn in_program(&self, map: &SourceMap) -> Option<Location> {
        is_program(self.name).then(|| map.locate(self.line, self.column))?
    }

    fn in_header(&self) -> Option<Location> {
        let file = std::path::absolute(self.name).ok().filter(|_| !self.name.starts_with('<'))?;
        Some(Location { file, line: self.line, column: self.column })
    }
}

/// Whether this is the name that some driver gives to the program's own text.
fn is_program(name: &str) -> bool {
    match name {
        // NVIDIA; Oclgrind and Mesa; Apple; others.
        "" | "<kernel>" | "input.cl" | "<program source>" | "<source>" | "<stdin>" => true,
        // Intel numbers its programs.
        _ if name.bytes().all(|byte| byte.is_ascii_digit()) => true,
        _ => is_drivers_copy(Path::new(name)),
    }
}

/// Whether this is a file in which PoCL or AMD's driver keeps a program's text while it compiles.
pub fn is_drivers_copy(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_numbered = |start: &str| {
        let number = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(".cl"));
        let is_digit = |letter: char| matches!(letter, '0'..='9' | 'A'..='F' | 'T' | '_');
        number.is_some_and(|number| number.len() > 2 && number.chars().all(is_digit))
    };
    let is_pocls = name.ends_with(".cl") && (name.starts_with("tempfile_") || name.starts_with("tempfile-"));
    is_pocls || matches!(name, "CompileSource" | "CompileCLSource") || is_numbered("OCL") || is_numbered("t_")
}

/// The place that a line of the log starts with, and perhaps that of the macro behind it.
fn places(line: &str) -> Vec<Place<'_>> {
    let start = LEADS.iter().find(|lead| line.starts_with(**lead)).map_or(0, |lead| lead.len());
    let Some(first) = quoted_place(line).or_else(|| place_at(line, start)) else { return Vec::new() };
    let has_spelling = line[first.range.end..].starts_with(SPELLING);
    let spelling = has_spelling.then(|| place_at(line, first.range.end + SPELLING.len())).flatten();
    [first].into_iter().chain(spelling).collect()
}

/// `NAME:LINE:` or `NAME:LINE:COLUMN:`.
fn place_at(line: &str, start: usize) -> Option<Place<'_>> {
    let text = Some(&line[start..]).filter(|text| !text.starts_with([' ', '\t']))?;
    let (name, (number, rest)) =
        text.match_indices(':').find_map(|(colon, _)| Some((&text[..colon], number(&text[colon + 1..])?)))?;
    let (column, rest) = rest
        .strip_prefix(':')
        .and_then(self::number)
        .map_or((None, rest), |(column, rest)| (Some(column), rest));
    let is_whole = rest.starts_with([':', '>']) || rest.starts_with(SPELLING);
    is_whole.then(|| Place { name, line: number, column, range: start..line.len() - rest.len() })
}

/// `"NAME", line LINE:`.
fn quoted_place(line: &str) -> Option<Place<'_>> {
    let (name, rest) = line.strip_prefix('"')?.split_once("\", line ")?;
    let (number, rest) = number(rest)?;
    Some(Place { name, line: number, column: None, range: 0..line.len() - rest.len() })
}

fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok().filter(|number| *number < 1 << 30)?, rest))
}
