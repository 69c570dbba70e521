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

/// The access or the call at a finding's column, such as all of `out[i + 1].x`. For a store, the column is that
/// of its `=`. Anywhere else this is the code of the whole line.
pub fn access_at(text: &str, line: u32, column: Option<u32>) -> Range {
    let row = line.saturating_sub(1);
    let content = text.lines().nth(row as usize).unwrap_or_default();
    let tokens = tokens(content);
    let end_of = |token: usize| tokens[token].0 + tokens[token].1.len();
    let is_there = |&(start, end): &(usize, usize)| {
        let (at, after) = (column.unwrap_or(0).saturating_sub(1) as usize, &content[end_of(end)..]);
        let operator = after.trim_start();
        let is_store = operator.trim_start_matches(|it| "+-*/%&|^<>".contains(it)).starts_with('=');
        (tokens[start].0..end_of(end)).contains(&at) || (is_store && at == content.len() - operator.len())
    };
    let accesses = (0..tokens.len()).filter_map(|start| Some((start, end_of_access(&tokens, start)?)));
    // The innermost, and without the part of it that is only a name.
    let found = accesses.filter(|(start, end)| column.is_some() && start < end).rfind(is_there);
    let (start, end) = match found.or(tokens.len().checked_sub(1).map(|last| (0, last))) {
        Some((first, last)) => (tokens[first].0, end_of(last)),
        None => return range_at(text, line, None),
    };
    Range::new(Position::new(row, width(&content[..start])), Position::new(row, width(&content[..end])))
}

/// The last token of a name with its subscripts, arguments and members, if one starts at `start`.
fn end_of_access(tokens: &[(usize, &str)], start: usize) -> Option<usize> {
    let word = |at: usize| tokens.get(at).map_or("", |token| token.1);
    let is_name = |at: usize| word(at).starts_with(|it: char| it.is_alphabetic() || it == '_');
    let is_member = start > 0
        && (word(start - 1) == "." || (start > 1 && [word(start - 2), word(start - 1)] == ["-", ">"]));
    let is_keyword = ["if", "for", "while", "switch", "return"].contains(&word(start));
    (is_name(start) && !is_member && !is_keyword).then_some(())?;
    let mut end = start;
    loop {
        end += match (word(end + 1), word(end + 2)) {
            ("[", _) => 1 + extent(&tokens[end + 1..], "[", "]"),
            ("(", _) => 1 + extent(&tokens[end + 1..], "(", ")"),
            (".", _) if is_name(end + 2) => 2,
            ("-", ">") if is_name(end + 3) => 3,
            _ => return Some(end.min(tokens.len() - 1)),
        };
    }
}

/// The index of the bracket that closes the first token, or the length if none does.
pub fn extent(tokens: &[(usize, &str)], open: &str, close: &str) -> usize {
    let mut depth = 0;
    let closes = |(_, token): &(usize, &str)| {
        depth += i32::from(*token == open) - i32::from(*token == close);
        depth == 0
    };
    tokens.iter().position(closes).unwrap_or(tokens.len())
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
    let mut found = tokens_and_directives(text);
    found.retain(|(_, token)| !token.starts_with('#'));
    found
}

/// A directive is one token, with the lines that continue it.
pub fn tokens_and_directives(text: &str) -> Vec<(usize, &str)> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        at += match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            '#' => {
                found.push((at, &rest[..directive_length(rest)]));
                directive_length(rest)
            }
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

/// What follows `#name`, if the line is that directive.
pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim_start())
}

pub fn defined_macro(line: &str) -> Option<&str> {
    directive(line, "define")?.split(|it| !is_in_name(it)).next()
}

pub fn included_name(line: &str) -> Option<&str> {
    directive(line, "include")?.split(['"', '<', '>']).nth(1)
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
    fn a_finding_underlines_its_whole_access() {
        let line = "  if (a[i].x) p->b[c[0]] += f(*q); // d[1]";
        let underlined = |column| {
            let range = access_at(line, 1, Some(column));
            &line[range.start.character as usize..range.end.character as usize]
        };
        let code = "if (a[i].x) p->b[c[0]] += f(*q);";
        assert_eq!(
            [7, 12, 20, 26, 29, 3].map(underlined),
            ["a[i].x", "a[i].x", "c[0]", "p->b[c[0]]", "f(*q)", code]
        );
        for text in clgdb_fuzz::text_mutations(line, 3000) {
            assert!(access_at(&text, 1, Some(20)).end.character as usize <= text.len(), "{text}");
        }
    }

    #[test]
    fn comments_and_literals_are_no_tokens() {
        let found: Vec<_> = tokens("a /* { */ \"\\\"{\" '}' b; // }").into_iter().map(|it| it.1).collect();
        assert_eq!(found, ["a", "b", ";"]);
    }
}
