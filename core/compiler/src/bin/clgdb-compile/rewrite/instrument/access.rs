//! Sends loads, stores, atomic operations and copies through their guards.

use clgdb_kernel_abi::manifest::{Action, Change, MemoryAccess, Operation, Space, Use};
use clgdb_kernel_abi::sieve::Class;
use clgdb_model::finding::Kind;

use super::Pass;
use super::provenance::Provenance;
use super::shadow::{Shadow, ShadowPlace};
use crate::llvm::api::{LLVMGetAtomicRMWBinOp, LLVMGetOrdering};
use crate::llvm::{Builder, Op, Type, Value, base_of};
use crate::marks::LONE_LANE;
use crate::rewrite::prelude;
use crate::rewrite::signals::{is_exchange, signal_of};

/// What a write stores, for the checks that look at it.
#[derive(Clone, Copy)]
enum Content {
    Unknown,
    Value(Value),
    /// The value that a compare-and-exchange expects, and the one that it stores.
    Exchange(Value, Value),
    Memory(Target, u64),
}

/// Where an access really goes.
#[derive(Clone, Copy)]
struct Target {
    pointer: Value,
    /// Absent if there are no shadows, or if the runtime has seen to this one.
    shadow: Option<ShadowPlace>,
}

pub fn atomic_change(update: Value) -> Change {
    Change::from_repr(LLVMGetAtomicRMWBinOp(update)).unwrap_or(Change::Other)
}

impl Pass<'_, '_> {
    fn plain(&self, operation: Operation, size: u64, alignment: u32) -> MemoryAccess {
        let feeds_exchange = operation == Operation::Read && self.has_compare_exchange;
        MemoryAccess {
            operation,
            size,
            alignment: alignment.into(),
            is_atomic: false,
            signal: None,
            feeds_exchange,
            change: Change::Other,
        }
    }

    fn change_by(&self, write: Value) -> Change {
        match write.op() {
            Op::AtomicUpdate => atomic_change(write),
            _ if self.idioms.is_masked_store(write) => Change::Masked,
            _ if write.has_mark(LONE_LANE) => Change::LoneLane,
            _ => Change::Other,
        }
    }

    /// Guards a load or a store, and lets it have any alignment.
    fn guard_simple(&mut self, access: Value, operation: Operation, ty: Type, content: Content) -> Target {
        let (place, order) = (u32::from(operation == Operation::Write), LLVMGetOrdering(access));
        let facts = MemoryAccess {
            is_atomic: order != 0,
            signal: signal_of(access),
            change: self.change_by(access),
            ..self.plain(operation, ty.stored_size(), access.alignment())
        };
        let target = self.guard(access, access.operand(place), facts, content);
        if !facts.is_atomic {
            access.aligned(1);
        }
        access.set_operand(place, target.pointer);
        target
    }

    pub(super) fn visit_load(&mut self, load: Value) {
        let build = self.module.after(load);
        self.load_provenance(&build, load);
        if let Some(shadow) = self.guard_simple(load, Operation::Read, load.ty(), Content::Unknown).shadow {
            self.shadows.insert(load, shadow.load(&build, load.ty()));
        }
    }

    pub(super) fn visit_store(&mut self, store: Value) {
        let (value, build) = (store.operand(0), self.module.before(store));
        self.store_provenance(&build, value, store.operand(1));
        if let Some(shadow) =
            self.guard_simple(store, Operation::Write, value.ty(), Content::Value(value)).shadow
        {
            shadow.store(&build, self.shadow(value));
        }
    }

    pub(super) fn visit_atomic(&mut self, atomic: Value) {
        let operation = match atomic.op() {
            Op::CompareExchange => Operation::CompareExchange,
            _ if is_exchange(atomic) => Operation::Exchange,
            _ => Operation::Update,
        };
        let (operand, size) = (atomic.operand(1), atomic.operand(1).ty().size());
        let facts = MemoryAccess {
            is_atomic: true,
            signal: signal_of(atomic),
            change: self.change_by(atomic),
            ..self.plain(operation, size, size as u32)
        };
        let is_conditional = operation == Operation::CompareExchange;
        let content = if is_conditional {
            Content::Exchange(operand, atomic.operand(2))
        } else {
            Content::Value(operand)
        };
        let target = self.guard(atomic, atomic.operand(0), facts, content);
        atomic.set_operand(0, target.pointer);
        if let Some(place) = target.shadow {
            let build = self.module.after(atomic);
            let old = place.load(&build, operand.ty());
            let with_outcome = || Shadow::clean(atomic.ty()).zip(old, |pair, old| build.insert(pair, old, 0));
            self.shadows.insert(atomic, if is_conditional { with_outcome() } else { old });
        }
    }

