//! The metadata nodes in the text of a module.

use std::fmt::Write;

use clgdb_model::program::source_text;
use rustc_hash::FxHashMap;

/// One line, such as `!7 = !DIFile(filename: "a.cl", directory: "/src")` or `!8 = !{!7, null}`.
pub struct Node<'a> {
    /// `DIFile`; empty for a list.
    pub kind: &'a str,
    pub items: Vec<&'a str>,
}

impl<'a> Node<'a> {
    /// Splits a line into the text up to its first item, and the node.
    pub fn parse(line: &'a str) -> Option<(&'a str, Node<'a>)> {
        let (head, body) = line.split_at(line.find(['(', '{'])? + 1);
        let kind = &head[head.rfind('!')? + 1..head.len() - 1];
        Some((head, Node { kind, items: split_items(body.get(..body.len().checked_sub(1)?)?) }))
    }

    pub fn field(&self, name: &str) -> Option<&'a str> {
        self.items.iter().find_map(|item| item.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.parse().ok()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.field(name).map(unquoted)
    }
}

fn split_items(body: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut in_string) = (Vec::new(), 0, 0, false);
    for (at, byte) in body.bytes().enumerate() {
        match byte {
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth -= 1,
            b',' if depth == 0 => {
                items.push(body[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    items.extend(Some(body[start..].trim()).filter(|last| !last.is_empty()));
    items
}

pub struct Metadata<'a> {
    nodes: FxHashMap<u32, Node<'a>>,
}

impl<'a> Metadata<'a> {
    pub fn parse(text: &'a str) -> Metadata<'a> {
        let numbered = |line: &'a str| Some((reference(line.split_once(' ')?.0)?, Node::parse(line)?.1));
        Metadata { nodes: text.lines().filter_map(numbered).collect() }
    }

    pub fn node(&self, id: u32) -> Option<&Node<'a>> {
        self.nodes.get(&id)
    }

    /// The node that a field or an item refers to.
    pub fn follow(&self, value: Option<&str>) -> Option<&Node<'a>> {
        self.node(reference(value?)?)
    }

    /// The nodes in the list that a field refers to.
    pub fn list(&self, value: Option<&str>) -> impl Iterator<Item = &Node<'a>> {
        self.follow(value).into_iter().flat_map(|list| &list.items).filter_map(|item| self.follow(Some(item)))
    }

    pub fn all(&self) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.values()
    }
}

/// The number in `!12`.
pub fn reference(value: &str) -> Option<u32> {
    value.strip_prefix('!')?.parse().ok()
}

pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for byte in bytes {
        match byte {
            b' '..=b'~' if !b"\"\\".contains(byte) => text.push(char::from(*byte)),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

/// The text of `"a\22b"`, `!"a"` or a bare name.
pub fn unquoted(value: &str) -> String {
    let mut rest = value.trim_start_matches('!').trim_matches('"');
    let mut bytes = Vec::new();
    while let Some((before, after)) = rest.split_once('\\') {
        let code = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(before.bytes().chain([code.unwrap_or(b'\\')]));
        rest = after.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    source_text(&bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_survive_quoting() {
        let text = "é \"a\\b\", (c";
        let line = format!("!3 = distinct !DIFile(filename: {}, line: 4)", quoted(text.as_bytes()));
        let (_, node) = Node::parse(&line).unwrap();
        assert_eq!(
            (node.kind, node.text("filename").unwrap(), node.number("line")),
            ("DIFile", text.into(), Some(4))
        );
    }
}
