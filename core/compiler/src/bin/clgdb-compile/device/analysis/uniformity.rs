//! Finds what may differ between the work-items of a group, or between the groups of a launch.

use clgdb_kernel_abi::symbols::source_name;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pointers::Pointers;
use crate::accesses;
use crate::flow::Flow;
use crate::llvm::{Block, Op, Value};
use crate::rewrite::reach;

/// The built-in functions whose names start so may give any two work-items other results for the same arguments.
const PERSONAL: [&str; 9] = [
    "get_global_id",
    "get_global_linear_id",
    "get_sub_group_",
    "sub_group_",
    "work_group_",
    "atom",
    "read_image",
    "clock_",
    "intel_",
];

/// Who is compared.
#[derive(Clone, Copy)]
pub enum Among {
    ItemsOfGroup,
    /// The work-items that have one local id, in groups of one size.
    Groups,
}

pub struct Differences {
    /// With all the instructions of `blocks`.
    pub values: FxHashSet<Value>,
    /// Those that only some may run, or run more often than others.
    pub blocks: FxHashSet<Block>,
}

pub fn differences(flow: &Flow, pointers: &Pointers, among: Among) -> Differences {
    let is_personal = |instruction| is_personal(instruction, pointers, among);
    let (joins, mut sources) = (flow.postdominators(), FxHashMap::default());
    let mut is_source =
        |instruction: Value| match instruction.callee().filter(|callee| !callee.is_declaration()) {
            Some(callee) => {
                *sources.entry(callee).or_insert_with(|| {
                    let mut inside = reach::functions(callee).into_iter().flat_map(Value::instructions);
                    inside.any(is_personal)
                }) || is_personal(instruction)
            }
            None => is_personal(instruction),
        };
    let mut pending: Vec<_> = flow.instructions().filter(|it| is_source(*it)).collect();
    let (mut varying, mut divergent) = (FxHashSet::default(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !varying.insert(value) {
            continue;
        }
        pending.extend(value.users());
        let block = value.block();
        if value == block.terminator() && block.successors().len() > 1 {
            let join = joins.get(&block).copied();
            let (mut ahead, mut seen) = (block.successors(), FxHashSet::from_iter(join));
            while let Some(next) = ahead.pop() {
                if seen.insert(next) {
                    ahead.extend(next.successors());
                    pending.extend(divergent.insert(next).then(|| next.instructions()).into_iter().flatten());
                }
            }
            pending.extend(join.into_iter().flat_map(Block::instructions).filter(|phi| phi.op() == Op::Phi));
        }
    }
    Differences { values: varying, blocks: divergent }
}

/// Whether work-items may get different results from the same operands. Memory that the kernel writes may change between
/// their reads.
fn is_personal(instruction: Value, pointers: &Pointers, among: Among) -> bool {
    let ids: &[&str] = match among {
        Among::ItemsOfGroup => &["get_local_id", "get_local_linear_id"],
        Among::Groups => &["get_group_id"],
    };
    let is_personal_call = || match instruction.callee() {
        Some(callee) => {
            let symbol = callee.name();
            callee.is_declaration()
                && PERSONAL.iter().chain(ids).any(|start| source_name(&symbol).starts_with(start))
        }
        None => true,
    };
    let reads_changing_memory = || match accesses::of(instruction) {
        Some(accesses) => accesses.iter().any(|access| !pointers.is_read_only(access.pointer())),
        None => true,
    };
    match instruction.op() {
        Op::Load => instruction.is_volatile() || reads_changing_memory(),
        Op::Call => is_personal_call() || reads_changing_memory(),
        Op::PtrToInt => true,
        _ => false,
    }
}
