//! The least and the greatest value that an integer can have at a place, read as a signed number.

use std::cell::RefCell;

use clgdb_compiler::request::Translation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::induction::{Induction, Step};
use crate::builtins::signature::Signature;
use crate::device::prepare::Program;
use crate::flow::{Flow, two_way_branch};
use crate::llvm::{Block, Op, Predicate, Shape, Type, Value};

/// How far back a value's operands are followed.
const DEPTH: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn exactly(value: i128) -> Range {
        Range { low: value, high: value }
    }

    fn up_to(high: i128) -> Range {
        Range { low: 0, high }
    }

    pub fn of_type(ty: Type) -> Range {
        let half = 1 << (ty.lane_bits().min(64) - 1);
        Range { low: -half, high: half - 1 }
    }

    pub fn is_within(self, other: Range) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    fn union(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// For an operation that is monotonic in each operand.
    pub fn combine(self, other: Range, operation: impl Fn(i128, i128) -> i128) -> Range {
        let row = |left| {
            Range::exactly(operation(left, other.low)).union(Range::exactly(operation(left, other.high)))
        };
        row(self.low).union(row(self.high))
    }
}

/// A comparison of some value with `other`, which holds wherever `from` dominates.
struct Condition {
    predicate: Predicate,
    other: Value,
    from: Block,
}

pub struct Ranges {
    /// The least and the greatest size of a group, along each axis.
    group_sizes: [Range; 3],
    parameters: FxHashMap<Value, Range>,
    conditions: FxHashMap<Value, Vec<Condition>>,
    signed_arithmetic: FxHashSet<Value>,
    known: RefCell<FxHashMap<(Value, Block), Range>>,
}

impl Ranges {
    pub fn new(translation: &Translation) -> Ranges {
        let size = |axis: usize| {
            let limit = Some(translation.device.max_work_item_sizes[axis]).filter(|limit| *limit > 0);
            let most = translation.kernel.required_group_size.map(|size| size[axis]).or(limit);
            Range { low: 1, high: most.unwrap_or(i32::MAX as u64).into() }
        };
        Ranges {
            group_sizes: [0, 1, 2].map(size),
            parameters: FxHashMap::default(),
            conditions: FxHashMap::default(),
            signed_arithmetic: FxHashSet::default(),
            known: RefCell::default(),
        }
    }

    /// Its callers must have been added.
    pub fn add_function(&mut self, program: &Program, flow: &Flow) {
        self.signed_arithmetic.extend(flow.instructions().filter(|it| program.is_signed(*it)));
        for (test, yes, no) in flow.blocks.iter().filter_map(|block| two_way_branch(*block)) {
            if test.op() != Op::ICmp {
                continue;
            }
            let (left, right, predicate) = (test.operand(0), test.operand(1), Predicate::of(test));
            for (from, predicate) in [(yes, predicate), (no, predicate.negated())] {
                for (value, predicate, other) in
                    [(left, predicate, right), (right, predicate.swapped(), left)]
                {
                    if flow.predecessors(from).len() == 1 && !value.is_constant() {
                        self.conditions.entry(value).or_default().push(Condition { predicate, other, from });
                    }
                }
            }
        }
        for call in flow.instructions() {
            let Some(callee) = call.callee().filter(|callee| !callee.is_declaration()) else { continue };
            for (argument, parameter) in call.arguments().into_iter().zip(callee.parameters()) {
                if matches!(argument.ty().shape(), Shape::Integer { .. }) {
                    let range = self.at(flow, argument, call.block());
                    self.parameters
                        .entry(parameter)
                        .and_modify(|all| *all = all.union(range))
                        .or_insert(range);
                }
            }
        }
    }

    /// The comparisons of `value` with other values that hold while `block` runs.
    pub fn conditions(&self, flow: &Flow, value: Value, block: Block) -> Vec<(Predicate, Value)> {
        let holding =
            self.conditions.get(&value).into_iter().flatten().filter(|it| flow.dominates(it.from, block));
        holding.map(|condition| (condition.predicate, condition.other)).collect()
    }

    /// Whether a subtraction's first operand is known to be no less than its second, as in `if (i >= d) a[i - d]`.
    pub fn is_ordered(&self, flow: &Flow, difference: Value, block: Block) -> bool {
        let is_it = |(predicate, other)| {
            other == difference.operand(1)
                && matches!(predicate, Predicate::Greater | Predicate::GreaterOrEqual)
        };
        self.conditions(flow, difference.operand(0), block).into_iter().any(is_it)
    }

    /// The range of an integer while `block` runs.
    pub fn at(&self, flow: &Flow, value: Value, block: Block) -> Range {
        Query { ranges: self, flow, block, depth: DEPTH }.range(value)
    }
}

#[derive(Clone, Copy)]
struct Query<'a> {
    ranges: &'a Ranges,
    flow: &'a Flow,
    block: Block,
    depth: u32,
}

