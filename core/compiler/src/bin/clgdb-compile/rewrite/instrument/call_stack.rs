//! Keeps the work-item's stack of calls, for findings.
//!
//! No kernel is recursive, so each function has a fixed place in that stack: its height in the call graph.

use clgdb_kernel_abi::item::{CALL_LEVELS, ItemHeader};
use clgdb_kernel_abi::manifest::Action;
use clgdb_kernel_abi::symbols::KERNEL_BODY;
use clgdb_model::spirv::function_name;
use rustc_hash::FxHashMap;

use super::Pass;
use crate::llvm::{Op, Value};

/// For each function, the length of its longest chain of calls to others of them, as far as `CALL_LEVELS` allows.
pub fn heights(functions: &[Value]) -> FxHashMap<Value, usize> {
    let mut heights: FxHashMap<_, _> = functions.iter().map(|function| (*function, 0)).collect();
    let mut risen = functions.to_vec();
    for height in 1..=CALL_LEVELS + 1 {
        let calls = risen.iter().flat_map(|function| function.users()).filter(|user| user.is_instruction());
        let rises = |caller: &Value| {
            heights.get_mut(caller).is_some_and(|own| std::mem::replace(own, height) < height)
        };
        risen = calls.map(Value::function).filter(rises).collect();
    }
    heights
}

impl Pass<'_, '_> {
    pub(super) fn note_on_call_stack(&mut self, call: Value, callee: Value) {
        let Some(level) = self.heights[&self.function].checked_sub(1).filter(|level| *level < CALL_LEVELS)
        else {
            return;
        };
        // The entry that clgdb has made is no part of the user's stack.
        if call.location().is_none() {
            return;
        }
        let callee = function_name(callee.name().trim_start_matches(KERNEL_BODY));
        let (build, site) = (self.module.before(call), self.rewrite.site(call, Action::Enter { callee }));
        let place = std::mem::offset_of!(ItemHeader, call_stack) + level * size_of::<u32>();
        let place = build.offset(self.item, place as u64);
        build.store(build.binary(Op::Add, site, Value::i32(1)), place);
        self.module.after(call).store(Value::i32(0), place);
    }
}
