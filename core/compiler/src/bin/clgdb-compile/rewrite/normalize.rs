//! Brings the user's functions into the one form that later passes expect.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Block, Builder, Module, Op, Value, base_of};
use crate::marks::{DECLARATION, FILL, RESULT, UNWRITTEN};

/// Unwritten variables start as zeros, so that runs repeat. More than this would cost too much.
pub const MOST_ZEROED_BYTES: u64 = 4096;

pub fn function(module: Module, function: Value) {
    copy_parameters_explicitly(module, function);
    mark_skipped_declarations(module, function);
    mark_declarations(module, function);
    mark_missing_result(module, function);
}

/// A struct passed by value is copied by the code generator, out of the checks' sight. Let the callee do it.
fn copy_parameters_explicitly(module: Module, function: Value) {
    for (parameter, index) in function.parameters().into_iter().zip(0..) {
        function.remove_parameter_attribute(index, "align");
        function.remove_parameter_attribute(index, "dereferenceable");
        let Some(ty) = function.parameter_copy(index) else { continue };
        let start = module.at_start(function);
        let copy = start.alloca(ty).aligned(16);
        parameter.replace_uses_with(copy);
        start.copy(copy, parameter, ty.size());
        for stand_in in copy.users().into_iter().filter(|user| user.has_mark(DECLARATION)) {
            copy.copy_note(DECLARATION, stand_in);
            stand_in.erase();
        }
        function.remove_parameter_attribute(index, "byval");
        for call in function.users().into_iter().filter(|user| user.callee() == Some(function)) {
            call.remove_argument_attribute(index, "byval");
        }
    }
    for call in function
        .instructions()
        .into_iter()
        .filter(|call| call.callee().is_some_and(|to| !to.is_declaration()))
    {
        (0..call.arguments().len() as u32).for_each(|index| call.remove_argument_attribute(index, "align"));
    }
}

/// Clang fills such variables with zeros, in annotated instructions.
pub fn mark_declarations(module: Module, function: Value) {
    let mut seen = FxHashSet::default();
    for fill in function.instructions().into_iter().filter(|instruction| instruction.has_mark(FILL)) {
        let variable = match fill.op() {
            Op::Store => base_of(fill.operand(1)),
            Op::Call => base_of(fill.operand(0)),
            _ => continue,
        };
        if variable.op() == Op::Alloca && seen.insert(variable) && !is_assigned_next(variable, fill) {
            declare_unwritten(&module.before(fill), variable);
        }
        fill.erase();
    }
}

/// A `goto` or a `switch` may jump past a declaration, and so past the first thing that is done with its variable.
fn mark_skipped_declarations(module: Module, function: Value) {
    let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
    let places: FxHashMap<_, _> = function.blocks().into_iter().zip(0..).collect();
    for block in function.reachable_blocks() {
        block.successors().into_iter().for_each(|next| predecessors.entry(next).or_default().push(block));
    }
    let entry = function.entry_block();
    // The result has a rule of its own.
    for variable in
        entry.instructions().into_iter().filter(|it| it.op() == Op::Alloca && it.name() != "retval")
    {
        let mut pending: Vec<_> = variable.users().into_iter().map(Value::block).collect();
        let mut seen = FxHashSet::from_iter(pending.iter().copied().min_by_key(|block| places[block]));
        while let Some(block) = pending.pop() {
            if !seen.insert(block) {
                continue;
            } else if block == entry {
                declare_unwritten(&module.after(variable), variable);
                break;
            }
            pending.extend(predecessors.get(&block).into_iter().flatten());
        }
    }
}

fn declare_unwritten(build: &Builder, variable: Value) {
    build.fill(variable, 0, variable.allocated_type().size().min(MOST_ZEROED_BYTES)).marked(UNWRITTEN);
}

/// Clang keeps the result in a variable of its own, which it leaves alone until a `return`.
fn mark_missing_result(module: Module, function: Value) {
    let exit = function.blocks().into_iter().map(Block::terminator).find(|last| last.op() == Op::Return);
    let Some(load) = exit.and_then(|exit| exit.operands().pop()).filter(|it| it.op() == Op::Load) else {
        return;
    };
    let variable = load.operand(0);
    if variable.op() != Op::Alloca {
        return;
    }
    let mut seen: FxHashSet<_> =
        variable.users().into_iter().filter(|user| *user != load).map(Value::block).collect();
    let mut pending = vec![function.entry_block()];
    while let Some(block) = pending.pop() {
        if !seen.insert(block) {
            continue;
        } else if block == load.block() {
            return declare_unwritten(&module.after(variable), variable.marked(RESULT));
        }
        pending.extend(block.successors());
    }
}

fn is_assigned_next(variable: Value, declaration: Value) -> bool {
    let mut later = std::iter::successors(declaration.next(), |last| last.next());
    later.find(|instruction| instruction.operands().contains(&variable)).is_some_and(|first| {
        first.op() == Op::Store && !first.has_mark(FILL) && first.operand(0).ty() == variable.allocated_type()
    })
}
