//! Gives back the atomic functions and fences of OpenCL 1.x.
//!
//! SPIR-V has them as those of 2.0, relaxed and for the work-group alone. Taken at its word, each would race with
//! other groups.

use clgdb_kernel_abi::fences::Scope;
use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::symbols::split_mangled;

use super::spaces::named;
use crate::llvm::{Module, Op, Predicate, Type, Value, base_of};

// The values of `memory_order`.
const RELAXED: i64 = 0;
const FENCES: [(i64, &str); 3] = [(2, "read_mem_fence"), (3, "write_mem_fence"), (4, "mem_fence")];

pub fn restore(module: Module) {
    for call in module.definitions().into_iter().flat_map(Value::instructions) {
        if let Some(old) = legacy_call(module, call) {
            call.replace_uses_with(old);
            call.erase();
        }
    }
}

fn legacy_call(module: Module, call: Value) -> Option<Value> {
    let symbol = call.callee().filter(|callee| callee.is_declaration())?.name();
    let ((name, types), arguments) = (split_mangled(&symbol)?, call.arguments());
    let [.., order, scope] = arguments[..] else { return None };
    let order = order.as_integer().filter(|_| scope.as_integer() == Some(Scope::GROUP_NUMBER.into()))?;
    let build = module.before(call);
    if name == "atomic_work_item_fence" {
        let (_, fence) = FENCES.into_iter().find(|(own, _)| *own == order)?;
        return Some(build.call_named(&format!("_Z{}{fence}j", fence.len()), Type::void(), &arguments[..1]));
    }
    let operation = name.strip_prefix("atomic_")?.strip_suffix("_explicit").filter(|_| order == RELAXED)?;
    if was_generic(arguments[0]) {
        return None;
    }
    let (letter, pointer) = (types.split_once("_Atomic")?.1.get(..1)?, named(arguments[0]));
    let space = pointer.ty().space()?;
    let call_old = |name: &str, values: &[Value]| {
        let symbol =
            format!("_Z{}atomic_{name}PU3AS{space}V{}", 7 + name.len(), letter.repeat(1 + values.len()));
        build.call_named(&symbol, values[0].ty(), &[&[pointer], values].concat())
    };
    match operation {
        "exchange" => Some(call_old("xchg", &arguments[1..2])),
        _ if !"ijlm".contains(letter) => None,
        "compare_exchange_strong" => {
            let (place, expected) = (named(arguments[1]), last_stored(call, base_of(arguments[1]))?);
            let found = call_old("cmpxchg", &[expected, arguments[2]]);
            build.store(found, place);
            Some(build.compare(Predicate::Equal, found, expected))
        }
        _ => Some(call_old(operation.strip_prefix("fetch_")?, &arguments[1..2])),
    }
}

/// The old functions take no generic pointers. The translator casts theirs, in a value whose name ends in `.as`.
fn was_generic(pointer: Value) -> bool {
    let is_translators = pointer.name().trim_end_matches(|it: char| it.is_ascii_digit()).ends_with(".as");
    pointer.space() == Some(Space::Generic) && !pointer.is_constant() && !is_translators
}

/// The translator puts the expected value in a variable just before the call.
fn last_stored(call: Value, variable: Value) -> Option<Value> {
    let earlier = call.block().instructions().into_iter().take_while(|it| *it != call);
    let store = earlier.filter(|it| matches!(it.op(), Op::Store | Op::Call)).last()?;
    (store.op() == Op::Store && store.operand(1) == variable).then(|| store.operand(0))
}
