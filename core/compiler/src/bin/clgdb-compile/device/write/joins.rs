//! Keeps PoCL's optimiser from merging the blocks in which branches join.
//!
//! PoCL copies the rest of a kernel for each edge that leaves the code behind a conditional barrier, and sends the
//! whole group the first work-item's way. Version 7 also puts barriers of its own into loops. So the two ways of a
//! guard have to join before that edge. A *pin* holds their block in place, and becomes no machine code.

use std::iter::successors;

use clgdb_model::quirks::Quirk;

use super::Writer;
use crate::device::analysis::barriers::is_meeting;
use crate::flow::Flow;
use crate::llvm::{Block, Value};

pub const PIN: &str = "CLGDB_PIN;";
pub const DEFINITION: &str = "\
void clgdb_pin(void) __asm__(\"llvm.sideeffect\");
#define CLGDB_PIN __attribute__((nomerge)) clgdb_pin()
";

impl Writer<'_> {
    fn needs_pins(&self) -> bool {
        self.has_quirk(Quirk::CutsAtBarriers) && self.is_for_cpu()
    }

    /// Copies of blocks and records of accesses are loops too.
    fn may_get_barrier(&self, flow: &Flow, block: Block) -> bool {
        let may_loop = |it: Value| {
            it.callee()
                .is_some_and(|callee| !callee.is_declaration() || callee.name().starts_with("llvm.mem"))
                || self.records(it)
        };
        !flow.latches(block).is_empty()
            || block.instructions().into_iter().any(|it| is_meeting(it) || may_loop(it))
    }

    /// Whether `from` lies behind a barrier that another way to `to` avoids.
    fn leaves_barrier(&self, flow: &Flow, from: Block, to: Block) -> bool {
        !flow.dominates(to, from)
            && successors(Some(from), |block| flow.dominator(*block))
                .take_while(|block| Some(*block) != flow.dominator(to))
                .any(|block| self.may_get_barrier(flow, block))
    }

    pub(super) fn pin_start(&mut self, flow: &Flow, block: Block) {
        if self.needs_pins()
            && flow.predecessors(block).iter().any(|from| self.leaves_barrier(flow, *from, block))
        {
            self.line(PIN);
        }
    }

    /// A function's end may be joined with that of its unchecked copy, or with a block of its caller.
    pub(super) fn pin_end(&mut self, flow: &Flow, block: Block) {
        let is_needed = || match block.successors()[..] {
            [] => flow.blocks.iter().any(|block| self.may_get_barrier(flow, *block)),
            [next] => self.leaves_barrier(flow, block, next),
            _ => false,
        };
        if self.needs_pins() && is_needed() {
            self.line(PIN);
        }
    }
}
