//! Ends a search that has run past its buffer. Its refused reads all give 0, so it would never find what it looks for.

use std::iter::successors;

use rustc_hash::FxHashSet;

use super::Writer;
use crate::device::analysis::barriers::is_meeting;
use crate::device::analysis::induction::Counter;
use crate::flow::Loop;
use crate::llvm::Value;
use crate::rewrite::reach;

/// After so many in one call, a work-item leaves the function.
const MOST_REFUSED_READS: u32 = 10_000;

/// Whether the loop's own instructions carry `value` to one of its branches, and so perhaps to an exit.
fn steers(value: Value, within: &Loop) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if value == value.block().terminator() {
            return true;
        }
        pending.extend(value.users().into_iter().filter(|user| within.defines(*user) && seen.insert(*user)));
    }
    false
}

impl Writer<'_> {
    /// A work-item cannot leave a function in which others wait for it.
    pub(super) fn may_run_away(&self, load: Value) -> bool {
        let flow = self.flow(load.function());
        let is_open_ended = |own: &Loop| {
            let counter = Counter::of(flow, own.header);
            steers(load, own) && counter.is_none_or(|counter| counter.bound == load)
        };
        let mut around = successors(flow.loop_of(load.block()), |at| flow.loops[*at].parent);
        around.any(|at| is_open_ended(&flow.loops[at]))
            && !reach::instructions(load.function()).any(is_meeting)
    }

    /// Like [`guarded`](Writer::guarded), for such a load.
    pub(super) fn guarded_search(&mut self, load: Value, guard: &str, operation: &str) {
        let (name, zero) = (self.result(load), self.zero(load.ty()));
        self.declare("uint", "clgdb_refused_reads = 0");
        self.line_if(Some(guard), &format!("{name} = {operation};"));
        self.nested("else", |writer| {
            writer.line(format!("{name} = {zero};"));
            let head = format!("if (++clgdb_refused_reads > {MOST_REFUSED_READS})");
            writer.nested(&head, |writer| writer.leave(load.block(), None));
        });
    }
}
