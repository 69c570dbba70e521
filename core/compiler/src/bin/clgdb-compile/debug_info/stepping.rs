//! Adapts the debug metadata of a unit to what a debugger will find in steppable code.

use std::collections::BTreeSet;
use std::path::Path;

use clgdb_compiler::request::DebugAdditions;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Space;
use clgdb_model::os_text;

use super::metadata::{Metadata, Node, quoted, reference};
use super::places::{file_node, path_of};
use super::{DebugInfo, unknown};
use crate::llvm::{Module, Value};

/// Gives a copy of `module`, in which each local and program-scope variable is described as a pointer to it.
///
/// With `for_lldb`, the language is C, and the unit no longer lists the statics that `crate::statics` describes.
pub fn adapted(module: Module, for_lldb: bool, additions: &DebugAdditions) -> Result<Module, Unsupported> {
    let text = module.text();
    let info = DebugInfo::read(module, &text, Metadata::parse(&text)?)?;
    let metadata = &info.metadata;
    let is_moved = |global: &Value| matches!(global.space(), Some(Space::Global | Space::Local));
    let moved = module.globals().into_iter().filter(is_moved);
    let moved: Vec<_> = moved.filter_map(|global| info.attached_to(global)).collect();
    if let Some(odd) = moved.iter().find(|id| metadata[**id].field("expr") != Some("!DIExpression()")) {
        return Err(unknown(metadata[*odd].line));
    }
    let is_static = |item: &str| {
        let variable = reference(item).and_then(|id| metadata.follow(metadata[id].field("var")));
        let scope = variable
            .filter(|it| it.field("name").is_some())
            .and_then(|it| metadata.follow(it.field("scope")));
        scope.is_some_and(|scope| scope.kind == "DISubprogram")
    };
    let edit = |id, node: &Node| match node.kind {
        _ if moved.contains(&id) => {
            Some(node.with_fields(&[("expr", Some("!DIExpression(DW_OP_deref)".into()))]))
        }
        "DICompileUnit" => {
            let is_kept = |item: &&&str| !(for_lldb && item.starts_with("language: "));
            let items = node.items.iter().filter(is_kept).map(|item| item.to_string());
            let language = for_lldb.then(|| "language: DW_LANG_C99".into());
            Some(node.with_items(items.chain(language).chain(macros_field(node, metadata, additions))))
        }
        "DIFile" => {
            let copy = copy_of(&path_of(node)?, additions)?;
            Some(format!("!{id} = {}", file_node(copy)))
        }
        "" if for_lldb => Some(node.with_items(node.items.iter().filter(|item| !is_static(item)))),
        _ => None,
    };
    Module::parse(metadata.edit(&text, edit))
}

fn copy_of<'a>(file: &Path, additions: &'a DebugAdditions) -> Option<&'a Path> {
    let missing = additions.missing_files.iter().filter(|_| !file.is_file());
    let named = missing.filter(|it| file.ends_with(os_text::decode(it.name.trim_start_matches("./"))));
    Some(&named.max_by_key(|it| it.name.len())?.copy)
}

/// Lists the macros as if they were defined before the unit includes each of its files.
fn macros_field(unit: &Node, metadata: &Metadata, additions: &DebugAdditions) -> Option<String> {
    let own_file = unit.field("file").filter(|_| !additions.macros.is_empty())?;
    let macros = additions.macros.iter().map(|it| {
        let [name, body] = [&it.name, &it.body].map(|text| quoted(text.as_bytes()));
        format!("!DIMacro(type: DW_MACINFO_define, line: 1, name: {name}, value: {body})")
    });
    let files = metadata.all().filter_map(|node| node.field("file")).filter(|file| *file != own_file);
    let files: BTreeSet<_> = files.filter(|file| reference(file).is_some()).collect();
    let included =
        files.iter().zip(2..).map(|(file, line)| format!("!DIMacroFile(line: {line}, file: {file})"));
    let nodes: Vec<_> = macros.chain(included).collect();
    Some(format!("macros: !{{!DIMacroFile(file: {own_file}, nodes: !{{{}}})}}", nodes.join(", ")))
}
