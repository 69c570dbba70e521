//! Marks where each private variable begins its life with no value, as clang does for a source.

use rustc_hash::FxHashMap;

use crate::debug_info::DebugInfo;
use crate::llvm::{Attributes, Module, Op, Value, base_of};

/// `normalize` knows clang's own filling of a variable by this.
pub const MARK: &str = "annotation";

pub fn mark(module: Module, info: &DebugInfo) {
    for function in module.definitions() {
        let code = function.instructions();
        let mut starts = FxHashMap::default();
        // An optimiser may move a variable's first store above its declaration.
        for instruction in code.iter().filter(|_| Attributes::of_function(function).has("noinline")) {
            let declares = info.declared_at(*instruction).iter();
            for declare in declares.filter(|it| info.metadata[it.variable].field("arg").is_none()) {
                starts.entry(declare.slot).or_insert(*instruction);
            }
        }
        let markers: Vec<_> = code.iter().filter(|it| it.callee_name().starts_with("llvm.lifetime")).collect();
        for marker in markers.iter().filter(|it| it.callee_name().starts_with("llvm.lifetime.start")) {
            starts.extend(marker.arguments().last().map(|slot| (base_of(*slot), **marker)));
        }
        let is_variable = |it: &&Value| it.op() == Op::Alloca;
        let first_step = code.iter().find(|it| !is_variable(it)).expect("a block has a terminator");
        for variable in code.iter().take_while(is_variable) {
            let build = module.before(*starts.get(variable).unwrap_or(first_step));
            build.fill(*variable, 0, variable.allocated_type().size()).set_note(MARK, "unwritten");
        }
        markers.into_iter().for_each(|marker| marker.erase());
    }
}
