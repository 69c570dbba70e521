//! Cuts a kernel at its barriers, so that a plain loop over the group's work-items can run it.
//!
//! The function for one work-item returns at each barrier, and the next call goes on from there. What must outlast
//! a barrier lies in the work-item's frame, which [`clgdb_kernel_abi::rounds`] describes.

use std::mem::offset_of;

use clgdb_kernel_abi::fences::Scope;
use clgdb_kernel_abi::item::{CALL_LEVELS, CallPath, ItemHeader};
use clgdb_kernel_abi::rounds::{Key, Stop};
use clgdb_kernel_abi::symbols::{BarrierScope, SYNC, barrier_scope, is_meeting};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{prelude, reach};
use crate::flow::Flow;
use crate::llvm::{Attributes, Block, Builder, Module, Op, Type, Value};

/// A kernel keeps its stacks if putting all its barriers into one function would make it this many times larger.
const MOST_GROWTH: usize = 4;
/// A value is computed again after a barrier, and not kept, if that takes no more instructions than this.
const LONGEST_RECIPE: usize = 5;

/// The functions in which a work-item waits for others, at any depth.
fn waiting_functions(module: Module) -> FxHashSet<Value> {
    reach::callers(module.functions().into_iter().filter(|it| is_meeting(&it.name())).collect())
}

/// Has the optimiser put every barrier into `entry`, unless that would take too much code. Tells whether a barrier
/// lies in another function now.
pub fn gather_barriers(module: Module, entry: Value) -> Option<bool> {
    fn inlined_size(
        function: Value,
        waiting: &FxHashSet<Value>,
        known: &mut FxHashMap<Value, usize>,
    ) -> usize {
        if let Some(size) = known.get(&function) {
            return *size;
        }
        let callees =
            function.instructions().into_iter().map(|it| it.callee().filter(|it| waiting.contains(it)));
        let sizes = callees.map(|callee| callee.map_or(1, |it| inlined_size(it, waiting, known)));
        let size = sizes.fold(0, usize::saturating_add);
        *known.entry(function).or_insert(size)
    }
    let waiting = waiting_functions(module);
    if inlined_size(entry, &waiting, &mut FxHashMap::default())
        > MOST_GROWTH * reach::instructions(entry).count()
    {
        return None;
    }
    // A barrier's number in the code must tell its line, and the calls that lead to it.
    module.functions().iter().filter(|it| is_meeting(&it.name())).for_each(|it| it.add_attribute("nomerge"));
    for function in waiting.iter().filter(|function| **function != entry) {
        Attributes::of_function(*function).remove("noinline");
        function.add_attribute("alwaysinline");
    }
    Some(waiting.len() > 1)
}

/// The fences and the scope of a call at which the whole group meets.
fn group_barrier(call: Value) -> Option<[Value; 2]> {
    let (name, group) = (call.callee_name(), Value::i32(Scope::GROUP_NUMBER));
    match (barrier_scope(&name), &call.arguments()[..]) {
        (Some(BarrierScope::WorkGroup), [fences]) => Some([*fences, group]),
        (Some(BarrierScope::WorkGroup), [fences, scope]) => Some([*fences, *scope]),
        (_, [meeting]) if name == SYNC && meeting.is_zero() => Some([Value::i32(0), group]),
        _ => None,
    }
}

/// Which parts of the work-item's header the code sets on its way to a barrier.
#[derive(Clone, Copy)]
pub struct Carried {
    pub turns: bool,
    pub calls: bool,
}

