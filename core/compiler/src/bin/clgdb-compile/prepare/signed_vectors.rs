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
use crate::llvm::{Module, Op, Shape, Value, base_of};
use crate::marks::{MAYBE_SIGNED, SIGNED};

/// Whether a signed vector may be used as an unsigned one. Neither `as_uint4` nor a cast of a pointer leaves a trace in
/// the IR.
fn may_lose_sign(unit: &Unit) -> bool {
    unit.spirv.is_some()
        || unit.texts().chain([&unit.options]).any(|text| reinterprets(text) || casts_pointer(text))
}

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Whether it casts a pointer to a type that may be an unsigned vector, as one with a name of the program's own may.
fn casts_pointer(text: &str) -> bool {
    let targets = text.split(')').filter_map(|before| before.trim_end().strip_suffix('*'));
    targets.map(|target| target.trim_end().rsplit(|it| !is_letter(it)).next().unwrap_or("")).any(|name| {
        let lane = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let others = ["void", "char", "uchar", "short", "ushort", "int", "long", "half", "float", "double"];
        !others.contains(&lane) && !["uint", "ulong"].contains(&name)
    })
}

fn reinterprets(text: &str) -> bool {
    let is_vector = |word: &str| {
        word.strip_prefix("uint")
            .or(word.strip_prefix("ulong"))
            .is_some_and(|lanes| lanes.parse::<u8>().is_ok())
    };
    text.contains("__builtin_astype")
        || text.match_indices("as_").any(|(at, start)| {
            let (before, rest) = (&text[..at], &text[at + start.len()..]);
            let (name, after) = rest.split_at(rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len()));
            !before.ends_with(is_letter)
                && match name {
                    // The rest of the name may be pasted on.
                    "" | "u" | "uint" | "ulong" => !after.trim_start().starts_with('('),
                    name => is_vector(name),
                }
        })
}

/// Variables must still be in memory.
pub fn mark(module: Module, info: &DebugInfo, unit: &Unit) {
    let code: Vec<_> = module.definitions().into_iter().flat_map(Value::instructions).collect();
    if !code.iter().copied().any(may_overflow) {
        return;
    }
    let mark = if may_lose_sign(unit) { MAYBE_SIGNED } else { SIGNED };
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
            instruction.marked(mark);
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
        let is_seen = |text| super::reinterprets(text) || super::casts_pointer(text);
        let changes = ["as_uint4(v)", "as_ulong2 (v)", "as_##T(v)", "CAT(as_uint, N)"];
        let casts = ["(global uint8 * )p", "*(words *)&v", "(VECTOR(uint, 4) *)p", "(uint4 const *)p"];
        let others =
            ["as_uint(x)", "as_int4(v)", "as_uchar4(x)", "has_uint4", "global uint4 *p", "(uint4)(1)"];
        assert_eq!([changes, casts].map(|all| all.map(is_seen)), [[true; 4]; 2]);
        assert_eq!(others.map(is_seen), [false; 6]);
        assert_eq!(["(global int4 *)p", "(uint *)p"].map(is_seen), [false; 2]);
    }
}
