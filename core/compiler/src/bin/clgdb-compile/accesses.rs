//! Which memory an instruction touches. This is the one table of the built-in functions that take pointers.

use clgdb_kernel_abi::device::races::PIXEL_BYTES;
use clgdb_kernel_abi::manifest::{Change, MemoryAccess, Operation};
use clgdb_kernel_abi::symbols::source_name;

use crate::builtins::signature::Signature;
use crate::builtins::types::{Number, split_lanes};
use crate::llvm::{Op, Value};
use crate::marks::UNWRITTEN;

#[derive(Clone, Copy)]
pub struct Access {
    pub instruction: Value,
    /// Which of its operands is the pointer.
    pub operand: u32,
    pub reach: Reach,
    pub facts: MemoryAccess,
}

#[derive(Clone, Copy)]
pub enum Reach {
    AtPointer,
    /// So many steps of so many bytes after the pointer, as in `vload4`.
    Displaced {
        steps: Value,
        bytes: u64,
    },
    /// Each element of an asynchronous copy.
    Elements,
}

impl Access {
    pub fn pointer(&self) -> Value {
        self.instruction.operand(self.operand)
    }

    fn new(instruction: Value, operand: u32, operation: Operation, size: u64, alignment: u64) -> Access {
        Access { instruction, operand, reach: Reach::AtPointer, facts: plain(operation, size, alignment) }
    }
}

pub fn plain(operation: Operation, size: u64, alignment: u64) -> MemoryAccess {
    let (is_atomic, signal, feeds_exchange) = Default::default();
    MemoryAccess { operation, size, alignment, is_atomic, signal, feeds_exchange, change: Change::Other }
}

/// The built-in functions that store a second result through their last argument.
const WITH_SECOND_RESULT: [&str; 6] = ["fract", "modf", "frexp", "sincos", "remquo", "lgamma_r"];
/// The functions that take a pointer and leave its memory alone, or whose accesses the twin leaves out.
const HARMLESS: [&str; 7] =
    ["prefetch", "wait_group_events", "get_fence", "__to_global", "__to_local", "__to_private", "printf"];

/// Gives nothing for a call that may do anything with a pointer that it is given. Reads come before writes.
pub fn of(instruction: Value) -> Option<Vec<Access>> {
    let plain = |operand, operation, value: Value| {
        Access::new(instruction, operand, operation, value.ty().stored_size(), instruction.alignment().into())
    };
    match instruction.op() {
        Op::Load => Some(vec![plain(0, Operation::Read, instruction)]),
        Op::Store => Some(vec![plain(1, Operation::Write, instruction.operand(0))]),
        Op::Call => of_call(instruction),
        _ => Some(Vec::new()),
    }
}

/// A read or a write of an image, as an access through the image's handle.
pub fn of_pixel(call: Value) -> Option<Access> {
    let symbol = call.callee().filter(|callee| callee.is_declaration())?.name();
    let operation = match source_name(&symbol) {
        name if name.starts_with("read_image") => Operation::Read,
        name if name.starts_with("write_image") => Operation::Write,
        _ => return None,
    };
    Some(Access::new(call, 0, operation, PIXEL_BYTES, PIXEL_BYTES))
}

fn of_call(call: Value) -> Option<Vec<Access>> {
    let (symbol, arguments) = (call.callee_name(), call.arguments());
    let block = |operand, operation, size| Access::new(call, operand, operation, size, 1);
    if call.callee().is_some_and(|callee| !callee.is_declaration()) {
        let copied = |index| Some(block(index, Operation::Read, call.argument_copy(index)?.size()));
        return Some((0..arguments.len() as u32).filter_map(copied).collect());
    }
    if symbol.starts_with("llvm.mem") {
        let size = arguments[2].as_integer()? as u64;
        let source = arguments[1].space().map(|_| block(1, Operation::Read, size));
        return Some(
            source.into_iter().chain([block(0, Operation::Write, size)]).filter(|_| size > 0).collect(),
        );
    }
    if is_annotation(call) || HARMLESS.contains(&source_name(&symbol)) {
        return Some(Vec::new());
    }
    match Signature::parse(&symbol) {
        Some(signature) => of_builtin(call, &signature),
        None => arguments.iter().all(|argument| argument.space().is_none()).then(Vec::new),
    }
}

