//! A file's kernels, as symbols and as lenses that start the debugger.

use clgdb_model::program::KernelSignature;
use clgdb_model::text::joined;
use serde_json::json;
use tower_lsp_server::ls_types::{CodeLens, Command, DocumentSymbol, Range, SymbolKind};

use crate::document::Document;
use crate::text::{extent, position_at, range_at, tokens};

/// The editor carries it out.
const DEBUG_COMMAND: &str = "clgdb.debugKernel";

struct Kernel {
    name: String,
    /// Absent while the file does not compile.
    parameters: Option<String>,
    name_range: Range,
    range: Range,
}

fn kernels(document: &Document) -> Vec<Kernel> {
    let written = written_kernels(&document.text);
    let Some(interface) = document.interface() else { return written };
    let compiled = |signature: &KernelSignature| {
        let line = signature.location.as_ref().filter(|at| at.file == document.file)?.line;
        let same =
            written.iter().find(|it| it.name == signature.name && it.name_range.start.line + 1 == line);
        // Otherwise a macro has made it.
        let whole_line = range_at(&document.text, line, None);
        let (name_range, range) = same.map_or((whole_line, whole_line), |it| (it.name_range, it.range));
        Some(Kernel {
            name: signature.name.clone(),
            parameters: Some(parameters(signature)),
            name_range,
            range,
        })
    };
    interface.kernels.iter().filter_map(compiled).collect()
}

fn parameters(signature: &KernelSignature) -> String {
    let declared = signature.parameters.iter().map(|it| format!("{} {}", it.type_name, it.name));
    format!("({})", joined(declared, ", ").replace("* ", "*"))
}

/// Goes by the words alone, so it works in the middle of an edit.
fn written_kernels(text: &str) -> Vec<Kernel> {
    let tokens = tokens(text);
    let definition = |rest: &[(usize, &str)]| {
        let body =
            rest.iter().position(|(_, token)| ["{", ";"].contains(token)).filter(|at| rest[*at].1 == "{")?;
        let (start, name) = name_in(&rest[..body])?;
        let end = rest.get(body + extent(&rest[body..], "{", "}")).map_or(text.len(), |(at, _)| at + 1);
        let range = |from, to| Range::new(position_at(text, from), position_at(text, to));
        let name_range = range(start, start + name.len());
        Some(Kernel { name: name.into(), parameters: None, name_range, range: range(rest[0].0, end) })
    };
    let starts = (0..tokens.len()).filter(|at| ["kernel", "__kernel"].contains(&tokens[*at].1));
    starts.filter_map(|at| definition(&tokens[at..])).collect()
}

/// The name before the first parenthesis that is no attribute's.
fn name_in<'a>(mut head: &[(usize, &'a str)]) -> Option<(usize, &'a str)> {
    loop {
        let open = head.iter().position(|(_, token)| *token == "(")?;
        match head[open.checked_sub(1)?] {
            (_, "__attribute__") => head = head.get(open + extent(&head[open..], "(", ")") + 1..)?,
            name => return Some(name),
        }
    }
}

pub fn symbols(document: &Document) -> Vec<DocumentSymbol> {
    #[expect(deprecated, reason = "the type has no default for that field")]
    let symbol = |Kernel { name, parameters, name_range, range }| DocumentSymbol {
        name,
        detail: parameters,
        kind: SymbolKind::FUNCTION,
        range,
        selection_range: name_range,
        tags: None,
        deprecated: None,
        children: None,
    };
    kernels(document).into_iter().map(symbol).collect()
}

pub fn lenses(document: &Document) -> Vec<CodeLens> {
    let lens = |kernel: Kernel| {
        let argument =
            json!({"kernel": kernel.name, "uri": document.uri, "lastRun": document.recipe.command});
        let command = Command::new("Debug this kernel".into(), DEBUG_COMMAND.into(), Some(vec![argument]));
        CodeLens {
            range: Range::new(kernel.range.start, kernel.range.start),
            command: Some(command),
            data: None,
        }
    };
    kernels(document).into_iter().map(lens).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutated_source_has_only_kernels_that_it_names() {
        let sample = "#define A \\\n 1\n/* é */ __kernel __attribute__((x(1))) void f(int a) { '}'; \"{\"; } // c\nkernel void g();";
        assert_eq!(written_kernels(sample)[0].name, "f");
        for text in clgdb_fuzz::text_mutations(sample, 5000) {
            assert!(written_kernels(&text).iter().all(|kernel| text.contains(&kernel.name)));
        }
    }
}
