//! Blocks, branches and loops. Jumps are `goto`s, and each loop is a `for (;;)`, which can carry an unroll hint.

use clgdb_kernel_abi::device::Problem;
use rustc_hash::FxHashSet;

use super::Writer;
use super::deferred::REPORTS;
use super::expressions::is_written_at_uses;
use crate::accesses;
use crate::flow::{Flow, two_way_branch};
use crate::llvm::{Block, Op, Type, Value};
use crate::rewrite::flaws;

/// Drops each jump to the very next line, and then the labels that nothing jumps to.
pub fn without_idle_jumps(lines: Vec<String>) -> Vec<String> {
    fn label(line: &str) -> Option<&str> {
        line.trim_start().strip_suffix(":;")
    }
    let is_idle = |at: usize| {
        let target = lines[at].trim_start().strip_prefix("goto ").and_then(|rest| rest.strip_suffix(';'));
        target.is_some() && target == lines.get(at + 1).and_then(|next| label(next))
    };
    let kept: Vec<_> = (0..lines.len()).filter(|at| !is_idle(*at)).map(|at| &lines[at]).collect();
    let targets: FxHashSet<_> =
        kept.iter().filter_map(|line| line.rsplit_once("goto ")?.1.strip_suffix(';')).collect();
    kept.iter()
        .filter(|line| label(line).is_none_or(|name| targets.contains(name)))
        .map(|it| (*it).clone())
        .collect()
}

