//! What can be known about a kernel before it runs, and so needs no check on the device.

pub mod accesses;
pub mod addresses;
pub mod flow;
pub mod induction;
pub mod pointers;
pub mod ranges;

use clgdb_compiler::request::Translation;
use rustc_hash::FxHashMap;

use super::prepare::Program;
use crate::llvm::Value;
use flow::Flow;
use pointers::Pointers;
use ranges::Ranges;

pub struct Analysis {
    /// By function.
    pub flows: FxHashMap<Value, Flow>,
    pub ranges: Ranges,
    pub pointers: Pointers,
}

impl Analysis {
    pub fn of(program: &Program, translation: &Translation) -> Analysis {
        let (mut ranges, mut pointers) =
            (Ranges::new(translation), Pointers::new(program, &translation.kernel));
        let mut flows = FxHashMap::default();
        for function in &program.functions {
            let flow = Flow::of(*function);
            ranges.add_function(program, &flow);
            pointers.add_function(&flow, &ranges);
            flows.insert(*function, flow);
        }
        Analysis { flows, ranges, pointers }
    }
}
