//! Finds the steps of a trace, and which of them feed each other.
//!
//! It must run while variables are still in memory, in a kernel that has all its functions inlined. A step of a variable
//! gets a `freeze` of its value, which outlasts the variable.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::trace::{Step, StepKind};
use clgdb_kernel_abi::manifest::Operation;
use clgdb_kernel_abi::symbols::source_name;
use clgdb_model::finding::Location;
use clgdb_model::types::{Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::accesses::{self, Access, Reach};
use crate::llvm::{self, Module, Op, Shape, Value};
use crate::marks::{DECLARATION, STEP};
use crate::rewrite::uses::is_plain_variable;

/// A compiler takes too long for more.
const MOST_STEPS: usize = 100_000;

/// Those that have steps, in the order of the steps.
pub fn accesses_of(instruction: Value) -> Vec<Access> {
    let all = accesses::of(instruction).into_iter().flatten().chain(accesses::of_pixel(instruction));
    all.filter(|access| !matches!(access.reach, Reach::Elements)).collect()
}

/// What an access reads or writes, if that is a number or a vector.
pub fn value_of(access: &Access) -> Option<Value> {
    let (at, name) = (access.instruction, access.instruction.callee_name());
    let name = source_name(&name);
    let value = match access.facts.operation {
        _ if at.op() == Op::Store || name.starts_with("vstore") => at.operand(0),
        _ if name.starts_with("write_image") => at.arguments().pop()?,
        Operation::Write => return None,
        _ if access.facts.is_atomic || at.op() == Op::Load => at,
        _ if name.starts_with("vload") || name.starts_with("read_image") => at,
        _ => return None,
    };
    type_of(value.ty(), false).map(|_| value)
}

fn type_of(ty: llvm::Type, is_unsigned: bool) -> Option<Type> {
    use Scalar::*;
    let element = match (ty.lane().shape(), ty.lanes()) {
        (Shape::Integer { bits: 1 }, None) => Bool,
        (Shape::Integer { bits: 32 }, _) if is_unsigned => UInt,
        (Shape::Integer { bits }, _) => {
            [Char, Short, Int, Long].into_iter().find(|it| 8 * it.size() == u64::from(bits))?
        }
        (Shape::Float, _) => [Half, Float, Double].into_iter().find(|it| it.size() == ty.lane().size())?,
        _ => return None,
    };
    match ty.lanes() {
        None => Some(Type::Scalar(element)),
        Some(lanes) => {
            [2, 3, 4, 8, 16].contains(&lanes).then_some(Type::Vector { element, lanes: lanes as u8 })
        }
    }
}

struct Finder {
    module: Module,
    steps: Vec<Step>,
    /// For each step, the values that go into its own and into its address.
    operands: Vec<[Vec<Value>; 2]>,
    /// The step that gives each instruction its result.
    readers: FxHashMap<Value, usize>,
    variables: FxHashMap<Value, usize>,
    begun_lines: FxHashSet<Vec<u32>>,
}

pub fn mark(module: Module, kernel: Value) -> Result<Vec<Step>, Unsupported> {
    let (steps, operands, readers, begun_lines) = Default::default();
    let code = kernel.instructions();
    let variables = code.iter().filter(|it| it.op() == Op::Alloca && is_plain_variable(**it));
    let mut finder = Finder {
        module,
        steps,
        operands,
        readers,
        begun_lines,
        variables: variables.copied().zip(0..).collect(),
    };
    code.into_iter().for_each(|instruction| finder.visit(instruction));
    if finder.steps.len() > MOST_STEPS {
        return Err(Unsupported::new("it is too large to trace"));
    }
    for (index, [values, addresses]) in std::mem::take(&mut finder.operands).into_iter().enumerate() {
        let [inputs, address_inputs] = [values, addresses].map(|values| finder.feeders(values));
        finder.steps[index].inputs.extend(inputs);
        finder.steps[index].address_inputs = address_inputs;
    }
    Ok(finder.steps)
}

impl Finder {
    fn visit(&mut self, at: Value) {
        let (first, operands) = (self.steps.len().to_string(), at.operands());
        let variable = |pointer: usize| Some((operands[pointer], *self.variables.get(&operands[pointer])?));
        match at.op() {
            Op::Load if variable(0).is_some() => self.add_variable_step(at, StepKind::Read, operands[0], at),
            Op::Store if variable(1).is_some() => {
                self.add_variable_step(at, StepKind::Write, operands[1], operands[0])
            }
            _ if at == at.block().terminator() && at.block().successors().len() > 1 => {
                self.add(at, StepKind::Branch, Some(operands[0]), [vec![operands[0]], Vec::new()]);
                self.module.before(at).freeze(operands[0]).set_note(STEP, &first);
            }
            _ => {
                let accesses = accesses_of(at);
                accesses.iter().for_each(|access| self.add_access(access, accesses.len()));
                accesses.first().inspect(|_| at.set_note(STEP, &first));
            }
        }
    }

    fn add(
        &mut self,
        at: Value,
        kind: StepKind,
        value: Option<Value>,
        operands: [Vec<Value>; 2],
    ) -> &mut Step {
        if matches!(kind, StepKind::Read | StepKind::Update) {
            self.readers.insert(at, self.steps.len());
        }
        let is_unsigned = source_name(&at.callee_name()).ends_with("_imageui");
        let ty = value.and_then(|value| type_of(value.ty(), is_unsigned));
        self.operands.push(operands);
        self.steps.push(Step {
            kind,
            variable: None,
            declaration: None,
            location: at.location(),
            starts_line: self.begun_lines.insert(at.source_lines().map(|it| it.line).collect()),
            bytes: ty.as_ref().map_or(0, Type::size),
            ty,
            inputs: Vec::new(),
            address_inputs: Vec::new(),
        });
        self.steps.last_mut().expect("one was just added")
    }

    /// Of a pointer only the moment is recorded, so that what went into it can be followed.
    fn add_variable_step(&mut self, at: Value, kind: StepKind, variable: Value, value: Value) {
        let (index, number) = (self.steps.len().to_string(), self.variables[&variable]);
        let inputs = if kind == StepKind::Write { vec![value] } else { Vec::new() };
        let step = self.add(at, kind, Some(value), [inputs, Vec::new()]);
        step.variable = Some(number);
        step.declaration = variable.note(DECLARATION).and_then(|note| serde_json::from_str(&note).ok());
        // A parameter is set on no line. A helper's gets that of the call, which its function's first line knows.
        if step.location.is_none() {
            let first = std::iter::successors(Some(at), |it| it.next()).find(|it| it.location().is_some());
            let call = first.and_then(|it| it.source_lines().nth(1)).map(|it| Location {
                file: it.file,
                line: it.line,
                column: None,
            });
            step.location = call.or_else(|| step.declaration.as_ref()?.location.clone());
        }
        let shown = if step.ty.is_some() { value } else { Value::i32(0) };
        self.module.after(at).freeze(shown).set_note(STEP, &index);
    }

    /// The instruction has `count` accesses.
    fn add_access(&mut self, access: &Access, count: usize) {
        let (at, value, own) = (access.instruction, value_of(access), self.steps.len());
        let kind = match access.facts.operation {
            Operation::Read => StepKind::Read,
            Operation::Write => StepKind::Write,
            _ => StepKind::Update,
        };
        let mut given = if at.op() == Op::Call { at.arguments() } else { at.operands() };
        let has_address = accesses::of_pixel(at).is_some() || matches!(access.reach, Reach::Displaced { .. });
        let is_address = |it: &mut Value| it.space().is_some() || (has_address && Some(*it) != value);
        let addresses: Vec<_> = given.extract_if(.., is_address).collect();
        let stored_pointer = (at.op() == Op::Store && value.is_none()).then(|| at.operand(0));
        let step = self.add(at, kind, value, [given.into_iter().chain(stored_pointer).collect(), addresses]);
        step.bytes = access.facts.size;
        // A copy writes what it has just read.
        step.inputs.extend((count == 2 && kind == StepKind::Write).then(|| own - 1));
    }

    fn feeders(&self, mut pending: Vec<Value>) -> Vec<usize> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            match self.readers.get(&value) {
                _ if !value.is_instruction() || !seen.insert(value) => {}
                Some(step) => found.push(*step),
                None => pending.extend(value.operands()),
            }
        }
        found.sort_unstable();
        found
    }
}
