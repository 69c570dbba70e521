//! Marks the accesses through which work-items may synchronise, with their order and scope.

use clgdb_kernel_abi::fences::{GLOBAL_FENCE, LOCAL_FENCE, Order, Scope, Signal};
use clgdb_kernel_abi::manifest::Space;
use rustc_hash::FxHashSet;

use super::Rewrite;
use super::waits::is_in_loop;
use crate::llvm::api::{LLVMGetAtomicRMWBinOp, LLVMGetCmpXchgSuccessOrdering, LLVMGetOrdering};
use crate::llvm::{Op, Type, Value, base_of};
use crate::marks::{SIGNAL, TRUSTED};

/// `atomic.cl` calls this before each operation of C11, with its order, its order on failure and its scope.
const ORDER: &str = "__clgdb_order";
const FENCE: &str = "__clgdb_fence";
/// In the numbering of LLVM's C API.
const MONOTONIC: i32 = 2;
const EXCHANGE: i32 = 0;
/// The arguments of `FENCE` that order everything.
const FULL_FENCE: [u32; 4] = [LOCAL_FENCE | GLOBAL_FENCE, 5, 2, 0];
/// A search gives up after so many values, so that compiling stays linear.
const MOST_STEPS: usize = 500;

pub fn signal_of(access: Value) -> Option<Signal> {
    serde_json::from_str(&access.note(SIGNAL)?).ok()
}

pub fn is_exchange(update: Value) -> bool {
    LLVMGetAtomicRMWBinOp(update) == EXCHANGE
}

impl Rewrite<'_> {
    /// Must run once the built-in functions are inlined, and before anything else uses their results.
    pub(super) fn mark_signals(&mut self) {
        for block in self.module.definitions().into_iter().flat_map(Value::blocks) {
            let (mut announced, mut follows_fence) = (None, false);
            for instruction in block.instructions() {
                match instruction.op() {
                    Op::Call if instruction.callee_name() == ORDER => {
                        let [order, failure, scope] =
                            [0, 1, 2].map(|at| instruction.operand(at).as_integer());
                        announced = Some((Order::of(order), Order::of(failure), Scope::of(scope)));
                        self.manifest.has_sub_group_scope |= Scope::of(scope) == Scope::SubGroup;
                        instruction.erase();
                    }
                    Op::Call if instruction.callee_name() == FENCE => {
                        let scope = Scope::of(instruction.operand(2).as_integer());
                        self.manifest.has_sub_group_scope |= scope == Scope::SubGroup;
                        follows_fence = true;
                    }
                    // One of clang's own built-in functions.
                    Op::Fence => {
                        self.module.before(instruction).call_named(
                            FENCE,
                            Type::void(),
                            &FULL_FENCE.map(Value::i32),
                        );
                    }
                    Op::Load | Op::Store | Op::AtomicUpdate | Op::CompareExchange => {
                        let signal = atomic_signal(instruction, &mut announced);
                        if let Some(signal) = signal.or_else(|| volatile_signal(instruction, follows_fence)) {
                            instruction
                                .set_note(SIGNAL, &serde_json::to_string(&signal).expect("it is plain data"));
                        }
                    }
                    _ => {}
                }
            }
        }
    }
}

fn atomic_signal(access: Value, announced: &mut Option<(Order, Order, Scope)>) -> Option<Signal> {
    let is_conditional = access.op() == Op::CompareExchange;
    let own = if is_conditional { LLVMGetCmpXchgSuccessOrdering(access) } else { LLVMGetOrdering(access) };
    let unannounced = match access.op() {
        _ if own == 0 => return None,
        _ if own > MONOTONIC => Order::Sequential,
        Op::CompareExchange if !access.operands()[1..].iter().any(|it| it.is_constant()) => Order::LegacyLoop,
        Op::CompareExchange => Order::LegacyLock,
        Op::AtomicUpdate if is_exchange(access) => Order::LegacyLock,
        _ => Order::Legacy,
    };
    let (order, failure, scope) = announced.take().unwrap_or((unannounced, unannounced, Scope::Device));
    Some(Signal { order, failure, scope, is_heeded: Influence::of(access).is_heeded })
}

/// OpenCL 1.x has no atomic loads and stores, so its flags are polled in a loop and set after a fence.
fn volatile_signal(access: Value, follows_fence: bool) -> Option<Signal> {
    let is_load = access.op() == Op::Load;
    let is_flag = access.is_volatile()
        && access.operand(u32::from(!is_load)).space() != Some(Space::Private)
        && if is_load { Influence::of(access).steers_loop } else { follows_fence };
    let order = Order::Legacy;
    is_flag.then_some(Signal { order, failure: order, scope: Scope::Device, is_heeded: is_load })
}

/// What a value that was read may decide.
#[derive(Default)]
struct Influence {
    /// More than the addresses of stores, as a ticket does.
    is_heeded: bool,
    /// A branch in a loop.
    steers_loop: bool,
}

impl Influence {
    fn of(read: Value) -> Influence {
        let (mut influence, mut pending, mut seen) = (Influence::default(), vec![read], FxHashSet::default());
        while let Some(value) = pending.pop() {
            if seen.len() > MOST_STEPS {
                return Influence { is_heeded: true, ..influence };
            }
            for user in value.users().into_iter().filter(|user| !user.has_mark(TRUSTED)) {
                pending.extend(influence.follow(value, user).into_iter().filter(|next| seen.insert(*next)));
            }
        }
        influence
    }

    /// Gives the values that `user` makes from `value`.
    fn follow(&mut self, value: Value, user: Value) -> Vec<Value> {
        let made = match user.op() {
            Op::Store if user.operand(0) != value => Some(Vec::new()),
            Op::Store => loads_from(base_of(user.operand(1))),
            Op::Return => Some(user.function().users()),
            Op::Load | Op::AtomicUpdate | Op::CompareExchange | Op::Call => None,
            _ if user == user.block().terminator() => {
                self.steers_loop = self.steers_loop || is_in_loop(user.block());
                None
            }
            _ => Some(vec![user]),
        };
        self.is_heeded |= made.is_none();
        made.unwrap_or_default()
    }
}

/// Gives nothing unless `variable` is a private one that only its own function reads.
fn loads_from(variable: Value) -> Option<Vec<Value>> {
    let (mut loads, mut pointers) = (Vec::new(), vec![Some(variable).filter(|it| it.op() == Op::Alloca)?]);
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users().into_iter().filter(|user| !user.has_mark(TRUSTED)) {
            match user.op() {
                Op::Load => loads.push(user),
                Op::Gep | Op::BitCast | Op::SpaceCast => pointers.push(user),
                Op::Store if user.operand(0) != pointer => {}
                Op::Call
                    if ["llvm.lifetime", "llvm.memset"]
                        .iter()
                        .any(|it| user.callee_name().starts_with(it)) => {}
                _ => return None,
            }
        }
    }
    Some(loads)
}
