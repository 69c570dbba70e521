//! Places in a text. Compilers count bytes from 1, and the protocol counts UTF-16 units from 0.

use tower_lsp_server::ls_types::{Position, Range};

pub fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn width(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

pub fn position_at(text: &str, offset: usize) -> Position {
    let before = &text[..offset];
    Position::new(before.matches('\n').count() as u32, width(before.rsplit('\n').next().unwrap_or_default()))
}

/// The name or the sign at a compiler's line and column. Without a column, the whole line.
pub fn range_at(text: &str, line: u32, column: Option<u32>) -> Range {
    let row = line.saturating_sub(1);
    let content = text.lines().nth(row as usize).unwrap_or_default();
    let (start, end) = match column {
        None => (content.len() - content.trim_start().len(), content.len()),
        Some(column) => {
            let start = content.floor_char_boundary(column.saturating_sub(1) as usize);
            let length = content[start..].find(|it| !is_in_name(it)).unwrap_or(content.len() - start);
            (start, content.ceil_char_boundary(start + length.max(1)))
        }
    };
    Range::new(Position::new(row, width(&content[..start])), Position::new(row, width(&content[..end])))
}

/// A name, and the rest of its line.
pub struct Word<'a> {
    pub before: &'a str,
    pub name: &'a str,
    pub after: &'a str,
}

pub fn word_at(text: &str, position: Position) -> Option<Word<'_>> {
    let line = text.lines().nth(position.line as usize)?;
    let mut units = 0;
    let is_past = |it: char| {
        units += it.len_utf16() as u32;
        units > position.character
    };
    let at = line.find(is_past).unwrap_or(line.len());
    let (before, after) =
        (line[..at].trim_end_matches(is_in_name), line[at..].trim_start_matches(is_in_name));
    let name = &line[before.len()..line.len() - after.len()];
    (!name.is_empty()).then_some(Word { before, name, after })
}

/// The number that a line has now, after edits around it. `None` if the line itself has changed.
pub fn follow(text: &str, line: u32, content: &str) -> Option<u32> {
    let content = content.trim_start_matches('\u{feff}').trim();
    let same = (1_u32..).zip(text.lines()).filter(|(_, now)| now.trim() == content);
    same.map(|(number, _)| number).min_by_key(|number| number.abs_diff(line))
}

/// The names and signs of C code with their offsets, without comments, literals and directives.
pub fn tokens(text: &str) -> Vec<(usize, &str)> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        at += match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            '#' => directive_length(rest),
            '"' | '\'' => literal_length(rest, first),
            _ if first.is_whitespace() => first.len_utf8(),
            _ => {
                let length = rest.find(|it| !is_in_name(it)).unwrap_or(rest.len()).max(first.len_utf8());
                found.push((at, &rest[..length]));
                length
            }
        };
    }
    found
}

fn directive_length(text: &str) -> usize {
    let mut ends = text.match_indices('\n').map(|(end, _)| end);
    ends.find(|end| !text[..*end].trim_end_matches('\r').ends_with('\\')).unwrap_or(text.len())
}

fn literal_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let ends = |it: char| {
        let is_end = !is_escaped && (it == quote || it == '\n');
        is_escaped = !is_escaped && it == '\\';
        is_end
    };
    text[1..].find(ends).map_or(text.len(), |end| end + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_in_bytes_become_utf16_units() {
        let text = "a\r\n/*é😀*/ name;\r\n";
        assert_eq!(range_at(text, 2, Some(12)), Range::new(Position::new(1, 8), Position::new(1, 12)));
        assert_eq!(word_at(text, Position::new(1, 9)).unwrap().name, "name");
        assert_eq!(range_at(text, 1, Some(99)), Range::new(Position::new(0, 1), Position::new(0, 1)));
    }

    #[test]
    fn comments_and_literals_are_no_tokens() {
        let found: Vec<_> = tokens("a /* { */ \"\\\"{\" '}' b; // }").into_iter().map(|it| it.1).collect();
        assert_eq!(found, ["a", "b", ";"]);
    }
}
