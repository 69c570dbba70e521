//! The variables that a loop advances by a step in each iteration, and the one among them that ends it.

use super::pointers::Displacement;
use crate::flow::{Flow, two_way_branch};
use crate::llvm::{Block, Op, Predicate, Value};

pub enum Step {
    Add(Value),
    Subtract(Value),
    /// Of a pointer.
    Move(Displacement),
}

pub struct Induction {
    pub phi: Value,
    pub start: Value,
    /// The block from which the loop is entered.
    pub entry: Block,
    pub step: Step,
    /// The block that branches back.
    pub latch: Block,
}

impl Induction {
    pub fn of(flow: &Flow, phi: Value) -> Option<Induction> {
        let [latch] = flow.latches(phi.block())[..] else { return None };
        let mut incoming: Vec<_> = flow.incoming(phi).collect();
        incoming.sort_by_key(|(_, from)| *from == latch);
        let [(start, entry), (next, _)] = incoming[..] else { return None };
        let step = match next.op() {
            Op::Add | Op::Sub | Op::Gep if next.operand(0) != phi => return None,
            Op::Add => Step::Add(next.operand(1)),
            Op::Sub => Step::Subtract(next.operand(1)),
            Op::Gep => Step::Move(Displacement::of(next)),
            _ => return None,
        };
        Some(Induction { phi, start, entry, step, latch })
    }
}

/// An integer that a loop's header compares with a bound, as in `for (i = 0; i < n; i++)`.
pub struct Counter {
    pub induction: Induction,
    pub bound: Value,
    pub rises: bool,
    /// Whether the loop ends at the bound, and not after it.
    pub is_strict: bool,
    pub is_unsigned: bool,
    /// Where the loop goes on if the test holds.
    body: Block,
}

impl Counter {
    pub fn of(flow: &Flow, header: Block) -> Option<Counter> {
        use Predicate::*;
        let (test, body, exit) = two_way_branch(header)?;
        let blocks = &flow.loops[flow.loop_of(header)?].blocks;
        if test.op() != Op::ICmp
            || !blocks.contains(&body)
            || blocks.contains(&exit)
            || flow.predecessors(body).len() > 1
        {
            return None;
        }
        let (tested, predicate) = (test.operand(0), Predicate::of(test));
        let phi = if matches!(tested.op(), Op::SExt | Op::ZExt) { tested.operand(0) } else { tested };
        if phi.op() != Op::Phi || phi.block() != header || matches!(predicate, Equal | NotEqual) {
            return None;
        }
        Some(Counter {
            induction: Induction::of(flow, phi)?,
            bound: test.operand(1),
            rises: matches!(predicate, Less | LessOrEqual | Below | BelowOrEqual),
            is_strict: matches!(predicate, Less | Below | Greater | Above),
            is_unsigned: !predicate.is_signed() || tested.op() == Op::ZExt,
            body,
        })
    }

    /// Whether the test has held whenever `block` runs.
    pub fn governs(&self, flow: &Flow, block: Block) -> bool {
        flow.dominates(self.body, block)
    }
}
