//! Lists the program's variables, and moves those in local and global memory out of the code.
//!
//! Clang makes plain globals of them. But each group in flight needs its own local variables, and all
//! variants of a program must share its global ones.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::{Space, Variable};
use clgdb_kernel_abi::object::{Object, WIDEST_ALIGNMENT};
use clgdb_kernel_abi::symbols::{CONSTANTS, variable_symbol};
use clgdb_kernel_abi::tags::variable_origin;
use clgdb_model::spirv::function_name;
use rustc_hash::FxHashMap;

use super::{Rewrite, prelude};
use crate::llvm::api::LLVMSetGlobalConstant;
use crate::llvm::{Builder, Op, Type, Value};
use crate::marks::{DECLARATION, RESULT};

/// Hands out the marks for unwritten bytes, and keeps one entry for the copies that inlining makes.
#[derive(Default)]
pub struct Origins {
    given: usize,
    by_declaration: FxHashMap<String, usize>,
}

impl Rewrite<'_> {
    /// The index in the manifest of the variable that a global or an `alloca` holds.
    pub(super) fn variable(&mut self, holder: Value) -> usize {
        let (note, variables) = (holder.note(DECLARATION), &mut self.manifest.variables);
        let is_private = holder.op() == Op::Alloca;
        if let Some(note) = note.as_ref().filter(|_| is_private) {
            let known = *self.origins.by_declaration.entry(note.clone()).or_insert(variables.len());
            if known < variables.len() {
                return known;
            }
        }
        variables.push(Variable {
            declaration: note.and_then(|note| serde_json::from_str(&note).ok()),
            space: holder.space().unwrap_or(Space::Private),
            size: if is_private { holder.allocated_type() } else { holder.content_type() }.size(),
            result_of: holder.has_mark(RESULT).then(|| function_name(&holder.function().name())),
            origin: 0,
            stored: Vec::new(),
        });
        variables.len() - 1
    }

    /// The mark for the unwritten bytes of a variable.
    pub(super) fn origin(&mut self, variable: usize) -> u8 {
        let origin = &mut self.manifest.variables[variable].origin;
        if *origin == 0 {
            *origin = variable_origin(self.origins.given);
            self.origins.given += 1;
        }
        *origin
    }

    fn globals_in(&self, space: Space) -> Vec<Value> {
        self.module.globals().into_iter().filter(|global| global.space() == Some(space)).collect()
    }

    pub(super) fn move_shared_variables(&mut self) {
        for global in [Space::Global, Space::Local].map(|space| self.globals_in(space)).concat() {
            let index = self.variable(global);
            // Equal addresses stay one value, by which later passes know a load and a store of one place.
            let mut moved = FxHashMap::default();
            for (user, place) in uses_in_code(global) {
                let (function, old) = (user.function(), user.operand(place));
                let new = moved.entry((function, old)).or_insert_with(|| {
                    let start = self.module.at_start(function);
                    rebuilt(&start, old, global, prelude::object_address(&start, index, global.ty()))
                });
                user.set_operand(place, *new);
            }
            if self.variant.is_steppable() {
                self.module
                    .add_global(&variable_symbol(index), Type::pointer().zero())
                    .copy_global_metadata("dbg", global);
            }
        }
        self.manifest.shared_variables = self.manifest.variables.len();
    }

    pub(super) fn refuse_unmoved_variables(&self) -> Result<(), Unsupported> {
        let undefined = self.module.globals().into_iter().find(|global| global.is_declaration());
        match ([Space::Global, Space::Local].map(|space| self.globals_in(space)).concat().first(), undefined)
        {
            (Some(global), _) => {
                Err(Unsupported::new(format!("a constant holds the address of {}", global.name())))
            }
            (_, Some(global)) => {
                Err(Unsupported::new(format!("the program does not define {}", global.name())))
            }
            _ => Ok(()),
        }
    }

    /// Adds the table that describes the constants, and gives each one's entry.
    pub(super) fn describe_constants(&mut self) -> FxHashMap<Value, Value> {
        let constants = self.globals_in(Space::Constant);
        let mut words = Vec::new();
        for constant in &constants {
            let object = Object::constant(self.variable(*constant), constant.content_type().size());
            align_for_any_type(*constant, object.size);
            words.extend(object_words(&object, *constant));
        }
        self.manifest.constants = constants.len();
        words.extend(object_words(&Object::UNKNOWN, Value::i64(0)));
        let table = self.module.add_global(CONSTANTS, Value::words(&words));
        LLVMSetGlobalConstant(table, 1);
        let entry = |at: usize| {
            crate::llvm::api::LLVMConstGEP2(
                Type::int(8),
                table,
                &Value::i64((at * size_of::<Object>()) as u64),
                1,
            )
        };
        let keys = constants.into_iter().chain([Type::pointer().zero()]);
        keys.enumerate().map(|(at, constant)| (constant, entry(at))).collect()
    }

    /// Leaves the program-scope variables, with their initial values, and a pointer to each.
    pub(super) fn keep_only_variables(&mut self) -> Result<(), Unsupported> {
        for global in self.globals_in(Space::Global) {
            let index = self.variable(global);
            LLVMSetGlobalConstant(global, 0);
            align_for_any_type(global, global.content_type().size());
            self.module.add_global(&variable_symbol(index), global);
        }
        self.manifest.shared_variables = self.manifest.variables.len();
        self.module.strip_debug_information();
        self.keep_only(|_| false)?;
        self.describe_constants();
        Ok(())
    }
}

/// So that a kernel that looks at an address in the variable sees the alignment that the check goes by.
pub fn align_for_any_type(holder: Value, size: u64) {
    let widest_that_fits = 1 << size.clamp(1, WIDEST_ALIGNMENT as u64).ilog2();
    holder.aligned(holder.alignment().max(widest_that_fits));
}

/// The words of an `Object` whose base is only known to the code.
pub fn object_words(object: &Object, base: Value) -> Vec<Value> {
    let words: &[u64] = bytemuck::cast_slice(std::slice::from_ref(object));
    [base].into_iter().chain(words[1..].iter().map(|word| Value::i64(*word))).collect()
}

fn mentions(constant: Value, global: Value) -> bool {
    constant == global
        || (constant.is_constant_expression()
            && constant.operands().into_iter().any(|part| mentions(part, global)))
}

/// The operands of instructions that are `global`, or a constant expression over it.
fn uses_in_code(global: Value) -> Vec<(Value, u32)> {
    let (mut pending, mut found) = (global.users(), Vec::new());
    while let Some(user) = pending.pop() {
        if user.is_constant_expression() {
            pending.extend(user.users());
        } else if user.is_instruction() {
            let places =
                user.operands().into_iter().zip(0..).filter(|(operand, _)| mentions(*operand, global));
            found.extend(places.map(|(_, place)| (user, place)));
        }
    }
    let mut seen = rustc_hash::FxHashSet::default();
    found.retain(|place| seen.insert(*place));
    found
}

/// Computes a constant expression with instructions, with `address` in the place of `global`.
fn rebuilt(build: &Builder, constant: Value, global: Value, address: Value) -> Value {
    if constant == global || !mentions(constant, global) {
        return if constant == global { address } else { constant };
    }
    let parts: Vec<_> =
        constant.operands().into_iter().map(|part| rebuilt(build, part, global, address)).collect();
    build.same_operation(constant, &parts).unwrap_or(constant)
}
