//! Which bits of an integer result are unwritten, from its operands. These are Memcheck's rules, in their exact forms.
//!
//! Each has a form in which the optimiser sees that written operands give a written result, whatever their
//! values. Otherwise every loop counter would keep a shadow.

use super::shadow::smeared;
use crate::llvm::{Builder, Op, Predicate, Type, Value};

/// An integer or a vector of them, with the mask of its unwritten bits.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub bits: Value,
}

impl Operand {
    /// The least and the greatest value that it may have.
    fn range(self, build: &Builder, is_signed: bool) -> [Value; 2] {
        let ty = self.bits.ty();
        let sign = if is_signed { build.and(self.bits, build.sign_bit(ty)) } else { ty.zero() };
        [build.without(self.value, self.bits), build.or(self.value, self.bits)]
            .map(|end| build.xor(end, sign))
    }

    /// The bits that may be 1.
    fn possible(self, build: &Builder) -> Value {
        build.or(self.value, self.bits)
    }
}

/// Gives nothing where every bit of the result depends on every bit of the operands.
pub fn binary(build: &Builder, op: Op, left: Operand, right: Operand) -> Option<Value> {
    let (ty, any) = (left.bits.ty(), || build.or(left.bits, right.bits));
    Some(match op {
        Op::Xor => any(),
        Op::And => build.and(any(), build.and(left.possible(build), right.possible(build))),
        Op::Or => {
            let ones = [left, right].map(|it| build.without(it.value, it.bits));
            build.without(any(), build.or(ones[0], ones[1]))
        }
        // A carry is in doubt where the least and the greatest result differ.
        Op::Add | Op::Sub => {
            let ([left_low, left_high], mut ends) = (left.range(build, false), right.range(build, false));
            if op == Op::Sub {
                ends.reverse();
            }
            let (low, high) = (build.binary(op, left_low, ends[0]), build.binary(op, left_high, ends[1]));
            let any = any();
            build.select(build.is_set(any), build.or(any, build.xor(low, high)), ty.zero())
        }
        Op::Shl | Op::LShr | Op::AShr => {
            build.or(build.binary(op, left.bits, right.value), smeared(build, right.bits, ty))
        }
        Op::Mul => product(build, left, right),
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem if right.value.is_constant() => {
            let mut is_shift = is_power_of_two(build, right.value);
            if matches!(op, Op::SDiv | Op::SRem) {
                let signs = build.and(build.or(left.possible(build), right.value), build.sign_bit(ty));
                is_shift = build.without(is_shift, build.is_set(signs));
            }
            let unsigned = if matches!(op, Op::UDiv | Op::SDiv) { Op::UDiv } else { Op::URem };
            choose(
                build,
                is_shift,
                || build.binary(unsigned, left.bits, right.value),
                smeared(build, left.bits, ty),
            )
        }
        _ => return None,
    })
}

/// Spares the code for `yes` if the condition is a constant that never holds.
fn choose(build: &Builder, condition: Value, yes: impl FnOnce() -> Value, no: Value) -> Value {
    if condition.is_zero() { no } else { build.select(condition, yes(), no) }
}

fn is_power_of_two(build: &Builder, value: Value) -> Value {
    let ty = value.ty();
    build.compare(Predicate::Equal, build.and(value, build.binary(Op::Add, value, ty.ones())), ty.zero())
}

/// The lowest bit that is set, and all above it.
fn upward(build: &Builder, bits: Value) -> Value {
    build.or(bits, build.binary(Op::Sub, bits.ty().zero(), bits))
}

/// An unwritten bit reaches the product from as far up as the other factor has zeros at its low end.
fn product(build: &Builder, left: Operand, right: Operand) -> Value {
    let reach = |own: Operand, other: Operand| match own.bits.is_zero() {
        true => own.bits,
        false => build.binary(Op::Mul, own.bits, other.possible(build)),
    };
    let lowest = build.or(reach(left, right), reach(right, left));
    match [left, right].into_iter().find(|factor| factor.value.is_constant()) {
        Some(factor) => choose(build, is_power_of_two(build, factor.value), || lowest, upward(build, lowest)),
        None => upward(build, lowest),
    }
}

/// Whether the outcome is in doubt.
pub fn comparison(build: &Builder, predicate: Predicate, left: Operand, right: Operand) -> Value {
    let any = build.or(left.bits, right.bits);
    if matches!(predicate, Predicate::Equal | Predicate::NotEqual) {
        let differs = build.is_set(build.without(build.xor(left.value, right.value), any));
        return build.without(build.is_set(any), differs);
    }
    let [[left_low, left_high], [right_low, right_high]] =
        [left, right].map(|it| it.range(build, predicate.is_signed()));
    let outcomes =
        [build.compare(predicate, left_low, right_high), build.compare(predicate, left_high, right_low)];
    build.and(build.is_set(any), build.xor(outcomes[0], outcomes[1]))
}

/// Each bit is `yes`'s where `mask` has a 1, and else `no`'s.
pub fn merge(build: &Builder, mask: Operand, yes: Operand, no: Operand) -> Value {
    build.or(mask.bits, build.or(build.and(yes.bits, mask.value), build.without(no.bits, mask.value)))
}

/// The result of `steps`, such as `max` and then `min`, which take in one more operand each. It lies between
/// the results for the operands' least and greatest values, and the leading bits that those share are written.
pub fn extremum(build: &Builder, steps: &[&str], is_signed: bool, operands: &[Operand]) -> Value {
    let (ty, mut ends) = (operands[0].bits.ty(), operands[0].range(build, is_signed));
    for (step, operand) in steps.iter().zip(&operands[1..]) {
        let (name, own) =
            (format!("llvm.{}{step}", if is_signed { 's' } else { 'u' }), operand.range(build, is_signed));
        ends = [0, 1].map(|end| build.intrinsic(&name, &[ends[end], own[end]]));
    }
    let differing = build.xor(ends[0], ends[1]);
    let shared = build.intrinsic("llvm.ctlz", &[differing, Type::int(1).zero()]);
    let any = operands.iter().fold(ty.zero(), |all, operand| build.or(all, operand.bits));
    let is_in_doubt = build.and(build.is_set(any), build.is_set(differing));
    build.select(is_in_doubt, build.binary(Op::LShr, ty.ones(), shared), ty.zero())
}

/// A count of zeros is certain if a written 1 comes before any unwritten bit.
pub fn zero_count(build: &Builder, is_leading: bool, operand: Operand) -> Value {
    let ones = build.without(operand.value, operand.bits);
    let is_in_doubt = match is_leading {
        true => build.compare(Predicate::Above, operand.bits, ones),
        false => build.is_set(build.without(operand.bits, upward(build, ones))),
    };
    build.sign_extend(is_in_doubt, operand.bits.ty())
}
