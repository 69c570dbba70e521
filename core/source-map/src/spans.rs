//! Turns claims on the squeezed text into a map of lines and columns.

use std::path::Path;

use clgdb_model::program::{SourceMap, Span};

use super::matching::{Basis, Claim};
use super::squeezed::{Lines, Squeezed};

/// What no claim covers keeps its own line and column, in `copy`.
pub fn source_map(source: &[u8], text: &Squeezed, claims: &[Claim], copy: &Path) -> SourceMap {
    let (lines, mut builder) = (Lines::of(source), Builder::default());
    let (mut index, mut claims) = (0, claims.iter().peekable());
    while index < text.len() {
        let (offset, neighbours) = text.origin(index);
        let place = lines.place(offset);
        while claims.next_if(|claim| claim.text.end <= index).is_some() {}
        let length = match claims.peek() {
            Some(claim) if claim.text.contains(&index) => {
                let is_filling = claim.basis == Basis::Filling;
                let moved = if is_filling { 0 } else { index - claim.text.start };
                let (file_place, file_neighbours) = claim.candidate.place(claim.start + moved);
                builder.add(place, &claim.candidate.file, file_place);
                (claim.text.end - index).min(if is_filling { usize::MAX } else { file_neighbours })
            }
            next => {
                builder.add(place, copy, place);
                next.map_or(usize::MAX, |claim| claim.text.start - index)
            }
        };
        index += length.min(neighbours);
    }
    if builder.spans.is_empty() { SourceMap::whole_file(copy) } else { SourceMap { spans: builder.spans } }
}

#[derive(Default)]
struct Builder {
    spans: Vec<Span>,
    last_line: u32,
}

impl Builder {
    /// Says where the token at a line and column of the text stands in a file.
    fn add(&mut self, (line, column): (u32, u32), file: &Path, (file_line, file_column): (u32, u32)) {
        let column_offset = file_column as i32 - column as i32;
        let is_implied = |span: &Span| {
            (span.file_line + line - span.text_line, span.column_offset) == (file_line, column_offset)
                && span.file == file
        };
        let text_column = if line == self.last_line { column } else { 1 };
        let span = |text_line, file_line| Span {
            text_line,
            text_column,
            file: file.into(),
            file_line,
            column_offset,
        };
        self.last_line = line;
        // Blank lines at the start go with the first token.
        if self.spans.is_empty() {
            self.spans.push(span(1, file_line.saturating_sub(line - 1).max(1)));
        }
        if !self.spans.last().is_some_and(is_implied) {
            self.spans.push(span(line, file_line));
        }
    }
}

/// Adds PyOpenCL's trailer, and numbers the lines as a compiler will after each `#line N`.
pub fn finish(mut map: SourceMap, source: &[u8], has_trailer: bool, copy: &Path) -> SourceMap {
    let lines: Vec<&[u8]> = source.split(|byte| *byte == b'\n').collect();
    if has_trailer {
        let line = lines.len() as u32 + 2;
        map.spans.push(Span {
            text_line: line,
            text_column: 1,
            file: copy.into(),
            file_line: line,
            column_offset: 0,
        });
    }
    let directives =
        lines.iter().zip(2..).filter_map(|(line, next_line)| Some((next_line, line_directive(line)?)));
    // Once a directive names a file, compilers use that name, and the map is no longer asked.
    let mut shift = 0;
    for (next_line, number) in directives.map_while(|(next_line, number)| Some((next_line, number?))) {
        renumber(&mut map, (next_line + shift) as u32, number);
        shift = i64::from(number) - next_line;
    }
    map
}

/// For a `#line` directive: its number, unless it also names a file.
fn line_directive(line: &[u8]) -> Option<Option<u32>> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"line")?;
    Some(str::from_utf8(rest).ok()?.trim().parse().ok().filter(|number| (1..1 << 30).contains(number)))
}

/// Lines from `first` on get the numbers from `number` on, and hide earlier lines that had those.
fn renumber(map: &mut SourceMap, first: u32, number: u32) {
    let split = map.spans.partition_point(|span| (span.text_line, span.text_column) <= (first, 1));
    let Some(holder) = split.checked_sub(1).map(|index| map.spans[index].clone()) else { return };
    let head = Span {
        text_line: first,
        text_column: 1,
        file_line: holder.file_line + first - holder.text_line,
        ..holder
    };
    let moved: Vec<_> = [head].into_iter().chain(map.spans.drain(split..)).collect();
    map.spans.retain(|span| span.text_line < number);
    map.spans
        .extend(moved.into_iter().map(|span| Span { text_line: span.text_line - first + number, ..span }));
}
