//! Moves debug information from the program's text to the user's files.
//!
//! `#line` directives would do it too, but they change `__LINE__`, cannot move a column, and cannot
//! stand inside a comment or a continued line.

use std::path::{Path, PathBuf};

use clgdb_kernel_abi::symbols::KERNEL_BODY;
use clgdb_model::finding::Location;
use clgdb_model::os_text;
use clgdb_model::program::SourceMap;

use super::metadata::{Metadata, Node, quoted};

/// Fields of a node with their new values, as [`Node::with_fields`] takes them.
type Changes = Vec<(&'static str, Option<String>)>;

pub struct Places<'a> {
    pub metadata: &'a Metadata<'a>,
    pub map: &'a SourceMap,
}

impl Places<'_> {
    fn file_of(&self, node: &Node) -> Option<PathBuf> {
        path_of(self.metadata.follow(node.field("file"))?)
    }

    /// Whether the node is in the program's own text, which clang read from standard input.
    fn is_in_text(&self, node: &Node) -> bool {
        let name = self.metadata.follow(node.field("file")).and_then(|file| file.field("filename"));
        name.is_some_and(|name| name.ends_with("<stdin>\"") || name == "\"-\"")
    }

    /// Whether the node comes from one of clang's own headers.
    pub fn is_predefined(&self, node: &Node) -> bool {
        self.file_of(node)
            .is_none_or(|file| file.ends_with("opencl-c-base.h") || file.ends_with("opencl-c.h"))
    }

    /// Where the user sees a node that has a file.
    pub fn of(&self, node: &Node) -> Option<Location> {
        let (line, column) = position(node);
        match self.is_in_text(node) {
            true => self.map.locate(line.max(1), column),
            false => Some(Location { file: self.file_of(node)?, line, column }),
        }
    }

    /// Gives `text` with each node at its place in the user's files.
    pub fn relocate(&self, text: &str) -> String {
        self.metadata.edit(text, |_, node| {
            let moved = if node.kind == "DILocation" { self.moved_location(node) } else { self.moved(node) };
            let mut changes = moved.unwrap_or_default();
            // A debugger would show this name in place of the kernel's.
            if node.text("linkageName").is_some_and(|name| name.starts_with(KERNEL_BODY)) {
                changes.push(("linkageName", None));
            }
            (!changes.is_empty()).then(|| node.with_fields(&changes))
        })
    }

    fn moved(&self, node: &Node) -> Option<Changes> {
        let place = self.is_in_text(node).then(|| self.of(node))??;
        let mut changes = position_changes(node, &place);
        changes.push(("file", Some(file_node(&place.file))));
        if let Some(body) = node.number("scopeLine").and_then(|line| self.map.locate(line as u32, None)) {
            changes.push((
                "scopeLine",
                Some(if body.file == place.file { body.line } else { place.line }.to_string()),
            ));
        }
        Some(changes)
    }

    /// An instruction's place has no file but its scope's, so it gets a new scope where the two differ.
    fn moved_location(&self, node: &Node) -> Option<Changes> {
        let scope = self.metadata.follow(node.field("scope")).filter(|scope| self.is_in_text(scope))?;
        let (line, column) = position(node);
        let place = self.map.locate(line, column)?;
        let mut changes = position_changes(node, &place);
        if self.of(scope)?.file != place.file {
            let (scope, file) = (node.field("scope")?, file_node(&place.file));
            changes.push((
                "scope",
                Some(format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)")),
            ));
        }
        Some(changes)
    }
}

fn position(node: &Node) -> (u32, Option<u32>) {
    (node.number("line").unwrap_or(0) as u32, node.number("column").map(|column| column as u32))
}

fn position_changes(node: &Node, place: &Location) -> Changes {
    let line = (position(node).0 != 0).then(|| ("line", Some(place.line.to_string())));
    let column = place.column.map(|column| ("column", Some(column.min(u16::MAX.into()).to_string())));
    line.into_iter().chain(column).collect()
}

/// The path that a `DIFile` names.
pub fn path_of(file: &Node) -> Option<PathBuf> {
    let path = |field| file.text(field).map(|text| os_text::decode(&text));
    Some(path("directory")?.join(path("filename")?).components().collect())
}

pub fn file_node(path: &Path) -> String {
    let folder = path.parent().filter(|_| path.is_absolute()).unwrap_or(Path::new(""));
    let [path, folder] = [path, folder].map(|path| quoted(path.as_os_str().as_encoded_bytes()));
    format!("!DIFile(filename: {path}, directory: {folder})")
}
