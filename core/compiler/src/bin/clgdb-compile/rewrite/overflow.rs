//! `overflow`, for results that the specification leaves to the implementation: a float that does not fit its integer,
//! and a product of operands beyond 24 bits.
//!
//! A correct kernel may compute such a result and discard it. So it is spoilt, like a quotient by zero, and only its
//! use is reported. So is a lane of a signed vector that overflows, since a vector has lanes that mean nothing.
//! `instrument/overflow.rs` reports a scalar's overflow at once.

use clgdb_kernel_abi::manifest::{Action, Overflow};

use super::{Rewrite, reach};
use crate::builtins::signature::Signature;
use crate::builtins::types::{Number, Scalar};
use crate::llvm::{Builder, Op, Predicate, Type, Value};
use crate::marks::{MAYBE_SIGNED, SIGNED};

/// An operation that takes only some values.
pub enum Limited {
    Conversion {
        from: Number,
        to: Scalar,
        rounding: Rounding,
    },
    /// `mul24` or `mad24`.
    Product {
        name: String,
        operands: Number,
    },
    /// A sum, a difference or a product of signed vectors, and the intrinsic that tests it.
    Lanes {
        operator: char,
        test: &'static str,
    },
}

/// The operator of a sum, a difference or a product that must not overflow, and the intrinsic that tests it.
pub fn signed_operation(instruction: Value) -> Option<(char, &'static str)> {
    let found = match instruction.op() {
        Op::Add => ('+', "llvm.sadd.with.overflow"),
        Op::Sub => ('-', "llvm.ssub.with.overflow"),
        Op::Mul => ('*', "llvm.smul.with.overflow"),
        _ => return None,
    };
    instruction.has_mark(SIGNED).then_some(found)
}

pub fn is_hidden_in(kernel: Value) -> bool {
    reach::instructions(kernel).any(|instruction| instruction.has_mark(MAYBE_SIGNED))
}

#[derive(Clone, Copy)]
pub enum Rounding {
    ToZero,
    ToNearest,
    Upward,
    Downward,
}

impl Limited {
    pub fn of(instruction: Value) -> Option<Limited> {
        match instruction.op() {
            op @ (Op::FpToSi | Op::FpToUi) => {
                let (from, reals) =
                    (instruction.operand(0).ty(), [Scalar::Half, Scalar::Float, Scalar::Double]);
                let scalar = reals.into_iter().find(|real| real.bits() == from.lane_bits())?;
                Some(Limited::Conversion {
                    from: Number { scalar, lanes: from.lanes().unwrap_or(1) },
                    to: Scalar::integer(instruction.ty().lane_bits(), op == Op::FpToUi)?,
                    rounding: Rounding::ToZero,
                })
            }
            Op::Call => Limited::of_builtin(&instruction.callee().filter(|it| it.is_declaration())?.name()),
            _ => {
                let (operator, test) = signed_operation(instruction)?;
                instruction.ty().lanes().map(|_| Limited::Lanes { operator, test })
            }
        }
    }

    fn of_builtin(symbol: &str) -> Option<Limited> {
        let Signature { name, parameters } = Signature::parse(symbol)?;
        let from = parameters.first()?.number()?;
        if ["mul24", "mad24"].contains(&name) {
            return (from.scalar.bits() == 32)
                .then(|| Limited::Product { name: name.into(), operands: from });
        }
        let rest = name.strip_prefix("convert_")?;
        let (target, rounding) = match rest.split_once('_').unwrap_or((rest, "rtz")) {
            (target, "rtz") => (target, Rounding::ToZero),
            (target, "rte") => (target, Rounding::ToNearest),
            (target, "rtp") => (target, Rounding::Upward),
            (target, "rtn") => (target, Rounding::Downward),
            // It saturates.
            _ => return None,
        };
        let to = Number::parse(target)?.scalar;
        (from.scalar.is_real() && !to.is_real()).then_some(Limited::Conversion { from, to, rounding })
    }
}

/// The least and the greatest number that is rounded to a value of `to`.
pub fn convertible(to: Scalar, rounding: Rounding) -> [f64; 2] {
    // Both are exact. The sums below are not at 64 bits, where no number lies that close to a limit.
    let (least, beyond) = (*to.range().start() as f64, (*to.range().end() + 1) as f64);
    let (above_next, below_beyond) = ((least - 1.0).next_up().min(least), beyond.next_down());
    match rounding {
        Rounding::ToZero => [above_next, below_beyond],
        Rounding::ToNearest => [least - 0.5, (beyond - 0.5).next_down()],
        Rounding::Upward => [above_next, (beyond - 1.0).min(below_beyond)],
        Rounding::Downward => [least, below_beyond],
    }
}