/// Whether `call` only tells the optimiser, a debugger or a check something.
pub fn is_annotation(call: Value) -> bool {
    let symbol = call.callee_name();
    let families = ["llvm.dbg.", "llvm.lifetime.", "llvm.experimental.noalias.", "llvm.assume"];
    families.iter().any(|family| symbol.starts_with(family)) || is_declaration(call)
}

/// Whether an instruction stands for a declaration that leaves its variable, the operand, unwritten.
pub fn is_declaration(instruction: Value) -> bool {
    instruction.op() == Op::Freeze && instruction.has_mark(UNWRITTEN)
}

/// Three lanes take the room of four.
fn size_of(number: Number) -> u64 {
    u64::from(number.scalar.bits() / 8 * number.lanes.next_power_of_two())
}

fn of_builtin(call: Value, signature: &Signature) -> Option<Vec<Access>> {
    use crate::builtins::types::Type::Pointer;
    let mut pointers = signature.parameters.iter().zip(0..).filter(|(ty, _)| matches!(ty, Pointer(..)));
    let Some((first, operand)) = pointers.next() else { return Some(Vec::new()) };
    let (name, size) = (signature.name, size_of(first.number()?));
    let whole = |operand, operation| Access::new(call, operand, operation, size, size);
    Some(match name {
        _ if name.starts_with("vload") || name.starts_with("vstore") => {
            vec![of_vector(call, name, operand, size)]
        }
        _ if WITH_SECOND_RESULT.contains(&name) => vec![whole(operand, Operation::Write)],
        "async_work_group_copy" | "async_work_group_strided_copy" => {
            let sides = [whole(1, Operation::Read), whole(0, Operation::Write)];
            sides.map(|side| Access { reach: Reach::Elements, ..side }).into()
        }
        "atomic_init" => vec![whole(0, Operation::Write)],
        _ if name.starts_with("atomic_") || name.starts_with("atom_") => {
            let mut atomic = whole(operand, atomic_operation(name));
            atomic.facts.is_atomic = true;
            let expected = pointers.map(|(_, operand)| whole(operand, Operation::Read));
            expected.chain([atomic]).collect()
        }
        _ => return None,
    })
}

fn atomic_operation(name: &str) -> Operation {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match () {
        () if has(&["cmpxchg", "compare_exchange"]) => Operation::CompareExchange,
        () if has(&["xchg", "exchange", "test_and_set"]) => Operation::Exchange,
        () if has(&["load"]) => Operation::Read,
        () if has(&["store", "clear"]) => Operation::Write,
        () => Operation::Update,
    }
}

/// `vload4`, `vstorea_half3_rtz` and their kin, on scalars of `scalar` bytes.
fn of_vector(call: Value, name: &str, operand: u32, scalar: u64) -> Access {
    let (stem, lanes) = split_lanes(name.split_once("_rt").map_or(name, |(stem, _)| stem));
    let (lanes, is_aligned) = (u64::from(lanes.unwrap_or(1)), stem.ends_with("a_half"));
    let stride = scalar * if is_aligned { lanes.next_power_of_two() } else { lanes };
    let operation = if name.starts_with("vload") { Operation::Read } else { Operation::Write };
    Access {
        reach: Reach::Displaced { steps: call.operand(operand - 1), bytes: stride },
        ..Access::new(call, operand, operation, scalar * lanes, if is_aligned { stride } else { scalar })
    }
}

pub fn is_plain_barrier(call: &Value) -> bool {
    matches!(source_name(&call.callee_name()), "barrier" | "work_group_barrier")
        && call.arguments().len() == 1
}