/// Makes the optimised `entry` run a work-item up to its next barrier. Gives the size of a frame, or nothing if
/// work-items also meet in sub-groups.
pub fn cut(module: Module, entry: Value, carried: Carried) -> Option<u64> {
    let mut calls = entry.instructions();
    calls.retain(|call| is_meeting(&call.callee_name()));
    let barriers: Vec<_> = calls.iter().map(|call| group_barrier(*call)).collect::<Option<_>>()?;
    let are_gathered = waiting_functions(module).iter().all(|function| *function == entry);
    (are_gathered && calls.len() < u16::MAX.into()).then_some(())?;

    let code: Vec<_> = entry.reachable_blocks().into_iter().flat_map(Block::instructions).collect();
    let [dispatch, start, exit] = [(); 3].map(|()| entry.append_block());
    module.at_end(start).branch(entry.entry_block());
    dispatch.move_before(entry.entry_block());
    Attributes::of_function(entry).remove("noreturn");
    let build = module.at_end(dispatch);
    hoist_uniform_values(&code, &build);
    let item = build.call_named(prelude::ITEM, Type::pointer(), &[]);
    let size = build.freeze(Value::i64(0));
    let base = build.call_named(prelude::FRAME, Type::pointer(), &[size]);
    let mut frame = Frame { base, size: size_of::<Stop>() as u64, alignment: align_of::<Stop>() as u64 };
    let (end, word) = (module.at_end(exit), Type::int(64));
    let key = end.phi(word);
    let leave = |at: Value, own_key: Value| {
        key.add_incoming(own_key, at.block());
        module.before(at).branch(exit);
        at.erase();
    };
    let mut resumes = vec![start];
    // A block keeps its end when it is split, so its last barrier comes first.
    for (call, [fences, scope]) in calls.into_iter().zip(barriers).rev() {
        let (rest, before) = (module.split_after(call), module.before(call));
        let turns = match carried.turns {
            true => before.load(Type::int(32), before.offset(item, offset_of!(ItemHeader, turns) as u64)),
            false => Value::i32(0),
        };
        leave(call, make_key(&before, resumes.len() as u64, [fences, scope], turns));
        resumes.push(rest);
    }
    for instruction in entry.instructions() {
        match instruction.op() {
            Op::Return => leave(instruction, Value::i64(0)),
            Op::Call if instruction.callee_name().starts_with("llvm.lifetime") => instruction.erase(),
            _ => {}
        }
    }
    for variable in entry.instructions().into_iter().filter(|it| it.op() == Op::Alloca) {
        let offset = frame.reserve(variable.allocated_type().size(), variable.alignment().into());
        variable.replace_uses_with(build.offset(base, offset));
        variable.erase();
    }

    for (own, kept, bytes) in header_fields(carried) {
        let places = |build: &Builder| (build.offset(item, own as u64), build.offset(base, kept as u64));
        let ty = Type::int(32).vector((bytes / size_of::<u32>()) as u32);
        let ty = if ty.lanes() == Some(1) { ty.lane() } else { ty };
        let (header, stop) = places(&build);
        build.store(build.load(ty, stop), header);
        let (header, stop) = places(&end);
        end.store(end.load(ty, header), stop);
    }
    if carried.turns {
        let turns = build.load(Type::int(32), build.offset(base, offset_of!(Stop, key.turns) as u64));
        build.store(turns, build.offset(item, offset_of!(ItemHeader, turns) as u64));
    }
    end.store(key, base);
    let frames = end.load(Type::pointer(), end.offset(item, offset_of!(ItemHeader, frames) as u64));
    let differences = end.binary(Op::Xor, key, end.load(word, frames.marked("invariant.load")));
    let so_far = end.offset(item, offset_of!(ItemHeader, disagreement) as u64);
    end.store(end.binary(Op::Or, differences, end.load(word, so_far)), so_far);
    end.return_void();
    key.add_incoming(build.load(word, base), dispatch);
    build.switch(build.resize(build.load(Type::int(16), base), Type::int(32)), exit, &resumes);

    carry_values(module, entry, &resumes[1..], &mut frame);
    let bytes = frame.size.next_multiple_of(frame.alignment);
    size.replace_uses_with(Value::i64(bytes));
    Some(bytes)
}

/// The word of a [`Key`].
fn make_key(build: &Builder, barrier: u64, [fences, scope]: [Value; 2], turns: Value) -> Value {
    let byte = |value| build.resize(value, Type::int(8));
    let parts = [
        (byte(fences), offset_of!(Key, fences)),
        (byte(scope), offset_of!(Key, scope)),
        (turns, offset_of!(Key, turns)),
    ];
    parts.into_iter().fold(Value::i64(barrier), |key, (part, offset)| {
        let placed = build.binary(Op::Shl, build.resize(part, Type::int(64)), Value::i64(8 * offset as u64));
        build.binary(Op::Or, key, placed)
    })
}

/// What else the work-items would each have in a header of their own: its offset there and in a [`Stop`], and its size.
fn header_fields(carried: Carried) -> impl Iterator<Item = (usize, usize, usize)> {
    let word = size_of::<u32>();
    let all = [
        (true, (offset_of!(ItemHeader, site), offset_of!(Stop, site), word)),
        (carried.calls, (offset_of!(ItemHeader, calls), offset_of!(Stop, calls), size_of::<CallPath>())),
        (
            carried.calls,
            (offset_of!(ItemHeader, call_stack), offset_of!(Stop, call_stack), CALL_LEVELS * word),
        ),
    ];
    all.into_iter().filter_map(|(is_set, field)| is_set.then_some(field))
}

/// Whether the instruction does nothing but compute from its operands, and is safe to run anywhere.
fn is_pure(instruction: Value) -> bool {
    match instruction.op() {
        Op::Load => instruction.has_mark("invariant.load"),
        Op::Call => [prelude::HOST_ITEM, "llvm.usub.sat.i64"].contains(&instruction.callee_name().as_str()),
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => false,
        op => op.is_binary() || op.is_cast() || matches!(op, Op::Gep | Op::ICmp | Op::Select),
    }
}

/// Moves what is the same for the whole group to `start`, from where it can leave the loop over the work-items.
fn hoist_uniform_values(code: &[Value], start: &Builder) {
    let mut uniform = FxHashSet::default();
    for instruction in code.iter().copied() {
        let is_known = |operand: &Value| !operand.is_instruction() || uniform.contains(operand);
        if is_pure(instruction) && instruction.operands().iter().all(is_known) {
            start.adopt(instruction);
            uniform.insert(instruction);
        }
    }
}

