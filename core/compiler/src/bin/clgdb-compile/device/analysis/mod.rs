//! What can be known about a kernel before it runs, and so needs no check on the device.

pub mod addresses;
pub mod barriers;
pub mod consequences;
pub mod contents;
mod divisions;
mod indices;
pub mod induction;
pub mod intervals;
pub mod overflows;
pub mod pointers;
pub mod races;
pub mod ranges;
mod uniformity;

use clgdb_compiler::request::Translation;
use clgdb_kernel_abi::manifest::{Operation, Space};
use clgdb_model::finding::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::prepare::Program;
use crate::accesses;
use crate::flow::Flow;
use crate::llvm::Value;
use barriers::Barriers;
use contents::Contents;
use pointers::Pointers;
use races::Races;
use ranges::Ranges;

pub struct Analysis {
    /// By function.
    pub flows: FxHashMap<Value, Flow>,
    pub ranges: Ranges,
    pub pointers: Pointers,
    pub barriers: Barriers,
    /// Absent if they are not looked for.
    pub races: Option<Result<Races, &'static str>>,
    /// Whether work-items wait for each other anywhere.
    pub has_meetings: bool,
    /// Absent if `uninitialized` is not wanted, or beyond the device.
    pub contents: Option<Contents>,
    /// Those that are checked, since their divisors may be zero.
    pub divisions: FxHashSet<Value>,
    /// The operations that are checked for `overflow`.
    pub overflows: FxHashSet<Value>,
    /// Whether the twin can note which bytes of its arguments it touches.
    pub notes_touches: bool,
    /// The functions that are called from a loop, at any depth.
    repeated: FxHashSet<Value>,
}

pub fn is_for_cpu(translation: &Translation) -> bool {
    const CL_DEVICE_TYPE_CPU: u64 = 2;
    translation.device.type_bits & CL_DEVICE_TYPE_CPU != 0
}

fn may_take_local_lock(instruction: Value) -> bool {
    let is_it = |access: &accesses::Access| {
        matches!(access.facts.operation, Operation::Exchange | Operation::CompareExchange)
            && access.pointer().space() != Some(Space::Global)
    };
    instruction.is_used() && accesses::of(instruction).iter().flatten().any(is_it)
}

impl Analysis {
    pub fn of(program: &Program, translation: &Translation) -> Analysis {
        let (mut ranges, mut pointers) =
            (Ranges::new(translation), Pointers::new(program, &translation.kernel));
        let (mut flows, mut repeated) = (FxHashMap::default(), FxHashSet::default());
        for function in &program.functions {
            let flow = Flow::of(*function);
            ranges.add_function(program, &flow);
            pointers.add_function(&flow, &ranges);
            let is_repeated = repeated.contains(function);
            let in_loops = flow.instructions().filter(|it| is_repeated || flow.loop_of(it.block()).is_some());
            repeated.extend(in_loops.filter_map(Value::callee));
            flows.insert(*function, flow);
        }
        let barriers = match translation.checks.has(Kind::BarrierDivergence) {
            true => Barriers::of(&flows[&program.kernel], &pointers),
            false => Barriers::Beyond,
        };
        let has_meetings = flows.values().flat_map(Flow::instructions).any(barriers::is_meeting);
        let mut divisions = FxHashSet::default();
        for flow in flows.values().filter(|_| translation.checks.has(Kind::DivideByZero)) {
            divisions.extend(flow.instructions().filter(|it| divisions::may_be_by_zero(flow, &ranges, *it)));
        }
        // With notes around a lock in local memory, Intel's CPU driver runs its loop in lock-step, and so for ever.
        let would_hang =
            is_for_cpu(translation) && flows.values().flat_map(Flow::instructions).any(may_take_local_lock);
        let follows = translation.checks.has(Kind::Uninitialized) && !would_hang;
        let contents =
            follows.then(|| Contents::of(program, &flows, &pointers, &translation.premises)).flatten();
        let mut overflows = FxHashSet::default();
        for flow in flows.values().filter(|_| translation.checks.has(Kind::Overflow)) {
            overflows
                .extend(flow.instructions().filter(|it| overflows::is_possible(program, flow, &ranges, *it)));
        }
        let notes_touches = translation.premises.may_note_touches && pointers.searched.is_empty();
        let is_wanted = translation.checks.has(Kind::DataRace);
        let races = is_wanted.then(|| Races::of(program, translation, &flows, &ranges, &pointers));
        Analysis {
            races,
            contents,
            divisions,
            overflows,
            notes_touches,
            flows,
            ranges,
            pointers,
            barriers,
            has_meetings,
            repeated,
        }
    }

    /// Whether an instruction is in a loop, which may be a caller's.
    pub fn is_repeated(&self, instruction: Value) -> bool {
        let function = instruction.function();
        self.repeated.contains(&function) || self.flows[&function].loop_of(instruction.block()).is_some()
    }
}
