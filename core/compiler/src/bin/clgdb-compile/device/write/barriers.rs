//! Turns a kernel whose barriers may diverge into a loop around one barrier, which cannot.
//!
//! In each round a work-item runs to its next barrier or to its end, and notes which: that is its *stop*. After the one
//! real barrier, `meeting.cl` compares the stops, and the work-item goes on from its own.

use std::collections::BTreeSet;
use std::iter::successors;

use clgdb_kernel_abi::device::Problem;
use clgdb_kernel_abi::item::TURNS_FACTOR;
use clgdb_kernel_abi::manifest::Action;

use super::Writer;
use super::calls::fences;
use crate::device::analysis::barriers::Barriers;
use crate::flow::Flow;
use crate::llvm::Value;

const LOCAL_FENCE: i64 = 1;
const LOCAL_AND_GLOBAL_FENCES: i64 = 3;

impl<'a> Writer<'a> {
    /// The barriers that are stops. They are numbered from 1, and 0 is the kernel's end.
    pub(super) fn stops(&self) -> &'a [Value] {
        if let Barriers::Doubtful(calls) = &self.analysis.barriers { calls } else { &[] }
    }

    pub(super) fn rounds(&mut self, flow: &Flow) {
        let stops = self.stops();
        let slots: Vec<_> = stops
            .iter()
            .map(|call| self.slots(*call, Action::Call, &[Problem::Divergence]).to_string())
            .collect();
        self.definitions.push(format!("constant uint clgdb_barrier_slots[] = {{0, {}}};", slots.join(", ")));
        let wanted = stops.iter().map(|call| call.operand(0).as_integer().unwrap_or(LOCAL_AND_GLOBAL_FENCES));
        let fences = fences(wanted.fold(LOCAL_FENCE, |all, more| all | more) as usize);
        self.line("local clgdb_ballot clgdb_group;");
        self.line("clgdb_member clgdb_me = {CLGDB_RUNNING};");
        for index in self.loops_with_stops(flow) {
            self.set("uint", &format!("clgdb_turn{index}"), "0");
        }
        self.line("clgdb_open(&clgdb_group);");
        self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        self.nested("for (;;)", |writer| {
            writer.line("if (clgdb_me.phase != 0 || clgdb_me.stop == 0) goto meet;");
            writer.resume(flow, None);
            writer.region(flow, None);
            writer.line("meet:;");
            writer.line("clgdb_vote(&clgdb_group, &clgdb_me);");
            writer.line(format!("barrier({fences});"));
            writer.line(
                "if (clgdb_count_votes(CLGDB_LOG, &clgdb_group, &clgdb_me, clgdb_barrier_slots)) return;",
            );
        });
    }

    /// Leads a work-item from the top of the kernel, or of one of its loops, towards its stop. A loop is entered only
    /// at its top, since some drivers crash on other loops.
    pub(super) fn resume(&mut self, flow: &Flow, own: Option<usize>) {
        for (call, stop) in self
            .stops()
            .iter()
            .zip(1..)
            .filter(|(call, _)| call.function() == flow.blocks[0].first().function())
        {
            let around: Vec<_> =
                successors(Some(flow.loop_of(call.block())), |at| Some(flow.loops[(*at)?].parent)).collect();
            let target = match around.iter().position(|at| *at == own).map(|depth| around[..depth].last()) {
                Some(Some(Some(inner))) => self.label(flow.loops[*inner].header),
                Some(_) => format!("after_barrier_{stop}"),
                None => continue,
            };
            self.line(format!("if (clgdb_me.stop == {stop}) goto {target};"));
        }
    }

    fn loops_with_stops(&self, flow: &Flow) -> BTreeSet<usize> {
        self.stops().iter().flat_map(|call| flow.loops_around(call.block())).collect()
    }

    /// Begins an iteration of a loop.
    pub(super) fn count_turn(&mut self, flow: &Flow, own: usize) {
        for index in self.loops_with_stops(flow) {
            if index == own {
                self.line(format!("clgdb_turn{index}++;"));
            } else if flow.loops[index].parent == Some(own) {
                self.line(format!("clgdb_turn{index} = 0;"));
            }
        }
    }

    pub(super) fn stop_at(&mut self, stop: usize) {
        self.line(format!("clgdb_me.stop = {stop};"));
        if let Some(call) = stop.checked_sub(1).map(|index| self.stops()[index]) {
            let around = self.flow(call.function()).loops_around(call.block());
            let counters = around.into_iter().map(|index| format!("clgdb_turn{index}"));
            let turns = counters.reduce(|hash, counter| format!("({hash}) * {TURNS_FACTOR}u + {counter}"));
            self.line(format!("clgdb_me.turns = {};", turns.as_deref().unwrap_or("0")));
        }
        self.line("goto meet;");
        if stop > 0 {
            self.line(format!("after_barrier_{stop}:;"));
            self.line("clgdb_me.stop = CLGDB_RUNNING;");
        }
    }
}
