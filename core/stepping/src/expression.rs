//! Conditions and `cl print`: an expression of OpenCL C, compiled as a kernel after what it needs of its program.
//!
//! The expression runs in the place of a work-item that stands at a probe. It gets copies of that work-item's
//! variables, may read what the launch can reach, and writes nothing.

use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;
use std::ptr::null;

use clgdb_compiler::FrontEnd;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::{Action, Operation, Variant};
use clgdb_kernel_abi::probe_table::{Table, Variable};
use clgdb_kernel_abi::symbols::{EXPRESSION_PREFIX, entry_symbol};
use clgdb_model::finding::Checks;
use clgdb_model::program::ProgramSource;
use clgdb_model::stepping::ItemValue;
use clgdb_model::types::{Scalar, Type};
use clgdb_runtime::Item;
use clgdb_runtime::code::Code;
use clgdb_runtime::imports::{self, CheckedAddress};
use rustc_hash::FxHashSet;

use crate::result_types::{LARGEST_RESULT, overloads, result_types};

const KERNEL: &str = "clgdb_expression_kernel";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Condition,
    Value,
}

/// The work-item in whose place an expression runs.
pub trait Scope {
    /// The bytes of the variable with this index, in the function where the work-item stands.
    fn variable(&self, index: usize) -> Range<usize>;

    fn can_read(&self, bytes: &Range<usize>) -> bool;
}

pub struct Expression {
    code: Code,
    entry: extern "C" fn(),
}

/// One evaluation, as the functions that the compiled code calls see it.
struct Evaluation<'a> {
    expression: &'a Expression,
    scope: &'a dyn Scope,
    is_invalid: Cell<bool>,
    /// An index into [`result_types`].
    result_type: Cell<usize>,
    /// Room for [`LARGEST_RESULT`] bytes.
    result: *mut u8,
    /// Where a refused access goes instead.
    spare: Cell<Vec<u128>>,
}

thread_local! {
    static CURRENT: Cell<*const ()> = const { Cell::new(null()) };
}

impl Expression {
    /// The variables at `site`, by index. An inner one hides an outer.
    pub(crate) fn in_scope(table: &Table, site: usize) -> impl Iterator<Item = (usize, &Variable)> {
        let (site, mut seen) = (&table.sites[site], FxHashSet::default());
        let all =
            site.variables.iter().map(|index| (*index, &table.functions[site.function].variables[*index]));
        all.rev().filter(move |(_, variable)| seen.insert(&variable.name))
    }

    /// The variables at `site` that the text names.
    pub fn variables<'t>(table: &'t Table, site: usize, text: &str) -> Vec<(usize, &'t Variable)> {
        Expression::in_scope(table, site).filter(|(_, variable)| names(text, &variable.name)).collect()
    }

    /// The kernel that evaluates `text` with these variables.
    pub fn source(variables: &[(usize, &Variable)], text: &str, purpose: Purpose) -> Result<String, String> {
        let mut source = format!(
            "\n\nulong {EXPRESSION_PREFIX}address(uint);\n\
             void {EXPRESSION_PREFIX}read(uint, __private void *);\n\
             void {EXPRESSION_PREFIX}result(uint, __private void *, uint);\n"
        );
        let is_needed = |ty: &Type| purpose == Purpose::Value || *ty == Type::Scalar(Scalar::Char);
        source += &overloads(|index, ty| {
            let body = format!("{EXPRESSION_PREFIX}result({index}, &clgdb_value, sizeof clgdb_value);");
            is_needed(ty).then(|| format!("{EXPRESSION_PREFIX}show({ty} clgdb_value) {{ {body} }}"))
        });
        _ = writeln!(source, "__kernel void {KERNEL}(void) {{");
        for (index, Variable { name, type_name, is_array, .. }) in variables {
            let ty = type_name.as_ref().ok_or_else(|| {
                format!("'{name}' cannot be used: it is an image, a sampler, or of a type that its function declares")
            })?;
            let array = format!("clgdb_array_{name}");
            _ = match is_array {
                true => writeln!(
                    source,
                    "{ty} {array} = ({ty}){EXPRESSION_PREFIX}address({index});\n#define {name} (*{array})"
                ),
                false => writeln!(source, "{ty} {name}; {EXPRESSION_PREFIX}read({index}, &{name});"),
            };
        }
        let value = if purpose == Purpose::Condition {
            format!("(char)!!(\n{text}\n)")
        } else {
            format!("(\n{text}\n)")
        };
        Ok(source + &format!("{EXPRESSION_PREFIX}show({value});\n}}\n"))
    }

    /// `program` has the kernel that [`Expression::source`] wrote.
    pub fn compile(program: &ProgramSource) -> Result<Expression, Unsupported> {
        let variant = Variant::Unseen { kernel: KERNEL.into(), checks: Checks::NONE };
        let code = FrontEnd::of(program).and_then(|parsed| Code::load(parsed.compile(variant)?, import))?;
        let entry =
            code.symbol(&entry_symbol(KERNEL)).ok_or(Unsupported::new("the expression has no code"))?;
        // SAFETY: every entry has this signature, and the code lives as long as the pointer.
        Ok(Expression { entry: unsafe { std::mem::transmute::<usize, extern "C" fn()>(entry) }, code })
    }

    /// Gives the index of the result's type, or `None` if the expression does something that it must not.
    #[inline]
    fn evaluate(&self, scope: &dyn Scope, result: &mut [u8; LARGEST_RESULT]) -> Option<usize> {
        let (is_invalid, result_type, spare) = Default::default();
        let result = result.as_mut_ptr();
        let evaluation = Evaluation { expression: self, scope, is_invalid, result_type, result, spare };
        CURRENT.set((&raw const evaluation).cast());
        (self.entry)();
        (!evaluation.is_invalid.get()).then(|| evaluation.result_type.get())
    }

    pub fn is_true(&self, scope: &dyn Scope) -> bool {
        let mut bytes = [0; LARGEST_RESULT];
        self.evaluate(scope, &mut bytes).is_some() && bytes[0] != 0
    }

    pub fn sample(&self, scope: &dyn Scope) -> (Option<Type>, ItemValue) {
        let mut bytes = [0; LARGEST_RESULT];
        match self.evaluate(scope, &mut bytes).and_then(|index| result_types().nth(index)) {
            Some(ty) => (Some(ty.clone()), ItemValue::Value(bytes[..ty.size() as usize].into())),
            None => (None, ItemValue::Invalid),
        }
    }
}