impl Query<'_> {
    fn range(self, value: Value) -> Range {
        if let Some(constant) = value.as_integer() {
            return Range::exactly(constant.into());
        }
        let (whole, key) = (Range::of_type(value.ty()), (value, self.block));
        if self.depth == 0 || !matches!(value.ty().shape(), Shape::Integer { bits: ..=64 }) {
            return whole;
        }
        if let Some(known) = self.ranges.known.borrow().get(&key) {
            return *known;
        }
        // A value that depends on itself finds this.
        self.ranges.known.borrow_mut().insert(key, whole);
        let deeper = Query { depth: self.depth - 1, ..self };
        let mut range = deeper.computed(value).filter(|range| range.is_within(whole)).unwrap_or(whole);
        for (predicate, other) in self.ranges.conditions(self.flow, value, self.block) {
            range = narrowed(range, predicate, deeper.range(other));
        }
        range = self.in_steps(value, range).unwrap_or(range);
        self.ranges.known.borrow_mut().insert(key, range);
        range
    }

    /// Leaves out the top of `range` that a counter steps over, as 15 in `for (i = 0; i < 16; i += 2)`.
    fn in_steps(self, counter: Value, range: Range) -> Option<Range> {
        let induction = Induction::of(self.flow, Some(counter).filter(|it| it.op() == Op::Phi)?)?;
        let Step::Add(step) = induction.step else { return None };
        let (start, step) =
            (i128::from(induction.start.as_integer()?), u64::try_from(step.as_integer()?).ok()?);
        // With any other step, a counter that wraps around would get out of step.
        let high =
            step.is_power_of_two().then(|| range.high - (range.high - start).rem_euclid(step.into()))?;
        (high >= range.low).then_some(Range { high, ..range })
    }

    /// As if no operation wrapped around.
    fn computed(self, value: Value) -> Option<Range> {
        let operand = |index| self.range(value.operand(index));
        match value.op() {
            Op::SExt | Op::Trunc | Op::Freeze => Some(operand(0)),
            Op::ZExt => {
                let most = (1 << value.operand(0).ty().lane_bits()) - 1;
                Some(Some(operand(0)).filter(|range| range.low >= 0).unwrap_or(Range::up_to(most)))
            }
            Op::Select => Some(operand(1).union(operand(2))),
            Op::Phi => self.of_phi(value),
            Op::Call => self.of_call(value),
            Op::Sub if self.ranges.is_ordered(self.flow, value, self.block) => {
                let difference = of_binary(Op::Sub, operand(0), operand(1), 0)?;
                Some(Range { low: difference.low.max(0).min(difference.high), ..difference })
            }
            op if op.is_binary() => of_binary(op, operand(0), operand(1), value.ty().lane_bits()),
            _ => self.ranges.parameters.get(&value).copied(),
        }
    }

    fn of_phi(self, phi: Value) -> Option<Range> {
        let whole = Range::of_type(phi.ty());
        let (steps, starts): (Vec<_>, Vec<_>) =
            self.flow.incoming(phi).partition(|(_, from)| self.flow.dominates(phi.block(), *from));
        let starts = starts.into_iter().map(|(value, block)| Query { block, ..self }.range(value));
        let mut range = starts.reduce(Range::union)?;
        for (next, block) in steps {
            if !next.op().is_binary() || next.operand(0) != phi {
                return None;
            }
            let (by, is_signed) = (
                Query { block, ..self }.range(next.operand(1)),
                self.ranges.signed_arithmetic.contains(&next),
            );
            range = match next.op() {
                Op::Add if is_signed && by.low >= 0 => Range { high: whole.high, ..range },
                Op::Add if is_signed && by.high <= 0 => Range { low: whole.low, ..range },
                Op::Mul if is_signed && by.low > 0 && range.low >= 0 => Range { high: whole.high, ..range },
                Op::Xor if by.low >= 0 => of_binary(Op::Xor, range, by, 0)?,
                Op::Sub if is_signed && by.low >= 0 => Range { low: whole.low, ..range },
                Op::SDiv | Op::UDiv | Op::AShr | Op::LShr if by.low > 0 && range.low >= 0 => {
                    Range::up_to(range.high)
                }
                _ => return None,
            };
            // The next step could undo what this one relies on.
            if self.flow.latches(phi.block()).len() > 1 {
                return None;
            }
        }
        Some(range)
    }

    fn of_call(self, call: Value) -> Option<Range> {
        let symbol = call.callee().filter(|callee| callee.is_declaration())?.name();
        let signature = Signature::parse(&symbol)?;
        let is_unsigned = signature.parameters.first()?.number()?.scalar.is_unsigned();
        let argument = |index| {
            let range = self.range(call.operand(index));
            (!is_unsigned || range.low >= 0).then_some(range)
        };
        let group_size = || self.ranges.group_sizes.get(usize::try_from(call.operand(0).as_integer()?).ok()?);
        match signature.name {
            "get_local_id" => Some(Range::up_to(group_size()?.high - 1)),
            "get_local_size" => group_size().copied(),
            "min" if is_unsigned => {
                argument(0).into_iter().chain(argument(1)).map(|it| it.high).min().map(Range::up_to)
            }
            "min" => Some(argument(0)?.combine(argument(1)?, i128::min)),
            "max" => Some(argument(0)?.combine(argument(1)?, i128::max)),
            "clamp" => Some(argument(1)?.union(argument(2)?)),
            _ => None,
        }
    }
}

