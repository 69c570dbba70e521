//! Which object each pointer was computed from. An access is checked against that object alone, so an
//! index that lands in another one is still caught.

use clgdb_kernel_abi::manifest::{Action, MemoryAccess, Space};
use clgdb_kernel_abi::object::Object;
use clgdb_model::finding::Kind;

use super::Pass;
use super::addresses::is_arithmetic;
use crate::llvm::{Builder, Module, Op, Predicate, Shape, Type, Value, base_of};
use crate::rewrite::prelude;
use crate::rewrite::variables::object_words;

#[derive(Clone, Copy)]
pub enum Provenance {
    /// This function's own `alloca`.
    Variable(Value),
    /// The address of a `runtime::Object`.
    Described(Value),
}

impl Pass<'_, '_> {
    /// For a pointer whose provenance was lost. The runtime looks up the address of each access.
    pub(super) fn unknown_object(&self) -> Value {
        self.constants[&Type::pointer().zero()]
    }

    pub(super) fn provenance(&self, pointer: Value) -> Provenance {
        match base_of(pointer) {
            slot if slot.op() == Op::Alloca => Provenance::Variable(slot),
            base => self.provenances.get(&base).copied().unwrap_or_else(|| {
                Provenance::Described(
                    self.constants.get(&base).copied().unwrap_or_else(|| self.unknown_object()),
                )
            }),
        }
    }

    pub(super) fn descriptor_of(&mut self, pointer: Value) -> Value {
        match self.provenance(pointer) {
            Provenance::Described(descriptor) => descriptor,
            Provenance::Variable(slot) => {
                self.descriptors.get(&slot).copied().unwrap_or_else(|| self.describe(slot))
            }
        }
    }

    /// The descriptors of the function's own variables end with it.
    pub(super) fn descriptor_of_result(&mut self, build: &Builder, pointer: Value) -> Value {
        let descriptor = self.descriptor_of(pointer);
        let own = self.slots.guarded.iter().filter_map(|(slot, _)| self.descriptors.get(slot));
        own.fold(descriptor, |lasting, own| {
            build.select(build.compare(Predicate::Equal, descriptor, *own), self.unknown_object(), lasting)
        })
    }

    pub(super) fn end_variables(&self, build: &Builder) {
        for (slot, may_be_kept) in &self.slots.guarded {
            if *may_be_kept && self.may_be_private(*slot) && self.descriptors.contains_key(slot) {
                let start = build.cast(Op::PtrToInt, *slot, Type::int(64));
                build.call_named("__clgdb_end_variable", Type::void(), &[self.item, start]);
            }
        }
    }

    fn describe(&mut self, slot: Value) -> Value {
        let object =
            Object::private(self.rewrite.variable(slot), slot.allocated_type().size(), self.follows_values);
        let (words, build) = (object_words(&object, slot), self.module.after(slot));
        let descriptor = build.alloca(Type::int(64).array(words.len() as u32));
        for (word, index) in words.into_iter().zip(0..) {
            build.store(word, build.offset(descriptor, 8 * index));
        }
        self.descriptors.insert(slot, descriptor);
        descriptor
    }

    pub(super) fn derive_provenance(&mut self, instruction: Value) {
        if instruction.op() == Op::PtrToInt && self.may_be_private(instruction.operand(0)) {
            self.keep(&self.module.before(instruction), instruction.operand(0));
        }
        let carries = |value: &Value| self.address_carriers.contains(value);
        let provenance = match instruction.op() {
            Op::PtrToInt | Op::IntToPtr if carries(&instruction) => self.provenance(instruction.operand(0)),
            op if is_arithmetic(op) && carries(&instruction) => {
                self.provenance(instruction.operand(u32::from(!carries(&instruction.operand(0)))))
            }
            _ if instruction.ty().space().is_none() => return,
            Op::Freeze => self.provenance(instruction.operand(0)),
            // A small struct is returned in registers.
            Op::ExtractValue if self.is_followed_through_memory(instruction) => {
                Provenance::Described(self.look_up(&self.module.after(instruction), instruction))
            }
            Op::Select => {
                let [yes, no] = [1, 2].map(|place| self.descriptor_of(instruction.operand(place)));
                Provenance::Described(self.module.before(instruction).select(instruction.operand(0), yes, no))
            }
            _ => return,
        };
        self.provenances.insert(instruction, provenance);
    }

    /// Whether the runtime is told of such a value when it is kept anywhere but in a variable of its own.
    fn is_followed_through_memory(&self, value: Value) -> bool {
        self.rewrite.checks.has(Kind::OutOfBounds) && value.ty().space().is_some()
    }

    pub(super) fn store_provenance(&mut self, build: &Builder, value: Value, place: Value) {
        if let Some(twin) = self.slots.descriptor_twins.get(&place).copied() {
            build.store(self.descriptor_of(value), twin);
        } else if self.is_followed_through_memory(value) {
            self.keep(build, value);
        }
    }

    fn keep(&mut self, build: &Builder, pointer: Value) {
        let (object, address) =
            (self.descriptor_of(pointer), build.cast(Op::PtrToInt, pointer, Type::int(64)));
        build.call_named("__clgdb_store_pointer", Type::void(), &[self.item, object, address]);
    }