    /// `memcpy`, `memmove` or `memset`, as clang makes them for structs and arrays.
    pub(super) fn visit_block_operation(&mut self, call: Value) {
        let Some(size @ 1..) = call.operand(2).as_integer().map(|size| size as u64) else { return };
        let source = Some(call.operand(1)).filter(|from| from.ty().space().is_some());
        let source =
            source.map(|from| self.guard(call, from, self.plain(Operation::Read, size, 1), Content::Unknown));
        let content = source.map_or(Content::Unknown, |source| Content::Memory(source, size));
        let facts = MemoryAccess { change: self.change_by(call), ..self.plain(Operation::Write, size, 1) };
        let target = self.guard(call, call.operand(0), facts, content);
        let build = self.module.before(call);
        match (target.shadow, source.and_then(|source| source.shadow)) {
            (Some(to), Some(from)) => to.copy(&build, from, size),
            (Some(to), None) => to.fill(&build, 0, size),
            (None, _) => {}
        }
        for (target, place) in [Some(target), source].into_iter().flatten().zip(0..) {
            call.set_operand(place, target.pointer);
            call.remove_argument_attribute(place, "align");
        }
    }

    fn guard(&mut self, at: Value, pointer: Value, access: MemoryAccess, content: Content) -> Target {
        let build = self.module.before(at);
        if let Some(shadow) = self.safe_access(&build, pointer) {
            return Target { pointer, shadow };
        }
        let space = pointer.ty().space().and_then(Space::from_repr).unwrap_or(Space::Generic);
        // A table of the built-in functions.
        if base_of(pointer).is_global_variable() && space == Space::Private {
            return Target { pointer, shadow: None };
        }
        self.require_written(&build, at, pointer, Use::Address);
        let writes = access.operation != Operation::Read;
        let mask = if self.rewrite.variant.sees_hazards() { access.alignment - 1 } else { 0 };
        let facts =
            [Value::i64(access.size), Value::i64(mask), self.rewrite.site(at, Action::Access(access))];
        if matches!(space, Space::Local | Space::Generic) {
            let grain = &mut self.rewrite.manifest.local_grain;
            *grain = (access.size | access.alignment).trailing_zeros().min(*grain);
        }
        let triple = |ty: Type| Type::structure(&[ty, Type::pointer(), Type::pointer()], false);
        let answer = match self.checked_provenance(&build, at, pointer, access) {
            Provenance::Variable(slot) => {
                let (size, variable) = (
                    Value::i64(slot.allocated_type().size()),
                    Value::i32(self.rewrite.variable(slot) as u32),
                );
                let place = [self.item, slot, size, variable, build.pointer_cast(pointer, Type::pointer())];
                build.call_named(
                    prelude::GUARD_VARIABLE,
                    triple(Type::pointer()),
                    &[&place[..], &facts].concat(),
                )
            }
            Provenance::Described(object) => {
                let content = if space == Space::Private { Content::Unknown } else { content };
                let content = self.offer(&build, content, access.is_atomic);
                let class = [Value::i32(Class::of(&access) as u32)];
                let arguments = [&[self.item, object, pointer][..], &facts, &content, &class].concat();
                build.call_named(&prelude::guard_name(space, writes), triple(pointer.ty()), &arguments)
            }
        };
        let is_ours =
            access.operation != Operation::Write || matches!(space, Space::Private | Space::Generic);
        Target {
            pointer: build.pointer_cast(build.extract(answer, 0), pointer.ty()),
            shadow: (self.follows_values && is_ours)
                .then(|| ShadowPlace { bits: build.extract(answer, 1), tags: build.extract(answer, 2) }),
        }
    }

    /// The addresses of the bytes that are written and of their shadow, or null where no check asks.
    fn offer(&mut self, build: &Builder, content: Content, is_atomic: bool) -> [Value; 2] {
        let needs_bytes = self.rewrite.checks.has(Kind::DataRace) || (is_atomic && self.follows_values);
        let (bytes, shadow) = match content {
            Content::Unknown => (None, None),
            Content::Memory(source, size) => (
                needs_bytes.then(|| build.pointer_cast(source.pointer, Type::pointer())),
                source.shadow.map(|shadow| self.pack_block(build, source.pointer, shadow, size)),
            ),
            Content::Value(value) => {
                (needs_bytes.then(|| self.spill(build, value)), self.pack(build, &[value]))
            }
            Content::Exchange(expected, value) => {
                (needs_bytes.then(|| self.spill(build, expected)), self.pack(build, &[value, expected]))
            }
        };
        [bytes, shadow].map(|place| place.unwrap_or(Type::pointer().zero()))
    }

    fn spill(&mut self, build: &Builder, value: Value) -> Value {
        let place = self.scratch(value.ty(), false);
        build.store(value, place);
        place
    }

    /// Lays out the shadows of values of one type, one after another, unless they are all clean.
    fn pack(&mut self, build: &Builder, values: &[Value]) -> Option<Value> {
        values.iter().find(|value| self.shadows.contains_key(value))?;
        let size = values[0].ty().stored_size();
        let start = self.scratch(Type::int(8).array(2 * size as u32 * values.len() as u32), true);
        for (value, index) in values.iter().zip(0..) {
            ShadowPlace::packed(build, build.offset(start, 2 * size * index), size)
                .store(build, self.shadow(*value));
        }
        Some(start)
    }

    /// Only on the stack do a block's bits and tags lie apart.
    fn pack_block(&mut self, build: &Builder, block: Value, shadow: ShadowPlace, size: u64) -> Value {
        if !matches!(block.ty().space().and_then(Space::from_repr), Some(Space::Private | Space::Generic)) {
            return shadow.bits;
        }
        let start = self.scratch(Type::int(8).array(2 * size as u32), true);
        ShadowPlace::packed(build, start, size).copy(build, shadow, size);
        start
    }
}
