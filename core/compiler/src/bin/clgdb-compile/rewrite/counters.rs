//! Puts in the counters of `--coverage` and `--counts`, while the code is still as clang wrote it.

use std::collections::BTreeSet;

use clgdb_kernel_abi::counts::{COUNT, CounterKind, Counters, OBSERVE, Point, Role};
use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::symbols::KERNEL_BODY;
use clgdb_model::finding::Location;
use clgdb_model::spirv::function_name;
use rustc_hash::FxHashMap;

use crate::accesses::{self, Access, Reach, is_annotation};
use crate::flow::two_way_branch;
use crate::llvm::{Block, Builder, Module, Op, Predicate, Type, Value};
use crate::marks::TRUSTED;

struct Counting {
    module: Module,
    counters: Counters,
    function: String,
    /// The branches so far on each line of the function.
    branches: FxHashMap<Location, u32>,
}

pub fn insert(module: Module, counts_accesses: bool) -> Counters {
    let mut counting = Counting {
        module,
        counters: Counters::default(),
        function: String::new(),
        branches: FxHashMap::default(),
    };
    // A kernel's stub has its body's lines.
    let is_stub = |function: &Value| module.function(&format!("{KERNEL_BODY}{}", function.name())).is_some();
    for function in module.definitions().into_iter().filter(|function| !is_stub(function)) {
        let Some(start) = function.location() else { continue };
        counting.function = function_name(function.name().trim_start_matches(KERNEL_BODY));
        counting.branches.clear();
        for block in function.reachable_blocks() {
            let code = block.instructions();
            counting.block(block, &code, (block == function.entry_block()).then(|| start.clone()));
            counting.branch(block);
            code.into_iter()
                .filter(|_| counts_accesses)
                .for_each(|instruction| counting.accesses(instruction));
        }
    }
    counting.counters
}

fn line_of(instruction: Value) -> Option<Location> {
    instruction.location().filter(|at| at.line > 0).map(|at| Location { column: None, ..at })
}

impl Counting {
    fn counter(&mut self, kind: CounterKind) -> usize {
        self.counters.kinds.push(kind);
        self.counters.kinds.len() - 1
    }

    fn point(&mut self, location: Location, role: Role, counter: usize) {
        self.counters.points.push(Point { function: self.function.clone(), location, role, counter });
    }

    fn block(&mut self, block: Block, code: &[Value], entry: Option<Location>) {
        // Clang puts a plain jump on a closing brace, so it counts only where it is all there is, as for `break`.
        let is_jump = |instruction: Value| instruction == block.terminator() && block.successors().len() == 1;
        let working =
            code.iter().copied().filter(|it| !is_annotation(*it) && (code.len() == 1 || !is_jump(*it)));
        let lines: BTreeSet<_> = working.filter_map(line_of).map(|at| (at.file, at.line)).collect();
        let Some(first) = code.iter().find(|it| !matches!(it.op(), Op::Phi | Op::Alloca)) else { return };
        let counter = self.counter(CounterKind::Block);
        self.module
            .before(*first)
            .call_named(COUNT, Type::void(), &[Value::i32(counter as u32)])
            .marked(TRUSTED);
        entry
            .into_iter()
            .for_each(|start| self.point(Location { column: None, ..start }, Role::Entry, counter));
        lines
            .into_iter()
            .for_each(|(file, line)| self.point(Location { file, line, column: None }, Role::Line, counter));
    }

    fn branch(&mut self, block: Block) {
        let (exit, ways) = (block.terminator(), block.successors().len() as u32);
        let Some(line) = line_of(exit).filter(|_| ways > 1) else { return };
        let build = self.module.before(exit);
        let choose = |test, way: u32, otherwise| build.select(test, Value::i64(way.into()), otherwise);
        let way = match two_way_branch(block) {
            Some((condition, ..)) => choose(condition, 0, Value::i64(1)),
            None => (1..ways).fold(Value::i64(0), |otherwise, way| {
                choose(build.compare(Predicate::Equal, exit.operand(0), exit.case_value(way)), way, otherwise)
            }),
        };
        let (first, earlier) = (self.counters.kinds.len(), self.branches.entry(line.clone()).or_default());
        let branch = std::mem::replace(earlier, *earlier + 1);
        for way in 0..ways {
            let counter = self.counter(CounterKind::Way);
            self.point(line.clone(), Role::Way { branch, way }, counter);
        }
        observe(&build, first, way);
    }

    fn accesses(&mut self, instruction: Value) {
        let Some(line) = line_of(instruction) else { return };
        let all = accesses::of(instruction).unwrap_or_default();
        let is_private = |access: &Access| access.pointer().space() == Some(Space::Private);
        // Clang copies a private array's initial values from a constant of its own.
        if all.len() == 2 && all[0].pointer().name().starts_with("__const.") {
            return;
        }
        for access in all.iter().filter(|access| !is_private(access)) {
            let build = self.module.before(instruction);
            if matches!(access.reach, Reach::Elements) {
                let counter = self.counter(CounterKind::GroupCopy);
                self.point(line, Role::Access, counter);
                return observe(
                    &build,
                    counter,
                    build.binary(Op::Mul, instruction.operand(2), Value::i64(access.facts.size)),
                );
            }
            let mut address = build.cast(Op::PtrToInt, access.pointer(), Type::int(64));
            if let Reach::Displaced { steps, bytes } = access.reach {
                let distance = build.binary(Op::Mul, steps, Value::i64(bytes));
                address = build.binary(Op::Add, address, distance);
            }
            let counter = self.counter(CounterKind::Access { bytes: access.facts.size });
            self.point(line.clone(), Role::Access, counter);
            observe(&build, counter, address);
        }
    }
}

fn observe(build: &Builder, counter: usize, value: Value) {
    build.call_named(OBSERVE, Type::void(), &[Value::i32(counter as u32), value]).marked(TRUSTED);
}
