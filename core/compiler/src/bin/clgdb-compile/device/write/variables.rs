//! The variables that stay in memory, and the table in which pointers of unknown origin are looked up.

use clgdb_kernel_abi::device::Object;
use clgdb_kernel_abi::manifest::{Space, Variable};

use super::Writer;
use super::pointers::Pointer;
use super::types::{byte_pointer, divisor, number, qualifier, unit};
use crate::device::analysis::pointers::{Origin, variable_type};
use crate::llvm::{Op, Shape, Type, Value, bytes_of};
use crate::marks::DECLARATION;

/// A kernel may cast an array of bytes to a wider type, and rely on the alignment that drivers happen to give it.
const USUAL_ALIGNMENT: u64 = 16;

fn innermost(ty: Type) -> Type {
    if let Shape::Array { element, .. } = ty.shape() { innermost(element) } else { ty }
}

impl Writer<'_> {
    /// The pointer to a variable's start.
    pub(super) fn variable(&mut self, holder: Value) -> Pointer {
        let size = variable_type(holder).expect("it is a variable").size();
        let object = self.variable_object(holder, size);
        Pointer {
            base: format!("(({})&{})", byte_pointer(holder.space()), self.name(holder)),
            offset: "0".into(),
            size: format!("{size}ul"),
            object: self.object_word(Origin::Variable(holder), object),
        }
    }

    /// `holder` carries the variable's declaration.
    pub(super) fn variable_object(&mut self, holder: Value, size: u64) -> Object {
        if !self.variables.contains_key(&holder) {
            self.add_variable(holder, size);
        }
        Object::Variable(self.variables[&holder])
    }

    fn add_variable(&mut self, holder: Value, size: u64) {
        // A parameter can carry no metadata, so a stand-in does.
        let described = match holder.parameter_of() {
            Some(_) => holder.users().into_iter().find(|user| user.op() == Op::Freeze),
            None => Some(holder),
        };
        let note = described.and_then(|described| described.note(DECLARATION));
        let space = holder.space().unwrap_or(Space::Private);
        self.variables.insert(holder, self.twin.variables.len());
        self.twin.variables.push(Variable {
            declaration: note.and_then(|note| serde_json::from_str(&note).ok()),
            result_of: None,
            space,
            size,
            origin: 0,
            stored: Vec::new(),
        });
        if holder.is_global_variable() && space != Space::Local {
            let definition = self.constant_definition(holder);
            self.definitions.push(definition);
        }
    }

    /// Declares a variable as a flat array, of its own numbers if it has just one kind.
    pub(super) fn storage(&mut self, holder: Value) -> String {
        let ty = variable_type(holder).expect("it is a variable");
        if holder.op() == Op::Alloca && holder.operand(0).as_integer() != Some(1) {
            self.give_up("it has an array of variable length");
        }
        // Without cl_khr_fp16, no variable may hold a `half`.
        let own =
            number(innermost(ty)).filter(|number| number.scalar.bits() >= 32 && !holder.is_global_variable());
        let (element, bytes) = match own {
            Some(number) => (number, innermost(ty).size()),
            None => (unit(word_size(holder, ty)), word_size(holder, ty)),
        };
        let alignment = divisor(ty.size(), USUAL_ALIGNMENT).max(holder.alignment().into());
        let flags = self.flag_unit(Origin::Variable(holder)).map_or(0, |unit| ty.size().div_ceil(unit));
        let (space, name, length) =
            (qualifier(holder.space()), self.name(holder), (ty.size() + flags).div_ceil(bytes).max(1));
        format!("{space} {element} {name}[{length}] __attribute__((aligned({alignment})))")
    }

    fn constant_definition(&mut self, global: Value) -> String {
        let bytes =
            global.initializer().filter(|_| global.space() == Some(Space::Constant)).and_then(bytes_of);
        let Some(bytes) = bytes else {
            return self.refuse(&format!("the constant {} holds an address", global.name()));
        };
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0u64, |word, byte| word << 8 | u64::from(*byte));
        let words = bytes.chunks(word_size(global, global.content_type()) as usize);
        let words: Vec<_> = words.map(|bytes| format!("{:#x}", word(bytes))).collect();
        let rows: Vec<_> = words.chunks(8).map(|row| row.join(", ")).collect();
        format!("{} = {{\n    {}\n}};", self.storage(global), rows.join(",\n    "))
    }

    pub(super) fn searches(&self) -> bool {
        !self.analysis.pointers.searched.is_empty()
    }

    /// An earlier launch may have left a pointer to any argument or constant in memory. A private variable can only be
    /// found there if this kernel lets its address go.
    pub(super) fn list_searchable_objects(&mut self) {
        let pointers = &self.analysis.pointers;
        let mut objects = self.program.kernel.parameters();
        objects.retain(|parameter| pointers.is_pointer(*parameter) && variable_type(*parameter).is_none());
        objects.extend(self.program.module.globals());
        for function in &self.program.functions {
            let values = function.parameters().into_iter().chain(self.flow(*function).instructions());
            objects.extend(values.filter(|value| pointers.escaped.contains(&Origin::Variable(*value))));
        }
        for space in pointers.searched.iter().copied() {
            let is_in_space = |object: &&Value| match (object.space(), space) {
                (own, Space::Generic) => own != Some(Space::Constant),
                (own, _) => own == Some(space),
            };
            self.entries.extend(objects.iter().filter(is_in_space).map(|object| (*object, space)));
        }
        self.twin.follows_pointers = pointers
            .searched
            .iter()
            .any(|space| matches!(space, Space::Global | Space::Constant | Space::Generic));
    }

    /// The table's entries for the objects that come to life with `function`.
    fn entries_of(&self, function: Value) -> Vec<(usize, (Value, Space))> {
        let owner = |object: Value| match object.is_instruction() {
            true => object.function(),
            false => object.parameter_of().unwrap_or(self.program.kernel),
        };
        self.entries
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, (object, _))| owner(*object) == function)
            .collect()
    }

    pub(super) fn enter_objects(&mut self, function: Value) {
        for (index, (object, space)) in self.entries_of(function) {
            let (Pointer { base, size, object, .. }, cast) =
                (self.pointer(object), byte_pointer(Some(space)));
            let space = space as u32;
            self.line(format!(
                "clgdb_enter(clgdb_objects, {index}, {space}, CLGDB_ADDRESS(({cast}){base}), {size}, {object});"
            ));
        }
    }

    pub(super) fn withdraw_objects(&mut self, function: Value) {
        for (index, _) in self.entries_of(function) {
            self.line(format!("clgdb_objects->entries[{index}].size = 0;"));
        }
    }
}

/// The size of the integers that a variable is made of.
fn word_size(holder: Value, ty: Type) -> u64 {
    divisor(ty.size(), innermost(ty).lane().alignment().min(holder.alignment().max(1).into()).min(8))
}
