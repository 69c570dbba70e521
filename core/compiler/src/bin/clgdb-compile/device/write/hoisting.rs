//! Takes guards out of loops.
//!
//! Before a loop, the twin works out the least and the greatest offset that each access can have. If all are good, it
//! runs a copy of the loop without those guards, which the driver can unroll and vectorise as it would the original.

use clgdb_kernel_abi::manifest::Space;
use clgdb_model::quirks::Quirk;
use rustc_hash::FxHashSet;

use super::Writer;
use super::spans::{Scope, Spans};
use crate::accesses::{self, Access};
use crate::device::analysis::barriers::is_meeting;
use crate::flow::{Flow, Loop};
use crate::llvm::{Block, Op, Value};
use crate::rewrite::reach;

const MOST_COPIED_INSTRUCTIONS: usize = 400;

/// Code that is written twice.
pub struct Hoisted {
    blocks: FxHashSet<Block>,
    /// The instructions and operands that need no guard in the unchecked copy.
    accesses: FxHashSet<(Value, u32)>,
    /// The operations that cannot overflow there.
    fitting: FxHashSet<Value>,
    /// What the labels of the unchecked copy end in, while that is being written.
    suffix: Option<String>,
}

impl Hoisted {
    pub fn includes(&self, access: &Access) -> bool {
        self.accesses.contains(&(access.instruction, access.operand))
    }

    /// Whether an access needs no guard in the copy that is being written.
    pub fn covers(&self, access: &Access) -> bool {
        self.suffix.is_some() && self.includes(access)
    }

    pub fn rules_out_overflow(&self, instruction: Value) -> bool {
        self.suffix.is_some() && self.fitting.contains(&instruction)
    }

    pub fn label_suffix(&self, block: Block) -> Option<&str> {
        self.suffix.as_deref().filter(|_| self.blocks.contains(&block))
    }
}

fn instructions<'a>(flow: &'a Flow, within: &'a Loop) -> impl Iterator<Item = Value> + 'a {
    flow.blocks.iter().filter(|block| within.blocks.contains(block)).flat_map(|block| block.instructions())
}

/// Whether work-items may rely on reaching this instruction together, so that they must not part between two copies.
fn is_convergent(instruction: Value) -> bool {
    match instruction.op() {
        Op::Load | Op::Store => instruction.is_volatile(),
        Op::Call if instruction.calls_assembly() => {
            instruction.assembly().is_some_and(|it| it.text().contains("sideeffect"))
        }
        _ => is_meeting(instruction) || instruction.callee_name().contains("fence"),
    }
}

/// The accesses that can be checked beforehand, and how.
struct Plan {
    accesses: FxHashSet<(Value, u32)>,
    fitting: FxHashSet<Value>,
    definitions: Vec<String>,
    conditions: Vec<String>,
}

/// The instruction, and all those of the functions that it calls.
fn with_callees(instruction: Value) -> impl Iterator<Item = Value> {
    [instruction].into_iter().chain(instruction.callee().into_iter().flat_map(reach::instructions))
}

fn keeps_together(flow: &Flow, within: &Loop) -> bool {
    instructions(flow, within).flat_map(with_callees).any(is_convergent)
}

/// Whether it is an atomic operation whose result may keep a loop going.
fn may_wait(instruction: Value) -> bool {
    instruction.is_used() && accesses::of(instruction).into_iter().flatten().any(|it| it.facts.is_atomic)
}

fn is_own_call(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| !callee.is_declaration())
}

