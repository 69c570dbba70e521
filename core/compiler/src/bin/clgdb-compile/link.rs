//! Joins a program's units, and drops what its kernels do not reach.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Space;

use crate::llvm::api::LLVMSetGlobalConstant;
use crate::llvm::{Linkage, Machine, Module, Value};

pub fn units(modules: impl Iterator<Item = Result<Module, Unsupported>>) -> Result<Module, Unsupported> {
    // An `inline` function in a header is defined by every unit that includes it.
    let weaken = |module: &Module| {
        let exported = module.definitions().into_iter().filter(|function| function.is_exported());
        exported.for_each(|function| function.set_linkage(Linkage::Weak));
    };
    let mut modules = modules.map(|module| module.inspect(weaken));
    let first = modules.next().ok_or_else(|| Unsupported::new("the program has no source"))??;
    modules.try_for_each(|module| first.link(module?))?;
    Ok(first)
}

/// Makes all but the kept definitions internal, and drops those that nothing reaches.
pub fn keep_only(
    module: Module,
    machine: Machine,
    is_kept: impl Fn(Value) -> bool,
) -> Result<(), Unsupported> {
    let globals = module.globals().into_iter().filter(|global| !global.is_declaration());
    for definition in module.definitions().into_iter().chain(globals) {
        // The names of LLVM's own lists, such as `llvm.used`, give them a meaning.
        if definition.name().starts_with("llvm.") {
            definition.rename("");
        }
        definition.set_linkage(if is_kept(definition) { Linkage::External } else { Linkage::Internal });
    }
    module.run("globaldce", machine)
}

/// Says whether LLVM may build on the values in constant memory. If so, inlining works out a read at a constant
/// index, also one past the end, and leaves nothing to guard.
pub fn reveal_constants(module: Module, may: bool) {
    let constants = module.globals().into_iter().filter(|global| global.space() == Some(Space::Constant));
    constants.for_each(|global| LLVMSetGlobalConstant(global, may.into()));
}