impl Writer<'_> {
    /// Writes the blocks of one loop, or of the function, with the loops inside.
    pub(super) fn region(&mut self, flow: &Flow, own: Option<usize>) {
        for block in flow.blocks.iter().copied() {
            match flow.loop_of(block) {
                innermost if innermost == own => {
                    if own.is_none_or(|own| flow.loops[own].header != block) {
                        self.place_label(block);
                    }
                    self.basic_block(flow, block);
                }
                Some(inner) if flow.loops[inner].header == block && flow.loops[inner].parent == own => {
                    self.place_label(block);
                    if !self.hoist_from_loop(flow, inner) {
                        self.plain_loop(flow, inner, true);
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn plain_loop(&mut self, flow: &Flow, index: usize, may_unroll: bool) {
        let header = flow.loops[index].header;
        let mut hints = flow.latches(header).into_iter().flat_map(|latch| latch.terminator().loop_hints());
        let count = hints.find_map(|(name, count)| match name.strip_prefix("llvm.loop.unroll.")? {
            "enable" | "full" => Some(String::new()),
            "count" => Some(format!(" {}", count?)),
            "disable" => Some(" 1".into()),
            _ => None,
        });
        if let Some(count) = if may_unroll { count } else { Some(" 1".into()) } {
            self.line(format!("#pragma unroll{count}"));
        }
        self.nested("for (;;)", |writer| {
            writer.resume(flow, Some(index));
            writer.count_turn(flow, index);
            writer.region(flow, Some(index));
            let label = writer.label(header);
            writer.line(format!("{label}_again:;"));
        });
    }

    pub(super) fn label(&mut self, block: Block) -> String {
        let count = self.body.labels.len();
        let label = self.body.labels.entry(block).or_insert_with(|| format!("block_{count}")).clone();
        label + self.body.hoisted.as_ref().and_then(|hoisted| hoisted.label_suffix(block)).unwrap_or_default()
    }

    fn place_label(&mut self, block: Block) {
        let label = self.label(block);
        self.line(format!("{label}:;"));
    }

    fn jump(&mut self, flow: &Flow, from: Block, to: Block) -> String {
        let is_back_edge = flow
            .loop_of(to)
            .is_some_and(|at| flow.loops[at].header == to && flow.loops[at].blocks.contains(&from));
        format!("goto {}{};", self.label(to), if is_back_edge { "_again" } else { "" })
    }

    fn basic_block(&mut self, flow: &Flow, block: Block) {
        self.pin_start(flow, block);
        for instruction in block.instructions() {
            self.body.current = Some(instruction);
            self.comment_on_place(instruction);
            match instruction.op() {
                _ if instruction == block.terminator() => self.terminator(flow, block),
                Op::Alloca => {}
                _ if self.follow_variable(instruction) => {}
                Op::Phi => {
                    for [ty, name, _] in self.chosen_parts(instruction, instruction) {
                        self.declare(&ty, &format!("{name}_next"));
                        self.set(&ty, &name, &format!("{name}_next"));
                    }
                }
                _ if self.derive_pointer(instruction) || is_written_at_uses(instruction) => {}
                _ => self.statement(instruction),
            }
        }
    }

    fn statement(&mut self, instruction: Value) {
        self.count_barrier(instruction);
        if let Some(action) = flaws::action_of(instruction) {
            let slot = self.slots(instruction, action, &[Problem::Flaw]);
            self.line(format!("clgdb_report(CLGDB_LOG, {slot}, 0, 0, 0, 0);"));
        }
        match instruction.op() {
            Op::Load | Op::Store => {
                accesses::of(instruction).iter().flatten().for_each(|it| self.load_or_store(it))
            }
            Op::Call => match self.stops().iter().position(|stop| *stop == instruction) {
                Some(index) => self.stop_at(index + 1),
                None => self.call(instruction),
            },
            _ => {
                let expression = self.expression(instruction);
                self.assign(instruction, &expression);
            }
        }
        self.track_address(instruction);
        self.watch_floats(instruction);
        self.watch_division(instruction);
        self.watch_overflow(instruction);
        self.trace(instruction);
    }

    /// Only plain characters of the file's name are kept, so that nothing can end the comment or continue it.
    fn comment_on_place(&mut self, instruction: Value) {
        let is_silent = instruction.op() == Op::Phi
            || accesses::is_annotation(instruction)
            || instruction == instruction.block().terminator();
        let Some(mut place) = instruction.location().filter(|_| !is_silent) else { return };
        place.column = None;
        if self.body.place.as_ref() != Some(&place) {
            let name = place.file.file_name().unwrap_or_default().to_string_lossy();
            let name =
                name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !".-".contains(letter), "_");
            self.line(format!("// {name}:{}", place.line));
            self.body.place = Some(place);
        }
    }

    /// A phi has a second variable, which only its own block reads. So that can be set for every successor.
    fn prepare_phis(&mut self, from: Block, to: Block) {
        for phi in to.instructions().into_iter().take_while(|phi| phi.op() == Op::Phi) {
            let Some((value, _)) = phi.incoming().into_iter().find(|(_, block)| *block == from) else {
                continue;
            };
            for [ty, name, value] in self.chosen_parts(phi, value) {
                self.set(&ty, &format!("{name}_next"), &value);
            }
        }
    }

    fn terminator(&mut self, flow: &Flow, block: Block) {
        let (last, successors, mut seen) = (block.terminator(), block.successors(), FxHashSet::default());
        successors.iter().filter(|next| seen.insert(**next)).for_each(|next| self.prepare_phis(block, *next));
        if !successors.is_empty() {
            self.pin_end(flow, block);
        }
        let jump = |writer: &mut Self, to| writer.jump(flow, block, to);
        let statement = match (last.op(), two_way_branch(block), &successors[..]) {
            (Op::Return | Op::Unreachable, ..) => return self.leave(block, last.operands().pop()),
            (Op::Switch, _, [default, cases @ ..]) => {
                let head = format!("switch ({})", self.text(last.operand(0)));
                self.nested(&head, |writer| {
                    for (case, index) in cases.iter().zip(1..) {
                        let (value, jump) = (writer.text(last.case_value(index)), jump(writer, *case));
                        writer.line(format!("case {value}: {jump}"));
                    }
                });
                jump(self, *default)
            }
            (_, Some((condition, yes, no)), _) => {
                let (condition, otherwise) = (self.text(condition), jump(self, no));
                self.line(format!("if (!{condition}) {otherwise}"));
                jump(self, yes)
            }
            (Op::Other, _, [next]) if last.operands().len() == 1 => jump(self, *next),
            _ => self.refuse("it has a jump that OpenCL C lacks"),
        };
        self.line(statement);
    }

    /// Without a `result`, a function that has one gives zero.
    pub(super) fn leave(&mut self, block: Block, result: Option<Value>) {
        let function = block.first().function();
        let ty = function.result_type();
        if function != self.program.kernel {
            self.withdraw_objects(function);
        } else {
            self.line(REPORTS);
            self.report_bad_values();
            if !self.stops().is_empty() {
                return self.stop_at(0);
            }
        }
        self.pin_end(self.flow(function), block);
        let result = match result {
            Some(result) => format!(" {}", self.text(result)),
            None if ty == Type::void() => String::new(),
            None => format!(" {}", self.zero(ty)),
        };
        self.line(format!("return{result};"));
    }
}
