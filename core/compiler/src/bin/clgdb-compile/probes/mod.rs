//! The pass that puts a probe and a marker where each line begins.

mod flow;
mod variables;

use clgdb_kernel_abi::probe_table::{Function, NO_SITE, Site, SiteKind, Table};
use clgdb_kernel_abi::{Unsupported, manifest};
use clgdb_model::finding::Location;
use clgdb_model::types::Type;
use clgdb_sys::probe_code::{self, Assembly};
use rustc_hash::FxHashMap;

use crate::debug_info::metadata::{Metadata, NodeId};
use crate::debug_info::{DebugInfo, types, unknown};
use crate::llvm::{self, Builder, Module, Op, Value};
use crate::marks::{TRUSTED, UNWRITTEN};
use flow::{Flow, line_of};
use variables::Declared;

/// Adds probes to each function that has debug information, and gives their table.
pub fn insert(module: Module, shared: &[manifest::Variable], for_lldb: bool) -> Result<Table, Unsupported> {
    let text = module.text();
    let info = DebugInfo::read(module, &text, Metadata::parse(&text)?)?;
    let mut functions = module.definitions();
    functions.retain(|function| function.location().is_some());
    let indices: FxHashMap<Value, usize> = functions.iter().copied().zip(0..).collect();
    let mut table = Table::default();
    for function in &functions {
        table.functions.push(describe(*function, &info, &indices)?);
    }
    for (index, function) in functions.into_iter().enumerate() {
        let is_called = table.functions.iter().any(|caller| caller.callees.contains(&index));
        let is_outermost = table.functions[index].is_kernel && !is_called;
        let mut variables = variables::statics_of(function, module, &info, shared);
        let declared = variables.len();
        variables
            .extend(function.instructions().into_iter().flat_map(|at| variables::declared_at(at, &info)));
        let addresses = add_prologue(module, function, &variables, is_outermost);
        let mut pass = Pass {
            module,
            info: &info,
            indices: &indices,
            table: &mut table,
            function: index,
            hides_caller: is_outermost && for_lldb,
            variables: &variables,
            declared,
            addresses,
        };
        let blocks = function.blocks();
        let flow = Flow::of(&blocks);
        blocks.iter().enumerate().for_each(|(at, block)| pass.block(&flow, at, block.instructions()));
        table.functions[index].variables = variables.into_iter().map(|declared| declared.variable).collect();
    }
    Ok(table)
}

/// A function's entry in the table, as yet without variables.
fn describe(
    function: Value,
    info: &DebugInfo,
    indices: &FxHashMap<Value, usize>,
) -> Result<Function, Unsupported> {
    let name = info.attached_to(function).and_then(|subprogram| info.metadata[subprogram].text("name"));
    let (name, location) =
        name.zip(function.location()).ok_or_else(|| unknown(&format!("{} has no name", function.name())))?;
    let callees =
        function.instructions().into_iter().filter_map(|call| indices.get(&call.callee()?).copied());
    Ok(Function {
        name,
        is_kernel: function.is_kernel(),
        location,
        callees: callees.collect(),
        variables: Vec::new(),
    })
}

/// Gives the array, in the function's frame, that has each variable's address.
fn add_prologue(module: Module, function: Value, variables: &[Declared], is_outermost: bool) -> Value {
    // These start no line, since no marker comes before them.
    let instructions = function.instructions();
    instructions
        .iter()
        .filter(|it| it.op() == Op::Phi || it.has_mark(UNWRITTEN))
        .for_each(|it| it.remove_place());
    // The probe's return address would overwrite what a function keeps below its stack pointer.
    function.add_attribute("noredzone");
    let entry = function.entry_block().instructions();
    let slots = entry.iter().rposition(|it| it.op() == Op::Alloca).map_or(0, |last| last + 1);
    let build = module.before(entry[slots]).without_place();
    let addresses =
        build.alloca(llvm::Type::int(64).array(variables.len().max(1) as u32)).aligned(8).marked(TRUSTED);
    for (index, variable) in variables.iter().enumerate() {
        emit(&build, probe_code::store_word(index), &[addresses, variable.address]);
    }
    if is_outermost {
        let never_returns = instructions.iter().all(|it| it.op() != Op::Return || line_of(*it).is_some());
        emit(
            &build,
            if never_returns { probe_code::replace_caller() } else { probe_code::hide_caller() },
            &[],
        );
    }
    addresses
}

fn emit(build: &Builder, assembly: Assembly, operands: &[Value]) {
    build.assembly(&assembly.code, &assembly.constraints, operands).marked(TRUSTED);
}

