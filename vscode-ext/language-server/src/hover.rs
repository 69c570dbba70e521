//! What the editor shows for a name: its definition, a built-in function's description, or a struct's layout.

use clgdb_model::program::ProgramInterface;
use clgdb_model::text::{counted, joined};
use clgdb_model::types::{Field, Type};
use tower_lsp_server::ls_types::Position;

use crate::builtins::{self, Builtin};
use crate::definitions::{self, Definition};
use crate::document::Document;
use crate::text::{Word, word_at};

const MOST_DECLARATIONS: usize = 8;

/// Markdown.
pub fn at(document: &Document, position: Position) -> Option<String> {
    let word = word_at(&document.text, position)?;
    let own = definitions::of(document, &word);
    if !own.is_empty() {
        return Some(joined(own.iter().take(MOST_DECLARATIONS).map(definition), "\n\n---\n\n"));
    }
    if word.after.trim_start().starts_with('(')
        && let Some(builtin) = builtins::find(word.name)
    {
        return Some(function(builtin));
    }
    if let Some(interface) = document.interface() {
        return layout(named_type(interface, &word)?);
    }
    let earlier = layout(named_type(document.earlier_interface()?, &word)?)?;
    Some(earlier + "\n\nThis is from the last version of the file that compiled.")
}

fn definition(Definition { text, comment, location }: &Definition) -> String {
    // The user's text stays text: the fence is longer than any in the code, and the comment is escaped.
    let fence = "`".repeat(3 + text.matches('`').count());
    let escape = |it: char| if it.is_ascii_punctuation() { format!("\\{it}") } else { it.into() };
    let origin = if location.is_none() { "The program supplies this.\n\n" } else { "" };
    format!("{fence}opencl\n{text}\n{fence}\n{origin}{}", comment.chars().map(escape).collect::<String>())
}

fn function(Builtin { declarations, description }: &Builtin) -> String {
    let mut shown = joined(declarations.iter().take(MOST_DECLARATIONS), "\n");
    if declarations.len() > MOST_DECLARATIONS {
        shown += &format!("\n// and {} more", declarations.len() - MOST_DECLARATIONS);
    }
    format!("```opencl\n{shown}\n```\n{}", description.replace('*', "\\*").replace('<', "\\<"))
}

fn named_type<'a>(interface: &'a ProgramInterface, word: &Word) -> Option<&'a Type> {
    match word.before.split(|it: char| !it.is_alphanumeric()).rfind(|it| !it.is_empty()) {
        Some(tag @ ("struct" | "union")) => interface.types.get(&format!("{tag} {}", word.name)),
        _ => interface.types.get(word.name),
    }
}

fn layout(ty: &Type) -> Option<String> {
    let Type::Struct { name, size, fields } = ty else { return None };
    let row = |offset: u64, size: u64, text: &str| format!("{offset:>6}  {size:>4}  {text}\n");
    let padding = |from: u64, to: u64| (to > from).then(|| row(from, to - from, "// padding"));
    let (mut rows, mut end) = (String::new(), 0);
    for Field { name, offset, ty } in fields {
        rows.extend(padding(end, *offset));
        rows += &row(*offset, ty.size(), &format!("{ty} {name}"));
        end = end.max(offset + ty.size());
    }
    rows.extend(padding(end, *size));
    Some(format!("`{name}` has {}\n```opencl\noffset  size\n{rows}```", counted(*size, "byte")))
}
