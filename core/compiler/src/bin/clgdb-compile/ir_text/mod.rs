//! Reads and edits clang's output as text. LLVM's C API hides most debug information, and what it
//! shows differs between versions; the text does not.

mod interface;
pub mod metadata;
mod places;
pub mod types;

use std::fmt::Write;

use clgdb_kernel_abi::manifest::Declaration;
use clgdb_model::program::{ProgramInterface, SourceMap};
use rustc_hash::FxHashMap;

use metadata::{Metadata, quoted, reference};
use places::Places;

/// The metadata on a variable that holds its [`Declaration`] as JSON.
pub const DECLARATION: &str = "clgdb.declaration";

/// Adds what `text` declares to `interface`. Returns the text made [`plain`], with its debug information
/// in the user's files and a [`DECLARATION`] on each variable.
pub fn prepare(text: &str, map: &SourceMap, interface: &mut ProgramInterface) -> String {
    let metadata = Metadata::parse(text);
    let places = Places { metadata: &metadata, map };
    interface::read(text, &places, interface);

    let mut lines: Vec<String> = Vec::new();
    // Where the function at hand defines each of its slots. It is annotated when its variable is seen.
    let mut slots = FxHashMap::default();
    let mut header = "";
    for line in text.lines() {
        let mut edited = if line.starts_with('!') { places.relocate(line) } else { without_poison(line) };
        if line.starts_with("define ") {
            slots.clear();
            header = line;
        } else if let Some((slot, _)) = line.split_once(" = alloca ") {
            slots.insert(slot.trim_start(), lines.len());
        } else if let Some((slot, variable)) = declared(line) {
            if let Some(at) = slots.remove(slot) {
                annotate(&mut lines[at], variable, &places);
            } else if header.contains(" byval(") {
                // A parameter can carry no metadata, so a stand-in does.
                let mut stand_in =
                    format!("  %clgdb.line.{} = getelementptr i8, ptr {slot}, i64 0", lines.len());
                annotate(&mut stand_in, variable, &places);
                edited.insert_str(0, &stand_in);
            }
        } else if let Some(variable) = global_variable(line, &metadata) {
            annotate(&mut edited, variable, &places);
        }
        lines.push(edited);
    }
    plain(&lines.join("\n"))
}

/// Clang works out `(uint)-1.0f` or `1 / 0` itself, and gets poison, on which the optimiser would build.
fn without_poison(line: &str) -> String {
    if !line.starts_with("  ") || !line.contains(" poison") {
        return line.into();
    }
    // In a shuffle's mask it stands for a lane that nothing reads.
    let mask = line.rfind(", <").filter(|_| line.contains(" shufflevector ")).unwrap_or(line.len());
    line[..mask].replace(" poison", " zeroinitializer") + &line[mask..]
}

/// Removes the promises that a faulty kernel breaks, since the optimiser would build on them, and the
/// attributes that tie a function to one CPU or keep it from being inlined.
pub fn plain(text: &str) -> String {
    const DROPPED: [&str; 12] = [
        " inbounds ",
        " nuw ",
        " nusw ",
        " exact ",
        " fast ",
        " nnan ",
        " ninf ",
        " noundef ",
        " nonnull ",
        " noalias ",
        " spir_kernel ",
        " spir_func ",
    ];
    let mut result = String::with_capacity(text.len());
    for line in text.lines() {
        let describes_intrinsic = || line.contains(" nofree") || line.contains(" nocallback");
        if line.starts_with("  ") || line.starts_with("define ") || line.starts_with("declare ") {
            let drop =
                |line: String, word: &&str| if line.contains(word) { line.replace(word, " ") } else { line };
            // A declaration holds a file's name, which may have any of these words.
            let (code, declaration) = line.split_at(line.find(DECLARATION).unwrap_or(line.len()));
            result += &DROPPED.iter().fold(code.to_owned(), drop);
            result += declaration;
        } else if let Some((group, _)) = line.split_once(" = {")
            && line.starts_with("attributes ")
            && (line.contains("\"target-cpu\"") || !describes_intrinsic())
        {
            _ = write!(result, "{group} = {{ nounwind uwtable \"frame-pointer\"=\"all\" }}");
        } else {
            result += line;
        }
        result.push('\n');
    }
    result
}