    fn may_be_private(&self, value: Value) -> bool {
        let space = value.ty().space().and_then(Space::from_repr);
        self.is_followed_through_memory(value) && matches!(space, Some(Space::Private | Space::Generic))
    }

    /// Tells the runtime that `value` has come without its provenance, unless `is_traced` holds.
    pub(super) fn lose_provenance(&self, build: &Builder, value: Value, is_traced: Option<Value>) {
        if self.may_be_private(value) {
            let address = build.cast(Op::PtrToInt, value, Type::int(64));
            let address = is_traced.map_or(address, |it| build.select(it, Value::i64(0), address));
            build.call_named("__clgdb_untraced_pointer", Type::void(), &[self.item, address]);
        }
    }

    pub(super) fn load_provenance(&mut self, build: &Builder, load: Value) {
        // The host or another group may have put a stray pointer in global memory.
        let is_shared = load.operand(0).ty().space() == Some(Space::Global as u32);
        let object = match self.slots.descriptor_twins.get(&load.operand(0)) {
            Some(twin) => build.load(Type::pointer(), *twin),
            None if self.is_followed_through_memory(load) && !is_shared => self.look_up(build, load),
            None => return,
        };
        self.provenances.insert(load, Provenance::Described(object));
    }

    fn look_up(&self, build: &Builder, pointer: Value) -> Value {
        let address = build.cast(Op::PtrToInt, pointer, Type::int(64));
        build.call_named("__clgdb_load_pointer", Type::pointer(), &[self.item, address])
    }

    /// The provenance to check an access against, once the indices of inner arrays have been checked.
    pub(super) fn checked_provenance(
        &mut self,
        build: &Builder,
        at: Value,
        pointer: Value,
        access: MemoryAccess,
    ) -> Provenance {
        let steps =
            if self.rewrite.checks.has(Kind::OutOfBounds) { inner_array_steps(pointer) } else { Vec::new() };
        if steps.is_empty() {
            return self.provenance(pointer);
        }
        let mut object = self.descriptor_of(pointer);
        for (step, length) in steps.into_iter().rev() {
            let array = build.cast(Op::PtrToInt, step.operand(0), Type::int(64));
            let index = build.sign_extend(step.operand(2), Type::int(64));
            let site = self.rewrite.site(at, Action::Index { access, length });
            let arguments = [self.item, object, array, index, Value::i64(length), site];
            object = build.call_named(prelude::GUARD_INDEX, Type::pointer(), &arguments);
        }
        Provenance::Described(object)
    }
}

/// On the subscript of an array that is a struct's member.
const MEMBER: &str = "clgdb.member";

fn is_step(gep: Value) -> bool {
    gep.op() == Op::Gep && gep.operands().len() == 3 && gep.operand(1).is_zero()
}

/// This must come before inlining, which folds away the step to a struct's first member.
pub fn mark_member_arrays(module: Module) {
    let is_member = |outer: Value| is_step(outer) && outer.indexed_type().shape() == Shape::Struct;
    for step in module.definitions().into_iter().flat_map(Value::instructions) {
        if is_step(step) && is_member(step.operand(0)) {
            step.marked(MEMBER);
        }
    }
}

/// Clang itself folds away that step in a variable whose address is a constant. This must come before such
/// variables are moved.
pub fn mark_first_members(module: Module) {
    for step in module.definitions().into_iter().flat_map(Value::instructions) {
        if is_step(step) && indexes_first_member(step) {
            step.marked(MEMBER);
        }
    }
}

fn indexes_first_member(step: Value) -> bool {
    let first = |ty: &Type| match ty.shape() {
        Shape::Array { element, .. } => Some(element),
        Shape::Struct => ty.members().first().copied(),
        _ => None,
    };
    let start = Some(step.operand(0)).filter(|start| start.is_global_variable());
    // A union has the type of one member, and its other arrays are not among these.
    std::iter::successors(start.map(Value::content_type), first)
        .any(|holder| holder.shape() == Shape::Struct && first(&holder) == Some(step.indexed_type()))
}

/// The `getelementptr`s on the way to `pointer` that index an array inside a struct or another array,
/// innermost first, with the arrays' lengths. Clang makes one for each subscript and each member.
pub fn inner_array_steps(mut pointer: Value) -> Vec<(Value, u64)> {
    let mut steps = Vec::new();
    while pointer.op() == Op::SpaceCast {
        pointer = pointer.operand(0);
    }
    while is_step(pointer) {
        let outer = pointer.operand(0);
        // `tile[0][i]` is a common way to go through a whole matrix, and `data[1]` at a struct's end
        // stands for an array of any length.
        let is_first_row =
            is_step(outer) && outer.operand(2).is_zero() && outer.indexed_type().shape() != Shape::Struct;
        if let Shape::Array { length: length @ 2.., .. } = pointer.indexed_type().shape()
            && (pointer.has_mark(MEMBER) || (outer.op() == Op::Gep && !is_first_row))
            && !pointer.operand(2).as_integer().is_some_and(|index| (0..length.into()).contains(&index))
        {
            steps.push((pointer, length.into()));
        }
        pointer = outer;
    }
    steps
}
