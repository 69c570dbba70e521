//! A pointer is four plain values, most of which the driver's compiler folds away.

use std::iter::successors;

use super::Writer;
use super::types::byte_pointer;
use crate::device::analysis::addresses::source_of;
use crate::device::analysis::pointers::{Displacement, cast_source, variable_type};
use crate::llvm::{Op, Value};

/// C expressions. A pointer whose object has not been found is its own base, and the other three are 0.
#[derive(Clone)]
pub struct Pointer {
    /// The start of its object.
    pub base: String,
    pub offset: String,
    pub size: String,
    /// The word that `prelude.cl` describes.
    pub object: String,
}

impl Pointer {
    /// The pointer that is held in variables whose names start so.
    pub fn named(name: &str) -> Pointer {
        let [base, offset, size, object] =
            ["base", "offset", "size", "object"].map(|part| format!("{name}_{part}"));
        Pointer { base, offset, size, object }
    }

    fn unknown(base: String) -> Pointer {
        Pointer { base, offset: "0".into(), size: "0".into(), object: "0".into() }
    }

    pub fn address(&self) -> String {
        if self.offset == "0" { self.base.clone() } else { format!("({} + {})", self.base, self.offset) }
    }

    pub fn parts(self) -> [String; 4] {
        [self.offset, self.base, self.size, self.object]
    }

    /// The types of the [`parts`](Self::parts) of `pointer`.
    pub fn part_types(pointer: Value) -> [String; 4] {
        ["long".into(), byte_pointer(pointer.space()), "ulong".into(), "uint".into()]
    }

    pub fn moved(&self, bytes: &str) -> Pointer {
        let offset = match (self.offset.as_str(), bytes) {
            (only, "0") | ("0", only) => only.into(),
            (offset, _) => format!("({offset} + {bytes})"),
        };
        Pointer { offset, ..self.clone() }
    }

    fn cast(self, from: Value, to: Value) -> Pointer {
        match from.space() == to.space() {
            true => self,
            false => Pointer { base: format!("(({}){})", byte_pointer(to.space()), self.base), ..self },
        }
    }
}

