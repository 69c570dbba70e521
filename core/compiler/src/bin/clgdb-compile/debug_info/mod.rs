//! A module's debug information, which is the one part of the IR that is handled as text.
//!
//! LLVM's C API cannot change a node of debug metadata, and does not show a node's tag or encoding. In some
//! versions it cannot read a debug record either. Code is never changed here. Text in a form that these modules
//! do not know is refused with [`Cause::UnknownIr`].

pub mod listing;
pub mod metadata;
pub mod places;
pub mod stepping;
pub mod types;

use clgdb_kernel_abi::{Cause, Unsupported};
use rustc_hash::FxHashMap;

use crate::llvm::{Module, Value};
use listing::{Function, Listing};
use metadata::{Metadata, Node, NodeId, unquoted};

/// `what` is the piece of IR, or says what is odd about it.
pub fn unknown(what: &str) -> Unsupported {
    let what: String = what.trim().chars().take(200).collect();
    Unsupported::because(Cause::UnknownIr, format!("the engine does not know this form of LLVM's IR: {what}"))
}

/// The metadata nodes of a module, and the values that they describe.
pub struct DebugInfo<'a> {
    pub metadata: Metadata<'a>,
    attached: FxHashMap<Value, NodeId>,
    declares: FxHashMap<Value, Vec<Declare>>,
}

/// A `dbg.declare`, which is a call or a debug record.
#[derive(Clone, Copy)]
pub struct Declare {
    /// The variable's address: an `alloca` or a parameter, as a rule.
    pub slot: Value,
    /// The `DILocalVariable`.
    pub variable: NodeId,
}

impl<'a> DebugInfo<'a> {
    /// `text` has the same code as `module`, and `metadata` is that of `text`.
    pub fn read(module: Module, text: &'a str, metadata: Metadata<'a>) -> Result<DebugInfo<'a>, Unsupported> {
        let listing = Listing::parse(text, &metadata)?;
        let mut info = DebugInfo { metadata, attached: FxHashMap::default(), declares: FxHashMap::default() };
        let described = module.globals().into_iter().filter(|global| global.has_global_metadata("dbg"));
        info.attached.extend(paired(described.collect(), listing.globals, "globals")?);
        for (function, listed) in paired(module.definitions(), listing.functions, "functions")? {
            info.add_function(function, listed)?;
        }
        Ok(info)
    }

    fn add_function(&mut self, function: Value, listed: Function<'_>) -> Result<(), Unsupported> {
        self.attached.extend(listed.subprogram.map(|node| (function, node)));
        let instructions: Vec<_> =
            paired(function.instructions(), listed.instructions, "instructions")?.collect();
        // The text numbers the parameters that have no name.
        let (numbered, named): (Vec<_>, Vec<_>) =
            function.parameters().into_iter().partition(|parameter| parameter.name().is_empty());
        let mut values: FxHashMap<String, Value> =
            named.into_iter().map(|value| (value.name(), value)).collect();
        values.extend(numbered.into_iter().enumerate().map(|(number, value)| (number.to_string(), value)));
        values
            .extend(instructions.iter().filter_map(|(value, listed)| Some((unquoted(listed.name?), *value))));
        for (instruction, listed) in instructions {
            self.attached.extend(listed.location.map(|node| (instruction, node)));
            for (name, variable) in listed.declares {
                let slot = *values
                    .get(&unquoted(name))
                    .ok_or_else(|| unknown(&format!("%{name} is not defined")))?;
                self.declares.entry(instruction).or_default().push(Declare { slot, variable });
            }
        }
        Ok(())
    }

    /// A function's `DISubprogram`, an instruction's `DILocation`, or a global's `DIGlobalVariableExpression`.
    pub fn attached_to(&self, value: Value) -> Option<NodeId> {
        self.attached.get(&value).copied()
    }

    /// The `DIGlobalVariable` of a global.
    pub fn variable_of(&self, global: Value) -> Option<&Node<'a>> {
        self.metadata.follow(self.metadata[self.attached_to(global)?].field("var"))
    }

    /// The variables that are declared between the instruction before this one and this one.
    pub fn declared_at(&self, instruction: Value) -> &[Declare] {
        self.declares.get(&instruction).map_or(&[], Vec::as_slice)
    }
}

/// Pairs what the API lists with what the text lists, which both have in one order.
fn paired<T>(
    values: Vec<Value>,
    listed: Vec<T>,
    what: &str,
) -> Result<impl Iterator<Item = (Value, T)>, Unsupported> {
    match values.len() == listed.len() {
        true => Ok(values.into_iter().zip(listed)),
        false => Err(unknown(&format!("its text shows {} of {} {what}", listed.len(), values.len()))),
    }
}

#[cfg(test)]
mod tests {
    use clgdb_model::program::SourceMap;

    use super::places::Places;
    use super::*;

    const SAMPLE: &str = include_str!("sample.ll");

    /// Does all that needs no LLVM. Gives the edited text.
    fn read_and_edit(text: &str) -> Result<String, Unsupported> {
        let metadata = Metadata::parse(text)?;
        Listing::parse(text, &metadata)?;
        metadata.all().for_each(|node| _ = types::of_node(&metadata, node));
        Ok(Places { metadata: &metadata, map: &SourceMap::whole_file("/src/k.cl") }.relocate(text))
    }

    #[test]
    fn only_metadata_is_edited() {
        let code = |text: &str| text.lines().filter(|line| !line.starts_with('!')).collect::<String>();
        let edited = read_and_edit(SAMPLE).unwrap();
        assert!(edited.contains("/src/k.cl"));
        assert_eq!(code(&edited), code(SAMPLE));
    }

    #[test]
    fn unknown_forms_are_refused() {
        for (known, new) in [
            ("!DISubrange(count: 3)", "!DINovelty(count: 3)"),
            ("!DISubrange(count: 3)", "!DISubrange[count: 3]"),
            ("DW_TAG_const_type", "DW_TAG_novel_type"),
            ("DW_ATE_float", "DW_ATE_decimal_float"),
            ("baseType: !24", "baseType: !2400"),
            ("line: 184", "line: !26"),
            ("  ret void", "    #dbg_novel(ptr %i, !56)\n  ret void"),
            ("metadata ptr %i,", "metadata !DIArgList(),"),
            ("metadata !56,", "metadata !57,"),
            ("ret void, !dbg !76", "ret void, !dbg !DILocation(line: 3, scope: !7)"),
            ("for.end: ", "novelty "),
        ] {
            assert!(SAMPLE.contains(known), "{known}");
            let refusal = read_and_edit(&SAMPLE.replace(known, new)).expect_err(new);
            assert_eq!(refusal.cause, Cause::UnknownIr, "{new}");
        }
    }

    #[test]
    fn mutated_text_keeps_its_lines() {
        // Only clang numbers the nodes, and it makes no type that contains itself.
        let numbers = |text: &str| -> Vec<u32> {
            text.split('!')
                .filter_map(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok())
                .collect()
        };
        let check = |text: &String| match read_and_edit(text) {
            Ok(edited) => assert_eq!(edited.lines().count(), text.lines().count(), "{text}"),
            Err(refusal) => assert_eq!(refusal.cause, Cause::UnknownIr),
        };
        let original = numbers(SAMPLE);
        let texts =
            clgdb_fuzz::text_mutations(SAMPLE, 1000).filter(|text| original.starts_with(&numbers(text)));
        assert!(texts.inspect(check).count() > 100);
    }
}
