//! Computes the shadow of each instruction's result from those of its operands.
//!
//! Copies move bits and tags along. Arithmetic keeps one operand's tags and marks them as computed.

use clgdb_kernel_abi::symbols::source_name;

use super::Pass;
use super::addresses::is_arithmetic;
use super::bit_rules::{self, Operand};
use super::shadow::{Shadow, any_bit, bits_type, computed, either, reshaped, smeared, tags_type};
use crate::llvm::{Builder, Op, Predicate, Shape, Type, Value};
use crate::marks::COPYING;
use crate::rewrite::prelude;

/// The functions that only rearrange the bits of so many leading arguments, as the other arguments say.
const REARRANGERS: [(&str, usize); 13] = [
    ("rotate", 1),
    ("upsample", 2),
    ("bit_reverse", 1),
    ("bitfield_insert", 2),
    ("bitfield_extract_signed", 1),
    ("bitfield_extract_unsigned", 1),
    ("amd_bitalign", 2),
    ("amd_bytealign", 2),
    ("amd_bfe", 1),
    ("fshl", 2),
    ("fshr", 2),
    ("bswap", 1),
    ("bitreverse", 1),
];

/// A built-in function's name in the source, or an intrinsic's without its types.
pub fn operation_of(symbol: &str) -> &str {
    symbol
        .strip_prefix("llvm.")
        .and_then(|rest| rest.split('.').next())
        .unwrap_or_else(|| source_name(symbol))
}

/// How many leading arguments a call only rearranges.
pub fn rearranged_arguments(call: Value) -> Option<usize> {
    let symbol = call.callee_name();
    let name = operation_of(&symbol);
    let is_plain_conversion = name.starts_with("convert_") && !name.contains("_sat");
    REARRANGERS.iter().find(|it| it.0 == name).map(|it| it.1).or(is_plain_conversion.then_some(1))
}

fn is_integer(ty: Type) -> bool {
    matches!(ty.lane().shape(), Shape::Integer { .. })
}

fn as_integer(build: &Builder, value: Value) -> Value {
    let op = if value.ty().lane().space().is_some() { Op::PtrToInt } else { Op::BitCast };
    build.cast(op, value, bits_type(value.ty()))
}

/// A constant, or a value that has just been masked, shifted down or widened.
fn has_fixed_bits(value: Value) -> bool {
    value.is_constant() || matches!(value.op(), Op::And | Op::Or | Op::LShr | Op::URem | Op::ZExt)
}

fn tags_after(build: &Builder, instruction: Value, tags: Value) -> Value {
    if instruction.has_mark(COPYING) { tags } else { computed(build, tags) }
}

/// With more operations on scalar integers, as in an unrolled hash, the shadows would take LLVM too long.
const MOST_OPERATIONS: usize = 500;

/// Such a function is not vectorised, and its sums are taken to have no unwritten carries.
pub fn is_large(code: &[Value]) -> bool {
    code.iter().filter(|it| is_arithmetic(it.op()) && it.ty().lanes().is_none()).count() > MOST_OPERATIONS
}

impl Pass<'_, '_> {
    pub(super) fn derive_shadow(&mut self, instruction: Value) {
        if !self.follows_values
            || instruction.ty().shape() == Shape::NoValue
            || self.idioms.is_always_written(instruction)
        {
            return;
        }
        let build = self.module.before(instruction);
        let inputs = self.inputs(&build, instruction);
        if inputs.iter().any(|(_, shadow)| !shadow.bits.is_zero()) {
            let shadow = self.moved(&build, instruction);
            self.shadows
                .insert(instruction, shadow.unwrap_or_else(|| self.calculated(&build, instruction, &inputs)));
        }
    }

