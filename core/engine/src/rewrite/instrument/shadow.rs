//! Computes the shadow of each value from those of its operands.
//!
//! A shadow has one tag for each byte of its value; `checks::uninitialized` says what a tag means.
//! Copies move tags along. Arithmetic keeps one operand's tags and marks them as computed.

use super::Pass;
use crate::checks::uninitialized::ORIGIN_BITS;
use crate::compile::{Action, Use};
use crate::llvm::{Builder, Op, Predicate, Shape, Type, Value};
use crate::rewrite::prelude;

pub fn type_for(ty: Type) -> Type {
    match ty.shape() {
        Shape::Vector { element, lanes } => type_for(element).vector(lanes),
        Shape::Array { element, length } => type_for(element).array(length),
        Shape::Struct => {
            Type::structure(&ty.members().into_iter().map(type_for).collect::<Vec<_>>(), ty.is_packed())
        }
        _ => Type::int(8 * ty.stored_size() as u32),
    }
}

/// A shadow with `tag` in every byte.
pub fn repeated(ty: Type, tag: u8) -> Value {
    ty.constant(u64::from_ne_bytes([tag; 8]))
}

/// The lowest tag that is set in each lane.
fn tag_by_lane(build: &Builder, shadow: Value) -> Value {
    let (ty, bits) = (shadow.ty(), 8 * shadow.ty().lane().stored_size());
    if bits == 8 {
        return shadow;
    }
    let top = build.binary(Op::Shl, ty.constant(1), ty.constant(bits - 1));
    let lowest = build.intrinsic("llvm.cttz", &[build.binary(Op::Or, shadow, top), Type::int(1).zero()]);
    let moved = build.binary(Op::LShr, shadow, build.binary(Op::And, lowest, ty.constant(!7)));
    build.resize(moved, ty.with_lane(Type::int(8)))
}

/// One lane that has a tag, if any has.
fn any_lane(build: &Builder, shadow: Value) -> Value {
    if shadow.ty().is_aggregate() {
        let tag = |index| tag_by_lane(build, any_lane(build, build.extract(shadow, index)));
        return (0..shadow.ty().members().len() as u32)
            .map(tag)
            .fold(Type::int(8).zero(), |left, right| either(build, left, right));
    }
    if shadow.ty().lanes().is_some() { build.intrinsic("llvm.vector.reduce.umax", &[shadow]) } else { shadow }
}

/// Gives a shadow another shape, lane by lane where the lanes agree.
fn reshaped(build: &Builder, shadow: Value, ty: Type) -> Value {
    let from = shadow.ty();
    let spread = |tags: Value, ty: Type| build.binary(Op::Mul, build.resize(tags, ty), repeated(ty, 1));
    match ty.lanes() {
        _ if from == ty => shadow,
        _ if ty.is_aggregate() => {
            let member = |whole, (member, index)| build.insert(whole, reshaped(build, shadow, member), index);
            ty.members().into_iter().zip(0..).fold(ty.zero(), member)
        }
        lanes if !from.is_aggregate() && lanes == from.lanes() => spread(tag_by_lane(build, shadow), ty),
        lanes => {
            let lane = spread(tag_by_lane(build, any_lane(build, shadow)), ty.lane());
            let splat = |lanes| {
                build.shuffle(
                    build.insert_lane(ty.zero(), lane, Value::i32(0)),
                    ty.zero(),
                    vec![0; lanes as usize],
                )
            };
            lanes.map_or(lane, splat)
        }
    }
}

/// Takes one of two shadows whole, since mixing their bits would make up an origin.
fn either(build: &Builder, left: Value, right: Value) -> Value {
    match () {
        () if left.is_zero() => right,
        () if right.is_zero() => left,
        () => build.select(build.compare(Predicate::Above, left, right), left, right),
    }
}

fn computed(build: &Builder, shadow: Value) -> Value {
    build.binary(Op::And, shadow, repeated(shadow.ty(), ORIGIN_BITS))
}

impl Pass<'_, '_> {
    pub(super) fn shadow(&self, value: Value) -> Value {
        self.shadows.get(&value).copied().unwrap_or_else(|| type_for(value.ty()).zero())
    }

    /// Reports, when the code runs, if `value` is unwritten.
    pub(super) fn require_written(&mut self, build: &Builder, at: Value, value: Value, purpose: Use) {
        if let Some(shadow) = self.shadows.get(&value).copied() {
            let tags = build.resize(any_lane(build, shadow), Type::int(64));
            build.call_named(
                prelude::USE,
                Type::void(),
                &[tags, self.rewrite.sites.at(at, Action::Use(purpose))],
            );
        }
    }

