//! Supplies the functions that a program calls and does not define.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::counts::{COUNT, NEST, OBSERVE, STEP};
use clgdb_kernel_abi::symbols::{self, import_symbol};

use super::{Rewrite, prelude, reach};
use crate::builtins;
use crate::clang::Clang;
use crate::llvm::{Linkage, Module, Op, Type, Value};
use crate::marks::COPYING;
use crate::prepare::promises;

/// These move lanes or bits about, so an unwritten one in an argument need not reach the result.
const MOVERS: [&str; 5] = ["shuffle", "shuffle2", "select", "bitselect", "cross"];
/// These make one number from all the lanes.
const REDUCERS: [&str; 5] = ["dot", "length", "distance", "fast_length", "fast_distance"];

pub fn is_intrinsic(name: &str) -> bool {
    name.starts_with("llvm.")
}

impl Rewrite<'_> {
    /// Links in the built-in functions that the module needs. Returns the symbols that stay unknown.
    pub(super) fn link_builtins(&mut self, clang: &Clang) -> Result<Vec<String>, Unsupported> {
        let is_supplied = |name: &str| {
            is_intrinsic(name)
                || ["printf", COUNT, OBSERVE, STEP, NEST].contains(&name)
                || prelude::defines(name)
                || symbols::is_barrier(name)
                || name.starts_with(clgdb_kernel_abi::symbols::EXPRESSION_PREFIX)
        };
        let declared = self.module.functions().into_iter().filter(|function| function.is_declaration());
        let missing: Vec<_> = declared.map(Value::name).filter(|name| !is_supplied(name)).collect();
        let definitions = builtins::definitions(&missing.iter().map(String::as_str).collect::<Vec<_>>());
        if definitions.unknown.len() == missing.len() {
            return Ok(definitions.unknown);
        }
        let text = clang.compile_builtins(&definitions.source)?;
        let library = Module::parse(&text)?;
        promises::remove(library, &text);
        for function in library.definitions() {
            if !function.is_exported() {
                function.rename(&format!("builtin.{}", function.name()));
            }
        }
        for function in library.definitions() {
            if converts_halves(function) {
                function.instructions().into_iter().for_each(|instruction| _ = instruction.marked(COPYING));
            }
            match is_one_operation(function) {
                true => _ = self.opaque.insert(function.name()),
                false if self.shared_builtins.contains_key(&function.name()) => {
                    function.add_attribute("noinline")
                }
                false => function.add_attribute("alwaysinline"),
            }
        }
        self.module.link(library)?;
        Ok(definitions.unknown)
    }

    /// Puts the built-in functions that reach memory into their callers, whose places they take.
    pub(super) fn inline_builtins(&self) -> Result<(), Unsupported> {
        let is_builtin = |function: &Value| function.location().is_none() && !function.is_kernel();
        self.module
            .definitions()
            .into_iter()
            .filter(is_builtin)
            .for_each(|builtin| builtin.set_linkage(Linkage::Internal));
        self.module.run("always-inline,globaldce", self.machine)
    }
}

fn converts_halves(function: Value) -> bool {
    let symbol = function.name();
    let stems = ["vload_half", "vloada_half", "vstore_half", "vstorea_half"];
    stems.iter().any(|stem| clgdb_kernel_abi::symbols::source_name(&symbol).starts_with(stem))
}

/// Whether a function's result depends on its arguments' values alone.
fn is_one_operation(function: Value) -> bool {
    let takes_pointer = |(parameter, index): (Value, u32)| {
        parameter.ty().space().is_some() && function.parameter_copy(index).is_none()
    };
    let has_effect = |called: &Value| {
        let name = called.name();
        called.is_declaration() && !is_intrinsic(&name) && !name.starts_with("clgdb_host_")
    };
    !MOVERS.contains(&clgdb_kernel_abi::symbols::source_name(&function.name()))
        && !hides_lanes(function)
        && !function.instructions().iter().any(|instruction| instruction.op() == Op::AtomicUpdate)
        && !function.parameters().into_iter().zip(0..).any(takes_pointer)
        && !reach::functions(function).iter().any(has_effect)
}

/// The host's calling convention packs a small vector, such as a `float2` or a `uchar4`, into one scalar.
/// From outside, one unwritten lane would then seem to reach all the others.
fn hides_lanes(function: Value) -> bool {
    let symbol = function.name();
    let exits = function.instructions().into_iter().filter(|exit| exit.op() == Op::Return);
    let mut passed = exits.flat_map(Value::operands).chain(function.parameters());
    symbol.contains("Dv")
        && !REDUCERS.contains(&clgdb_kernel_abi::symbols::source_name(&symbol))
        && passed.any(|value| value.ty().lanes().is_none() && value.ty().space().is_none())
}

/// Lets a shared library call the engine, whose symbols the dynamic linker cannot see.
pub fn call_imports_through_pointers(module: Module) -> Vec<String> {
    let mut imported = module.functions();
    imported.retain(|function| {
        function.is_declaration() && function.is_used() && !is_intrinsic(&function.name())
    });
    for function in &imported {
        let pointer = module.add_global(&import_symbol(&function.name()), Type::pointer().zero());
        for call in function.users().into_iter().filter(|user| user.callee() == Some(*function)) {
            call.set_operand(
                call.arguments().len() as u32,
                module.before(call).load(Type::pointer(), pointer),
            );
        }
    }
    imported.into_iter().map(Value::name).collect()
}
