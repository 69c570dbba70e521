//! Adapts the debug metadata of a unit to what a debugger will find in steppable code.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Space;

use super::metadata::{Metadata, Node, reference};
use super::{DebugInfo, unknown};
use crate::llvm::{Module, Value};

/// Gives a copy of `module`, in which each local and program-scope variable is described as a pointer to it.
///
/// With `for_lldb`, the language is C, and the unit no longer lists the statics that `crate::statics` describes.
pub fn adapted(module: Module, for_lldb: bool) -> Result<Module, Unsupported> {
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
        "DICompileUnit" if for_lldb => Some(node.with_fields(&[("language", Some("DW_LANG_C99".into()))])),
        "" if for_lldb => Some(node.with_items(node.items.iter().filter(|item| !is_static(item)))),
        _ => None,
    };
    Module::parse(metadata.edit(&text, edit))
}