impl Rewrite<'_> {
    pub(super) fn watch_limits(&mut self, function: Value) {
        // Some calling conventions return a wide vector through a pointer.
        for instruction in function.instructions().into_iter().filter(|it| it.ty() != Type::void()) {
            let Some(limited) = Limited::of(instruction) else { continue };
            let build = self.module.before(instruction);
            let (is_outside, result, overflow) = match limited {
                Limited::Conversion { from, to, rounding } => {
                    let real = operand(&build, instruction, 0, from);
                    let is_outside = build.is_not_between(real, convertible(to, rounding));
                    (is_outside, Number { scalar: to, ..from }, Overflow::Conversion { to: to.to_string() })
                }
                Limited::Product { name, operands } => {
                    let [left, right] = [0, 1].map(|place| {
                        let value = operand(&build, instruction, place, operands);
                        let bias =
                            value.ty().constant(if operands.scalar.is_unsigned() { 0 } else { 1 << 23 });
                        build.binary(Op::Add, value, bias)
                    });
                    let both = build.binary(Op::Or, left, right);
                    let is_outside = build.compare(Predicate::Above, both, both.ty().constant((1 << 24) - 1));
                    (is_outside, operands, Overflow::Product { function: name })
                }
                Limited::Lanes { operator, test } => {
                    let (ty, both) = (instruction.ty(), build.intrinsic(test, &instruction.operands()));
                    let action = Action::Overflow(Overflow::Signed { operator, bits: ty.lane_bits() });
                    self.spoil(instruction, ty, build.extract(both, 1), action);
                    continue;
                }
            };
            let lanes = lanes_of(instruction.ty(), result);
            self.spoil(instruction, lanes, widened(&build, is_outside, lanes), Action::Overflow(overflow));
        }
    }
}

/// The type with the lanes of `number` that fills `passed`. The host's calling convention packs a small vector into
/// one scalar, in which three lanes take the room of four.
fn lanes_of(passed: Type, number: Number) -> Type {
    let lane = match number.scalar {
        Scalar::Half => Type::half(),
        Scalar::Float => Type::float(),
        Scalar::Double => Type::double(),
        integer => Type::int(integer.bits()),
    };
    match passed.lane() == lane {
        true => passed,
        false if passed.size() == lane.size() => lane,
        false => lane.vector((passed.size() / lane.size()) as u32),
    }
}

/// An operand or an argument, with the type that it has in the source.
fn operand(build: &Builder, instruction: Value, place: u32, number: Number) -> Value {
    let (passed, is_call) = (instruction.operand(place), instruction.op() == Op::Call);
    let copy = is_call.then(|| instruction.argument_copy(place)).flatten();
    let value = copy.map_or(passed, |ty| build.load(ty, passed));
    let lanes = build.cast(Op::BitCast, value, lanes_of(value.ty(), number));
    match lanes.ty().lanes() {
        Some(count) if count > number.lanes => build.shuffle(lanes, lanes, 0..number.lanes),
        _ => lanes,
    }
}

/// `flags` with as many lanes as `ty`. Those that are added are false.
fn widened(build: &Builder, flags: Value, ty: Type) -> Value {
    match (flags.ty().lanes(), ty.lanes()) {
        (Some(own), Some(wanted)) if own != wanted => {
            build.shuffle(flags, flags.ty().zero(), (0..wanted).map(|lane| lane.min(own)))
        }
        _ => flags,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_are_the_last_numbers_that_fit() {
        let roundings = [
            (Rounding::ToZero, f64::trunc as fn(f64) -> f64),
            (Rounding::ToNearest, f64::round_ties_even),
            (Rounding::Upward, f64::ceil),
            (Rounding::Downward, f64::floor),
        ];
        for to in [Scalar::Char, Scalar::Ushort, Scalar::Int, Scalar::Uint, Scalar::Long, Scalar::Ulong] {
            for (rounding, round) in roundings {
                let [low, high] = convertible(to, rounding);
                let fits = [low.next_down(), low, high, high.next_up()]
                    .map(|it| to.range().contains(&(round(it) as i128)));
                assert_eq!(fits, [false, true, true, false], "{to}: {low}, {high}");
            }
        }
    }
}
