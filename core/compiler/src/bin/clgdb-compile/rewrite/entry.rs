//! Gives each kernel a function that the runtime can call, and notes what the runtime must know of it.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::{KernelFacts, Space, Uses, Variant};
use clgdb_kernel_abi::object::WIDEST_ALIGNMENT;
use clgdb_kernel_abi::symbols::{self, KERNEL_BODY, entry_symbol};
use clgdb_model::finding::Checks;

use super::{Rewrite, prelude, reach, uses, waits};
use crate::llvm::{Linkage, Op, Type, Value};
use crate::marks::TRUSTED;

/// In these functions a work-item lets others run, though it is at no barrier.
const GIVING_WAY: [&str; 3] = [waits::POLL, waits::KEEP_STEP, clgdb_kernel_abi::counts::STEP];

impl Rewrite<'_> {
    pub(super) fn add_entries(&mut self) -> Result<(), Unsupported> {
        let runnable =
            self.manifest.kernels.clone().into_iter().filter_map(|(name, facts)| Some((name, facts.ok()?)));
        for (name, known) in runnable {
            let kernel = self.module.function(&name).expect("the kernel was examined");
            let facts = self.facts(kernel, known);
            self.manifest.loops_over_group = !facts.pauses && self.may_loop_over_group(&name);
            self.add_entry(
                kernel,
                &if self.manifest.loops_over_group { prelude::ONE_ITEM.into() } else { entry_symbol(&name) },
            );
            self.manifest.kernels.insert(name.clone(), Ok(facts));
            if !self.variant.is_steppable() {
                for part in self.module.function(&format!("{KERNEL_BODY}{name}")).into_iter().chain([kernel])
                {
                    part.add_attribute("alwaysinline");
                    part.set_linkage(Linkage::Internal);
                }
            }
        }
        match self.variant {
            // With nothing to report, only the accesses that outlast this need guards.
            Variant::Unseen { checks: Checks::NONE, .. } => self
                .module
                .run("always-inline,function(sroa),cgscc(inline),function(sroa),globaldce", self.machine),
            Variant::Unseen { .. } => self.module.run("always-inline,globaldce", self.machine),
            _ => Ok(()),
        }
    }

    fn may_loop_over_group(&self, kernel: &str) -> bool {
        !self.manifest.conduct.takes_any_order
            && !self.variant.is_steppable()
            && !kernel.starts_with(symbols::EXPRESSION_PREFIX)
    }

    /// The entry of a kernel whose work-items wait, but only at barriers.
    pub(super) fn entry_with_barriers(&self) -> Option<Value> {
        let (name, facts) = self.manifest.kernels.iter().next()?;
        let (facts, entry) = (facts.as_ref().ok()?, self.module.function(&entry_symbol(name))?);
        let gives_way = reach::functions(entry).iter().any(|it| GIVING_WAY.contains(&it.name().as_str()));
        (facts.pauses && !gives_way && self.may_loop_over_group(name)).then_some(entry)
    }

    /// The entry that runs a whole group, if the module is to have one.
    pub(super) fn group_loop(&self) -> Option<String> {
        self.manifest
            .kernels
            .keys()
            .next()
            .filter(|_| self.manifest.loops_over_group)
            .map(|kernel| entry_symbol(kernel))
    }

    fn facts(&mut self, kernel: Value, known: KernelFacts) -> KernelFacts {
        let pauses = |name: &str| symbols::is_meeting(name) || GIVING_WAY.contains(&name);
        let mut local_variables: Vec<_> =
            reach::instructions(kernel).filter_map(prelude::object_index).collect();
        local_variables.retain(|index| self.manifest.variables[*index].space == Space::Local);
        local_variables.sort_unstable();
        local_variables.dedup();
        local_variables.iter().for_each(|index| _ = self.origin(*index));
        let uses = |parameter: Value| match parameter.ty().space() {
            None | Some(0) => Some(Uses::default()),
            Some(_) => uses::through(parameter),
        };
        // A stub loads the pointers in a struct argument only to pass them on to the body.
        let body =
            self.module.function(&format!("{}{}", symbols::KERNEL_BODY, kernel.name())).unwrap_or(kernel);
        KernelFacts {
            pauses: reach::functions(kernel).iter().any(|function| pauses(&function.name())),
            has_async_copies: reach::functions(kernel).iter().any(|it| it.name() == "__clgdb_async_copy"),
            uses: kernel.parameters().into_iter().map(uses).collect(),
            follows_pointers: reach::instructions(body).any(uses::brings_new_pointer),
            local_variables,
            ..known
        }
    }

    /// An argument's word is an offset from its object's base, or else the address of its bytes.
    fn add_entry(&self, kernel: Value, name: &str) {
        let build = self.module.at_end(self.module.declare(name, Type::void(), &[]).append_block());
        let argument = |(index, parameter): (usize, Value)| {
            let word = build.call_named(prelude::ARGUMENT, Type::int(64), &[Value::i32(index as u32)]);
            let bytes = || build.cast(Op::IntToPtr, word, Type::pointer());
            match parameter.ty().space() {
                None => build.load(parameter.ty(), bytes()).marked(TRUSTED).marked("invariant.load"),
                Some(0) => {
                    let size = copied_size(parameter);
                    let copy = build.alloca(Type::int(8).array(size as u32)).aligned(WIDEST_ALIGNMENT as u32);
                    build.call_named(
                        prelude::COPY_ARGUMENT,
                        Type::void(),
                        &[copy, bytes(), Value::i64(size)],
                    );
                    copy
                }
                Some(_) => {
                    let base = prelude::object_address(
                        &build,
                        self.manifest.shared_variables + index,
                        parameter.ty(),
                    );
                    build.gep(Type::int(8), base, &[word])
                }
            }
        };
        build.call(kernel, &kernel.parameters().into_iter().enumerate().map(argument).collect::<Vec<_>>());
        build.return_void();
    }
}

/// The size of a struct parameter, whose one use is the copy that `normalize` made.
fn copied_size(parameter: Value) -> u64 {
    parameter.users().first().and_then(|copy| copy.operand(2).as_integer()).unwrap_or(0) as u64
}
