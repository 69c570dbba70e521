//! Interval arithmetic that runs on the device, before a loop: the least and the greatest value that an integer
//! takes in any of its iterations.
//!
//! It is done in `long`, and holds if the conditions do, which say that nothing wraps around.

use clgdb_kernel_abi::symbols::source_name;

use super::Writer;
use super::pointers::Pointer;
use super::touches::TOUCHES;
use crate::accesses::{Access, Reach};
use crate::builtins::signature::Signature;
use crate::device::analysis::induction::{Counter, Induction, Step};
use crate::device::analysis::pointers::{Displacement, cast_source};
use crate::flow::{Flow, Loop};
use crate::llvm::{Block, Op, Predicate, Shape, Value};

/// A range that is known without running is of use if it is smaller than this.
const SMALL: i128 = 1 << 16;
/// How many values are looked at for one access.
const BUDGET: u32 = 300;

/// C expressions of type `long`.
#[derive(Clone)]
struct Span {
    low: String,
    high: String,
}

impl Span {
    fn exactly(value: String) -> Span {
        Span { low: value.clone(), high: value }
    }

    fn of_constant(value: i128) -> Span {
        Span::exactly(format!("({value}l)"))
    }

    fn is_exact(&self) -> bool {
        self.low == self.high
    }

    fn constant(&self) -> Option<i64> {
        self.low.strip_prefix('(')?.strip_suffix("l)")?.parse().ok().filter(|_| self.is_exact())
    }
}

/// Whose values a span covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    WorkItem,
    /// Those of every work-item of the group. They all get the same spans.
    Group,
}

pub struct Spans<'a, 'w> {
    scope: Scope,
    writer: &'a mut Writer<'w>,
    flow: &'a Flow,
    within: &'a Loop,
    /// The values of `bound0`, `bound1` and so on.
    pub definitions: Vec<String>,
    pub conditions: Vec<String>,
    budget: u32,
}

impl<'a, 'w> Spans<'a, 'w> {
    pub fn new(writer: &'a mut Writer<'w>, flow: &'a Flow, within: &'a Loop, scope: Scope) -> Self {
        Spans { scope, writer, flow, within, definitions: Vec::new(), conditions: Vec::new(), budget: 0 }
    }

    /// Adds the conditions under which an access is good in every iteration. Fails if it needs no guard anyway.
    pub fn cover(&mut self, access: &Access) -> bool {
        self.budget = BUDGET;
        self.attempt(|spans| spans.require_good(access)).is_some()
    }

    /// Whether the conditions so far already rule out that an `int` operation overflows, as they do for most indices.
    pub fn prove_fit(&mut self, operation: Value) -> bool {
        self.budget = BUDGET;
        let (count, is_division) = (self.conditions.len(), matches!(operation.op(), Op::SDiv | Op::SRem));
        let proof = |spans: &mut Self| {
            spans.computed(operation, operation.block(), 32).filter(|_| spans.conditions.len() == count)
        };
        operation.ty().shape() == (Shape::Integer { bits: 32 })
            && !is_division
            && self.attempt(proof).is_some()
    }

