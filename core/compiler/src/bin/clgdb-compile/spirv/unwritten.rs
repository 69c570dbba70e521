//! Marks where each private variable begins its life with no value, as clang does for a source.

use clgdb_kernel_abi::manifest::{Declaration, Space};
use clgdb_model::types::Type;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::debug_info::DebugInfo;
use crate::llvm::{Module, Op, Value, base_of};
use crate::marks::{FILL, OPTIMISED};
use crate::prepare::{self, parameters::from_layout};

pub fn mark(module: Module, info: &DebugInfo) {
    for global in module.globals().into_iter().filter(|it| it.space() == Some(Space::Local)) {
        // Clang names it after its function, as in `blur.tile`.
        declare(global, global.name().rsplit('.').next().filter(|it| !it.is_empty()).unwrap_or("variable"));
    }
    for function in module.definitions() {
        let code = function.instructions();
        let (mut starts, is_as_written) = (FxHashMap::default(), !function.has_global_metadata(OPTIMISED));
        let described: FxHashSet<_> =
            code.iter().flat_map(|it| info.declared_at(*it)).map(|it| it.slot).collect();
        // An optimiser may move a variable's first store above its declaration.
        for instruction in code.iter().filter(|_| is_as_written) {
            let declares = info.declared_at(*instruction).iter();
            for declare in declares.filter(|it| info.metadata[it.variable].field("arg").is_none()) {
                starts.entry(declare.slot).or_insert(*instruction);
            }
        }
        let markers: Vec<_> =
            code.iter().filter(|it| it.callee_name().starts_with("llvm.lifetime")).collect();
        for marker in markers.iter().filter(|it| it.callee_name().starts_with("llvm.lifetime.start")) {
            starts.extend(marker.arguments().last().map(|slot| (base_of(*slot), **marker)));
        }
        let is_variable = |it: &&Value| it.op() == Op::Alloca;
        let first_step = code.iter().find(|it| !is_variable(it)).expect("a block has a terminator");
        for variable in code.iter().take_while(is_variable) {
            let build = module.before(*starts.get(variable).unwrap_or(first_step));
            build.fill(*variable, 0, variable.allocated_type().size()).set_note(FILL, "unwritten");
            if is_as_written && !described.contains(variable) {
                declare(*variable, "variable");
            }
        }
        markers.into_iter().for_each(|marker| marker.erase());
    }
}

/// Stands in for debug information, by which the checks tell a variable's values from its padding. A struct gets
/// nothing, since the IR has its padding as fields.
fn declare(variable: Value, name: &str) {
    let ty = from_layout(
        if variable.op() == Op::Alloca { variable.allocated_type() } else { variable.content_type() },
        "",
    );
    let mut parts = std::iter::successors(Some(&ty), |it| {
        if let Type::Array { element, .. } = it { Some(element) } else { None }
    });
    if parts.all(|part| !matches!(part, Type::Struct { .. })) {
        prepare::declare(variable, &Declaration { name: name.into(), ty, location: None });
    }
}
