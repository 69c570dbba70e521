//! Finds the kernels whose results OpenCL leaves partly to the driver.

use clgdb_kernel_abi::manifest::KernelFacts;
use clgdb_kernel_abi::symbols::{source_name, split_mangled};

use super::reach;
use crate::llvm::{Op, Shape, Type, Value};

/// The names of built-in functions that only move their values, whatever the type, start so.
const MOVERS: [&str; 5] = ["vload", "vstore", "shuffle", "async_work_group_", "prefetch"];
/// Those that a driver has a say in, even for integers, have one of these in their names.
const OPEN: [&str; 8] =
    ["read_image", "write_image", "half", "convert_float", "convert_double", "sub_group", "mul24", "mad24"];

/// Must be asked before the built-in functions are linked in. The other facts are left empty.
pub fn facts(kernel: Option<Value>) -> KernelFacts {
    let has_ptx =
        kernel.is_some_and(|kernel| reach::functions(kernel).into_iter().any(super::ptx::is_translated));
    KernelFacts {
        depends_on_driver: has_ptx || kernel.is_none_or(depends_on_driver),
        may_write_elsewhere: has_ptx
            || kernel.is_none_or(|kernel| reach::instructions(kernel).any(gives_open_integer)),
        hides_overflow: kernel.is_some_and(super::overflow::is_hidden_in),
        ..KernelFacts::default()
    }
}

/// Only an integer can become a condition or an address.
fn gives_open_integer(instruction: Value) -> bool {
    match instruction.op() {
        Op::FCmp | Op::FpToUi | Op::FpToSi => true,
        Op::AtomicUpdate | Op::CompareExchange => instruction.is_used(),
        Op::BitCast => is_float(instruction.operand(0)) && !is_float(instruction),
        Op::Call if instruction.is_used() && instruction.callee().is_none_or(Value::is_declaration) => {
            let is_atomic = source_name(&instruction.callee_name()).starts_with("atom");
            // The host's calling convention gives two `int`s as a `double`.
            let may_be_integer = !is_float(instruction) || instruction.ty() == Type::double();
            is_atomic || (may_be_integer && is_open_call(instruction))
        }
        _ => false,
    }
}

fn depends_on_driver(kernel: Value) -> bool {
    reach::instructions(kernel).any(|instruction| match instruction.op() {
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FNeg | Op::FCmp => true,
        Op::FpToUi | Op::FpToSi | Op::UiToFp | Op::SiToFp | Op::FpTrunc | Op::FpExt => true,
        Op::AtomicUpdate => is_float(instruction),
        // With that check off, the driver must still have its say.
        Op::Call if instruction.callee_name() == crate::marks::ASSERTION => true,
        Op::Call => instruction.callee().is_none_or(Value::is_declaration) && is_open_call(instruction),
        _ => false,
    })
}

fn is_float(value: Value) -> bool {
    value.ty().lane().shape() == Shape::Float
}

/// The host's calling convention passes some vectors of integers as floats, so a mangled name is believed.
fn is_open_call(call: Value) -> bool {
    match split_mangled(&call.callee_name()) {
        Some((name, parameters)) => is_open_builtin(name, parameters),
        None => is_float(call) || call.arguments().into_iter().any(is_float),
    }
}

fn is_open_builtin(name: &str, parameters: &str) -> bool {
    name == "nan"
        || OPEN.iter().any(|part| name.contains(part))
        || (names_floats(parameters) && !MOVERS.iter().any(|start| name.starts_with(start)))
}

/// Whether mangled parameters have `float` (f), `double` (d) or `half` (Dh, DF16_) outside the names of other types.
fn names_floats(mut mangled: &str) -> bool {
    while !mangled.is_empty() {
        let digits = mangled.bytes().take_while(u8::is_ascii_digit).count();
        let length = match mangled[..digits].parse::<usize>() {
            // A vector's lanes, or the number of an earlier type.
            Ok(_) if mangled[digits..].starts_with('_') => digits,
            Ok(name) => digits + name,
            Err(_) if ["f", "d", "Dh", "DF"].iter().any(|code| mangled.starts_with(code)) => return true,
            Err(_) => 1,
        };
        let Some(rest) = mangled.get(length..) else { return true };
        mangled = rest;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_ins_are_judged_by_their_names_and_parameters() {
        let is_open = |symbol| split_mangled(symbol).is_some_and(|(name, rest)| is_open_builtin(name, rest));
        let open =
            ["_Z3sinf", "_Z3dotDv4_dS_", "_Z4fabsDh", "_Z13convert_floati", "_Z10vload_halfmPU3AS1KDh"];
        let exact = [
            "_Z3minDv2_iS_",
            "_Z6vload4mPU3AS1Kf",
            "_Z15get_image_width14ocl_image2d_ro",
            "_Z25atomic_fetch_add_explicitPU3AS1VU7_Atomicii12memory_order",
        ];
        assert_eq!((open.map(is_open), exact.map(is_open)), ([true; 5], [false; 4]));
    }
}