    /// The operands or arguments, with their shadows. A wide vector is passed as a copy in memory.
    fn inputs(&self, build: &Builder, instruction: Value) -> Vec<(Value, Shadow)> {
        if instruction.op() != Op::Call {
            return instruction.operands().into_iter().map(|it| (it, self.shadow(it))).collect();
        }
        let input = |(argument, place): (Value, u32)| match instruction.argument_copy(place) {
            Some(ty) => Some((build.load(ty, argument), self.stack_shadow(build, argument).load(build, ty))),
            None => (argument.ty().shape() != Shape::NoValue).then(|| (argument, self.shadow(argument))),
        };
        instruction.arguments().into_iter().zip(0..).filter_map(input).collect()
    }

    /// The shadow of an instruction that only moves bytes about.
    fn moved(&self, build: &Builder, instruction: Value) -> Option<Shadow> {
        let (ty, operand) = (instruction.ty(), |place| instruction.operand(place));
        let shadow = |place| self.shadow(operand(place));
        let with_bits = |bits| Shadow { bits, tags: reshaped(build, shadow(0).tags, tags_type(ty)) };
        Some(match instruction.op() {
            Op::Freeze | Op::SpaceCast => shadow(0),
            Op::ZExt | Op::PtrToInt | Op::IntToPtr => with_bits(build.resize(shadow(0).bits, bits_type(ty))),
            Op::SExt => with_bits(build.sign_extend(shadow(0).bits, ty)),
            Op::Trunc => with_bits(build.resize(shadow(0).bits, ty)).tidied(build),
            Op::BitCast => {
                let (bits, tags) = (build.cast(Op::BitCast, shadow(0).bits, bits_type(ty)), shadow(0).tags);
                match tags.ty().stored_size() == tags_type(ty).stored_size() {
                    true => Shadow { bits, tags: build.cast(Op::BitCast, tags, tags_type(ty)) },
                    false => with_bits(bits),
                }
            }
            Op::ExtractElement => {
                let lane = shadow(0).map(|part| build.freeze(build.extract_lane(part, operand(1))));
                self.chosen_by(build, instruction, operand(1), lane, || lane.bits.ty().ones())
            }
            Op::InsertElement => {
                let whole = shadow(0)
                    .zip(shadow(1), |whole, lane| build.freeze(build.insert_lane(whole, lane, operand(2))));
                self.chosen_by(build, instruction, operand(2), whole, || whole.bits.ty().ones())
            }
            Op::Select => {
                let chosen = shadow(1).zip(shadow(2), |yes, no| build.select(operand(0), yes, no));
                self.chosen_by(build, instruction, operand(0), chosen, || {
                    let differing = build.xor(as_integer(build, operand(1)), as_integer(build, operand(2)));
                    build.or(build.freeze(differing), build.or(shadow(1).bits, shadow(2).bits))
                })
            }
            Op::Shuffle => {
                let mask = instruction.shuffle_mask();
                shadow(0).zip(shadow(1), |left, right| {
                    let (shuffled, lane) = (
                        build.shuffle(left, right, mask.iter().map(|from| from.unwrap_or(0))),
                        left.ty().lane(),
                    );
                    let defined: Vec<_> = mask
                        .iter()
                        .map(|from| if from.is_some() { lane.ones() } else { lane.zero() })
                        .collect();
                    if mask.contains(&None) { build.and(shuffled, Value::vector(&defined)) } else { shuffled }
                })
            }
            Op::ExtractValue => shadow(0).map(|whole| {
                instruction.member_path().into_iter().fold(whole, |outer, index| build.extract(outer, index))
            }),
            Op::InsertValue => match instruction.member_path()[..] {
                [index] => shadow(0).zip(shadow(1), |whole, member| build.insert(whole, member, index)),
                _ => Shadow::clean(ty),
            },
            _ => return None,
        })
    }