impl Writer<'_> {
    fn plan(&mut self, flow: &Flow, within: &Loop, scope: Scope) -> Plan {
        let overflows = &self.analysis.overflows;
        let mut spans = Spans::new(self, flow, within, scope);
        let covered =
            instructions(flow, within).flat_map(accesses::of).flatten().filter(|access| spans.cover(access));
        let accesses = covered.map(|access| (access.instruction, access.operand)).collect();
        let fitting =
            instructions(flow, within).filter(|it| overflows.contains(it) && spans.prove_fit(*it)).collect();
        Plan { accesses, fitting, definitions: spans.definitions, conditions: spans.conditions }
    }

    /// Writes the test of a plan, and the unchecked copy, which never runs on into what follows.
    fn unchecked_copy(&mut self, within: &Loop, plan: Plan, write: impl FnOnce(&mut Self)) {
        let Plan { accesses, fitting, definitions, conditions } = plan;
        let suffix = Some(format!("_{}", self.new_name("unchecked")));
        self.body.hoisted = Some(Hoisted { blocks: within.blocks.clone(), accesses, fitting, suffix });
        self.nested("", |writer| {
            definitions
                .iter()
                .enumerate()
                .for_each(|(at, value)| writer.line(format!("long bound{at} = {value};")));
            writer.line("bool is_good = true;");
            conditions.iter().for_each(|condition| writer.line(format!("is_good &= {condition};")));
            writer.nested("if (is_good)", write);
        });
        self.body.hoisted.iter_mut().for_each(|hoisted| hoisted.suffix = None);
    }

    /// Writes a loop twice, unless nothing is gained, or more by doing so for the loops inside it.
    pub(super) fn hoist_from_loop(&mut self, flow: &Flow, index: usize) -> bool {
        let within = &flow.loops[index];
        if self.body.hoisted.is_some() {
            return false;
        }
        let plan = self.plan(flow, within, Scope::WorkItem);
        let mut inner = flow.loops[index + 1..].iter().filter(|inner| within.blocks.contains(&inner.header));
        if plan.accesses.is_empty()
            || keeps_together(flow, within)
            || inner.any(|inner| !self.plan(flow, inner, Scope::WorkItem).accesses.is_subset(&plan.accesses))
        {
            return false;
        }
        self.unchecked_copy(within, plan, |writer| writer.plain_loop(flow, index, true));
        // The checked copy is kept small, unless unrolling may be what keeps an array in registers.
        let indexes_private =
            |it: Value| it.op() == Op::Gep && matches!(it.space(), Some(Space::Private | Space::Generic));
        self.plain_loop(
            flow,
            index,
            instructions(flow, within).any(|it| indexes_private(it) || is_own_call(it)),
        );
        self.body.hoisted = None;
        true
    }

    /// Gives a small kernel an unchecked copy, for the groups that are good as a whole. Their work-items all take the
    /// same way, so this reaches loops with barriers. It also lets a CPU's driver vectorise its loop over the work-items.
    pub(super) fn hoist_from_group(&mut self, flow: &Flow) {
        // Behind a barrier under a condition, PoCL runs a loop in lock-step, and a lock's holder never gets out.
        let would_hang = self.has_quirk(Quirk::CutsAtBarriers)
            && flow.instructions().flat_map(with_callees).any(is_meeting)
            && flow
                .instructions()
                .flat_map(with_callees)
                .any(|it| may_wait(it) && self.analysis.is_repeated(it));
        // With notes between its barriers, PoCL runs parts of the two copies out of step, or aborts.
        let has_local_notes = self.has_local_cells() || !self.twin.flagged.is_empty();
        let would_misrun = self.has_quirk(Quirk::CutsAtBarriers)
            && (has_local_notes || (self.analysis.has_meetings && self.races().is_some()));
        if would_hang || would_misrun || flow.instructions().count() > MOST_COPIED_INSTRUCTIONS {
            return;
        }
        let whole =
            Loop { header: flow.blocks[0], blocks: flow.blocks.iter().copied().collect(), parent: None };
        let plan = self.plan(flow, &whole, Scope::Group);
        let mut costly: Vec<_> = flow.instructions().flat_map(accesses::of).flatten().collect();
        costly.retain(|access| !self.doubts(access).are_none());
        let is_covered = |access: &Access| plan.accesses.contains(&(access.instruction, access.operand));
        let is_simple = self.is_for_cpu() && !costly.is_empty() && costly.iter().all(is_covered);
        costly.retain(|access| self.analysis.is_repeated(access.instruction));
        let has_shared_loop = flow.loops.iter().any(|own| keeps_together(flow, own));
        if is_simple || (has_shared_loop && !costly.is_empty() && costly.iter().all(is_covered)) {
            self.unchecked_copy(&whole, plan, |writer| writer.region(flow, None));
            self.body.hoisted = None;
        }
    }
}