/// Whether a unit has local memory, or calls a function whose result or effect depends on the groups.
pub fn sees_groups(text: &str) -> bool {
    const IN_NAMES: [&str; 4] = ["get_local_", "get_enqueued_", "group", "barrier"];
    let mut declarations = text.lines().filter(|line| line.starts_with("declare "));
    text.contains("addrspace(3)") || declarations.any(|line| IN_NAMES.iter().any(|part| line.contains(part)))
}

/// Makes the debug information of each local and program-scope variable describe a pointer to it.
pub fn with_indirect_variables(text: &str) -> String {
    let is_shared = |line: &&str| line.starts_with('@') && is_shared_variable(line);
    let moved: Vec<_> = text.lines().filter(is_shared).filter_map(|line| attachment(line, "dbg")).collect();
    let edit = |line: &str| match line.split_once(" = ").and_then(|(id, _)| reference(id)) {
        Some(id) if moved.contains(&id) => {
            line.replace("!DIExpression()", "!DIExpression(DW_OP_deref)") + "\n"
        }
        _ => format!("{line}\n"),
    };
    text.lines().map(edit).collect()
}

fn is_shared_variable(line: &str) -> bool {
    matches!(variable_space(line), Some("1" | "3"))
}

/// The address space of the global that `line` defines.
pub fn variable_space(line: &str) -> Option<&str> {
    let (head, _) = line.split_once(" global ").into_iter().chain(line.split_once(" constant ")).min()?;
    head.split_once("addrspace(")?.1.split_once(')').map(|(space, _)| space)
}

/// The node that a definition carries as metadata of this kind.
pub fn attachment(line: &str, kind: &str) -> Option<u32> {
    let (_, rest) = line.rsplit_once(&format!(" !{kind} "))?;
    reference(rest.split([' ', ',']).next()?)
}

/// The slot and the variable of a `dbg.declare`, as a call or as a record.
pub fn declared(line: &str) -> Option<(&str, u32)> {
    let (_, rest) = line.split_once("#dbg_declare(").or_else(|| line.split_once("@llvm.dbg.declare("))?;
    let (slot, rest) = rest[rest.rfind('%')?..].split_once(", ")?;
    Some((slot, reference(rest.trim_start_matches("metadata ").split(',').next()?)?))
}

pub fn global_variable(line: &str, metadata: &Metadata) -> Option<u32> {
    let expression = line.starts_with('@').then(|| attachment(line, "dbg"))??;
    reference(metadata.node(expression)?.field("var")?)
}

fn annotate(line: &mut String, variable: u32, places: &Places) {
    let Some(node) = places.metadata.node(variable) else { return };
    let Some(name) = node.text("name") else { return };
    let declaration =
        Declaration { name, ty: types::read(places.metadata, node.field("type")), location: places.of(node) };
    let json = serde_json::to_string(&declaration).expect("a declaration is plain data");
    _ = write!(line, ", !{DECLARATION} !{{!{}}}", quoted(json.as_bytes()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mutated_text_keeps_its_lines() {
        let (sample, map) = (include_str!("sample.ll"), SourceMap::whole_file("/src/k.cl"));
        let read = |text: &str| {
            let mut interface = ProgramInterface::default();
            let prepared = with_indirect_variables(&prepare(text, &map, &mut interface));
            assert!(prepared.lines().count().abs_diff(text.lines().count()) <= 1, "{text}");
            (interface.kernels.len(), crate::probes::insert(text, &[], false).1.sites.len())
        };
        assert!(matches!(read(sample), (1, 1..)));
        // Only clang numbers the nodes, and it makes no type that contains itself.
        let numbers = |text: &str| -> Vec<u32> {
            text.split('!')
                .filter_map(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok())
                .collect()
        };
        let original = numbers(sample);
        let texts =
            clgdb_fuzz::text_mutations(sample, 1000).filter(|text| original.starts_with(&numbers(text)));
        assert!(texts.inspect(|text| _ = read(text)).count() > 100);
    }
}