    /// A choice by an unwritten value is as good as a computation from it, in the bits that it `may_change`.
    fn chosen_by(
        &self,
        build: &Builder,
        instruction: Value,
        chooser: Value,
        chosen: Shadow,
        may_change: impl FnOnce() -> Value,
    ) -> Shadow {
        let Some(own) = self.shadows.get(&chooser).filter(|_| !chosen.bits.ty().is_aggregate()) else {
            return chosen;
        };
        let bits = may_change();
        let tags = tags_after(build, instruction, reshaped(build, own.tags, chosen.tags.ty()));
        let in_doubt = Shadow { bits, tags };
        let is_in_doubt = build.is_set(own.bits);
        in_doubt.zip(chosen, |yes, no| build.select(is_in_doubt, yes, no))
    }

    fn calculated(&self, build: &Builder, instruction: Value, inputs: &[(Value, Shadow)]) -> Shadow {
        let result = Shadow::clean(instruction.ty());
        // An aggregate is all of one piece.
        let joined = if instruction.ty().is_aggregate() { Shadow::clean(Type::int(8)) } else { result };
        let tags = inputs
            .iter()
            .fold(joined.tags, |all, (_, own)| either(build, all, reshaped(build, own.tags, all.ty())));
        let tags = reshaped(build, tags_after(build, instruction, tags), result.tags.ty());
        let operands: Vec<_> = inputs.iter().map(|&(value, own)| Operand { value, bits: own.bits }).collect();
        let is_integral = is_integer(instruction.ty()) && operands.iter().all(|it| is_integer(it.value.ty()));
        let exact = match is_integral {
            true => self.exact_bits(build, instruction, &operands),
            false => sign_bits(build, instruction, &operands),
        };
        match exact {
            Some(bits) if matches!(instruction.op(), Op::Add | Op::Sub | Op::Xor) || self.is_large => {
                Shadow { bits, tags }
            }
            Some(bits) => Shadow { bits, tags }.tidied(build),
            None => {
                let bits = any_of(build, &operands, joined.bits.ty());
                let is_whole = joined.bits.ty() == result.bits.ty();
                Shadow { bits: if is_whole { bits } else { smeared(build, bits, result.bits.ty()) }, tags }
            }
        }
    }

    /// For the operations on integers in which an unwritten bit need not spoil the whole result.
    fn exact_bits(&self, build: &Builder, instruction: Value, operands: &[Operand]) -> Option<Value> {
        if let Some(parts) = self.idioms.merge(instruction) {
            let [mask, yes, no] = parts.map(|value| Operand { value, bits: self.shadow(value).bits });
            return Some(bit_rules::merge(build, mask, yes, no));
        }
        match (instruction.op(), operands) {
            (Op::Call, _) => self.exact_bits_of_call(build, instruction, operands),
            (Op::ICmp, &[left, right]) => {
                Some(bit_rules::comparison(build, Predicate::of(instruction), left, right))
            }
            (Op::Add | Op::Sub, &[left, right]) if self.is_large => Some(build.or(left.bits, right.bits)),
            (op, &[left, right]) => bit_rules::binary(build, op, left, right),
            _ => None,
        }
    }