impl Writer<'_> {
    pub(super) fn pointer(&mut self, value: Value) -> Pointer {
        // Clang makes a null pointer by a cast from a space that the device may lack.
        if successors(Some(value), |it| cast_source(*it)).any(Value::is_zero) {
            return Pointer::unknown(self.zero(value.ty()));
        }
        if let Some(source) = cast_source(value) {
            // Clang takes a null pointer through the generic space, even in a language that lacks it.
            return match source.is_zero() {
                true => Pointer::unknown(self.zero(value.ty())),
                false => self.pointer(source).cast(source, value),
            };
        }
        match value.op() {
            _ if variable_type(value).is_some() => self.variable(value),
            _ if value.parameter_of().is_some() => Pointer::named(&self.name(value)),
            Op::Gep => {
                let (parent, displacement) = (self.pointer(value.operand(0)), Displacement::of(value));
                match value.is_instruction() && !displacement.terms.is_empty() {
                    true => Pointer { offset: self.name(value), ..parent },
                    false => parent.moved(&self.displacement(&displacement)),
                }
            }
            Op::Phi | Op::Select if value.is_instruction() => {
                let own = Pointer::named(&self.name(value));
                match self.analysis.pointers.facts(value).root {
                    Some(root) => Pointer { offset: own.offset, ..self.pointer(root).cast(root, value) },
                    None => own,
                }
            }
            _ if value.is_instruction() => {
                let name = self.name(value);
                match source_of(value) {
                    Some(source) => Pointer { offset: Pointer::named(&name).offset, ..self.pointer(source) },
                    None if self.is_searched(value) => Pointer::named(&name),
                    None => Pointer::unknown(name),
                }
            }
            _ if value.is_constant_expression() => Pointer::unknown(format!("({})", self.expression(value))),
            _ if value.is_undefined() => Pointer::unknown(self.zero(value.ty())),
            _ => Pointer::unknown(self.refuse("it takes the address of a function")),
        }
    }

    pub(super) fn displacement(&mut self, displacement: &Displacement) -> String {
        let term = |(index, stride): &(Value, u64)| format!("{} * {stride}l", self.text(*index));
        let mut terms: Vec<_> = displacement.terms.iter().map(term).collect();
        terms.extend((displacement.constant != 0).then(|| format!("{}l", displacement.constant)));
        if terms.is_empty() { "0".into() } else { terms.join(" + ") }
    }

    /// The types and the names of the variables that hold a phi or a select, and their values if it picks `choice`.
    pub(super) fn chosen_parts(&mut self, chooser: Value, choice: Value) -> Vec<[String; 3]> {
        let pointers = &self.analysis.pointers;
        if pointers.is_handle(choice) {
            self.give_up("it chooses between images or samplers");
        }
        if !pointers.is_pointer(choice) {
            return vec![[self.type_name(chooser.ty()), self.name(chooser), self.text(choice)]];
        }
        let count = if pointers.facts(chooser).root.is_some() { 1 } else { 4 };
        let (names, values) = (self.pointer(chooser).parts(), self.pointer(choice).parts());
        let parts = Pointer::part_types(chooser).into_iter().zip(names).zip(values).take(count);
        parts.map(|((ty, name), value)| [ty, name, value]).collect()
    }

    fn is_searched(&self, pointer: Value) -> bool {
        pointer.space().is_some_and(|space| self.analysis.pointers.searched.contains(&space))
    }

    /// Follows an instruction that may have brought in a plain address, or put one into memory.
    pub(super) fn track_address(&mut self, instruction: Value) {
        let pointers = &self.analysis.pointers;
        if instruction.op() == Op::Store && pointers.is_pointer(instruction.operand(0)) && self.searches() {
            let stored = self.pointer(instruction.operand(0));
            let (address, Pointer { offset, size, object, .. }) = (stored.address(), stored);
            self.line(format!(
                "clgdb_keep(clgdb_objects, CLGDB_ADDRESS({address}), {offset}, {size}, {object});"
            ));
        }
        let Some(space) = instruction.space().filter(|_| pointers.is_pointer(instruction)) else { return };
        let (name, own) = (self.name(instruction), self.pointer(instruction));
        if source_of(instruction).is_some() {
            self.set("long", &own.offset, &format!("CLGDB_ADDRESS({name}) - CLGDB_ADDRESS({})", own.base));
        } else if self.is_searched(instruction) {
            let (space, is_own) = (space as u32, pointers.reloads(instruction));
            self.set(
                "clgdb_entry",
                "found",
                &format!("clgdb_resolve(clgdb_objects, {space}, CLGDB_ADDRESS({name}), {is_own})"),
            );
            let (offset, base) =
                (format!("CLGDB_ADDRESS({name}) - found.address"), format!("{name} - {}", own.offset));
            self.set_pointer(instruction, [offset, base, "found.size".into(), "found.object".into()]);
        }
    }

    /// Gives values to the [`parts`](Pointer::parts) of a pointer that has variables for all of them.
    pub(super) fn set_pointer(&mut self, pointer: Value, values: [String; 4]) {
        let names = self.pointer(pointer).parts();
        for ((ty, name), value) in Pointer::part_types(pointer).iter().zip(names).zip(values) {
            self.set(ty, &name, &value);
        }
    }

    /// Writes an instruction that computes a pointer from others, and tells whether it was one.
    pub(super) fn derive_pointer(&mut self, instruction: Value) -> bool {
        match instruction.op() {
            _ if instruction.space().is_none() => return false,
            Op::Gep => {
                let displacement = Displacement::of(instruction);
                if !displacement.terms.is_empty() {
                    let (name, parent) = (self.name(instruction), self.pointer(instruction.operand(0)));
                    let offset = parent.moved(&self.displacement(&displacement)).offset;
                    self.set("long", &name, &offset);
                }
            }
            Op::Select => {
                let condition = self.text(instruction.operand(0));
                let [yes, no] =
                    [1, 2].map(|index| self.chosen_parts(instruction, instruction.operand(index)));
                for ([ty, name, yes], [.., no]) in yes.iter().zip(no) {
                    self.set(ty, name, &format!("{condition} ? {yes} : {no}"));
                }
            }
            _ => return cast_source(instruction).is_some(),
        }
        true
    }
}
