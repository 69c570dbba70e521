//! The user's own functions and macros, in a file and in those that it includes.
//!
//! This goes by the words alone, so it works in the middle of an edit, and finds those of every `#if` branch.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tower_lsp_server::ls_types::{Location, Position, Range, Uri};

use crate::document::Document;
use crate::runs::real_path;
use crate::text::{
    Word, defined_macro, directive, extent, included_name, position_at, tokens_and_directives, word_at,
};

const MOST_FILES: usize = 256;

pub struct Definition {
    /// A macro's whole directive, or a function's head.
    pub text: String,
    /// The comment just above it, without its marks.
    pub comment: String,
    /// Absent if the program supplies it, in its options or in text of its own.
    pub location: Option<Location>,
}

/// Where something is defined in a text.
struct Found {
    whole: std::ops::Range<usize>,
    name: usize,
}

pub fn places(document: &Document, position: Position) -> Vec<Location> {
    let at_include = || {
        let name = header_name(document.text.lines().nth(position.line as usize)?)?;
        let file = find_header(name, &document.file, &include_folders(document))?;
        Some(vec![Location::new(Uri::from_file_path(file)?, Range::default())])
    };
    let found = || word_at(&document.text, position).map(|word| of(document, &word));
    at_include().unwrap_or_else(|| found().into_iter().flatten().filter_map(|it| it.location).collect())
}

/// A function counts only where the word is called, since a variable or a member may have its name.
pub fn of(document: &Document, word: &Word) -> Vec<Definition> {
    let is_called = word.after.trim_start().starts_with('(');
    let in_text = |text: &str, uri: Option<&Uri>| -> Vec<Definition> {
        let mut found = macros(text, word.name);
        found.extend(functions(text, word.name).into_iter().filter(|_| is_called));
        let describe = |Found { whole, name }| {
            let range = Range::new(position_at(text, name), position_at(text, name + word.name.len()));
            Definition {
                comment: comment_above(&text[..whole.start]),
                text: text[whole].trim_end().into(),
                location: uri.map(|uri| Location::new(uri.clone(), range)),
            }
        };
        found.into_iter().map(describe).collect()
    };
    let options = document.recipe.unit(&document.file, "").options;
    let mut all = in_text(&as_directives(&options), None);
    all.extend(in_text(document.recipe.prelude(), None));
    all.extend(in_text(&document.text, Some(&document.uri)));
    for (file, text) in headers(document) {
        all.extend(in_text(&text, Uri::from_file_path(file).as_ref()));
    }
    all
}

/// The `-D` options, as the `#define` lines that they stand for. A value in quotes is left as it is written.
fn as_directives(options: &str) -> String {
    let mut is_quoted = false;
    let is_gap = |it: char| {
        is_quoted ^= it == '"';
        it.is_whitespace() && !is_quoted
    };
    let (mut words, mut lines) = (options.split(is_gap).filter(|word| !word.is_empty()), String::new());
    while let Some(word) = words.next() {
        let Some(rest) = word.strip_prefix("-D") else { continue };
        let definition = if rest.is_empty() { words.next().unwrap_or_default() } else { rest };
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        lines += &format!("#define {name} {value}\n");
    }
    lines
}

fn include_folders(document: &Document) -> Vec<PathBuf> {
    clgdb_compiler::include_folders(&document.recipe.unit(&document.file, ""))
}

/// Where a macro makes the name, as in `#include QUOTED(FOLDER/util.h)`, it is the last word with a dot.
fn header_name(line: &str) -> Option<&str> {
    let words = || directive(line, "include").map(|rest| rest.rsplit(['/', '(', ')', ',', ' ']));
    included_name(line).or_else(|| words()?.find(|word| word.contains('.')))
}

fn find_header(name: &str, from: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    let places = from.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
    places.map(|folder| folder.join(name)).find(|file| file.is_file()).map(|file| real_path(&file))
}

/// Each with its text.
fn headers(document: &Document) -> Vec<(PathBuf, String)> {
    let (folders, mut seen) = (include_folders(document), HashSet::from([document.file.clone()]));
    let mut files =
        vec![(document.file.clone(), format!("{}\n{}", document.recipe.prelude(), document.text))];
    let mut next = 0;
    while let Some((from, text)) = files.get(next).filter(|_| files.len() < MOST_FILES) {
        let names = tokens_and_directives(text).into_iter().filter_map(|(_, token)| header_name(token));
        let new = names
            .filter_map(|name| find_header(name, from, &folders))
            .filter(|file| seen.insert(file.clone()));
        let read = |file: PathBuf| {
            Some((file.clone(), String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned()))
        };
        let new: Vec<_> = new.filter_map(read).collect();
        files.extend(new);
        next += 1;
    }
    files.split_off(1)
}

fn macros(text: &str, name: &str) -> Vec<Found> {
    let found = |(start, token): (usize, &str)| {
        let defined = defined_macro(token).filter(|defined| *defined == name)?;
        Some(Found {
            whole: start..start + token.len(),
            name: defined.as_ptr() as usize - text.as_ptr() as usize,
        })
    };
    tokens_and_directives(text).into_iter().filter_map(found).collect()
}

/// Those with a body. Braces are not counted, since the branches of an `#if` may each open one.
fn functions(text: &str, name: &str) -> Vec<Found> {
    let tokens = tokens_and_directives(text);
    let word = |at: usize| tokens.get(at).map_or("", |token| token.1);
    let ends_something = |token: &str| [";", "{", "}"].contains(&token) || token.starts_with('#');
    let found = |at: usize| {
        (word(at) == name && word(at + 1) == "(").then_some(())?;
        let close = at + 1 + extent(&tokens[at + 1..], "(", ")");
        let first = tokens[..at].iter().rposition(|token| ends_something(token.1)).map_or(0, |last| last + 1);
        let is_keyword = ["if", "for", "while", "switch"].contains(&name);
        (first < at && !is_keyword && ["{", "__attribute__"].contains(&word(close + 1))).then_some(())?;
        Some(Found { whole: tokens[first].0..tokens[close].0 + 1, name: tokens[at].0 })
    };
    (0..tokens.len()).filter_map(found).collect()
}

fn comment_above(before: &str) -> String {
    let before = before.trim_end_matches([' ', '\t']);
    let mut lines: Vec<_> =
        match before.trim_end().strip_suffix("*/").filter(|it| before[it.len()..].lines().count() < 2) {
            Some(block) => {
                let inside = block.rsplit_once("/*").map_or("", |(_, inside)| inside);
                inside.lines().rev().map(|line| line.trim().trim_start_matches('*').trim()).collect()
            }
            None => before
                .lines()
                .rev()
                .map_while(|line| Some(line.trim().strip_prefix("//")?.trim_start_matches('/').trim()))
                .collect(),
        };
    lines.reverse();
    lines.join("\n").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutated_source_has_definitions_only_where_it_has_their_name() {
        let sample =
            "/* é\n * b */\n#define f(x) \\\n x\n// c\nstatic int f(int a) { if (f(a)) { return f(1); } }";
        assert_eq!((macros(sample, "f").len(), functions(sample, "f").len()), (1, 1));
        for text in clgdb_fuzz::text_mutations(sample, 3000) {
            for Found { whole, name } in macros(&text, "f").into_iter().chain(functions(&text, "f")) {
                assert!(
                    text[name..].starts_with('f') && comment_above(&text[..whole.start]).len() <= whole.start
                );
            }
        }
    }
}
