//! Brings the part of a program that one kernel reaches into the form that the translator reads.
//!
//! Plain variables become SSA values. No other optimisation runs, since it could hide a fault or make types that
//! OpenCL C lacks.

use clgdb_compiler::request::Translation;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::trace::Step;
use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::symbols::{KERNEL_BODY, source_name};
use clgdb_model::finding::{Frame, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::barriers::is_meeting;
use super::variables::Variables;
use super::{invariants, steps};
use crate::accesses::is_annotation;
use crate::debug_info::unknown;
use crate::link;
use crate::llvm::{Attributes, Machine, Module, Op, Shape, Value};
use crate::prepare::promises::signed_arithmetic;
use crate::rewrite::{
    flaws, inner_array_steps, lanes, mark_first_members, mark_member_arrays, normalize, reach,
};

/// A subscript of an array inside a struct or another array: its `getelementptr`, and the array's length.
pub type Subscript = (Value, u64);

pub struct Program {
    pub module: Module,
    pub kernel: Value,
    /// The functions that have a body, each after all that call it.
    pub functions: Vec<Value>,
    pub variables: Variables,
    /// Empty unless the twin traces.
    pub steps: Vec<Step>,
    /// By instruction and operand, outermost first.
    subscripts: FxHashMap<(Value, u32), Vec<Subscript>>,
    signed_arithmetic: FxHashSet<Value>,
    /// The names of the source's functions, inlined or not, by their subprograms.
    names: FxHashMap<Value, String>,
}

impl Program {
    /// The subscripts on the way to the pointer that is an operand of `instruction`.
    pub fn subscripts(&self, instruction: Value, operand: u32) -> &[Subscript] {
        self.subscripts.get(&(instruction, operand)).map_or(&[], Vec::as_slice)
    }

    /// An instruction's own line, and those of the calls that were inlined on the way to it. Empty if one is not known.
    pub fn frames(&self, instruction: Value) -> Vec<Frame> {
        let frames = instruction.source_lines().map(|at| {
            let function = Some(at.in_scopes(|scope| self.names.get(&scope).cloned())?);
            Some(Frame { function, file: Some(at.file), line: Some(at.line), module: None })
        });
        frames.collect::<Option<_>>().unwrap_or_default()
    }

    /// Whether an addition, a subtraction or a multiplication has the flag `nsw`.
    pub fn is_signed(&self, instruction: Value) -> bool {
        self.signed_arithmetic.contains(&instruction)
    }
}

pub fn program(units: &[&[u8]], translation: &Translation) -> Result<Program, Unsupported> {
    let (name, machine) = (&translation.kernel.name, Machine::host(None, false)?);
    let module = link::units(units.iter().map(Module::parse))?;
    link::keep_only(module, machine, |definition| definition.name() == *name)?;
    let kernel =
        module.function(name).ok_or_else(|| unknown(&format!("the kernel {name} has no function")))?;
    reach::refuse_recursion(kernel)?;
    refuse_foreign_variables(module)?;
    for function in module.definitions() {
        normalize::mark_declarations(module, function);
        lanes::narrow_accesses(module, function);
    }
    flaws::note(module, translation.checks);
    mark_first_members(module);
    mark_member_arrays(module);
    link::reveal_constants(module, false);
    let name = |function: Value| source_name(function.name().trim_start_matches(KERNEL_BODY)).to_owned();
    let names =
        module.definitions().into_iter().filter_map(|it| Some((it.subprogram_scope()?, name(it)))).collect();
    inline(module, machine, &must_be_inlined(module, translation), kernel)?;
    let variables = Variables::prepare(module, translation.checks.has(Kind::Uninitialized));
    let traces = translation.premises.traces;
    let steps = if traces { steps::mark(module, kernel)? } else { Vec::new() };
    // Once pointers no longer pass through variables, `p = &a[i][j]; *p` would look like a subscript.
    let subscripts = subscripts(module);
    module.run("mem2reg", machine)?;
    module
        .definitions()
        .into_iter()
        .filter(|_| !traces)
        .for_each(|function| invariants::move_out_of_headers(module, function));
    let signed_arithmetic = signed_arithmetic(module, &module.text())?;
    Ok(Program {
        module,
        kernel,
        functions: callers_first(kernel),
        variables,
        steps,
        subscripts,
        signed_arithmetic,
        names,
    })
}

fn refuse_foreign_variables(module: Module) -> Result<(), Unsupported> {
    let refusal = |global: Value| match global.name() {
        name if global.is_declaration() => Some(format!("the program does not define {name}")),
        name if global.space() == Some(Space::Global) => {
            Some(format!("it uses the program-scope variable {name}, which a second program cannot share"))
        }
        _ => None,
    };
    module.globals().into_iter().find_map(refusal).map_or(Ok(()), |why| Err(Unsupported::new(why)))
}

/// A function cannot return a pointer with its bounds, only a kernel can declare local variables, and barriers are
/// compared and counted in the kernel. A trace follows values within one function.
fn must_be_inlined(module: Module, translation: &Translation) -> FxHashSet<Value> {
    let mut pending: Vec<_> =
        module.globals().into_iter().filter(|it| it.space() == Some(Space::Local)).collect();
    if translation.checks.has(Kind::BarrierDivergence) || translation.checks.has(Kind::DataRace) {
        pending.extend(
            module.definitions().into_iter().flat_map(Value::instructions).filter(|it| is_meeting(*it)),
        );
    }
    let mut functions = Vec::new();
    while let Some(value) = pending.pop() {
        match value.is_instruction() {
            true => functions.push(value.function()),
            false => pending.extend(value.users()),
        }
    }
    let mut chosen = reach::callers(functions.clone());
    chosen.extend(functions);
    let is_chosen = |function: &Value| {
        translation.premises.traces
            || function.result_type().space().is_some()
            || function.name().starts_with(KERNEL_BODY)
    };
    chosen.extend(module.definitions().into_iter().filter(is_chosen));
    chosen
}

/// A small function that computes an index or makes an access. Inside a loop, it hides what the offsets are.
fn is_small_helper(function: Value) -> bool {
    const MOST_INSTRUCTIONS: usize = 60;
    let [block] = function.blocks()[..] else { return false };
    let mut code = block.instructions();
    code.retain(|instruction| instruction.op() != Op::Alloca && !is_annotation(*instruction));
    let is_shared = |parameter: &Value| parameter.space().is_some_and(|space| space != Space::Private);
    code.len() <= MOST_INSTRUCTIONS
        && (matches!(function.result_type().shape(), Shape::Integer { .. })
            || function.parameters().iter().any(is_shared))
        && code.into_iter().filter_map(Value::callee).all(Value::is_declaration)
        && !Attributes::of_function(function).has("noinline")
}

/// The other functions keep the attributes that their source gave them.
fn inline(
    module: Module,
    machine: Machine,
    chosen: &FxHashSet<Value>,
    kernel: Value,
) -> Result<(), Unsupported> {
    const ALWAYS: &str = "alwaysinline";
    let mut kept = Vec::new();
    for function in module.definitions().into_iter().filter(|function| *function != kernel) {
        let attributes = Attributes::of_function(function);
        if chosen.contains(&function) || is_small_helper(function) {
            ["noinline", "optnone"].iter().for_each(|name| attributes.remove(name));
            attributes.add(ALWAYS);
        } else if attributes.has(ALWAYS) {
            attributes.remove(ALWAYS);
            kept.push(function.name());
        }
    }
    module.run("always-inline,globaldce", machine)?;
    kept.iter().filter_map(|name| module.function(name)).for_each(|function| function.add_attribute(ALWAYS));
    Ok(())
}

fn subscripts(module: Module) -> FxHashMap<(Value, u32), Vec<Subscript>> {
    let mut found = FxHashMap::default();
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for instruction in instructions.filter(|it| matches!(it.op(), Op::Load | Op::Store | Op::Call)) {
        for (pointer, operand) in instruction.operands().into_iter().zip(0..) {
            let steps: Vec<_> = inner_array_steps(pointer).into_iter().rev().collect();
            if !steps.is_empty() {
                found.insert((instruction, operand), steps);
            }
        }
    }
    found
}

fn callers_first(kernel: Value) -> Vec<Value> {
    fn visit(function: Value, seen: &mut FxHashSet<Value>, order: &mut Vec<Value>) {
        if !function.is_declaration() && seen.insert(function) {
            let instructions = function.reachable_blocks().into_iter().flat_map(|block| block.instructions());
            instructions.filter_map(Value::callee).for_each(|callee| visit(callee, seen, order));
            order.push(function);
        }
    }
    let mut order = Vec::new();
    visit(kernel, &mut FxHashSet::default(), &mut order);
    order.reverse();
    order
}
