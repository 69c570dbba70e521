//! Removes the promises that clang makes to the optimiser. A faulty kernel breaks them, and the optimiser would
//! build on them.

use clgdb_kernel_abi::Unsupported;
use rustc_hash::FxHashSet;

use crate::debug_info::unknown;
use crate::llvm::{Attributes, Builder, Module, Op, Shape, Value};
use crate::marks::{MAYBE_SIGNED, OPTIMISED, SIGNED};

const PROMISES_ABOUT_VALUES: [&str; 3] = ["noundef", "nonnull", "noalias"];

/// Also removes the attributes that tie a function to one CPU or keep it from being inlined. `text` is what
/// `module` was parsed from.
pub fn remove(module: Module, text: &str) {
    // Before LLVM 18 the C API can neither read nor clear an instruction's flags, so each instruction that may
    // have some is built again. That also loses leave to fuse, so floating point is spared where possible.
    let has_fast_math = [" fast ", " nnan ", " ninf "].iter().any(|flag| text.contains(flag));
    for function in module.functions().into_iter().filter(|function| !function.is_intrinsic()) {
        reset_attributes(function, function.parameters().len());
        Attributes::of_function(function).add_text("frame-pointer", "all");
        for mut instruction in function.instructions() {
            if may_promise_range(instruction) || (has_fast_math && may_promise_finite(instruction)) {
                instruction = rebuild(module, instruction);
            }
            if instruction.op() == Op::Call {
                reset_attributes(instruction, instruction.arguments().len());
            }
            change_constants(module, instruction, |constant| constant);
        }
    }
}

/// The instructions with the flag `nsw`. Before LLVM 18 the C API cannot read it, so it is taken from the module's text.
pub fn signed_arithmetic(module: Module, text: &str) -> Result<FxHashSet<Value>, Unsupported> {
    let flag = |line: &str| {
        let mut words = line.strip_prefix("  %")?.split_once(" = ")?.1.split(' ');
        matches!(words.next()?, "add" | "sub" | "mul").then(|| words.take(2).any(|word| word == "nsw"))
    };
    let flags: Vec<_> = text.lines().filter_map(flag).collect();
    let mut arithmetic: Vec<_> = module.definitions().into_iter().flat_map(Value::instructions).collect();
    arithmetic.retain(|instruction| matches!(instruction.op(), Op::Add | Op::Sub | Op::Mul));
    if flags.len() != arithmetic.len() {
        return Err(unknown(&format!(
            "its text shows {} of {} sums and products",
            flags.len(),
            arithmetic.len()
        )));
    }
    Ok(arithmetic
        .into_iter()
        .zip(flags)
        .filter_map(|(value, is_signed)| is_signed.then_some(value))
        .collect())
}

/// Keeps, as a mark, what the flag `nsw` tells of the source's types.
pub fn mark_signed(module: Module, text: &str) -> Result<(), Unsupported> {
    let is_plain = |it: &Value| {
        matches!(it.ty().shape(), Shape::Integer { bits: 32 | 64 })
            && !it.function().has_global_metadata(OPTIMISED)
    };
    signed_arithmetic(module, text)?.into_iter().filter(is_plain).for_each(|it| _ = it.marked(SIGNED));
    Ok(())
}

/// Clang works out `(uint)-1.0f` or `1 / 0` itself, and gets poison. Zero takes its place.
/// SPIR-V has only `undef`, which an optimiser also leaves for an unwritten variable.
pub fn replace_poison(module: Module, and_undef: bool) {
    let change: fn(Value) -> Value = match and_undef {
        true => |it| if it.is_undefined() { it.ty().zero() } else { it },
        false => |it| if it.is_poison() { it.ty().zero() } else { it },
    };
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        change_constants(module, instruction, change);
    }
}

/// `holder` is a function or a call.
fn reset_attributes(holder: Value, parameters: usize) {
    holder.drop_spir_convention();
    let own = Attributes::of_function(holder);
    own.keep_only("uwtable");
    own.add("nounwind");
    let of_parameters = (0..parameters as u32).map(|index| Attributes::of_parameter(holder, index));
    for attributes in of_parameters.chain([Attributes::of_result(holder)]) {
        PROMISES_ABOUT_VALUES.iter().for_each(|name| attributes.remove(name));
    }
}

/// Whether it can have a flag such as `inbounds`, `nuw` or `exact`.
fn may_promise_range(instruction: Value) -> bool {
    use Op::*;
    matches!(instruction.op(), Gep | Add | Sub | Mul | Shl | UDiv | SDiv | LShr | AShr | Trunc)
}

/// Whether it can have the flag `nnan` or `ninf`.
fn may_promise_finite(instruction: Value) -> bool {
    use Op::*;
    match instruction.op() {
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp | FpTrunc | FpExt => true,
        Select | Phi | Call => instruction.ty().lane().shape() == Shape::Float,
        _ => false,
    }
}

fn rebuild(module: Module, old: Value) -> Value {
    let Some(new) = module.before(old).same_operation(old, &old.operands()) else { return old };
    [SIGNED, MAYBE_SIGNED]
        .into_iter()
        .filter(|mark| old.has_mark(mark))
        .for_each(|mark| _ = new.marked(mark));
    old.replace_uses_with(new);
    old.erase();
    new
}

/// Applies `change` to the constants in an instruction's operands. On the way, each constant `getelementptr`
/// is built again, and so loses its flags.
fn change_constants(module: Module, instruction: Value, change: fn(Value) -> Value) {
    fn changed(build: &dyn Fn() -> Builder, value: Value, change: fn(Value) -> Value) -> Value {
        if !value.is_constant_expression() && !value.is_constant_vector() {
            return change(value);
        }
        let old = value.operands();
        let new: Vec<_> = old.iter().map(|part| changed(build, *part, change)).collect();
        match value.op() {
            op if new == old && op != Op::Gep => value,
            _ if value.is_constant_vector() => Value::vector(&new),
            _ => build().same_operation(value, &new).unwrap_or(value),
        }
    }
    if !instruction.is_instruction() {
        return;
    }
    for (old, index) in instruction.operands().into_iter().zip(0..).filter(|(old, _)| old.is_constant()) {
        let new = changed(&|| module.before(instruction), old, change);
        if new != old {
            instruction.set_operand(index, new);
        }
    }
}
