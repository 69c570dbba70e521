//! Takes guards out of loops.
//!
//! Before a loop, the twin works out the least and the greatest offset that each access can have. If all are good, it
//! runs a copy of the loop without those guards, which the driver can unroll and vectorise as it would the original.

use clgdb_kernel_abi::manifest::Space;
use rustc_hash::FxHashSet;

use super::Writer;
use super::spans::Spans;
use crate::device::analysis::accesses::{self, Access};
use crate::device::analysis::flow::{Flow, Loop};
use crate::llvm::{Block, Op, Value};

/// A loop that is written twice.
pub struct Hoisted {
    blocks: FxHashSet<Block>,
    /// The instructions and operands that need no guard in the unchecked copy.
    accesses: FxHashSet<(Value, u32)>,
    is_unchecked_copy: bool,
}

impl Hoisted {
    pub fn covers(&self, access: &Access) -> bool {
        self.is_unchecked_copy && self.accesses.contains(&(access.instruction, access.operand))
    }

    /// Whether `block` is part of the unchecked copy.
    pub fn holds(&self, block: Block) -> bool {
        self.is_unchecked_copy && self.blocks.contains(&block)
    }
}

fn instructions<'a>(flow: &'a Flow, within: &'a Loop) -> impl Iterator<Item = Value> + 'a {
    flow.blocks.iter().filter(|block| within.blocks.contains(block)).flat_map(|block| block.instructions())
}

/// Whether work-items may rely on reaching this instruction together, so that they must not part between two copies.
fn is_convergent(instruction: Value) -> bool {
    match (instruction.op(), instruction.callee()) {
        (Op::Load | Op::Store, _) => instruction.is_volatile(),
        (Op::Call, None) => {
            instruction.assembly().is_none_or(|assembly| assembly.text().contains("sideeffect"))
        }
        (Op::Call, Some(callee)) if callee.is_declaration() => {
            ["barrier", "fence", "sub_group_", "work_group_", "group_events"]
                .iter()
                .any(|part| callee.name().contains(part))
        }
        _ => false,
    }
}

impl<'a> Writer<'a> {
    /// The accesses of a loop that can be checked before it, and how.
    fn hoistable(
        &mut self,
        flow: &Flow,
        index: usize,
    ) -> (FxHashSet<(Value, u32)>, Vec<String>, Vec<String>) {
        let (within, mut covered) = (&flow.loops[index], FxHashSet::default());
        let mut spans = Spans::new(self, flow, within);
        for access in instructions(flow, within).flat_map(accesses::of).flatten() {
            if spans.cover(&access) {
                covered.insert((access.instruction, access.operand));
            }
        }
        (covered, spans.definitions, spans.conditions)
    }

    fn keeps_together(&self, flow: &Flow, within: &Loop) -> bool {
        let callees = instructions(flow, within)
            .filter_map(Value::callee)
            .flat_map(crate::rewrite::reach::instructions);
        instructions(flow, within).chain(callees).any(is_convergent)
    }

    /// Writes a loop twice, unless nothing is gained, or more by doing so for the loops inside it.
    pub(super) fn hoist_guards(&mut self, flow: &Flow, index: usize) -> bool {
        let within = &flow.loops[index];
        if self.body.hoisted.is_some() {
            return false;
        }
        let (accesses, definitions, conditions) = self.hoistable(flow, index);
        let mut inner =
            (index + 1..flow.loops.len()).filter(|inner| within.blocks.contains(&flow.loops[*inner].header));
        if accesses.is_empty()
            || self.keeps_together(flow, within)
            || inner.any(|inner| !self.hoistable(flow, inner).0.is_subset(&accesses))
        {
            return false;
        }
        self.body.hoisted =
            Some(Hoisted { blocks: within.blocks.clone(), accesses, is_unchecked_copy: true });
        self.nested("", |writer| {
            definitions
                .iter()
                .enumerate()
                .for_each(|(at, value)| writer.line(format!("long bound{at} = {value};")));
            writer.nested(&format!("if (({}))", conditions.join(") & (")), |writer| {
                writer.plain_loop(flow, index, true)
            });
        });
        self.body.hoisted.iter_mut().for_each(|hoisted| hoisted.is_unchecked_copy = false);
        // The checked copy is kept small, unless unrolling is what keeps an array in registers.
        let is_private = |value: Value| matches!(value.space(), Some(Space::Private | Space::Generic));
        let needs_unrolling = instructions(flow, within).any(|it| {
            it.op() == Op::Gep && is_private(it) || it.callee().is_some_and(|callee| !callee.is_declaration())
        });
        self.plain_loop(flow, index, needs_unrolling);
        self.body.hoisted = None;
        true
    }
}