struct Frame {
    base: Value,
    size: u64,
    alignment: u64,
}

impl Frame {
    /// Gives the offset of so many new bytes.
    fn reserve(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.size.next_multiple_of(alignment);
        (self.size, self.alignment) = (offset + size, self.alignment.max(alignment));
        offset
    }
}

/// One operand of an instruction.
struct Operand {
    user: Value,
    index: u32,
    /// The value is needed here. For a phi, that is the end of the block that the value comes from.
    needed_at: Value,
}

/// Brings each value to the uses that a barrier has cut off from it, by way of a variable. The optimiser puts those
/// variables back into registers.
fn carry_values(module: Module, function: Value, resumes: &[Block], frame: &mut Frame) {
    let flow = Flow::of(function);
    let (mut cut_off, mut values) = (FxHashMap::<Value, Vec<Operand>>::default(), Vec::new());
    for user in flow.instructions() {
        let incoming = if user.op() == Op::Phi { user.incoming() } else { Vec::new() };
        for (value, index) in user.operands().into_iter().zip(0..).filter(|(it, _)| it.is_instruction()) {
            let needed_at = incoming.get(index as usize).map_or(user, |(_, from)| from.terminator());
            if !flow.dominates(value.block(), needed_at.block()) {
                let uses = cut_off.entry(value).or_default();
                values.extend(uses.is_empty().then_some(value));
                uses.push(Operand { user, index, needed_at });
            }
        }
    }
    // Recipes are copied first, while they still have their own operands.
    let mut carried = Vec::new();
    for value in values {
        let (ty, mut budget) = (value.ty(), LONGEST_RECIPE);
        let variable = module.at_start(function).alloca(ty);
        let kept =
            (!has_recipe(value, &mut budget)).then(|| frame.reserve(ty.size(), ty.alignment().min(16)));
        let live = live_blocks(&flow, value, &cut_off[&value]);
        for resume in resumes.iter().filter(|resume| live.contains(resume)) {
            let build = module.before(resume.first());
            let again = match kept {
                Some(offset) => build.load(ty, build.offset(frame.base, offset)),
                None => follow_recipe(&build, value),
            };
            build.store(again, variable);
        }
        carried.push((value, variable, kept));
    }
    for (value, variable, kept) in carried {
        let mut later = std::iter::successors(value.next(), |it| it.next());
        let build = module.before(later.find(|it| it.op() != Op::Phi).expect("a block ends in a terminator"));
        build.store(value, variable);
        kept.inspect(|offset| _ = build.store(value, build.offset(frame.base, *offset)));
        // A phi must have one value for all its edges from one block.
        let mut loads = FxHashMap::default();
        for Operand { user, index, needed_at } in &cut_off[&value] {
            let load = || module.before(*needed_at).load(value.ty(), variable);
            user.set_operand(*index, *loads.entry(*needed_at).or_insert_with(load));
        }
    }
}

/// The blocks at whose start `value` is still needed.
fn live_blocks(flow: &Flow, value: Value, uses: &[Operand]) -> FxHashSet<Block> {
    let (mut live, mut pending) =
        (FxHashSet::default(), Vec::from_iter(uses.iter().map(|it| it.needed_at.block())));
    while let Some(block) = pending.pop() {
        if block != value.block() && flow.reaches(block) && live.insert(block) {
            pending.extend(flow.predecessors(block));
        }
    }
    live
}

/// Whether `value` follows from the launch and the work-item's ids alone, in at most `budget` instructions.
fn has_recipe(value: Value, budget: &mut usize) -> bool {
    if !value.is_instruction() || value.block() == value.function().entry_block() {
        return true;
    }
    (is_pure(value) || (value.op() == Op::Load && reads_id(value)))
        && budget.checked_sub(1).map(|left| *budget = left).is_some()
        && value.operands().into_iter().all(|operand| has_recipe(operand, budget))
}

fn reads_id(load: Value) -> bool {
    let (base, offset) = match load.operand(0) {
        step if step.op() == Op::Gep && step.operands().len() == 2 && step.indexed_type().size() == 1 => {
            (step.operand(0), step.operand(1).as_integer())
        }
        pointer => (pointer, Some(0)),
    };
    base.callee_name() == prelude::HOST_ITEM
        && offset.is_some_and(|offset| (0..offset_of!(ItemHeader, group) as i64).contains(&offset))
}

fn follow_recipe(build: &Builder, value: Value) -> Value {
    if !value.is_instruction() || value.block() == value.function().entry_block() {
        return value;
    }
    let operands: Vec<_> =
        value.operands().into_iter().map(|operand| follow_recipe(build, operand)).collect();
    let copy = build.duplicate(value);
    operands.into_iter().zip(0..).for_each(|(operand, index)| copy.set_operand(index, operand));
    copy
}
