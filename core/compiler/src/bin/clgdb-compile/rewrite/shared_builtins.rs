//! Keeps one checked copy of each function that reads or writes an image, in a kernel that calls them often.
//!
//! Such a function has many guards, and a copy of them at each call would take long to compile. A finding must still
//! name the call's line. So each call has a table of sites of its own, from which the function takes its sites.

use std::mem::offset_of;

use clgdb_kernel_abi::item::ItemHeader;
use clgdb_kernel_abi::manifest::Action;

use super::images::image_call;
use super::{Rewrite, prelude};
use crate::builtins::signature::Signature;
use crate::llvm::api::LLVMSetGlobalConstant;
use crate::llvm::{Builder, Op, Type, Value};

/// Up to so many calls get copies of their own, which run faster.
const MOST_COPIES: usize = 12;

fn table_field(build: &Builder) -> Value {
    build.offset(
        build.call_named(prelude::ITEM, Type::pointer(), &[]),
        offset_of!(ItemHeader, site_table) as u64,
    )
}

impl Rewrite<'_> {
    /// Must come before the built-in functions are linked in.
    pub(super) fn choose_shared_builtins(&mut self) {
        let mut functions = self.module.functions();
        functions.retain(|it| {
            it.is_declaration() && Signature::parse(&it.name()).as_ref().and_then(image_call).is_some()
        });
        if !self.variant.is_steppable() && functions.iter().flat_map(|it| it.users()).count() > MOST_COPIES {
            self.shared_builtins =
                functions.into_iter().map(|function| (function.name(), Vec::new())).collect();
        }
    }

    /// The number of the site where `instruction` does `action`.
    pub(super) fn site(&mut self, instruction: Value, action: Action) -> Value {
        let function = instruction.function();
        let shared =
            (!self.shared_builtins.is_empty()).then(|| self.shared_builtins.get_mut(&function.name()));
        let Some(actions) = shared.flatten() else { return self.sites.at(instruction, action) };
        let index = actions.iter().position(|known| *known == action).unwrap_or_else(|| {
            actions.push(action);
            actions.len() - 1
        });
        let start = self.module.at_start(function);
        let place = start.gep(
            Type::int(64),
            start.load(Type::pointer(), table_field(&start)),
            &[Value::i64(index as u64)],
        );
        start.cast(Op::Trunc, start.load(Type::int(64), place).marked("invariant.load"), Type::int(32))
    }

    /// Must come after the checks are in.
    pub(super) fn add_site_tables(&mut self) {
        for (name, actions) in &self.shared_builtins {
            for call in self.module.function(name).into_iter().flat_map(Value::users) {
                let number = |action: &Action| Value::i64(self.sites.in_table(call, action.clone()).into());
                let table =
                    self.module.add_global("", Value::words(&actions.iter().map(number).collect::<Vec<_>>()));
                LLVMSetGlobalConstant(table, 1);
                let build = self.module.before(call);
                build.store(table, table_field(&build));
            }
        }
    }
}
