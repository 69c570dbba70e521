//! Makes a SPIR-V module into the IR that clang would have given for the host, so that all else is shared.

mod assertions;
mod convention;
mod copies;
mod debug_text;
mod legacy_atomics;
mod libraries;
mod spaces;
mod unwritten;

use clgdb_compiler::translator;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::symbols::KERNEL_BODY;
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::spirv::{Spirv, kernel_name};

use crate::clang::Clang;
use crate::debug_info::DebugInfo;
use crate::debug_info::metadata::Metadata;
use crate::llvm::{Attributes, Machine, Module, Op, Value};
use crate::marks::{FILL, OPTIMISED, SYMBOL};
use crate::rewrite::reach;

/// Gives the text of the IR.
pub fn import(clang: &Clang, spirv: &Spirv) -> Result<String, Unsupported> {
    let machine = Machine::host(clang.toolchain.emulated_cpu(), false)?;
    machine.give_layout();
    // This comes first, so that LLVM 15 reads an old translator's pointers as opaque ones too.
    let loops = Module::parse(copies::LOOPS)?;
    let translated = translator::to_bitcode(&clang.toolchain, spirv, |bitcode| {
        Module::parse(bitcode).map_err(|_| format!("LLVM {} cannot read its output", clang.toolchain.version))
    })?;
    if !translated.triple().starts_with("spir64") {
        return Err(Unsupported::new("its SPIR-V has pointers of 32 bits, and the engine's have 64"));
    }
    let is_sycl = kernels(translated).any(|kernel| kernel.name().starts_with("_ZTS"));
    name_kernels(translated)?;
    let text = debug_text::for_host(translated)?;
    let module = Module::parse(&text)?;
    module.take_host_triple();
    module.definitions().into_iter().for_each(note_optimisation);
    unwritten::mark(module, &DebugInfo::read(module, &text, Metadata::parse(&text)?)?);
    module.definitions().into_iter().for_each(place_calls);
    assertions::replace_handlers(module);
    spaces::make_constants(module);
    spaces::name_where_known(module);
    copies::rebuild(module, loops)?;
    libraries::inline(module, machine)?;
    spaces::name_where_known(module);
    match is_sycl {
        true => {
            kernels(module).for_each(libraries::widen_own_barriers);
            spaces::take_printed_strings_as_constant(module);
        }
        false => legacy_atomics::restore(module),
    }
    convention::follow_host(clang, module)?;
    module.verify()?;
    Ok(module.text())
}

/// The checks that cannot judge each kernel of an imported module, whose text is `text`.
pub fn blind_spots(module: Module, text: &str) -> impl Iterator<Item = (String, Checks)> {
    // Only some producers mark signed arithmetic.
    let has_signs = text.contains(" nsw ");
    kernels(module).map(move |kernel| {
        let is_sum = |it: Value| matches!(it.op(), Op::Add | Op::Sub | Op::Mul) && it.ty().lane_bits() >= 32;
        let kinds: &[_] = match kernel.has_global_metadata(OPTIMISED) {
            true => &[Kind::Uninitialized, Kind::Aliasing, Kind::Overflow],
            false if !has_signs && reach::instructions(kernel).any(is_sum) => &[Kind::Overflow],
            false => &[],
        };
        (kernel.name(), kinds.iter().copied().collect())
    })
}

/// An optimiser, and the inlined headers of C++, copy bytes as any type.
pub fn may_pun(function: Value) -> bool {
    let symbol = function.note(SYMBOL).unwrap_or_else(|| function.name());
    function.has_global_metadata(OPTIMISED) || symbol.starts_with("_Z")
}

fn kernels(module: Module) -> impl Iterator<Item = Value> {
    module.definitions().into_iter().filter(|function| function.is_kernel())
}

fn name_kernels(module: Module) -> Result<(), Unsupported> {
    // An optimiser may have copied a body into its stub, so here it is a function like any other.
    for function in module.definitions() {
        function
            .name()
            .strip_prefix(KERNEL_BODY)
            .inspect(|kernel| function.rename(&format!("{kernel}.body")));
    }
    for kernel in kernels(module) {
        let (symbol, name) = (kernel.name(), kernel_name(&kernel.name()));
        kernel.set_note(SYMBOL, &symbol);
        kernel.rename(&name);
        if kernel.name() != name {
            return Err(Unsupported::new(format!("two of its functions are named {name}")));
        }
    }
    Ok(())
}

/// At `-O0`, clang forbids the inlining of each function and keeps its parameters in variables.
fn note_optimisation(function: Value) {
    let has_variables = function.parameters().is_empty() || function.entry_block().first().op() == Op::Alloca;
    if !(Attributes::of_function(function).has("noinline") && has_variables) {
        function.set_note(OPTIMISED, "");
    }
}

/// Where the translator makes several instructions of one, it gives only the last a place in the source.
fn place_calls(function: Value) {
    let code = function.instructions();
    let mut placed = code.iter().rev().find(|it| it.location().is_some());
    for instruction in code.iter().rev() {
        match placed {
            _ if instruction.location().is_some() => placed = Some(instruction),
            Some(later) if instruction.op() == Op::Call && !is_marker(*instruction) => {
                instruction.copy_place(*later)
            }
            _ => {}
        }
    }
}

fn is_marker(call: Value) -> bool {
    call.has_mark(FILL) || call.callee_name().starts_with("llvm.dbg.")
}
