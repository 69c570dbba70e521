//! Decides what it takes to be sure that all work-items of a group reach the same barriers.

use clgdb_kernel_abi::symbols::source_name;

use super::pointers::Pointers;
use super::uniformity::{Among, differences};
use crate::accesses::is_plain_barrier;
use crate::flow::Flow;
use crate::llvm::Value;

/// So many fit into a vote in `meeting.cl`.
const MOST_BARRIERS: usize = 2047;

pub enum Barriers {
    /// They cannot diverge.
    Uniform,
    /// These calls have to be compared while the kernel runs.
    Doubtful(Vec<Value>),
    /// It has other functions at which work-items meet, and those cannot be checked.
    Beyond,
}

/// Whether work-items wait for each other in this instruction.
pub fn is_meeting(instruction: Value) -> bool {
    match (instruction.callee().filter(|callee| callee.is_declaration()), instruction.assembly()) {
        (Some(callee), _) => {
            let symbol = callee.name();
            let name = source_name(&symbol);
            !name.starts_with("get_")
                && ["barrier", "sub_group_", "work_group_", "group_events"]
                    .iter()
                    .any(|part| name.contains(part))
        }
        (_, Some(assembly)) => ["bar.", "barrier"].iter().any(|word| assembly.text().contains(word)),
        _ => false,
    }
}

impl Barriers {
    /// Every meeting must be in the kernel's own function.
    pub fn of(flow: &Flow, pointers: &Pointers) -> Barriers {
        let meetings: Vec<_> = flow.instructions().filter(|it| is_meeting(*it)).collect();
        // An asynchronous copy also needs equal arguments, and a wait for a valid event.
        let is_about_copies = |name: &str| name.starts_with("async_") || name == "wait_group_events";
        if meetings.iter().any(|call| is_about_copies(source_name(&call.callee_name()))) {
            return Barriers::Beyond;
        }
        let divergent = if meetings.is_empty() {
            Default::default()
        } else {
            differences(flow, pointers, Among::ItemsOfGroup).blocks
        };
        match () {
            () if !meetings.iter().any(|call| divergent.contains(&call.block())) => Barriers::Uniform,
            () if meetings.iter().all(is_plain_barrier) && meetings.len() <= MOST_BARRIERS => {
                Barriers::Doubtful(meetings)
            }
            () => Barriers::Beyond,
        }
    }
}
