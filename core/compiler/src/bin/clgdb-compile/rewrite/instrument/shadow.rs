//! The shadow that travels with a value: which of its bits are unwritten, and where those came from.
//!
//! Only the bits decide whether there is a finding. The tags, which `checks::uninitialized` explains, word it.

use clgdb_kernel_abi::manifest::{Action, Use};
use clgdb_kernel_abi::tags::ORIGIN_BITS;

use super::Pass;
use crate::llvm::{Builder, Op, Predicate, Shape, Type, Value};
use crate::rewrite::prelude;

#[derive(Clone, Copy)]
pub struct Shadow {
    /// Integers of the value's shape, with 1 for each unwritten bit.
    pub bits: Value,
    /// One for each byte. A lane that has an unwritten bit has a tag in some byte, which need not be that bit's.
    pub tags: Value,
}

/// The addresses of a shadow's two parts.
#[derive(Clone, Copy)]
pub struct ShadowPlace {
    pub bits: Value,
    pub tags: Value,
}

fn with_integers(ty: Type, width: fn(Type) -> u32) -> Type {
    match ty.shape() {
        Shape::Vector { element, lanes } => with_integers(element, width).vector(lanes),
        Shape::Array { element, length } => with_integers(element, width).array(length),
        Shape::Struct => {
            let members: Vec<_> = ty.members().into_iter().map(|it| with_integers(it, width)).collect();
            Type::structure(&members, ty.is_packed())
        }
        _ => Type::int(width(ty)),
    }
}

pub fn bits_type(ty: Type) -> Type {
    with_integers(ty, Type::lane_bits)
}

pub fn tags_type(ty: Type) -> Type {
    with_integers(ty, |lane| 8 * lane.stored_size() as u32)
}

impl Shadow {
    pub fn clean(ty: Type) -> Shadow {
        Shadow { bits: bits_type(ty).zero(), tags: tags_type(ty).zero() }
    }

    pub fn map(self, change: impl Fn(Value) -> Value) -> Shadow {
        Shadow { bits: change(self.bits), tags: change(self.tags) }
    }

    pub fn zip(self, other: Shadow, join: impl Fn(Value, Value) -> Value) -> Shadow {
        Shadow { bits: join(self.bits, other.bits), tags: join(self.tags, other.tags) }
    }

    /// Drops the tags of the lanes that are wholly written, lest they be blamed for another value's bits.
    pub fn tidied(self, build: &Builder) -> Shadow {
        Shadow { tags: build.select(build.is_set(self.bits), self.tags, self.tags.ty().zero()), ..self }
    }
}

impl ShadowPlace {
    /// The form that the runtime takes: `size` bytes of bits, and then the tags.
    pub fn packed(build: &Builder, start: Value, size: u64) -> ShadowPlace {
        ShadowPlace { bits: start, tags: build.offset(start, size) }
    }

    pub fn offset(self, build: &Builder, bytes: u64) -> ShadowPlace {
        ShadowPlace { bits: build.offset(self.bits, bytes), tags: build.offset(self.tags, bytes) }
    }

    /// `ty` is that of the value.
    pub fn load(self, build: &Builder, ty: Type) -> Shadow {
        Shadow { bits: build.load(bits_type(ty), self.bits), tags: build.load(tags_type(ty), self.tags) }
    }

    pub fn store(self, build: &Builder, shadow: Shadow) {
        build.store(shadow.bits, self.bits);
        build.store(shadow.tags, self.tags);
    }

    pub fn copy(self, build: &Builder, from: ShadowPlace, size: u64) {
        build.copy(self.bits, from.bits, size);
        build.copy(self.tags, from.tags, size);
    }

    /// Tag 0 makes the bytes written.
    pub fn fill(self, build: &Builder, tag: u8, size: u64) {
        for (place, byte) in [(self.bits, if tag == 0 { 0 } else { 0xff }), (self.tags, tag)] {
            match size {
                1 | 2 | 4 | 8 => build.store(repeated(Type::int(8 * size as u32), byte), place),
                _ => build.fill(place, byte, size),
            };
        }
    }
}

/// A constant with `tag` in every byte.
fn repeated(ty: Type, tag: u8) -> Value {
    ty.constant(u64::from_ne_bytes([tag; 8]))
}

/// The lowest tag that is set in each lane.
fn tag_by_lane(build: &Builder, tags: Value) -> Value {
    let (ty, bits) = (tags.ty(), 8 * tags.ty().lane().stored_size());
    if bits == 8 {
        return tags;
    }
    let lowest = build.intrinsic("llvm.cttz", &[build.or(tags, build.sign_bit(ty)), Type::int(1).zero()]);
    let moved = build.binary(Op::LShr, tags, build.and(lowest, ty.constant(!7)));
    build.resize(moved, ty.with_lane(Type::int(8)))
}

/// One lane that has a tag, if any has.
fn any_lane(build: &Builder, tags: Value) -> Value {
    if tags.ty().is_aggregate() {
        let tag = |index| tag_by_lane(build, any_lane(build, build.extract(tags, index)));
        return (0..tags.ty().members().len() as u32)
            .map(tag)
            .fold(Type::int(8).zero(), |left, right| either(build, left, right));
    }
    if tags.ty().lanes().is_some() { build.intrinsic("llvm.vector.reduce.umax", &[tags]) } else { tags }
}

