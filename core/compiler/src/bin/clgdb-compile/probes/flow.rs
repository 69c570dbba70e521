//! How control moves between the lines of a function.

use clgdb_model::finding::Location;
use rustc_hash::FxHashMap;

use crate::llvm::{Block, Op, Value};

/// Blocks go by their index in the function.
pub struct Flow {
    predecessors: Vec<Vec<usize>>,
    last_lines: Vec<Option<Location>>,
}

impl Flow {
    pub fn of(blocks: &[Block]) -> Flow {
        let indices: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            block.successors().iter().for_each(|to| predecessors[indices[to]].push(from));
        }
        let last_line = |block: &Block| block.instructions().into_iter().rev().find_map(line_of);
        Flow { predecessors, last_lines: blocks.iter().map(last_line).collect() }
    }

    /// The line that all ways into the block come from, if there is just one.
    pub fn line_on_entry(&self, block: usize) -> Option<&Location> {
        let mut lines = self.predecessors[block].iter().map(|from| self.last_lines[*from].as_ref());
        let first = lines.next()??;
        lines.all(|line| line == Some(first)).then_some(first)
    }

    pub fn is_loop_head(&self, block: usize) -> bool {
        self.predecessors[block].iter().any(|from| *from >= block)
    }
}

/// The line of an instruction that is code of some line. It has no column.
pub fn line_of(instruction: Value) -> Option<Location> {
    let is_code = instruction.op() != Op::Alloca && !instruction.callee_name().starts_with("llvm.dbg.");
    instruction.location().filter(|_| is_code).map(|location| Location { column: None, ..location })
}