/// Adds the probes of one function.
struct Pass<'a> {
    module: Module,
    info: &'a DebugInfo<'a>,
    /// The functions that have probes, with their indices in the table.
    indices: &'a FxHashMap<Value, usize>,
    table: &'a mut Table,
    function: usize,
    /// At each stop LLDB would read the return address of every waiting work-item.
    hides_caller: bool,
    variables: &'a [Declared],
    /// How many of the variables are declared before the instruction at hand.
    declared: usize,
    addresses: Value,
}

/// An instruction of the user's, with its place in the source.
struct Step {
    instruction: Value,
    line: Location,
    /// Its `DILocation`.
    node: NodeId,
}

impl Pass<'_> {
    fn is_kernel(&self) -> bool {
        self.table.functions[self.function].is_kernel
    }

    fn block(&mut self, flow: &Flow, index: usize, instructions: Vec<Value>) {
        let mut last_line = flow.line_on_entry(index).cloned();
        // A loop within one line must come to a probe too, or it could not be interrupted.
        let mut is_due = flow.is_loop_head(index);
        let mut declared_on_earlier_lines = self.declared;
        let mut is_at_marker = false;
        for instruction in instructions {
            self.declared += variables::declared_at(instruction, self.info).len();
            let Some((line, node)) = line_of(instruction).zip(self.info.attached_to(instruction)) else {
                continue;
            };
            let step = Step { instruction, line, node };
            let is_return = instruction.op() == Op::Return;
            if last_line.as_ref() != Some(&step.line) {
                self.probe(
                    &self.module.before(instruction),
                    SiteKind::Line,
                    &step,
                    declared_on_earlier_lines,
                );
            } else if is_due || (is_return && self.is_kernel() && !is_at_marker) {
                self.probe(&self.module.before(instruction), SiteKind::Within, &step, self.declared);
            }
            if is_return {
                self.before_return(&step);
            }
            is_at_marker = instruction.callee().is_some_and(|callee| self.after_call(&step, callee));
            (last_line, is_due, declared_on_earlier_lines) = (Some(step.line), false, self.declared);
        }
    }

    /// Tells whether it has added a probe.
    fn after_call(&mut self, call: &Step, callee: Value) -> bool {
        let build = self.module.after(call.instruction);
        // A debugger that steps over a barrier waits here, where the other work-items must pass unseen.
        if call.instruction.ty() == llvm::Type::void() && !callee.is_intrinsic() {
            emit(&build, probe_code::lone_marker(NO_SITE, self.hides_caller), &[]);
        }
        let has_probes = self.indices.contains_key(&callee);
        if has_probes {
            self.probe(&build, SiteKind::Within, call, self.declared);
        }
        has_probes
    }

    fn before_return(&mut self, exit: &Step) {
        let build = self.module.before(exit.instruction);
        if self.is_kernel() {
            self.probe(&build, SiteKind::Leave, exit, self.declared);
            // LLDB steps by running to the next branch.
            emit(&build, probe_code::branch_to_next(), &[]);
        } else if let [value] = exit.instruction.operands()[..]
            && let result @ Type::Vector { .. } = self.result_type(exit.instruction.function())
            && result.size() >= 8
        {
            // gdb looks for a returned vector where a struct of its size would be, so a copy goes there.
            let bytes = llvm::Type::int(8).array(result.size().max(16) as u32);
            let slot = self.module.before(self.addresses).alloca(bytes).aligned(16).marked(TRUSTED);
            build.store(value, slot).aligned(16).marked(TRUSTED);
            emit(&build, probe_code::return_as_struct(result.size()), &[slot]);
        }
    }

    fn result_type(&self, function: Value) -> Type {
        let metadata = &self.info.metadata;
        let signature = self
            .info
            .attached_to(function)
            .map(|subprogram| types::signature(metadata, &metadata[subprogram]));
        types::read(metadata, signature.unwrap_or_default().first().copied())
    }

    /// The first `with_value` variables have a value for certain.
    fn probe(&mut self, build: &Builder, kind: SiteKind, step: &Step, with_value: usize) {
        let is_visible = |index: &usize| {
            let variable = &self.variables[*index];
            let has_value = *index < with_value || variable.is_parameter || variable.line < step.line.line;
            has_value && self.info.metadata.encloses(variable.scope, step.node)
        };
        let variables = (0..self.declared).filter(is_visible).collect();
        let site = self.table.sites.len();
        self.table.sites.push(Site { kind, function: self.function, location: step.line.clone(), variables });
        let call = probe_code::call_probe();
        build.assembly(&call.code, &call.constraints, &[self.addresses]).marked(TRUSTED).remove_place();
        emit(build, probe_code::marker_after_probe(site, self.hides_caller), &[]);
    }
}
