//! Lets other work-items run where one may be waiting for them, or counting on lock-step.

use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::symbols::KERNEL_BODY;
use rustc_hash::FxHashSet;

use super::Rewrite;
use crate::llvm::api::LLVMGetOrdering;
use crate::llvm::{Block, Builder, Op, Type, Value};

pub const POLL: &str = "__clgdb_poll";
pub const KEEP_STEP: &str = "__clgdb_keep_step";

pub fn has_compare_exchange(function: Value) -> bool {
    function.instructions().iter().any(|instruction| instruction.op() == Op::CompareExchange)
}

impl Rewrite<'_> {
    pub(super) fn add_polls(&self, kernels: &[String]) {
        for function in self.checked_functions() {
            let name = function.name();
            let may_repeat = !kernels.iter().any(|kernel| kernel == name.trim_start_matches(KERNEL_BODY));
            // In lock-step, all but one of the work-items in such a loop would fail in every round.
            let keeps_step = !has_compare_exchange(function);
            for access in function.instructions() {
                let pointer = match access.op() {
                    Op::Load | Op::Store if !access.is_volatile() && LLVMGetOrdering(access) == 0 => continue,
                    Op::Load | Op::AtomicUpdate | Op::CompareExchange => access.operand(0),
                    Op::Store => access.operand(1),
                    _ => continue,
                };
                let is_plain = matches!(access.op(), Op::Load | Op::Store) && LLVMGetOrdering(access) == 0;
                let (space, build) =
                    (pointer.ty().space().and_then(Space::from_repr), self.module.after(access));
                if space != Some(Space::Private)
                    && access.is_used()
                    && (may_repeat || is_in_loop(access.block()))
                {
                    let address = build.cast(Op::PtrToInt, pointer, Type::int(64));
                    let seen = build.binary(
                        Op::Add,
                        fingerprint(&build, access),
                        build.binary(Op::Shl, address, Value::i64(32)),
                    );
                    build.call_named(POLL, Type::void(), &[seen]);
                }
                if is_plain && keeps_step && matches!(space, Some(Space::Local | Space::Generic)) {
                    build.call_named(KEEP_STEP, Type::void(), &[]);
                }
            }
        }
    }
}

/// A word that changes when the value that was read does.
fn fingerprint(build: &Builder, read: Value) -> Value {
    let value = if read.op() == Op::CompareExchange { build.extract(read, 0) } else { read };
    match value.ty() {
        ty if ty.is_aggregate() => Value::i64(0),
        ty if ty.space().is_some() => build.cast(Op::PtrToInt, value, Type::int(64)),
        ty => build
            .resize(build.cast(Op::BitCast, value, Type::int(ty.stored_size() as u32 * 8)), Type::int(64)),
    }
}

pub fn is_in_loop(start: Block) -> bool {
    let (mut pending, mut seen) = (start.successors(), FxHashSet::default());
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            pending.extend(block.successors());
        }
    }
    seen.contains(&start)
}