/// Whether `name` is a word of the text, and not only a member's name.
fn names(text: &str, name: &str) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let is_member = before.trim_end().ends_with('.') || before.trim_end().ends_with("->");
        !(before.ends_with(is_part) || after.starts_with(is_part) || is_member)
    })
}

/// clang's complaint, without the place in a text that the user has never seen.
pub(crate) fn explained(failure: Unsupported) -> String {
    match failure.rejection() {
        Some(error) if error.names.iter().any(|name| name.contains(EXPRESSION_PREFIX)) => {
            "its value is no number and no vector; name a member or an element, or cast a pointer to ulong"
                .into()
        }
        Some(error) => error.complaint.clone(),
        None => failure.message,
    }
}

fn import(name: &str) -> Option<usize> {
    Some(match name.strip_prefix(EXPRESSION_PREFIX).unwrap_or(name) {
        "address" => address as *const () as usize,
        "read" => read as *const () as usize,
        "result" => result as *const () as usize,
        "__clgdb_access" | "__clgdb_access_variable" => access as *const () as usize,
        "__clgdb_item" => return imports::find(name),
        "__clgdb_poll" | "__clgdb_keep_step" => ignore as *const () as usize,
        _ if name.starts_with("__clgdb_") || clgdb_kernel_abi::symbols::is_barrier(name) => {
            refuse as *const () as usize
        }
        _ => return imports::find(name),
    })
}

fn current<'a>() -> &'a Evaluation<'a> {
    // SAFETY: only an expression's code calls these functions, and `evaluate` has set the pointer.
    unsafe { &*CURRENT.get().cast() }
}

fn shielded<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: only an expression's code calls these functions, and it runs on a work-item's stack.
    unsafe { imports::shielded(work) }
}

extern "C" fn address(index: u32) -> usize {
    shielded(|| current().scope.variable(index as usize).start)
}

unsafe extern "C" fn read(index: u32, to: *mut u8) {
    let from = shielded(|| current().scope.variable(index as usize));
    // SAFETY: the variable is alive, and `to` is one of the same type.
    unsafe { to.copy_from(from.start as *const u8, from.len()) };
}

unsafe extern "C" fn result(index: u32, from: *const u8, size: u32) {
    let evaluation = current();
    evaluation.result_type.set(index as usize);
    // SAFETY: `from` is a value of one of the result types, and the result has room for each of them.
    unsafe { evaluation.result.copy_from(from, size as usize) };
}

/// The slow path of every guard, which all pointers from the work-item take.
extern "C" fn access(_: *const Item, _: usize, address: usize, site: u32) -> CheckedAddress {
    shielded(|| check(address, site))
}

/// An expression has no shadow memory.
fn check(address: usize, site: u32) -> CheckedAddress {
    let evaluation = current();
    let Action::Access(access) = evaluation.expression.code.manifest.sites[site as usize].action else {
        unreachable!("a guard's site is an access")
    };
    let bytes = address..address.saturating_add(access.size as usize);
    if access.operation == Operation::Read && evaluation.scope.can_read(&bytes) {
        return CheckedAddress { address: address as u64, shadow: 0 };
    }
    evaluation.is_invalid.set(true);
    let mut spare = evaluation.spare.take();
    spare.resize(spare.len().max((access.size as usize).div_ceil(size_of::<u128>())), 0);
    let checked = CheckedAddress { address: spare.as_mut_ptr() as u64, shadow: 0 };
    evaluation.spare.set(spare);
    checked
}

extern "C" fn ignore() {}

/// Stands for barriers, `printf` and the reports of faults.
extern "C" fn refuse() -> usize {
    current().is_invalid.set(true);
    0
}
