//! Finds the private variables that may be read before they are written, and prepares the check of those.
//!
//! It must run while variables are still in memory: `mem2reg` gives an unwritten variable any value that suits it.

use std::ops::Range;

use clgdb_kernel_abi::manifest::{Operation, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::pointers::{Displacement, cast_source};
use crate::accesses::{self, Reach, is_annotation, is_declaration};
use crate::llvm::{Block, Module, Op, Shape, Type, Value, base_of};
use crate::marks::{DECLARATION, IS_SET, UNWRITTEN};
use crate::rewrite::lanes::narrow_through;
use crate::rewrite::uses::is_plain_variable;

/// A larger variable's padding counts as data.
const MOST_PADDED_BYTES: u64 = 1024;

#[derive(Default)]
pub struct Variables {
    /// Whether each is sure to be written before it is read.
    pub are_written_first: bool,
    /// Whether a function may end without its `return`, in a way that leaves no variable to follow.
    pub lack_result: bool,
    /// Those that stay in memory and need flags. The others that need one now have it as a value.
    pub flagged: FxHashSet<Value>,
}

impl Variables {
    pub fn prepare(module: Module, follows: bool) -> Variables {
        let mut found = Variables { are_written_first: true, ..Variables::default() };
        for function in module.definitions() {
            empty_declarations(module, function);
            found.lack_result |= function.instructions().into_iter().any(lacks_result);
            let mut doubtful = function.instructions();
            doubtful.retain(|it| it.op() == Op::Alloca);
            keep_doubtful(function, &mut doubtful);
            // `v.x = 1` reads no other lane.
            let may_be_unwritten = |base: Value| base.op() != Op::Alloca || doubtful.contains(&base);
            narrow_through(module, function, |it| {
                it.space() == Some(Space::Private) && may_be_unwritten(base_of(it))
            });
            keep_doubtful(function, &mut doubtful);
            found.are_written_first &= doubtful.is_empty() && !found.lack_result;
            for variable in doubtful.into_iter().filter(|_| follows) {
                // A jump may pass its declaration, and a temporary has none.
                module.after(variable).freeze(variable).marked(UNWRITTEN);
                match is_plain_variable(variable) {
                    true => add_flag(module, variable),
                    false => _ = found.flagged.insert(variable),
                }
            }
            let declarations = function.instructions().into_iter().filter(|it| is_declaration(*it));
            declarations.filter(|it| !found.flagged.contains(&it.operand(0))).for_each(Value::erase);
        }
        found
    }
}

/// Replaces each fill that stands for a declaration with an instruction that does nothing. Inlining would drop that.
fn empty_declarations(module: Module, function: Value) {
    for fill in function.instructions().into_iter().filter(|it| it.has_mark(UNWRITTEN)) {
        let pointer = fill.operand(0);
        module.before(fill).freeze(base_of(pointer)).marked(UNWRITTEN);
        fill.erase();
        // With typed pointers, a cast comes between.
        if !pointer.is_used() {
            pointer.erase();
        }
    }
}

fn keep_doubtful(function: Value, variables: &mut Vec<Value>) {
    let places = function.instructions().into_iter().zip(0..).collect();
    variables.retain(|variable| !is_written_first(*variable, &places));
}

fn lacks_result(instruction: Value) -> bool {
    match instruction.op() {
        Op::Return | Op::Phi => instruction.operands().into_iter().any(Value::is_undefined),
        op => op == Op::Unreachable,
    }
}

/// Gives a variable a companion that tells whether it is set. Both then become values.
fn add_flag(module: Module, variable: Value) {
    let flag = module.at_start(variable.function()).alloca(Type::int(32));
    for user in variable.users() {
        if user.op() != Op::Load {
            module.before(user).store(Value::i32((user.op() == Op::Store).into()), flag);
            continue;
        }
        let build = module.after(user);
        build.freeze(build.load(Type::int(32), flag)).marked(IS_SET).copy_note(DECLARATION, variable);
        let value = build.freeze(user);
        user.replace_uses_with(value);
        value.set_operand(0, user);
    }
}

/// The bytes of a variable that no value needs.
pub fn padding(ty: Type) -> Vec<Range<u64>> {
    fn add_data(ty: Type, start: u64, data: &mut Vec<Range<u64>>) {
        match ty.shape() {
            Shape::Struct => (ty.members().into_iter().zip(0..))
                .for_each(|(member, at)| add_data(member, start + ty.field_offset(at), data)),
            Shape::Array { element, .. } => (start..start + ty.size())
                .step_by(element.size().max(1) as usize)
                .for_each(|at| add_data(element, at, data)),
            _ => data.push(start..start + ty.stored_size()),
        }
    }
    let mut data = Vec::new();
    if ty.size() <= MOST_PADDED_BYTES {
        add_data(ty, 0, &mut data);
        data.push(ty.size()..ty.size());
    }
    data.windows(2).map(|pair| pair[0].end..pair[1].start).filter(|gap| !gap.is_empty()).collect()
}

enum Event {
    Declare,
    Read(Range<u64>),
    Write(Range<u64>),
}

/// Once a pointer to the variable is lost from sight, any of its bytes may be read.
fn events(variable: Value) -> Vec<(Value, Event)> {
    let size = variable.allocated_type().size();
    let (mut pointers, mut events) = (vec![(variable, 0i64)], vec![(variable, Event::Declare)]);
    let moved =
        |offset: i64, by: Displacement| offset.checked_add(by.constant).filter(|_| by.terms.is_empty());
    while let Some((pointer, offset)) = pointers.pop() {
        let event_of = |user: Value| {
            let is_named_once = user.operands().into_iter().filter(|it| *it == pointer).count() == 1;
            let access =
                accesses::of(user)?.into_iter().find(|it| it.pointer() == pointer && is_named_once)?;
            let start = u64::try_from(moved(offset, Displacement::of_access(&access))?).ok()?;
            let bytes = start.min(size)..(start + access.facts.size).min(size);
            match (access.reach, access.facts.operation) {
                (Reach::Elements, _) => None,
                (_, Operation::Write) => Some(Event::Write(bytes)),
                _ => Some(Event::Read(bytes)),
            }
        };
        for user in pointer.users() {
            let inner = (user.op() == Op::Gep).then(|| moved(offset, Displacement::of(user))).flatten();
            match inner.or(cast_source(user).map(|_| offset)) {
                _ if is_declaration(user) => events.push((user, Event::Declare)),
                Some(offset) => pointers.push((user, offset)),
                None if is_annotation(user) => {}
                None => events.push((user, event_of(user).unwrap_or(Event::Read(0..size)))),
            }
        }
    }
    events
}

/// Whether every way from a declaration to a read passes writes of all its bytes. `places` numbers the instructions.
fn is_written_first(variable: Value, places: &FxHashMap<Value, usize>) -> bool {
    let (ty, mut all) = (variable.allocated_type(), events(variable));
    all.sort_by_key(|(instruction, _)| places[instruction]);
    // Each part of the variable is written as a whole.
    let (padding, mut starts) = (padding(ty), vec![0]);
    let written =
        all.iter().filter_map(|(_, it)| if let Event::Write(bytes) = it { Some(bytes) } else { None });
    starts.extend(written.chain(&padding).flat_map(|it| [it.start, it.end]).filter(|at| *at < ty.size()));
    starts.sort_unstable();
    starts.dedup();
    let parts = |bytes: &Range<u64>| match bytes.is_empty() {
        true => 0..0,
        false => {
            starts.partition_point(|at| *at <= bytes.start) - 1..starts.partition_point(|at| *at < bytes.end)
        }
    };
    let mut fresh = vec![false; starts.len()];
    padding.iter().for_each(|bytes| fresh[parts(bytes)].fill(true));

    let (mut by_block, mut pending) = (FxHashMap::<Block, Vec<Event>>::default(), Vec::new());
    for (instruction, event) in all {
        let own = by_block.entry(instruction.block()).or_default();
        pending.extend(
            matches!(event, Event::Declare).then(|| (instruction.block(), own.len() + 1, fresh.clone())),
        );
        own.push(event);
    }
    let mut at_starts = FxHashMap::<Block, Vec<bool>>::default();
    while let Some((block, passed, mut is_written)) = pending.pop() {
        for event in by_block.get(&block).into_iter().flatten().skip(passed) {
            match event {
                // The ways from there are followed on their own.
                Event::Declare => is_written.fill(true),
                Event::Write(bytes) => is_written[parts(bytes)].fill(true),
                Event::Read(bytes) if is_written[parts(bytes)].contains(&false) => return false,
                Event::Read(_) => {}
            }
        }
        for next in block.successors() {
            let known = at_starts.entry(next).or_insert_with(|| vec![true; starts.len()]);
            let common: Vec<_> = known.iter().zip(&is_written).map(|(old, new)| old & new).collect();
            if common != *known {
                known.clone_from(&common);
                pending.push((next, 0, common));
            }
        }
    }
    true
}
