//! LLDB lists a function's statics only on request, so for LLDB they are described as its variables.

use std::fmt::Write;

use crate::ir_text::metadata::{Metadata, Node, reference};
use crate::ir_text::{attachment, variable_space};

const DECLARE: &str = "@llvm.dbg.declare(";

/// A `local` or `constant` variable that a function declares. In the IR it is a global.
struct Static<'a> {
    /// The global, with its type: `ptr @name`.
    operand: String,
    /// The `DIGlobalVariableExpression` that ties it to `variable`.
    link: u32,
    is_indirect: bool,
    variable: &'a Node<'a>,
    function: u32,
}

/// Gives finished IR with that change, or `None` if it has no such variable.
pub fn as_variables(text: &str) -> Option<String> {
    let metadata = Metadata::parse(text);
    let functions: Vec<_> = text.lines().filter_map(subprogram).collect();
    let statics = text.lines().filter_map(|line| Static::defined_by(line, &metadata));
    let statics: Vec<_> = statics.filter(|it| functions.contains(&it.function)).collect();
    if statics.is_empty() {
        return None;
    }
    let has_records = text.contains("#dbg_");
    let (mut result, mut entering) = (String::with_capacity(text.len()), None);
    for line in text.lines() {
        if let Some(function) = entering.take_if(|_| line.starts_with(' ')) {
            let own = statics.iter().filter(|it| it.function == function);
            result.extend(own.map(|it| it.declaration(has_records)));
        }
        entering = subprogram(line).or(entering);
        _ = writeln!(result, "{}", unlinked(line, &statics));
    }
    if !has_records && !text.contains(DECLARE) {
        _ = writeln!(result, "declare void {DECLARE}metadata, metadata, metadata)");
    }
    Some(result)
}

fn subprogram(line: &str) -> Option<u32> {
    line.starts_with("define ").then(|| attachment(line, "dbg"))?
}

/// The line without its mentions of the statics: on their globals, and in the unit's list of those.
fn unlinked(line: &str, statics: &[Static]) -> String {
    let is_link = |item: &&str| statics.iter().any(|it| Some(it.link) == reference(item));
    match line.starts_with('!').then(|| Node::parse(line)).flatten() {
        Some((head, Node { kind: "", items })) => {
            let kept: Vec<_> = items.into_iter().filter(|item| !is_link(item)).collect();
            format!("{head}{}}}", kept.join(", "))
        }
        _ => {
            match statics.iter().find(|it| line.starts_with('@') && attachment(line, "dbg") == Some(it.link))
            {
                Some(Static { link, .. }) => line.replace(&format!(", !dbg !{link}"), ""),
                None => line.into(),
            }
        }
    }
}

impl<'a> Static<'a> {
    fn defined_by(line: &str, metadata: &'a Metadata<'a>) -> Option<Static<'a>> {
        let link = line.starts_with('@').then(|| attachment(line, "dbg"))??;
        let expression = metadata.node(link)?;
        let variable = metadata.follow(expression.field("var")).filter(|it| it.field("name").is_some())?;
        let space = variable_space(line).unwrap_or("0");
        Some(Static {
            operand: format!("ptr addrspace({space}) {}", line.split_once(" = ")?.0),
            link,
            is_indirect: expression.field("expr")?.contains("DW_OP_deref"),
            variable,
            function: reference(variable.field("scope")?)?,
        })
    }

    /// The instructions that keep its address in the frame, and describe it there.
    fn declaration(&self, as_record: bool) -> String {
        let Static { operand, link, function, .. } = self;
        let is_kept =
            |item: &&str| ["name: ", "file: ", "line: ", "type: "].iter().any(|it| item.starts_with(it));
        let fields: Vec<_> = self.variable.items.iter().copied().filter(is_kept).collect();
        let slot = format!("%clgdb.static{link}");
        let variable = format!("!DILocalVariable(scope: !{function}, {})", fields.join(", "));
        let way =
            format!("!DIExpression(DW_OP_deref{})", if self.is_indirect { ", DW_OP_deref" } else { "" });
        let place = format!("!DILocation(line: 0, scope: !{function})");
        let declare = match as_record {
            true => format!("#dbg_declare(ptr {slot}, {variable}, {way}, {place})"),
            false => format!(
                "call void {DECLARE}metadata ptr {slot}, metadata {variable}, metadata {way}), !dbg {place}"
            ),
        };
        format!("  {slot} = alloca ptr\n  store {operand}, ptr {slot}\n  {declare}\n")
    }
}