    fn exact_bits_of_call(&self, build: &Builder, call: Value, operands: &[Operand]) -> Option<Value> {
        if let Some(count) = rearranged_arguments(call) {
            let twin = build.duplicate(call);
            for (operand, place) in operands[..count].iter().zip(0..) {
                let argument = match call.argument_copy(place) {
                    Some(ty) => {
                        let copy = self.module.at_start(self.function).alloca(ty);
                        self.module.before(twin).store(operand.bits, copy);
                        copy
                    }
                    None => operand.bits,
                };
                twin.set_operand(place, argument);
            }
            return Some(build.or(twin, any_of(build, &operands[count..], call.ty())));
        }
        let symbol = call.callee_name();
        // The rule costs many times the function, so it is kept for operands with bits that are plainly
        // written, and for the scalars inside other built-in functions, such as `sub_group_any`.
        let extremum = |steps: &[&str], is_signed| {
            let is_inner = symbol.starts_with("llvm.") && call.ty().lanes().is_none();
            let is_worth_it = is_inner || operands.iter().any(|it| has_fixed_bits(it.value));
            (is_worth_it && operands.iter().all(|it| it.value.ty() == call.ty()))
                .then(|| bit_rules::extremum(build, steps, is_signed, operands))
        };
        // A mangled name ends in the letters of its types, and the parameters here are all signed or all not.
        let is_signed = || symbol.trim_end_matches(['S', '_']).ends_with(['a', 'c', 's', 'i', 'l']);
        match (operation_of(&symbol), operands) {
            (step @ ("min" | "max"), _) => extremum(&[step], is_signed()),
            ("clamp", _) => extremum(&["max", "min"], is_signed()),
            (name @ ("smin" | "smax" | "umin" | "umax"), _) => extremum(&[&name[1..]], name.starts_with('s')),
            ("clz" | "ctlz", &[operand, ..]) => Some(bit_rules::zero_count(build, true, operand)),
            ("ctz" | "cttz", &[operand, ..]) => Some(bit_rules::zero_count(build, false, operand)),
            ("any" | "all", &[operand]) => {
                Some(build.resize(
                    build.is_set(build.and(operand.bits, build.sign_bit(operand.bits.ty()))),
                    call.ty(),
                ))
            }
            ("mul24", &[left, right]) => bit_rules::binary(build, Op::Mul, left, right),
            ("mad24", &[left, right, addend]) => {
                let bits = bit_rules::binary(build, Op::Mul, left, right)?;
                let product = Operand { value: build.binary(Op::Mul, left.value, right.value), bits };
                bit_rules::binary(build, Op::Add, product, addend)
            }
            _ => None,
        }
    }

    /// A lane that was divided by zero, or is spoilt otherwise, counts as unwritten, with a tag that names the site.
    pub(super) fn mark_quotient(&mut self, build: &Builder, marker: Value) {
        let (quotient, is_zero) = (marker.operand(0), marker.operand(1));
        // An unwritten divisor is zero only by chance, or because the engine made it so.
        let by_zero = build.without(is_zero, self.shadow(is_zero).bits);
        let site = marker.operand(2);
        let tag = build.call_named(prelude::DIVIDE, Type::int(8), &[any_bit(build, by_zero), site]);
        let spoilt = Shadow { bits: quotient.ty().ones(), tags: reshaped(build, tag, quotient.ty()) };
        self.shadows
            .insert(marker, spoilt.zip(self.shadow(quotient), |yes, no| build.select(by_zero, yes, no)));
    }
}

/// For the operations on floating-point numbers that touch only the sign.
fn sign_bits(build: &Builder, instruction: Value, operands: &[Operand]) -> Option<Value> {
    let sign = |operand: Operand| build.and(operand.bits, build.sign_bit(operand.bits.ty()));
    match (instruction.op(), operation_of(&instruction.callee_name()), operands) {
        (Op::FNeg, _, &[operand]) => Some(operand.bits),
        (_, "fabs", &[size]) => Some(build.without(size.bits, sign(size))),
        (_, "copysign", &[size, other]) => Some(build.or(build.without(size.bits, sign(size)), sign(other))),
        (_, "signbit", &[operand]) => Some(smeared(build, sign(operand), bits_type(instruction.ty()))),
        _ => None,
    }
}

/// Bits of type `ty` that are all unwritten if any bit of an operand is.
fn any_of(build: &Builder, operands: &[Operand], ty: Type) -> Value {
    let (alike, others): (Vec<_>, Vec<_>) =
        operands.iter().map(|it| it.bits).partition(|bits| bits.ty() == ty);
    let joined = alike.into_iter().fold(ty.zero(), |all, bits| build.or(all, bits));
    others.into_iter().fold(smeared(build, joined, ty), |all, bits| build.or(all, smeared(build, bits, ty)))
}