    /// Leaves nothing behind if it fails.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let lengths = (self.definitions.len(), self.conditions.len());
        let outcome = work(self);
        if outcome.is_none() {
            self.definitions.truncate(lengths.0);
            self.conditions.truncate(lengths.1);
        }
        outcome
    }

    fn require_good(&mut self, access: &Access) -> Option<()> {
        let (doubts, block) = (self.writer.doubts(access), access.instruction.block());
        if doubts.are_none()
            || doubts.may_be_misaligned
            || doubts.may_be_unknown
            || matches!(access.reach, Reach::Elements)
        {
            return None;
        }
        for (step, length) in &doubts.subscripts {
            let Span { low, high } = self.span(step.operand(2), block)?;
            [low, high].iter().for_each(|end| self.require(format!("(ulong){end} < {length}")));
        }
        let (pointer, offset) = self.offset(access.pointer(), block)?;
        let displacement = self.displacement(&Displacement::of_access(access), block)?;
        let Span { low, high } = self.sum(&offset, &displacement);
        for offset in [low, high] {
            let test = doubts.quick_test(access, &Pointer { offset, ..pointer.clone() });
            test.into_iter().for_each(|test| self.require(test));
        }
        if !self.writer.maps_of(access).is_empty() {
            self.require(format!("!({} & CLGDB_HAS_GAPS)", pointer.object));
        }
        if !self.writer.touched_parameters(access).is_empty() {
            self.require(format!("!{TOUCHES}"));
        }
        Some(())
    }

    fn require(&mut self, condition: String) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }

    fn require_natural(&mut self, span: &Span) {
        if span.constant().is_none_or(|constant| constant < 0) {
            self.require(format!("{} >= 0", span.low));
        }
    }

    /// Wider integers would have to be far beyond any memory to wrap around, and their counters are kept from that.
    fn fitted(&mut self, span: Span, bits: u32) -> Span {
        if bits < 64 {
            let half = 1i64 << (bits - 1);
            self.require(format!("{} >= -{half}l", span.low));
            self.require(format!("{} < {half}l", span.high));
        }
        span
    }

    fn define(&mut self, expression: String) -> String {
        let known = self.definitions.iter().position(|known| *known == expression);
        let index = known.unwrap_or(self.definitions.len());
        self.definitions.extend(known.is_none().then_some(expression));
        format!("bound{index}")
    }

    /// For an operation that rises with both its operands.
    fn rising(&mut self, left: &Span, right: &Span, operation: impl Fn(&str, &str) -> String) -> Span {
        Span {
            low: self.define(operation(&left.low, &right.low)),
            high: self.define(operation(&left.high, &right.high)),
        }
    }

    fn sum(&mut self, left: &Span, right: &Span) -> Span {
        match (left.constant(), right.constant()) {
            (Some(0), _) => right.clone(),
            (_, Some(0)) => left.clone(),
            _ => self.rising(left, right, |left, right| format!("{left} + {right}")),
        }
    }

    fn union(&mut self, left: &Span, right: &Span) -> Span {
        Span {
            low: self.define(format!("min({}, {})", left.low, right.low)),
            high: self.define(format!("max({}, {})", left.high, right.high)),
        }
    }

    /// A factor that is not constant is expected to be a length or a stride, and so not negative.
    fn product(&mut self, left: &Span, right: &Span) -> Span {
        let times = |left: &str, right: &str| format!("{left} * {right}");
        match (left.constant(), right.constant()) {
            (_, Some(1)) => left.clone(),
            (_, Some(..=-1)) => {
                self.rising(&Span { low: left.high.clone(), high: left.low.clone() }, right, times)
            }
            (Some(_), None) => self.product(right, left),
            (_, None) if left.is_exact() && !right.is_exact() => self.product(right, left),
            _ => {
                if !left.is_exact() {
                    self.require_natural(right);
                }
                if !right.is_exact() {
                    self.require_natural(left);
                }
                self.rising(left, right, times)
            }
        }
    }

    fn displacement(&mut self, displacement: &Displacement, block: Block) -> Option<Span> {
        displacement.terms.iter().try_fold(
            Span::of_constant(displacement.constant.into()),
            |sum, (index, stride)| {
                let index = self.span(*index, block)?;
                let term = self.product(&index, &Span::of_constant((*stride).into()));
                Some(self.sum(&sum, &term))
            },
        )
    }

    /// A pointer from before the loop that has the same object, and the span of the offset.
    fn offset(&mut self, pointer: Value, block: Block) -> Option<(Pointer, Span)> {
        let (start, moved) = match (cast_source(pointer), pointer.op()) {
            _ if !self.within.defines(pointer) || pointer.op() == Op::Alloca => {
                let pointer = self.writer.pointer(pointer);
                let offset = Span::exactly(format!("(long)({})", pointer.offset));
                return Some((pointer, offset));
            }
            (Some(source), _) => return self.offset(source, block),
            (_, Op::Gep) => (
                self.offset(pointer.operand(0), block)?,
                self.displacement(&Displacement::of(pointer), block)?,
            ),
            (_, Op::Phi) => {
                let induction = Induction::of(self.flow, pointer)?;
                (self.offset(induction.start, induction.entry)?, self.progress(&induction, block)?)
            }
            _ => return None,
        };
        Some((start.0, self.sum(&start.1, &moved)))
    }

    /// The span of an integer while `block` runs.
    fn span(&mut self, value: Value, block: Block) -> Option<Span> {
        self.budget = self.budget.checked_sub(1)?;
        let Shape::Integer { bits: bits @ 8..=64 } = value.ty().shape() else { return None };
        if let Some(constant) = value.as_integer() {
            return Some(Span::of_constant(constant.into()));
        }
        if !self.within.defines(value) {
            return Some(Span::exactly(format!("(long){}", self.writer.text(value))));
        }
        let ranges = &self.writer.analysis.ranges;
        let mut span = self.attempt(|spans| spans.computed(value, block, bits)).or_else(|| {
            let range =
                Some(ranges.at(self.flow, value, block)).filter(|range| range.high - range.low < SMALL)?;
            Some(Span { low: Span::of_constant(range.low).low, high: Span::of_constant(range.high).high })
        })?;
        let known = ranges.at(self.flow, value, block);
        if !span.is_exact()
            && span.high.starts_with("bound")
            && known.high < SMALL.min(1 << (bits - 2))
            && value.op() != Op::Phi
        {
            span.high = self.define(format!("min({}, {}l)", span.high, known.high));
        }
        // The source's own tests, as at an image's border, would otherwise send good work-items the slow way.
        for (predicate, other) in ranges.conditions(self.flow, value, block) {
            let counter =
                Counter::of(self.flow, value.block()).filter(|counter| counter.induction.phi == value);
            if self.is_invariant(other, 4) && counter.is_none_or(|counter| counter.bound != other) {
                span = self.narrowed(span.clone(), predicate, other, block).unwrap_or(span);
            }
        }
        Some(span)
    }

    fn is_invariant(&self, value: Value, depth: u32) -> bool {
        let is_pure = depth > 0 && (value.op().is_binary() || value.op().is_cast());
        !self.within.defines(value)
            || (is_pure && value.operands().into_iter().all(|it| self.is_invariant(it, depth - 1)))
    }

    fn narrowed(&mut self, mut span: Span, predicate: Predicate, other: Value, block: Block) -> Option<Span> {
        use Predicate::*;
        let other = self.span(other, block)?;
        let margin = u8::from(matches!(predicate, Less | Below | Greater));
        if matches!(predicate, Below | BelowOrEqual) {
            self.require_natural(&other);
            span.low = self.define(format!("max({}, 0l)", span.low));
        }
        match predicate {
            Less | LessOrEqual | Below | BelowOrEqual => {
                span.high = self.define(format!("min({}, {} - {margin})", span.high, other.high))
            }
            Greater | GreaterOrEqual => {
                span.low = self.define(format!("max({}, {} + {margin})", span.low, other.low))
            }
            _ => {}
        }
        Some(span)
    }

    fn computed(&mut self, value: Value, block: Block, bits: u32) -> Option<Span> {
        let op = value.op();
        let span = match op {
            Op::SExt => return self.span(value.operand(0), block),
            Op::ZExt => return self.span(value.operand(0), block).inspect(|span| self.require_natural(span)),
            Op::Trunc => self.span(value.operand(0), block)?,
            Op::Phi => self.of_phi(value, block)?,
            Op::Call => self.of_call(value, block)?,
            Op::Select => {
                let (yes, no) = (self.span(value.operand(1), block)?, self.span(value.operand(2), block)?);
                return Some(self.union(&yes, &no));
            }
            _ if op.is_binary() => {
                let (left, right) =
                    (self.span(value.operand(0), block)?, self.span(value.operand(1), block)?);
                let mut span = self.of_binary(op, &left, &right, bits)?;
                if op == Op::Sub && self.writer.analysis.ranges.is_ordered(self.flow, value, block) {
                    span.low = self.define(format!("max({}, 0l)", span.low));
                }
                span
            }
            _ => return None,
        };
        Some(self.fitted(span, bits))
    }

    fn of_binary(&mut self, op: Op, left: &Span, right: &Span, bits: u32) -> Option<Span> {
        if matches!(op, Op::UDiv | Op::LShr | Op::SRem) {
            self.require_natural(left);
        }
        let is_shift = |by: i64| (0..bits.min(32).into()).contains(&by);
        Some(match (op, right.constant()) {
            (Op::Add, _) => self.sum(left, right),
            (Op::Sub, _) => {
                let reversed = Span { low: right.high.clone(), high: right.low.clone() };
                self.rising(left, &reversed, |left, right| format!("{left} - {right}"))
            }
            (Op::Mul, _) => self.product(left, right),
            (Op::Shl, Some(by)) if is_shift(by) => self.product(left, &Span::of_constant(1 << by)),
            (Op::AShr | Op::LShr, Some(by)) if is_shift(by) => {
                self.rising(left, right, |left, by| format!("{left} >> {by}"))
            }
            (Op::SDiv | Op::UDiv, Some(1..)) => self.rising(left, right, |left, by| format!("{left} / {by}")),
            (Op::SRem | Op::URem, _) => {
                self.require(format!("{} > 0", right.low));
                Span { low: "0l".into(), high: self.define(format!("{} - 1", right.high)) }
            }
            _ => return None,
        })
    }

    fn of_call(&mut self, call: Value, block: Block) -> Option<Span> {
        let symbol = call.callee().filter(|callee| callee.is_declaration())?.name();
        let (name, scalar) =
            (source_name(&symbol), Signature::parse(&symbol)?.parameters.first()?.number()?.scalar);
        let arguments = call
            .arguments()
            .into_iter()
            .map(|argument| self.span(argument, block))
            .collect::<Option<Vec<_>>>()?;
        if scalar.is_unsigned() {
            arguments.iter().for_each(|argument| self.require_natural(argument));
        }
        let pick = |name: &'static str| move |left: &str, right: &str| format!("{name}({left}, {right})");
        let is_query = ["get_global_", "get_local_", "get_group_", "get_num_groups"]
            .iter()
            .any(|it| name.starts_with(it));
        Some(match (name, &arguments[..]) {
            ("get_local_id" | "get_global_id", [axis]) if self.scope == Scope::Group => {
                self.ids_in_group(name == "get_global_id", axis.constant()?)
            }
            (_, [axis]) if is_query => Span::exactly(format!("(long){name}({})", axis.constant()?)),
            ("min", [left, right]) => self.rising(left, right, pick("min")),
            ("max", [left, right]) => self.rising(left, right, pick("max")),
            ("clamp", [value, least, most]) => {
                self.require(format!("{} <= {}", least.high, most.low));
                let raised = self.rising(value, least, pick("max"));
                self.rising(&raised, most, pick("min"))
            }
            ("mul24" | "mad24", [left, right, rest @ ..]) => {
                let (left, right) = (self.fitted(left.clone(), 24), self.fitted(right.clone(), 24));
                let product = self.product(&left, &right);
                rest.iter().fold(product, |sum, more| self.sum(&sum, more))
            }
            _ => return None,
        })
    }

    fn ids_in_group(&mut self, is_global: bool, axis: i64) -> Span {
        let local = Span { low: "0l".into(), high: self.define(format!("get_local_size({axis}) - 1")) };
        // From OpenCL C 2.0 on, the last group may be smaller than the others.
        let size = if self.writer.translation.standard >= 200 {
            "get_enqueued_local_size"
        } else {
            "get_local_size"
        };
        let first = format!("get_group_id({axis}) * {size}({axis}) + get_global_offset({axis})");
        let first = if is_global { Span::exactly(self.define(first)) } else { Span::of_constant(0) };
        self.sum(&first, &local)
    }

    fn of_phi(&mut self, phi: Value, block: Block) -> Option<Span> {
        let Some(induction) = Induction::of(self.flow, phi) else {
            let is_merge = self.flow.latches(phi.block()).is_empty();
            let choices: Vec<_> = self.flow.incoming(phi).filter(|_| is_merge).collect();
            let spans = choices
                .into_iter()
                .map(|(value, from)| self.span(value, from))
                .collect::<Option<Vec<_>>>()?;
            return spans.into_iter().reduce(|all, next| self.union(&all, &next));
        };
        let counter =
            Counter::of(self.flow, phi.block()).filter(|counter| counter.governs(self.flow, block))?;
        if counter.induction.phi == phi {
            return self.of_counter(&counter);
        }
        let (start, progress) =
            (self.span(induction.start, induction.entry)?, self.progress(&induction, block)?);
        Some(self.sum(&start, &progress))
    }

    fn step(&mut self, induction: &Induction) -> Option<Span> {
        match &induction.step {
            Step::Add(step) => self.span(*step, induction.latch),
            Step::Subtract(step) => Some(Span::of_constant(-i128::from(step.as_integer()?))),
            Step::Move(displacement) => self.displacement(displacement, induction.latch),
        }
    }

    /// The values of a loop's counter in the loop's body.
    fn of_counter(&mut self, counter: &Counter) -> Option<Span> {
        let induction = &counter.induction;
        let (start, step) = (self.span(induction.start, induction.entry)?, self.step(induction)?);
        let bound = self.span(counter.bound, induction.phi.block())?;
        if counter.is_unsigned {
            [&start, &bound].into_iter().for_each(|span| self.require_natural(span));
        }
        let margin = u8::from(counter.is_strict);
        let mut last = self.define(match counter.rises {
            true => format!("{} - {margin}", bound.high),
            false => format!("{} + {margin}", bound.low),
        });
        if let Some(step) = step.constant().filter(|step| step.abs() > 1 && start.is_exact()) {
            last = self.define(format!("{0} + ({last} - {0}) / {step} * {step}", start.low));
        }
        // The step that ends the loop must not wrap around either.
        let (span, beyond) = if counter.rises {
            self.require_natural(&step);
            (Span { low: start.low, high: last.clone() }, format!("{last} + {}", step.high))
        } else {
            self.require(format!("{} <= 0", step.high));
            (Span { low: last.clone(), high: start.high }, format!("{last} + {}", step.low))
        };
        let beyond = Span::exactly(self.define(beyond));
        if counter.is_unsigned {
            self.require_natural(&beyond);
        }
        self.fitted(beyond, induction.phi.ty().lane_bits().min(40));
        Some(span)
    }

    /// How far an induction variable has come from its start, in the loop's body.
    fn progress(&mut self, induction: &Induction, block: Block) -> Option<Span> {
        let counter = Counter::of(self.flow, induction.phi.block())
            .filter(|counter| counter.governs(self.flow, block))?;
        let pace = self.step(&counter.induction)?.constant().filter(|pace| *pace != 0)?.abs();
        let (Span { low, high }, step) = (self.of_counter(&counter)?, self.step(induction)?);
        let steps = Span::exactly(self.define(format!("max({high} - {low}, 0l) / {pace}")));
        let whole = self.rising(&step, &steps, |step, steps| format!("{step} * {steps}"));
        Some(self.union(&whole, &Span::of_constant(0)))
    }
}
