//! Reads what a driver must be able to say about a program's units.

use clgdb_compiler::request::{KernelDetails, Linkage};
use clgdb_kernel_abi::manifest::Space;
use clgdb_model::program::ProgramInterface;
use clgdb_model::text::joined;
use rustc_hash::FxHashSet;

use crate::llvm::{Module, Value};
use crate::marks::SYMBOL;
use crate::rewrite::reach;

pub fn of(modules: &[Module], interface: &ProgramInterface) -> Linkage {
    let (mut linkage, mut defined) = (Linkage::default(), FxHashSet::default());
    for module in modules {
        let globals = module.globals();
        let in_space = |space| globals.iter().copied().filter(move |global| global.space() == Some(space));
        linkage.variable_bytes += in_space(Space::Global).map(|it| it.content_type().size()).sum::<u64>();
        let locals: Vec<_> = in_space(Space::Local).map(|variable| (variable.name(), variable)).collect();
        for function in module.functions() {
            let name = function.name();
            let is_builtin = ["_Z", "__", "llvm."].iter().any(|it| name.starts_with(it)) || name == "printf";
            if function.is_declaration() {
                linkage.undefined.extend((function.is_used() && !is_builtin).then_some(name));
                continue;
            }
            if interface.kernel(&name).is_some() {
                linkage.kernels.insert(name.clone(), details(function, &locals));
            }
            if function.is_exported() && !defined.insert(name.clone()) {
                linkage.repeated.insert(name);
            }
        }
    }
    linkage.undefined.retain(|name| !defined.contains(name));
    linkage
}

fn details(kernel: Value, locals: &[(String, Value)]) -> KernelDetails {
    // Clang names a local variable after its function.
    let owners: Vec<_> = match locals {
        [] => Vec::new(),
        _ => reach::functions(kernel).iter().map(|function| format!("{}.", function.name())).collect(),
    };
    let own =
        locals.iter().filter(|(name, it)| it.is_used() && owners.iter().any(|owner| name.starts_with(owner)));
    let attribute = |name: &str| {
        let numbers = kernel.numbers(name);
        (!numbers.is_empty()).then(|| format!("{name}({})", joined(numbers, ",")))
    };
    let names = ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"];
    KernelDetails {
        symbol: kernel.note(SYMBOL).unwrap_or_else(|| kernel.name()),
        local_bytes: own.map(|(_, variable)| variable.content_type().size()).sum(),
        attributes: joined(names.into_iter().filter_map(attribute), " "),
        required_sub_group_size: kernel.numbers("intel_reqd_sub_group_size").first().copied(),
        types: kernel
            .strings("kernel_arg_type")
            .into_iter()
            .zip(kernel.strings("kernel_arg_type_qual"))
            .collect(),
    }
}
