//! Whether a bad value matters. The engine follows such a value bit by bit. A twin cannot afford that, so it reports a
//! fault only where the value is sure to be used, and a doubt elsewhere.

use clgdb_kernel_abi::device::Purpose;
use clgdb_kernel_abi::manifest::{Space, Use};
use clgdb_kernel_abi::symbols::source_name;
use rustc_hash::{FxHashMap, FxHashSet};

use super::barriers::is_meeting;
use crate::accesses;
use crate::llvm::{Block, Op, Shape, Value};

const MOST_VALUES: usize = 256;
const MOST_STEPS: usize = 20_000;
/// The built-in functions on floating-point numbers that may leave an argument out of their result.
const CHOOSERS: [&str; 5] = ["select", "bitselect", "shuffle", "read_image", "intel_"];

/// Whether the result of `user` is bad in every lane if `operand` is, whatever its other operands are.
fn passes_on(user: Value, operand: Value) -> bool {
    use Op::*;
    match user.op() {
        FAdd | FSub | FMul | FDiv | FNeg | FCmp | FpExt | FpTrunc | SiToFp | UiToFp | FpToSi | FpToUi => true,
        Add | SExt | ZExt | Trunc | Freeze | Gep | Phi => true,
        Sub | Xor | ICmp => user.operand(0) != user.operand(1),
        Mul => user.operands().into_iter().any(|factor| factor.as_integer().is_some_and(|by| by % 2 != 0)),
        SDiv | UDiv | SRem | URem => user.operand(1) == operand,
        ExtractElement => user.operand(0) == operand,
        Call if user.ty().lane().shape() == Shape::Float && !is_meeting(user) => {
            user.callee().is_some_and(Value::is_declaration)
                && user.arguments().iter().all(|argument| argument.space().is_none())
                && !CHOOSERS.iter().any(|start| source_name(&user.callee_name()).starts_with(start))
        }
        _ => false,
    }
}

fn only_copies(user: Value) -> bool {
    matches!(user.op(), Op::Phi | Op::Freeze | Op::SExt | Op::ZExt | Op::Trunc | Op::ExtractElement)
}

/// What `user` does with a bad operand that makes it a fault.
fn purpose(user: Value, operand: Value, is_computed: bool) -> Option<Purpose> {
    if user == user.block().terminator() {
        (user.op() != Op::Return).then_some(Purpose::Decides(Use::Branch))
    } else if accesses::of(user)?.iter().any(|access| access.pointer() == operand) {
        Some(Purpose::Decides(Use::Address))
    } else if user.callee_name() == "printf" {
        Some(Purpose::Decides(Use::Print))
    } else {
        let is_stored = user.op() == Op::Store && user.operand(1).space() == Some(Space::Global);
        is_stored.then_some(Purpose::Stored { is_computed })
    }
}

/// The bad values on one way through the function, each with whether it is more than a copy of the source.
type Bad = Vec<(Value, bool)>;

/// The instruction that uses `source`, if every way from it comes to the same one. A mere copy to a buffer is a use
/// only if `copy_counts`; otherwise it may be padding that the host never reads.
pub fn sure_use(source: Value, copy_counts: bool) -> Option<(Value, Purpose)> {
    use_by(source, copy_counts, passes_on)
}

/// The same, for a computed value of which only one lane may be bad.
pub fn sure_use_of_any_lane(source: Value) -> Option<(Value, Purpose)> {
    use_by(source, true, |user, operand| user.op() != Op::ExtractElement && passes_on(user, operand))
}

fn use_by(source: Value, copy_counts: bool, passes_on: fn(Value, Value) -> bool) -> Option<(Value, Purpose)> {
    let (mut values, mut users, mut index) = (vec![source], FxHashSet::default(), 0);
    while let Some(value) = values.get(index).copied() {
        for user in value.users() {
            users.insert(user);
            if passes_on(user, value) && !values.contains(&user) && values.len() < MOST_VALUES {
                values.push(user);
            }
        }
        index += 1;
    }
    let ranks: FxHashMap<_, _> = values.into_iter().zip(0..).collect();
    let mut pending = vec![(source.next()?, vec![(source, false)])];
    let (mut seen, mut found, mut steps) = (FxHashSet::<(Block, Bad)>::default(), None, 0);
    'ways: while let Some((first, mut bad)) = pending.pop() {
        for instruction in std::iter::successors(Some(first), |last| last.next()) {
            steps += 1;
            if instruction == source {
                bad.retain(|(value, _)| *value != source);
            }
            if !users.contains(&instruction) || instruction.op() == Op::Phi {
                continue;
            }
            let operands = instruction.operands();
            let given: Bad = bad.iter().copied().filter(|(value, _)| operands.contains(value)).collect();
            let used =
                given.iter().find_map(|(value, is_computed)| purpose(instruction, *value, *is_computed));
            if let Some(used) = used.filter(|it| copy_counts || *it != Purpose::Stored { is_computed: false })
            {
                if found.get_or_insert((instruction, used)).0 != instruction {
                    return None;
                }
                continue 'ways;
            }
            bad.retain(|(value, _)| *value != instruction);
            let passed = given.iter().find(|(value, _)| passes_on(instruction, *value));
            let passed = passed.filter(|_| ranks.contains_key(&instruction));
            bad.extend(
                passed.map(|(_, is_computed)| (instruction, *is_computed || !only_copies(instruction))),
            );
        }
        let successors = first.block().successors();
        if successors.is_empty() || bad.is_empty() || steps > MOST_STEPS {
            return None;
        }
        for next in successors {
            let mut after = across_edge(&bad, first.block(), next);
            after.retain(|(value, _)| ranks.contains_key(value));
            after.sort_by_key(|(value, _)| ranks[value]);
            pending.extend(seen.insert((next, after.clone())).then(|| (next.first(), after)));
        }
    }
    found
}

fn across_edge(bad: &Bad, from: Block, to: Block) -> Bad {
    let phis =
        std::iter::successors(Some(to.first()), |last| last.next()).take_while(|it| it.op() == Op::Phi);
    let chosen = phis.filter_map(|phi| {
        let (choice, _) = phi.incoming().into_iter().find(|(_, block)| *block == from)?;
        bad.iter().find(|(value, _)| *value == choice).map(|(_, is_computed)| (phi, *is_computed))
    });
    let kept = bad.iter().copied().filter(|(value, _)| value.op() != Op::Phi || value.block() != to);
    kept.chain(chosen).collect()
}