/// Whether any bit of the whole value is set.
pub fn any_bit(build: &Builder, bits: Value) -> Value {
    match bits.ty() {
        ty if ty.is_aggregate() => (0..ty.members().len() as u32)
            .map(|index| any_bit(build, build.extract(bits, index)))
            .fold(Type::int(1).zero(), |left, right| build.or(left, right)),
        ty if ty.lanes().is_some() => build.intrinsic("llvm.vector.reduce.or", &[build.is_set(bits)]),
        _ => build.is_set(bits),
    }
}

/// A value of type `ty`, each of whose lanes and members is what `lane` makes for its type.
fn filled(build: &Builder, ty: Type, lane: &dyn Fn(Type) -> Value) -> Value {
    if ty.is_aggregate() {
        let member = |whole, (member, index)| build.insert(whole, filled(build, member, lane), index);
        return ty.members().into_iter().zip(0..).fold(ty.zero(), member);
    }
    let Some(lanes) = ty.lanes() else { return lane(ty) };
    let first = build.insert_lane(ty.zero(), lane(ty.lane()), Value::i32(0));
    build.shuffle(first, ty.zero(), vec![0; lanes as usize])
}

fn lanes_agree(from: Type, to: Type) -> bool {
    !from.is_aggregate() && !to.is_aggregate() && from.lanes() == to.lanes()
}

/// Bits of type `ty` that are all unwritten if any of these is: lane by lane where the lanes agree.
pub fn smeared(build: &Builder, bits: Value, ty: Type) -> Value {
    match () {
        () if bits.is_zero() => ty.zero(),
        () if lanes_agree(bits.ty(), ty) => build.sign_extend(build.is_set(bits), ty),
        () => {
            let any = any_bit(build, bits);
            filled(build, ty, &|lane| build.sign_extend(any, lane))
        }
    }
}

/// Gives tags another shape, lane by lane where the lanes agree.
pub fn reshaped(build: &Builder, tags: Value, ty: Type) -> Value {
    let spread = |tag: Value, ty: Type| build.binary(Op::Mul, build.resize(tag, ty), repeated(ty, 1));
    let (from, to) = (tags.ty(), ty.lane().stored_size());
    match () {
        () if from == ty => tags,
        () if tags.is_zero() => ty.zero(),
        () if !lanes_agree(from, ty) => {
            let tag = tag_by_lane(build, any_lane(build, tags));
            filled(build, ty, &|lane| spread(tag, lane))
        }
        // Copies side by side are cheaper than a search for the tag.
        () if to <= 8 && to.is_multiple_of(from.lane().stored_size()) => {
            let ones = (0..to).step_by(from.lane().stored_size() as usize).map(|byte| 1 << (8 * byte)).sum();
            build.binary(Op::Mul, build.resize(tags, ty), ty.constant(ones))
        }
        () => spread(tag_by_lane(build, tags), ty),
    }
}

/// Takes one of two lanes of tags whole, since mixing their bits would make up an origin.
pub fn either(build: &Builder, left: Value, right: Value) -> Value {
    match () {
        () if left.is_zero() => right,
        () if right.is_zero() => left,
        () => build.intrinsic("llvm.umax", &[left, right]),
    }
}

pub fn computed(build: &Builder, tags: Value) -> Value {
    build.and(tags, repeated(tags.ty(), ORIGIN_BITS))
}

impl Pass<'_, '_> {
    pub(super) fn shadow(&self, value: Value) -> Shadow {
        self.shadows.get(&value).copied().unwrap_or_else(|| Shadow::clean(value.ty()))
    }

    /// Reports, when the code runs, if any bit of `value` is unwritten.
    pub(super) fn require_written(&mut self, build: &Builder, at: Value, value: Value, purpose: Use) {
        if let Some(shadow) = self.shadows.get(&value).copied() {
            let tags = build.resize(any_lane(build, shadow.tags), Type::int(64));
            let site = self.rewrite.site(at, Action::Use(purpose));
            build.call_named(prelude::USE, Type::void(), &[any_bit(build, shadow.bits), tags, site]);
        }
    }
}

/// Bitwise operations that emit nothing for a clean shadow, so that the optimiser has less to do.
impl Builder {
    pub(super) fn and(&self, left: Value, right: Value) -> Value {
        if left.is_zero() || right.is_zero() { left.ty().zero() } else { self.binary(Op::And, left, right) }
    }

    pub(super) fn or(&self, left: Value, right: Value) -> Value {
        self.unless_zero(Op::Or, left, right)
    }

    pub(super) fn xor(&self, left: Value, right: Value) -> Value {
        self.unless_zero(Op::Xor, left, right)
    }

    fn unless_zero(&self, op: Op, left: Value, right: Value) -> Value {
        match () {
            () if left.is_zero() => right,
            () if right.is_zero() => left,
            () => self.binary(op, left, right),
        }
    }

    /// `value` without the bits of `mask`.
    pub(super) fn without(&self, value: Value, mask: Value) -> Value {
        if value.is_zero() || mask.is_zero() {
            value
        } else {
            self.and(value, self.xor(mask, mask.ty().ones()))
        }
    }

    /// Whether each lane is not zero.
    pub(super) fn is_set(&self, value: Value) -> Value {
        match value.ty().lane_bits() {
            1 => value,
            _ => self.compare(Predicate::NotEqual, value, value.ty().zero()),
        }
    }

    pub(super) fn sign_bit(&self, ty: Type) -> Value {
        self.binary(Op::Shl, ty.constant(1), ty.constant(u64::from(ty.lane_bits()) - 1))
    }
}
