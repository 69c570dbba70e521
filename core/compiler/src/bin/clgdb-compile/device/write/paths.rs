//! Numbers the ways from the kernel to each function, as [`Calls`] reads them.

use clgdb_kernel_abi::device::calls::{Calls, FIRST_PATH_BIT, MOST_PATHS, Place};
use rustc_hash::FxHashMap;

use super::Writer;
use crate::device::analysis::Analysis;
use crate::device::prepare::Program;
use crate::llvm::Value;

const MOST_RECORDS_PER_SLOT: u32 = 8;
/// A log is cleared for each twin, and read whole after each fault.
const MOST_RECORDS: usize = 1 << 14;

/// The path of the function that is running, in the bits that a slot leaves free.
pub const OWN: &str = "CLGDB_PATH(clgdb_launch)";

#[derive(Default)]
pub struct Paths {
    /// By function. It stops rising soon after [`MOST_PATHS`].
    counts: FxHashMap<Value, u32>,
    /// What each call adds to its caller's path.
    steps: FxHashMap<Value, u32>,
    /// The indices of the places, by function and debug location.
    places: FxHashMap<(Value, Option<Value>), usize>,
    calls: Calls,
}

fn place(program: &Program, instruction: Value) -> Place {
    let function = program.functions.iter().position(|it| *it == instruction.function());
    Place { function: function.expect("the kernel reaches it"), frames: program.frames(instruction) }
}

impl Paths {
    pub fn of(program: &Program, analysis: &Analysis) -> Paths {
        let mut paths = Paths { counts: [(program.kernel, 1)].into_iter().collect(), ..Paths::default() };
        let mut callers: FxHashMap<Value, Vec<_>> = FxHashMap::default();
        for function in &program.functions {
            let (own, known) = (paths.count(*function), callers.remove(function));
            paths.calls.callers.push(known.filter(|_| own <= MOST_PATHS).unwrap_or_default());
            for call in analysis.flows[function].instructions() {
                let Some(callee) = call.callee().filter(|callee| !callee.is_declaration()) else { continue };
                let first = paths.count(callee);
                paths.counts.insert(callee, (first + own).min(MOST_PATHS + 1));
                paths.steps.insert(call, first);
                callers.entry(callee).or_default().push((first, place(program, call)));
            }
        }
        paths
    }

    fn count(&self, function: Value) -> u32 {
        self.counts.get(&function).copied().unwrap_or(0)
    }

    /// `slots` must fit below a path's bits.
    pub fn finish(self, program: &Program, slots: usize) -> Calls {
        let counts = self.calls.places.iter().map(|place| self.count(program.functions[place.function]));
        let wanted = counts.max().unwrap_or(1).min(MOST_RECORDS_PER_SLOT) as usize;
        Calls { records_per_slot: wanted.min(MOST_RECORDS / slots.max(1)).max(1), ..self.calls }
    }
}

impl Writer<'_> {
    pub(super) fn place(&mut self, instruction: Value) -> usize {
        let (key, places) =
            ((instruction.function(), instruction.debug_location()), &mut self.paths.calls.places);
        *self.paths.places.entry(key).or_insert_with(|| {
            let new = place(self.program, instruction);
            places.iter().position(|known| *known == new).unwrap_or_else(|| {
                places.push(new);
                places.len() - 1
            })
        })
    }

    /// Whether a fault here must keep its path, if it is reported later.
    pub(super) fn has_paths(&self, instruction: Value) -> bool {
        (2..=MOST_PATHS).contains(&self.paths.count(instruction.function()))
    }

    /// What `call` passes for the log's parameters.
    pub(super) fn log_arguments(&self, call: Value) -> String {
        match self.paths.steps[&call] {
            step @ 1..MOST_PATHS => format!("CLGDB_LOG + ({step}u << {FIRST_PATH_BIT})"),
            _ => "CLGDB_LOG".into(),
        }
    }
}