fn of_binary(op: Op, left: Range, right: Range, bits: u32) -> Option<Range> {
    let is_shift = right.is_within(Range::up_to(i128::from(bits) - 1));
    let unsigned = if left.low >= 0 { left } else { Range::up_to((1 << bits) - 1) };
    match op {
        Op::Add => Some(left.combine(right, |left, right| left + right)),
        Op::Sub => Some(left.combine(right, |left, right| left - right)),
        Op::Mul => Some(left.combine(right, |left, right| left * right)),
        Op::Shl if is_shift => Some(left.combine(right, |left, right| left << right)),
        Op::AShr if is_shift => Some(left.combine(right, |left, right| left >> right)),
        Op::LShr if is_shift => Some(unsigned.combine(right, |left, right| left >> right)),
        Op::SDiv if right.low > 0 => Some(left.combine(right, |left, right| left / right)),
        Op::UDiv if right.low > 0 => Some(unsigned.combine(right, |left, right| left / right)),
        Op::SRem if right.low > 0 && left.low < 0 => {
            Some(Range { low: 1 - right.high, high: right.high - 1 })
        }
        Op::SRem | Op::URem if right.low > 0 => Some(Range::up_to(unsigned.high.min(right.high - 1))),
        Op::And => [left, right].iter().filter(|it| it.low >= 0).map(|it| it.high).min().map(Range::up_to),
        Op::Or | Op::Xor if left.low >= 0 && right.low >= 0 => {
            Some(Range::up_to((left.high.max(right.high) as u128 + 1).next_power_of_two() as i128 - 1))
        }
        _ => None,
    }
}

/// What is left of `range` where `predicate` holds between its value and one of `other`.
fn narrowed(range: Range, predicate: Predicate, other: Range) -> Range {
    use Predicate::*;
    let (low, high) = match predicate {
        Equal => (other.low, other.high),
        Less => (range.low, other.high - 1),
        LessOrEqual => (range.low, other.high),
        Greater => (other.low + 1, range.high),
        GreaterOrEqual => (other.low, range.high),
        Below if other.low >= 0 => (0, other.high - 1),
        BelowOrEqual if other.low >= 0 => (0, other.high),
        Above if range.low >= 0 => (other.low + 1, range.high),
        AboveOrEqual if range.low >= 0 => (other.low, range.high),
        _ => return range,
    };
    Some(Range { low: low.max(range.low), high: high.min(range.high) })
        .filter(|it| it.low <= it.high)
        .unwrap_or(range)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ranges of 4-bit integers, for which every value can be tried.
    fn small_ranges() -> impl Iterator<Item = Range> {
        (-8..8).flat_map(|low| (low..8).map(move |high| Range { low, high }))
    }

    fn pairs() -> impl Iterator<Item = (Range, Range, i128, i128)> {
        let values = |left: Range, right: Range| {
            (left.low..=left.high)
                .flat_map(move |a| (right.low..=right.high).map(move |b| (left, right, a, b)))
        };
        small_ranges()
            .flat_map(move |left| small_ranges().step_by(3).flat_map(move |right| values(left, right)))
    }

    #[test]
    fn a_result_is_within_its_range() {
        use Op::*;
        for (left, right, a, b) in pairs() {
            for op in [Add, Sub, Mul, Shl, AShr, LShr, SDiv, UDiv, SRem, URem, And, Or, Xor] {
                let Some(range) = of_binary(op, left, right, 4) else { continue };
                let result = match op {
                    Add => a + b,
                    Sub => a - b,
                    Mul => a * b,
                    Shl => a << b,
                    AShr => a >> b,
                    LShr => (a & 15) >> b,
                    SDiv => a / b,
                    UDiv => (a & 15) / b,
                    SRem => a % b,
                    URem => (a & 15) % b,
                    And => a & b,
                    Or => a | b,
                    _ => a ^ b,
                };
                assert!(Range::exactly(result).is_within(range), "{a} {op:?} {b} in {left:?}, {right:?}");
            }
        }
    }

    #[test]
    fn a_condition_keeps_the_values_that_meet_it() {
        use Predicate::*;
        for (left, right, a, b) in pairs() {
            for (predicate, holds) in [
                (Equal, a == b),
                (Less, a < b),
                (Greater, a > b),
                (Below, a & 15 < b & 15),
                (Above, a & 15 > b & 15),
            ] {
                let predicate = if holds { predicate } else { predicate.negated() };
                assert!(Range::exactly(a).is_within(narrowed(left, predicate, right)), "{a}, {b}");
                assert!(Range::exactly(b).is_within(narrowed(right, predicate.swapped(), left)), "{a}, {b}");
            }
        }
    }
}
