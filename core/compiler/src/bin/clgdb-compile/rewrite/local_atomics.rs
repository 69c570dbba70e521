//! Spares atomic updates of local memory their locked instruction. A group runs on one thread at a time.

use clgdb_kernel_abi::manifest::Space;

use crate::llvm::api::LLVMGetAtomicRMWBinOp;
use crate::llvm::{Module, Op, Value};

/// Must come after the checks are in, which tell atomic operations apart.
pub fn unlock(module: Module) {
    let is_local_update =
        |it: &Value| it.op() == Op::AtomicUpdate && it.operand(0).space() == Some(Space::Local);
    for update in module.definitions().into_iter().flat_map(Value::instructions).filter(is_local_update) {
        // By their numbers in the C API. The others are rare.
        let op = match LLVMGetAtomicRMWBinOp(update) {
            1 => Op::Add,
            2 => Op::Sub,
            3 => Op::And,
            5 => Op::Or,
            6 => Op::Xor,
            _ => continue,
        };
        let (build, place) = (module.before(update), update.operand(0));
        let old = build.load(update.ty(), place);
        build.store(build.binary(op, old, update.operand(1)), place);
        update.replace_uses_with(old);
        update.erase();
    }
}