    pub(super) fn derive_shadow(&mut self, instruction: Value) {
        let has_copies = || {
            instruction.op() == Op::Call
                && (0..instruction.arguments().len() as u32).any(|at| instruction.argument_copy(at).is_some())
        };
        let may_be_unwritten =
            instruction.operands().iter().any(|operand| self.shadows.contains_key(operand));
        if !self.follows_values
            || instruction.ty().shape() == Shape::NoValue
            || !(may_be_unwritten || has_copies())
        {
            return;
        }
        let build = self.module.before(instruction);
        let shadow =
            self.moved(&build, instruction).unwrap_or_else(|| self.of_arithmetic(&build, instruction));
        self.shadows.insert(instruction, shadow);
    }

    /// The shadow of an instruction that only moves bytes about.
    fn moved(&self, build: &Builder, instruction: Value) -> Option<Value> {
        let (ty, operand) = (type_for(instruction.ty()), |place| instruction.operand(place));
        let shadow = |place| self.shadow(operand(place));
        Some(match instruction.op() {
            Op::Freeze | Op::SpaceCast => shadow(0),
            Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr => build.resize(shadow(0), ty),
            Op::BitCast if shadow(0).ty().stored_size() == ty.stored_size() => {
                build.cast(Op::BitCast, shadow(0), ty)
            }
            Op::ExtractElement => {
                self.chosen_by(build, operand(1), build.freeze(build.extract_lane(shadow(0), operand(1))))
            }
            Op::InsertElement => build.freeze(build.insert_lane(shadow(0), shadow(1), operand(2))),
            Op::Select => self.chosen_by(build, operand(0), build.select(operand(0), shadow(1), shadow(2))),
            Op::Shuffle => {
                let mask = instruction.shuffle_mask();
                let defined: Vec<_> = mask
                    .iter()
                    .map(|from| repeated(ty.lane(), if from.is_some() { 0xff } else { 0 }))
                    .collect();
                let shuffled = build.shuffle(shadow(0), shadow(1), mask.iter().map(|from| from.unwrap_or(0)));
                build.binary(Op::And, shuffled, Value::vector(&defined))
            }
            Op::ExtractValue => instruction
                .member_path()
                .into_iter()
                .fold(shadow(0), |outer, index| build.extract(outer, index)),
            Op::InsertValue => match instruction.member_path()[..] {
                [index] => build.insert(shadow(0), shadow(1), index),
                _ => ty.zero(),
            },
            _ => return None,
        })
    }

    /// A choice by an unwritten value is as good as a computation from it.
    fn chosen_by(&self, build: &Builder, chooser: Value, chosen: Value) -> Value {
        match self.shadows.get(&chooser).filter(|_| !chosen.ty().is_aggregate()) {
            Some(shadow) => {
                let tags = computed(build, reshaped(build, *shadow, chosen.ty()));
                build.select(build.compare(Predicate::NotEqual, tags, tags.ty().zero()), tags, chosen)
            }
            None => chosen,
        }
    }

    fn of_arithmetic(&self, build: &Builder, instruction: Value) -> Value {
        let result = type_for(instruction.ty());
        let ty = if result.is_aggregate() { Type::int(8) } else { result };
        let mut joined = ty.zero();
        for (operand, place) in instruction.operands().into_iter().zip(0..) {
            let is_copy = instruction.op() == Op::Call && Some(operand) != instruction.callee();
            let shadow = match is_copy.then(|| instruction.argument_copy(place)).flatten() {
                Some(copied) => build.load(type_for(copied), self.stack_shadow(build, operand)),
                None if self.shadows.contains_key(&operand) => self.effective(build, instruction, place),
                None => continue,
            };
            joined = either(build, joined, reshaped(build, shadow, ty));
        }
        reshaped(build, computed(build, joined), result)
    }

    /// The tags of an operand that reach the result. Masks and shifts can drop unwritten bytes.
    fn effective(&self, build: &Builder, instruction: Value, place: u32) -> Value {
        let shadow = self.shadow(instruction.operand(place));
        let ty = shadow.ty();
        if ty != instruction.ty() || place > 1 {
            return shadow;
        }
        match instruction.op() {
            op @ (Op::And | Op::Or) => {
                let bytes =
                    |value| build.cast(Op::BitCast, value, Type::int(8).vector(ty.stored_size() as u32));
                let (other, tags) = (instruction.operand(1 - place), bytes(shadow));
                let deciding = repeated(tags.ty(), if op == Op::And { 0 } else { 0xff });
                let decides = build.compare(Predicate::Equal, bytes(other), deciding);
                // An unwritten byte of the other operand decides nothing.
                build.cast(Op::BitCast, build.select(decides, bytes(self.shadow(other)), tags), ty)
            }
            op @ (Op::Shl | Op::LShr | Op::AShr) if place == 0 => {
                let whole_bytes = build.binary(Op::And, instruction.operand(1), ty.constant(!7));
                build.binary(if op == Op::Shl { op } else { Op::LShr }, shadow, whole_bytes)
            }
            _ => shadow,
        }
    }
}
