//! Inline assembly, written back as the source had it.

use clgdb_model::program::source_bytes;
use clgdb_model::quirks::Quirk;

use super::Writer;
use super::constants::string_literal;
use crate::debug_info::metadata::unquoted;
use crate::llvm::{Type, Value};

/// The instructions of PTX that access memory.
const ACCESSING: [&str; 16] = [
    "ld", "ldu", "st", "atom", "red", "cp", "ldmatrix", "stmatrix", "wmma", "wgmma", "mbarrier", "multimem",
    "tex", "tld4", "suld", "sust",
];

/// Turns LLVM's way to name operands back into GCC's.
fn template(code: &str) -> Option<String> {
    let (mut text, mut rest) = (String::new(), code);
    while let Some((before, after)) = rest.split_once('$') {
        text += &before.replace('%', "%%");
        let (meaning, after) = match after.split_at_checked(1)? {
            ("$", after) => ("$".into(), after),
            ("(", after) => ("{".into(), after),
            ("|", after) => ("|".into(), after),
            (")", after) => ("}".into(), after),
            ("{", after) => match after.split_once('}')? {
                (":uid", after) => ("%=".into(), after),
                (inside, after) => {
                    let (number, modifier) = inside.split_once(':').unwrap_or((inside, ""));
                    (format!("%{modifier}{number}"), after)
                }
            },
            _ => ("%".into(), after),
        };
        (text, rest) = (text + &meaning, after);
    }
    Some(text + &rest.replace('%', "%%"))
}

fn accesses_memory(code: &str) -> bool {
    let mut words = code.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter));
    words.any(|word| word.split_once('.').is_some_and(|(opcode, _)| ACCESSING.contains(&opcode)))
}

impl Writer<'_> {
    pub(super) fn assembly(&mut self, call: Value, assembly: Value) {
        let text = assembly.text();
        let [head, code, _, constraints, _] = text.split('"').collect::<Vec<_>>()[..] else {
            return self.give_up("its inline assembly has an unknown form");
        };
        let (code, constraints) = (unquoted(&format!("\"{code}\"")), unquoted(&format!("\"{constraints}\"")));
        let Some(template) = template(&code).filter(|_| !constraints.contains(['*', '^', '|'])) else {
            return self.give_up("its inline assembly has an operand in memory, or one of an unknown kind");
        };
        let result = if call.ty() == Type::void() { String::new() } else { self.result(call) };
        let (mut outputs, mut inputs, mut clobbers) = (Vec::new(), Vec::new(), Vec::new());
        for constraint in constraints.split(',').filter(|constraint| !constraint.is_empty()) {
            let quoted = |text: &str| string_literal(text.as_bytes());
            if let Some(clobbered) = constraint.strip_prefix('~') {
                clobbers.push(quoted(clobbered.trim_matches(['{', '}'])));
            } else if constraint.starts_with('=') {
                let member =
                    if call.ty().is_aggregate() { format!(".m{}", outputs.len()) } else { String::new() };
                outputs.push(format!("{}({result}{member})", quoted(constraint)));
            } else {
                inputs.push(format!(
                    "{}({})",
                    quoted(constraint),
                    self.text(call.operand(inputs.len() as u32))
                ));
            }
        }
        let is_ptx = self.has_quirk(Quirk::TakesPtx);
        let may_access = if is_ptx { accesses_memory(&code) } else { constraints.contains("{memory}") };
        if !code.trim().is_empty() && (may_access || call.arguments().iter().any(|it| it.space().is_some())) {
            self.note_gap(call, "inline assembly that may access memory".into());
        }
        let volatile = if head.contains("sideeffect") { " volatile" } else { "" };
        let (template, lists) = (
            string_literal(&source_bytes(&template)),
            [outputs, inputs, clobbers].map(|list| list.join(", ")),
        );
        self.line(format!("__asm__{volatile}({template} : {});", lists.join(" : ")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_are_named_as_in_the_source() {
        assert_eq!(
            template("mov $0, %clock; $$ $( ${1:w} L${:uid} $)").unwrap(),
            "mov %0, %%clock; $ { %w1 L%= }"
        );
    }

    #[test]
    fn only_some_instructions_access_memory() {
        assert!(accesses_memory("{ .reg .pred p; @p red.global.add.f32 [%0], %1; }"));
        assert!(!accesses_memory("{ .reg .pred p; prmt.b32 %0, %1, %2, %3; }"));
    }
}
