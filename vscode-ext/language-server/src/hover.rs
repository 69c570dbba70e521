//! What the editor shows for a name: a built-in function's description, or a struct's layout.

use clgdb_model::program::ProgramInterface;
use clgdb_model::text::{counted, joined};
use clgdb_model::types::{Field, Type};
use tower_lsp_server::ls_types::Position;

use crate::builtins::{self, Builtin};
use crate::document::Document;
use crate::text::{Word, word_at};

const MOST_DECLARATIONS: usize = 8;

/// Markdown.
pub fn at(document: &Document, position: Position) -> Option<String> {
    let word = word_at(&document.text, position)?;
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
    let mut rows =
        format!("`{name}`: {}\n\n| Offset | Size | Field |\n|--:|--:|:--|\n", counted(*size, "byte"));
    let mut end = 0;
    let padding =
        |from: u64, to: u64| (to > from).then(|| format!("| {from} | {} | *padding* |\n", to - from));
    for Field { name, offset, ty } in fields {
        rows.extend(padding(end, *offset));
        rows += &format!("| {offset} | {} | `{ty} {name}` |\n", ty.size());
        end = end.max(offset + ty.size());
    }
    rows.extend(padding(end, *size));
    Some(rows)
}
