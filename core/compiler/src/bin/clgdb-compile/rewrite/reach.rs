//! What a kernel reaches through its calls.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::KernelFacts;
use clgdb_kernel_abi::symbols::KERNEL_BODY;
use rustc_hash::FxHashSet;

use crate::llvm::{Module, Op, Value};
use crate::marks::UNKNOWN_PTX;

/// Bounds what one instruction adds to its function's frame: a spilled vector, or a copied argument.
const STACK_BYTES_PER_INSTRUCTION: u64 = 64;

fn callees(function: Value) -> impl Iterator<Item = Value> {
    function.instructions().into_iter().filter_map(Value::callee)
}

/// `start`, and all that it calls at any depth.
pub fn functions(start: Value) -> Vec<Value> {
    let (mut found, mut seen, mut next) = (vec![start], FxHashSet::from_iter([start]), 0);
    while let Some(function) = found.get(next).copied() {
        found.extend(callees(function).filter(|callee| seen.insert(*callee)));
        next += 1;
    }
    found
}

/// The functions that call one of `ends`, at any depth.
pub fn callers(mut ends: Vec<Value>) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    while let Some(function) = ends.pop() {
        let calls = function.users().into_iter().filter(|user| user.is_instruction());
        ends.extend(calls.map(Value::function).filter(|caller| found.insert(*caller)));
    }
    found
}

pub fn instructions(start: Value) -> impl Iterator<Item = Value> {
    functions(start).into_iter().flat_map(Value::instructions)
}

pub fn refuse_unsupported(kernel: Value, unknown: &[String]) -> Result<(), Unsupported> {
    let refusal = |instruction: Value| {
        let place = instruction.location().map(|at| format!(" ({}:{})", at.file.display(), at.line));
        Some(Unsupported::new(format!("{}{}", objection(instruction, unknown)?, place.unwrap_or_default())))
    };
    instructions(kernel).find_map(refusal).map_or(Ok(()), Err)?;
    refuse_recursion(kernel)
}

pub fn refuse_recursion(kernel: Value) -> Result<(), Unsupported> {
    match recursive(kernel, &mut Vec::new(), &mut FxHashSet::default()) {
        Some(function) => Err(Unsupported::new(format!(
            "{} is recursive, which OpenCL C forbids",
            function.name().trim_start_matches(KERNEL_BODY)
        ))),
        None => Ok(()),
    }
}

fn objection(instruction: Value, unknown: &[String]) -> Option<String> {
    let reason = match (instruction.op(), instruction.callee()) {
        (Op::Alloca, _) if instruction.operand(0).as_integer() != Some(1) => {
            "it has an array of variable length"
        }
        (Op::Call, None) if instruction.calls_assembly() => {
            let unknown =
                instruction.note(UNKNOWN_PTX).map(|name| format!(", of which the engine lacks `{name}`"));
            return Some(format!("it has inline assembly{}", unknown.unwrap_or_default()));
        }
        (Op::Call, None) => "it calls a block",
        (Op::Call, Some(callee)) => {
            let name = callee.name();
            let types = |values: Vec<Value>| values.into_iter().map(Value::ty).collect::<Vec<_>>();
            match clgdb_kernel_abi::symbols::source_name(&name) {
                "llvm.trap" | "llvm.debugtrap" => "it has a trap",
                _ if name.starts_with("llvm.mem")
                    && instruction.operand(2).as_integer().is_none()
                    && instruction.location().is_some() =>
                {
                    "it copies memory of variable length"
                }
                _ if !callee.is_declaration()
                    && types(callee.parameters()) != types(instruction.arguments()) =>
                {
                    return Some(format!("a call of {name} does not match its definition"));
                }
                _ if !unknown.contains(&name) => return None,
                called if called.contains("pipe") => "it uses a pipe",
                called
                    if ["enqueue_", "ndrange_", "_queue", "__get_kernel_"]
                        .iter()
                        .any(|part| called.contains(part)) =>
                {
                    "it enqueues kernels from the device"
                }
                called => return Some(format!("it calls {called}, which the engine does not have")),
            }
        }
        _ => return None,
    };
    Some(reason.into())
}

fn recursive(function: Value, path: &mut Vec<Value>, done: &mut FxHashSet<Value>) -> Option<Value> {
    if path.contains(&function) {
        return Some(function);
    }
    if !done.insert(function) {
        return None;
    }
    path.push(function);
    let found = callees(function).find_map(|callee| recursive(callee, path, done));
    path.pop();
    found
}

/// The kernels that reach it are refused, but it would keep the others from compiling.
pub fn remove_assembly(module: Module) {
    for call in
        module.definitions().into_iter().flat_map(Value::instructions).filter(|call| call.calls_assembly())
    {
        if call.is_used() {
            call.replace_uses_with(call.ty().zero());
        }
        call.erase();
    }
}

/// Without recursion, no function has two frames at once.
pub fn measure_stack(entry: Value, facts: &mut KernelFacts) {
    for instruction in instructions(entry) {
        facts.stack += STACK_BYTES_PER_INSTRUCTION;
        if instruction.op() == Op::Alloca {
            facts.private_bytes += instruction.allocated_type().size() + u64::from(instruction.alignment());
        }
    }
    facts.stack += facts.private_bytes;
}
