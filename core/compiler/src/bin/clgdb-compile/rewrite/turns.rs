//! Tells the runtime in which iteration of each loop around it a work-item comes to a barrier.

use clgdb_kernel_abi::item::{ItemHeader, TURNS_FACTOR};
use clgdb_kernel_abi::symbols::is_meeting;
use clgdb_model::finding::Kind;
use rustc_hash::FxHashMap;

use super::{Rewrite, prelude, reach};
use crate::flow::Flow;
use crate::llvm::{Op, Type, Value};

impl Rewrite<'_> {
    /// Must run after the guards are in, since its own accesses need none.
    pub(super) fn count_turns(&self) {
        if !self.checks.has(Kind::BarrierDivergence) {
            return;
        }
        let mut meetings = self.module.functions();
        meetings.retain(|function| is_meeting(&function.name()));
        let callers = reach::callers(meetings.clone());
        let may_meet =
            |call: &Value| call.callee().is_some_and(|it| meetings.contains(&it) || callers.contains(&it));
        for function in self.module.definitions().into_iter().filter(|it| callers.contains(it)) {
            let (flow, mut counters) = (Flow::of(function), FxHashMap::default());
            for call in flow.instructions().filter(may_meet).collect::<Vec<_>>() {
                let counter = |index| *counters.entry(index).or_insert_with(|| self.counter(&flow, index));
                self.announce(
                    call,
                    &flow.loops_around(call.block()).into_iter().map(counter).collect::<Vec<_>>(),
                );
            }
        }
    }

    /// The number of a loop's iteration, from 0.
    fn counter(&self, flow: &Flow, index: usize) -> Value {
        let own = &flow.loops[index];
        let counter = self.module.before(own.header.first()).without_place().phi(Type::int(32));
        let next = self.module.before(own.header.terminator()).binary(Op::Add, counter, Value::i32(1));
        // A phi needs a value even from the blocks that cannot run.
        for from in counter.function().blocks() {
            for _ in from.successors().into_iter().filter(|to| *to == own.header) {
                counter.add_incoming(if own.blocks.contains(&from) { next } else { Value::i32(0) }, from);
            }
        }
        counter
    }

    /// For the time of `call`, mixes the counters into the hash that the callers' loops have made.
    fn announce(&self, call: Value, counters: &[Value]) {
        if counters.is_empty() {
            return;
        }
        let build = self.module.before(call);
        let item = build.call_named(prelude::ITEM, Type::pointer(), &[]);
        let field = build.offset(item, std::mem::offset_of!(ItemHeader, turns) as u64);
        let outer = build.load(Type::int(32), field);
        let mix = |hash, counter: &Value| {
            build.binary(Op::Add, build.binary(Op::Mul, hash, Value::i32(TURNS_FACTOR)), *counter)
        };
        build.store(counters.iter().fold(outer, mix), field);
        self.module.after(call).store(outer, field);
    }
}
