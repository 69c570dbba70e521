//! The metadata nodes in the text of a module.

use std::fmt::Write;

use clgdb_kernel_abi::Unsupported;
use clgdb_model::program::source_text;
use rustc_hash::FxHashMap;

use super::unknown;

/// The number in `!12`.
pub type NodeId = u32;

/// What clang writes for OpenCL C and C++, and the macros that `stepping` adds.
/// Anything else might be a type or a place that would be misread.
const KINDS: &str = "DIBasicType DICompileUnit DICompositeType DIDerivedType DIEnumerator DIExpression DIFile \
    DIGlobalVariable DIGlobalVariableExpression DIImportedEntity DILabel DILexicalBlock DILexicalBlockFile \
    DILocalVariable DILocation DIMacro DIMacroFile DINamespace DISubprogram DISubrange DISubroutineType \
    DITemplateTypeParameter DITemplateValueParameter";
const TAGS: &str = "array_type atomic_type const_type enumeration_type imported_declaration member pointer_type \
    restrict_type structure_type typedef union_type volatile_type class_type friend imported_module inheritance \
    ptr_to_member_type reference_type rvalue_reference_type template_alias unspecified_type variable \
    GNU_template_parameter_pack GNU_template_template_param";
const ENCODINGS: &str =
    "boolean complex_float float lo_user signed signed_char unsigned unsigned_char UTF 128";

/// One line, such as `!7 = !DIFile(filename: "a.cl", directory: "/src")` or `!8 = !{!7, null}`.
pub struct Node<'a> {
    /// `DIFile`; empty for a list.
    pub kind: &'a str,
    pub items: Vec<&'a str>,
    /// The whole line.
    pub line: &'a str,
    /// The line up to the first item.
    head: &'a str,
}

impl<'a> Node<'a> {
    fn parse(line: &'a str) -> Option<Node<'a>> {
        let (head, body) = line.split_at(line.find(['(', '{'])? + 1);
        let kind = &head[head.rfind('!')? + 1..head.len() - 1];
        let body = body.strip_suffix(if kind.is_empty() { '}' } else { ')' })?;
        Some(Node { kind, items: split_items(body), line, head })
    }

    fn is_known(&self, nodes: &FxHashMap<NodeId, Node>) -> bool {
        let is_among = |word: &str, list: &str| list.split(' ').any(|known| known == word);
        let is_known_item = |item: &&str| match item.split_once(": ").filter(|_| !self.kind.is_empty()) {
            Some(("tag", tag)) => is_among(tag.trim_start_matches("DW_TAG_"), TAGS),
            Some(("encoding", encoding)) => is_among(encoding.trim_start_matches("DW_ATE_"), ENCODINGS),
            Some(("line" | "column" | "scopeLine" | "size" | "offset", number)) => {
                number.parse::<u64>().is_ok()
            }
            other => {
                reference(other.map_or(item, |(_, value)| value)).is_none_or(|id| nodes.contains_key(&id))
            }
        };
        (self.kind.is_empty() || is_among(self.kind, KINDS)) && self.items.iter().all(is_known_item)
    }

    /// The node's line, with these items.
    pub fn with_items(&self, items: impl Iterator<Item = impl AsRef<str>>) -> String {
        let items: Vec<_> = items.map(|item| item.as_ref().to_owned()).collect();
        format!("{}{}{}", self.head, items.join(", "), if self.kind.is_empty() { '}' } else { ')' })
    }

    /// The node's line, with new values for those of these fields that it has. A field without a value is removed.
    pub fn with_fields(&self, changes: &[(&str, Option<String>)]) -> String {
        self.with_items(self.items.iter().filter_map(|item| {
            match changes.iter().find(|(name, _)| item.split(':').next() == Some(name)) {
                Some((name, value)) => Some(format!("{name}: {}", value.as_ref()?)),
                None => Some(item.to_string()),
            }
        }))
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

/// Splits at the commas that are outside brackets and strings.
pub fn split_items(body: &str) -> Vec<&str> {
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
    nodes: FxHashMap<NodeId, Node<'a>>,
}

impl<'a> std::ops::Index<NodeId> for Metadata<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[&id]
    }
}

impl<'a> Metadata<'a> {
    /// Every reference in the result leads to a node.
    pub fn parse(text: &'a str) -> Result<Metadata<'a>, Unsupported> {
        let numbered =
            |line| Some(Node::parse(line).zip(Some(defined_by(line)?)).ok_or_else(|| unknown(line)));
        let nodes = text.lines().filter_map(numbered).map(|outcome| outcome.map(|(node, id)| (id, node)));
        let nodes: FxHashMap<_, _> = nodes.collect::<Result<_, _>>()?;
        match nodes.values().find(|node| !node.is_known(&nodes)) {
            Some(node) => Err(unknown(node.line)),
            None => Ok(Metadata { nodes }),
        }
    }

    /// Gives `text`, from which this was parsed, with the new lines that `edit` has for nodes.
    pub fn edit(&self, text: &str, edit: impl Fn(NodeId, &Node) -> Option<String>) -> String {
        let mut result = String::with_capacity(text.len());
        for line in text.lines() {
            result += defined_by(line).and_then(|id| edit(id, &self[id])).as_deref().unwrap_or(line);
            result.push('\n');
        }
        result
    }

    /// Whether `inner` is `scope`, or lies in it.
    pub fn encloses(&self, scope: NodeId, inner: NodeId) -> bool {
        std::iter::successors(Some(inner), |id| reference(self[*id].field("scope")?)).any(|id| id == scope)
    }

    /// The node that a field or an item refers to.
    pub fn follow(&self, value: Option<&str>) -> Option<&Node<'a>> {
        self.nodes.get(&reference(value?)?)
    }

    /// The nodes in the list that a field refers to.
    pub fn list(&self, value: Option<&str>) -> impl Iterator<Item = &Node<'a>> {
        self.follow(value).into_iter().flat_map(|list| &list.items).filter_map(|item| self.follow(Some(item)))
    }

    pub fn all(&self) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.values()
    }
}

fn defined_by(line: &str) -> Option<NodeId> {
    line.starts_with('!').then(|| reference(line.split_once(' ')?.0))?
}

pub fn reference(value: &str) -> Option<NodeId> {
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
        let node = Node::parse(&line).unwrap();
        assert_eq!(
            (node.kind, node.text("filename").unwrap(), node.number("line")),
            ("DIFile", text.into(), Some(4))
        );
    }
}
