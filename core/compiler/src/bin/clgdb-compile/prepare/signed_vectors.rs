//! Finds the sums, differences and products of signed vectors, for `overflow`.
//!
//! Clang gives them no flag, and the IR's integers have no sign. But both operands have one type, so an operation is
//! signed if either operand comes from a variable that is declared so.

use clgdb_model::program::Unit;
use clgdb_model::types::{Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builtins::signature::Signature;
use crate::builtins::types::Type as Parameter;
use crate::debug_info::metadata::Node;
use crate::debug_info::{DebugInfo, Declare, types};
use crate::llvm::{Module, Op, Shape, Value};
use crate::marks::SIGNED;
use crate::rewrite::normalize::base_of;

/// Whether a signed vector may be used as an unsigned one. Neither `as_uint4` nor a cast of a pointer leaves a trace in
/// the IR.
fn may_lose_sign(unit: &Unit) -> bool {
    let files = unit.headers.values().chain(unit.included.files.values());
    [&unit.text, &unit.options].into_iter().chain(files).any(|text| reinterprets(text))
}

fn reinterprets(text: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let is_vector = |word: &str| {
        word.strip_prefix("uint")
            .or(word.strip_prefix("ulong"))
            .is_some_and(|lanes| lanes.parse::<u8>().is_ok())
    };
    let mut starts = ["as_", "uint", "ulong"].into_iter().flat_map(|start| text.match_indices(start));
    text.contains("__builtin_astype")
        || starts.any(|(at, _)| {
            let (before, rest) = text.split_at(at);
            let (word, after) = rest.split_at(rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len()));
            let follows = |sign| after.trim_start().strip_prefix(sign).map(str::trim_start);
            !before.ends_with(is_letter)
                && match word.strip_prefix("as_") {
                    // The rest of the name may be pasted on.
                    Some("" | "u" | "uint" | "ulong") => follows('(').is_none(),
                    Some(name) => is_vector(name),
                    None => is_vector(word) && follows('*').is_some_and(|rest| rest.starts_with(')')),
                }
        })
}

/// Variables must still be in memory.
pub fn mark(module: Module, info: &DebugInfo, unit: &Unit) {
    let code: Vec<_> = module.definitions().into_iter().flat_map(Value::instructions).collect();
    if !code.iter().copied().any(may_overflow) || may_lose_sign(unit) {
        return;
    }
    let globals = module.globals().into_iter().filter_map(|global| Some((global, info.variable_of(global)?)));
    let declares = code.iter().flat_map(|instruction| info.declared_at(*instruction));
    let privates = declares.map(|Declare { slot, variable }| (*slot, &info.metadata[*variable]));
    let variables: FxHashMap<_, _> = globals.chain(privates).collect();
    let mut signed = FxHashSet::default();
    for instruction in code {
        let is_signed = |place| signed.contains(&instruction.operand(place));
        let gives_signed = match instruction.op() {
            // The host's calling convention returns two ints as a double, which a temporary turns back.
            Op::Load
                if instruction.operand(0).op() == Op::Alloca
                    && !variables.contains_key(&instruction.operand(0)) =>
            {
                let is_result = |store: &Value| store.op() == Op::Store && signed.contains(&store.operand(0));
                is_pair(instruction) && instruction.operand(0).users().iter().any(is_result)
            }
            Op::Load => has_wide_lanes(instruction) && loads_signed(instruction, &variables, info),
            Op::Call => returns_signed(instruction),
            Op::AShr | Op::SDiv | Op::SRem => has_wide_lanes(instruction),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => is_signed(0) || is_signed(1),
            // A literal such as `(uint4)(v.xy, 0, 0)` cannot change the sign.
            Op::Shl | Op::Shuffle => is_signed(0),
            Op::BitCast => instruction.operand(0).op() == Op::Call && is_signed(0) && is_pair(instruction),
            _ => false,
        };
        if gives_signed && signed.insert(instruction) && may_overflow(instruction) {
            instruction.marked(SIGNED);
        }
    }
}

/// Narrower lanes wrap around, as narrow scalars do.
fn has_wide_lanes(value: Value) -> bool {
    value.ty().lanes().is_some() && matches!(value.ty().lane().shape(), Shape::Integer { bits: 32 | 64 })
}

fn is_pair(value: Value) -> bool {
    has_wide_lanes(value) && value.ty().size() == 8
}

fn may_overflow(instruction: Value) -> bool {
    matches!(instruction.op(), Op::Add | Op::Sub | Op::Mul) && has_wide_lanes(instruction)
}

/// Whether the variable that it reads, or reads through, has vectors with such lanes, and only signed ones.
fn loads_signed(load: Value, variables: &FxHashMap<Value, &Node>, info: &DebugInfo) -> bool {
    let (base, declared) = (base_of(load.operand(0)), |holder| Some(variables.get(&holder)?.field("type")));
    let ty = match base.op() {
        Op::Load => declared(base.operand(0)).map(|ty| types::pointee(&info.metadata, ty)),
        _ => declared(base).map(|ty| types::read(&info.metadata, ty)),
    };
    let mut lanes = ty.as_ref().map_or_else(Vec::new, lanes_in);
    lanes.retain(|lane| lane.size() == load.ty().lane().size() && !lane.is_float());
    !lanes.is_empty() && lanes.iter().all(|lane| matches!(lane, Scalar::Int | Scalar::Long))
}

fn lanes_in(ty: &Type) -> Vec<Scalar> {
    match ty {
        Type::Vector { element, .. } => vec![*element],
        Type::Array { element, .. } => lanes_in(element),
        Type::Struct { fields, .. } => fields.iter().flat_map(|field| lanes_in(&field.ty)).collect(),
        _ => Vec::new(),
    }
}

fn returns_signed(call: Value) -> bool {
    let symbol = call.callee().filter(|callee| callee.is_declaration()).map(Value::name).unwrap_or_default();
    let Some(Signature { name, parameters }) = Signature::parse(&symbol) else { return false };
    let is_signed =
        |ty: &Parameter| ty.number().is_some_and(|it| !it.scalar.is_real() && !it.scalar.is_unsigned());
    match (name, &parameters[..]) {
        ("min" | "max" | "clamp" | "mul24" | "mad24" | "select", [first, ..]) => is_signed(first),
        (_, [_, Parameter::Pointer(_, target)]) => name.starts_with("vload") && is_signed(target),
        _ => name == "read_imagei" || name.starts_with("convert_int") || name.starts_with("convert_long"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_a_change_of_sign_is_seen() {
        let changes = ["as_uint4(v)", "as_ulong2 (v)", "as_##T(v)", "CAT(as_uint, N)", "(global uint8 * )p"];
        let others =
            ["as_uint(x)", "as_int4(v)", "as_uchar4(x)", "has_uint4", "global uint4 *p", "(uint4)(1)"];
        assert_eq!(changes.map(super::reinterprets), [true; 5]);
        assert_eq!(others.map(super::reinterprets), [false; 6]);
    }
}
