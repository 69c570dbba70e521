//! Which objects each pointer may point into, and how far from their ends.

use clgdb_kernel_abi::manifest::{Operation, Space, Uses};
use clgdb_kernel_abi::symbols::MAKE_SAMPLER;
use clgdb_model::program::{KernelSignature, ParameterKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::source_of;
use super::ranges::{Range, Ranges};
use crate::accesses::{self, Access, Reach};
use crate::device::prepare::Program;
use crate::flow::Flow;
use crate::llvm::{Block, Op, Shape, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One of the kernel's.
    Parameter(usize),
    /// An `alloca`, a global, or a struct that is passed by value.
    Variable(Value),
    Null,
    /// The pointer comes from memory or from an integer.
    Unknown,
}

#[derive(Clone, PartialEq)]
pub struct Facts {
    pub origins: FxHashSet<Origin>,
    /// A power of two that divides its distance from the variable's start, or from the kernel's argument.
    pub alignment: u64,
    /// The one parameter or variable of its own function that it is always computed from.
    pub root: Option<Value>,
}

impl Facts {
    fn new(origin: Origin, root: Option<Value>) -> Facts {
        let alignment = if origin == Origin::Unknown { 1 } else { 1 << 32 };
        Facts { origins: FxHashSet::from_iter([origin]), alignment, root }
    }

    fn union(mut self, other: Facts) -> Facts {
        self.origins.extend(other.origins);
        let root = self.root.filter(|_| self.root == other.root);
        Facts { alignment: self.alignment.min(other.alignment), root, ..self }
    }
}

/// At least how many bytes of its object lie before a pointer, and from the pointer on.
#[derive(Clone, Copy)]
struct Margins {
    before: i128,
    after: i128,
}

impl Margins {
    fn moved(self, by: Range) -> Margins {
        Margins { before: self.before.saturating_add(by.low), after: self.after.saturating_sub(by.high) }
    }

    fn least(self, other: Margins) -> Margins {
        Margins { before: self.before.min(other.before), after: self.after.min(other.after) }
    }
}

/// A distance in bytes: a constant, and indices with their strides.
#[derive(Default)]
pub struct Displacement {
    pub constant: i64,
    pub terms: Vec<(Value, u64)>,
}

impl Displacement {
    /// How far a `getelementptr` leads.
    pub fn of(gep: Value) -> Displacement {
        let (mut sum, mut ty) = (Displacement::default(), gep.indexed_type().array(0));
        for index in gep.operands().into_iter().skip(1) {
            if let Shape::Array { element, .. } | Shape::Vector { element, .. } = ty.shape() {
                sum.add(index, element.size());
                ty = element;
            } else {
                let field = index.as_integer().unwrap_or(0) as u32;
                sum.constant = sum.constant.wrapping_add(ty.field_offset(field) as i64);
                ty = ty.members()[field as usize];
            }
        }
        sum
    }

    /// How far from its pointer an access is, or its first element.
    pub fn of_access(access: &Access) -> Displacement {
        let mut sum = Displacement::default();
        if let Reach::Displaced { steps, bytes } = access.reach {
            sum.add(steps, bytes);
        }
        sum
    }

    fn add(&mut self, index: Value, stride: u64) {
        match index.as_integer() {
            Some(index) => self.constant = self.constant.wrapping_add(index.wrapping_mul(stride as i64)),
            None => self.terms.push((index, stride)),
        }
    }

    /// A power of two that divides it.
    pub fn alignment(&self) -> u64 {
        let terms = self.terms.iter().map(|(index, stride)| zero_bits(*index, 4) + stride.trailing_zeros());
        1 << terms.fold(self.constant.trailing_zeros().min(32), u32::min)
    }

    fn range(&self, mut range_of: impl FnMut(Value) -> Range) -> Range {
        self.terms.iter().fold(Range::exactly(self.constant.into()), |sum, (index, stride)| {
            sum.combine(range_of(*index), |sum, index| sum.saturating_add(index * i128::from(*stride)))
        })
    }
}

/// How many of an integer's low bits are sure to be zero.
fn zero_bits(value: Value, depth: u32) -> u32 {
    let operand = |index| zero_bits(value.operand(index), depth - 1);
    match (value.as_integer(), value.op()) {
        (Some(constant), _) => constant.trailing_zeros(),
        _ if depth == 0 => 0,
        (_, Op::SExt | Op::ZExt) => operand(0),
        (_, Op::Add | Op::Sub) => operand(0).min(operand(1)),
        (_, Op::Mul) => operand(0) + operand(1),
        _ => 0,
    }
}

/// The pointer that a cast passes on.
pub fn cast_source(pointer: Value) -> Option<Value> {
    matches!(pointer.op(), Op::BitCast | Op::SpaceCast | Op::Freeze).then(|| pointer.operand(0))
}

/// The type of the variable whose address `value` is.
pub fn variable_type(value: Value) -> Option<Type> {
    match value.parameter_of() {
        Some(function) => {
            function.parameter_copy(function.parameters().iter().position(|it| *it == value)? as u32)
        }
        None if value.op() == Op::Alloca => Some(value.allocated_type()),
        None => value.is_global_variable().then(|| value.content_type()),
    }
}

#[derive(Default)]
pub struct Pointers {
    facts: FxHashMap<Value, Facts>,
    /// Of the parameters of functions.
    margins: FxHashMap<Value, Option<Margins>>,
    /// The images and samplers, which some versions of clang give the types of pointers.
    handles: FxHashSet<Value>,
    /// The objects whose addresses go into memory or into integers.
    pub escaped: FxHashSet<Origin>,
    /// The spaces in which a pointer of unknown origin is followed.
    pub searched: Vec<Space>,
    /// Whether a pointer may get into private memory in another way than by a store of its own.
    imports_pointers: bool,
    uses: FxHashMap<Origin, Uses>,
    read: FxHashSet<Origin>,
    /// The functions that have a compare-and-exchange.
    exchanging: FxHashSet<Value>,
}

impl Pointers {
    pub fn new(program: &Program, signature: &KernelSignature) -> Pointers {
        let mut pointers = Pointers::default();
        for (index, (value, parameter)) in
            program.kernel.parameters().into_iter().zip(&signature.parameters).enumerate()
        {
            match parameter.kind {
                ParameterKind::Pointer { .. } => {
                    pointers.facts.insert(value, Facts::new(Origin::Parameter(index), Some(value)));
                }
                ParameterKind::Image(_) | ParameterKind::Sampler => {
                    pointers.handles.insert(value);
                    pointers.facts.insert(value, Facts::new(Origin::Parameter(index), Some(value)));
                }
                _ => pointers.imports_pointers |= variable_type(value).is_some(),
            }
        }
        pointers
    }

    /// Its callers must have been added.
    pub fn add_function(&mut self, flow: &Flow, ranges: &Ranges) {
        self.handles.extend(flow.instructions().filter(|call| call.callee_name() == MAKE_SAMPLER));
        let pointers: Vec<_> = flow.instructions().filter(|value| self.is_pointer(*value)).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for pointer in &pointers {
                let Some(facts) = self.derive(flow, *pointer) else { continue };
                has_changed |= self.facts.insert(*pointer, facts.clone()) != Some(facts);
            }
        }
        for instruction in flow.instructions() {
            self.note_accesses(instruction);
            if let Some(callee) = instruction.callee().filter(|callee| !callee.is_declaration()) {
                for (argument, parameter) in instruction.arguments().into_iter().zip(callee.parameters()) {
                    self.pass(argument, parameter, self.margins(flow, ranges, argument, instruction.block()));
                }
            }
        }
    }

    pub fn is_handle(&self, value: Value) -> bool {
        self.handles.contains(&value)
    }

    pub fn is_pointer(&self, value: Value) -> bool {
        value.space().is_some() && !self.is_handle(value)
    }

    pub fn facts(&self, pointer: Value) -> Facts {
        self.known(pointer).unwrap_or_else(|| Facts::new(Origin::Unknown, None))
    }

    /// Gives nothing for an instruction that has not been reached yet.
    fn known(&self, pointer: Value) -> Option<Facts> {
        match pointer.op() {
            _ if variable_type(pointer).is_some() => {
                Some(Facts::new(Origin::Variable(pointer), Some(pointer)))
            }
            _ if !pointer.is_constant() => self.facts.get(&pointer).cloned(),
            _ if pointer.is_zero() || pointer.is_undefined() => Some(Facts::new(Origin::Null, None)),
            _ => self.computed(pointer),
        }
    }

    fn derive(&self, flow: &Flow, pointer: Value) -> Option<Facts> {
        let choices = match pointer.op() {
            Op::Alloca => return self.known(pointer),
            Op::Phi => flow.incoming(pointer).map(|(value, _)| value).collect(),
            Op::Select => pointer.operands().split_off(1),
            _ => return self.computed(pointer),
        };
        choices.into_iter().filter_map(|choice| self.known(choice)).reduce(Facts::union)
    }

    fn computed(&self, pointer: Value) -> Option<Facts> {
        match cast_source(pointer) {
            Some(source) => self.known(source),
            None if pointer.op() == Op::Gep => self.known(pointer.operand(0)).map(|facts| Facts {
                alignment: facts.alignment.min(Displacement::of(pointer).alignment()),
                ..facts
            }),
            None => match source_of(pointer) {
                Some(source) => self.known(source).map(|facts| Facts { alignment: 1, ..facts }),
                None => Some(Facts::new(Origin::Unknown, None)),
            },
        }
    }

    fn pass(&mut self, argument: Value, parameter: Value, margins: Option<Margins>) {
        if self.is_handle(argument) {
            self.handles.insert(parameter);
        }
        if self.is_handle(argument) || self.is_pointer(argument) {
            let facts = self.facts.remove(&parameter).into_iter().fold(self.facts(argument), Facts::union);
            self.facts.insert(parameter, Facts { root: Some(parameter), ..facts });
            let all = self.margins.entry(parameter).or_insert(margins);
            *all = all.zip(margins).map(|(all, margins)| all.least(margins));
        }
    }

    fn note_accesses(&mut self, instruction: Value) {
        let accesses = accesses::of(instruction);
        let escaping = match instruction.op() {
            Op::Store | Op::PtrToInt => vec![instruction.operand(0)],
            Op::InsertValue => vec![instruction.operand(1)],
            Op::Call if accesses.is_none() || instruction.callee_name().starts_with("__to_") => {
                instruction.arguments()
            }
            _ => Vec::new(),
        };
        for value in escaping {
            if self.is_pointer(value) {
                self.escaped.extend(self.facts(value).origins);
            }
        }
        self.imports_pointers |= instruction.op() == Op::InsertValue;
        for access in accesses.into_iter().flatten() {
            if access.facts.operation == Operation::CompareExchange {
                self.exchanging.insert(instruction.function());
            }
            let is_block = instruction.op() == Op::Call || instruction.ty().is_aggregate();
            self.imports_pointers |= is_block
                && access.facts.operation == Operation::Read
                && access.facts.size >= 8
                && !self.is_unshared(access.pointer());
            for origin in self.facts(access.pointer()).origins {
                self.read.extend((access.facts.operation != Operation::Write).then_some(origin));
                let uses = self.uses.entry(origin).or_default();
                uses.writes |= access.facts.operation != Operation::Read;
                uses.splits_words |= access.facts.size % 4 != 0 || access.facts.alignment < 4;
                let space = access.pointer().space().filter(|space| !self.searched.contains(space));
                self.searched.extend(space.filter(|_| origin == Origin::Unknown));
            }
        }
    }

    /// Whether nobody but the work-item can have written what `pointer` leads to.
    fn is_unshared(&self, pointer: Value) -> bool {
        let is_unshared = |origin: &Origin| matches!(origin, Origin::Variable(holder) if holder.space() != Some(Space::Local));
        pointer.space() == Some(Space::Private) || self.facts(pointer).origins.iter().all(is_unshared)
    }

    /// Whether `pointer` leads to memory that the host has filled, and that the kernel leaves as it is.
    pub fn is_read_only(&self, pointer: Value) -> bool {
        let is_read_only = |origin: &Origin| {
            let is_filled = match origin {
                Origin::Variable(holder) => holder.parameter_of().is_some_and(Value::is_kernel),
                other => *other != Origin::Unknown,
            };
            is_filled
                && !self.escaped.contains(origin)
                && self.uses.get(origin).is_none_or(|uses| !uses.writes)
        };
        pointer.space() == Some(Space::Constant) || self.facts(pointer).origins.iter().all(is_read_only)
    }

    /// Whether an access may fetch the first guess of a compare-and-exchange loop, which may be any value.
    pub fn may_be_guess(&self, access: &Access) -> bool {
        access.facts.operation == Operation::Read && self.exchanging.contains(&access.instruction.function())
    }

    /// Whether an instruction loads a pointer that the work-item itself has stored.
    pub fn reloads(&self, instruction: Value) -> bool {
        instruction.op() == Op::Load && !self.imports_pointers && self.is_unshared(instruction.operand(0))
    }

    /// What the kernel does through one of its parameters, unless the pointer goes out of sight.
    pub fn uses(&self, parameter: usize) -> Option<Uses> {
        let origin = Origin::Parameter(parameter);
        (!self.escaped.contains(&origin)).then(|| self.uses.get(&origin).copied().unwrap_or_default())
    }

    /// Whether the kernel may read through one of its parameters.
    pub fn may_read(&self, parameter: usize) -> bool {
        [&self.read, &self.escaped].iter().any(|origins| origins.contains(&Origin::Parameter(parameter)))
    }

    fn margins(&self, flow: &Flow, ranges: &Ranges, pointer: Value, block: Block) -> Option<Margins> {
        let of = |pointer| self.margins(flow, ranges, pointer, block);
        match (variable_type(pointer), cast_source(pointer)) {
            _ if !self.is_pointer(pointer) => None,
            (Some(ty), _) => Some(Margins { before: 0, after: ty.size().into() }),
            (_, Some(source)) => of(source),
            _ if pointer.op() == Op::Gep => Some(
                of(pointer.operand(0))?
                    .moved(Displacement::of(pointer).range(|it| ranges.at(flow, it, block))),
            ),
            _ => *self.margins.get(&pointer)?,
        }
    }

    /// Whether an access is sure to stay inside its object.
    pub fn is_inside(&self, flow: &Flow, ranges: &Ranges, access: &Access) -> bool {
        let block = access.instruction.block();
        let moved = |margins: Margins| {
            margins.moved(Displacement::of_access(access).range(|it| ranges.at(flow, it, block)))
        };
        !matches!(access.reach, Reach::Elements)
            && (self.margins(flow, ranges, access.pointer(), block).map(moved))
                .is_some_and(|margins| margins.before >= 0 && margins.after >= access.facts.size.into())
    }

    /// A power of two that divides an access's size, and its distance from its variable's start or its argument.
    pub fn unit(&self, access: &Access) -> u64 {
        let alignment =
            self.facts(access.pointer()).alignment.min(Displacement::of_access(access).alignment());
        alignment.min(1 << access.facts.size.trailing_zeros())
    }

    /// Whether an access is aligned, if the kernel's argument is.
    pub fn is_aligned(&self, access: &Access) -> bool {
        self.facts(access.pointer()).alignment.min(Displacement::of_access(access).alignment())
            >= access.facts.alignment
    }
}
