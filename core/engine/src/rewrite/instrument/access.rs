//! Sends loads, stores, atomic operations and copies through their guards.

use clgdb_model::finding::Kind;

use super::provenance::Provenance;
use super::{Pass, shadow};
use crate::compile::{Action, MemoryAccess, Operation, Space, Use};
use crate::llvm::api::{LLVMGetAtomicRMWBinOp, LLVMGetCmpXchgSuccessOrdering, LLVMGetOrdering};
use crate::llvm::{Builder, Op, Type, Value};
use crate::rewrite::normalize::base_of;
use crate::rewrite::prelude;

/// In the C API's numbering, this and the higher orders publish earlier accesses.
const RELEASE: i32 = 5;
const EXCHANGE: i32 = 0;

/// What a write stores, for the checks that look at it.
#[derive(Clone, Copy)]
enum Content {
    Unknown,
    Value(Value),
    Memory(Target),
}

/// Where an access really goes.
#[derive(Clone, Copy)]
struct Target {
    pointer: Value,
    /// Absent if there are no shadows, or if the runtime has seen to this one.
    shadow: Option<Value>,
}

impl Pass<'_, '_> {
    fn plain(&self, operation: Operation, size: u64, alignment: u32) -> MemoryAccess {
        let feeds_exchange = operation == Operation::Read && self.has_compare_exchange;
        MemoryAccess {
            operation,
            size,
            alignment: alignment.into(),
            is_atomic: false,
            releases: false,
            acquires: false,
            feeds_exchange,
        }
    }

    /// Guards a load or a store, and lets it have any alignment.
    fn guard_simple(&mut self, access: Value, operation: Operation, ty: Type, content: Content) -> Target {
        let (place, order) = (u32::from(operation == Operation::Write), LLVMGetOrdering(access));
        let facts = MemoryAccess {
            is_atomic: order != 0,
            releases: order >= RELEASE && operation == Operation::Write,
            acquires: order != 0 && access.is_used(),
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
            self.shadows.insert(load, build.load(shadow::type_for(load.ty()), shadow));
        }
    }

    pub(super) fn visit_store(&mut self, store: Value) {
        let (value, build) = (store.operand(0), self.module.before(store));
        self.store_provenance(&build, value, store.operand(1));
        if let Some(shadow) =
            self.guard_simple(store, Operation::Write, value.ty(), Content::Value(value)).shadow
        {
            build.store(self.shadow(value), shadow);
        }
    }

    pub(super) fn visit_atomic(&mut self, atomic: Value) {
        let (operation, order) = match atomic.op() {
            Op::CompareExchange => (Operation::CompareExchange, LLVMGetCmpXchgSuccessOrdering(atomic)),
            _ if LLVMGetAtomicRMWBinOp(atomic) == EXCHANGE => (Operation::Exchange, LLVMGetOrdering(atomic)),
            _ => (Operation::Update, LLVMGetOrdering(atomic)),
        };
        let (operand, size) = (atomic.operand(1), atomic.operand(1).ty().size());
        // OpenCL 1.x has no orders, and its locks are made of exchanges.
        let releases = order >= RELEASE || operation != Operation::Update;
        let facts = MemoryAccess {
            is_atomic: true,
            releases,
            acquires: atomic.is_used(),
            ..self.plain(operation, size, size as u32)
        };
        let target = self.guard(atomic, atomic.operand(0), facts, Content::Value(operand));
        atomic.set_operand(0, target.pointer);
        if let Some(old) = target.shadow.filter(|_| operation == Operation::Update) {
            self.shadows.insert(atomic, self.module.after(atomic).load(shadow::type_for(operand.ty()), old));
        }
    }

    /// `memcpy`, `memmove` or `memset`, as clang makes them for structs and arrays.
    pub(super) fn visit_block_operation(&mut self, call: Value) {
        let Some(size @ 1..) = call.operand(2).as_integer().map(|size| size as u64) else { return };
        let source = Some(call.operand(1)).filter(|from| from.ty().space().is_some());
        let source =
            source.map(|from| self.guard(call, from, self.plain(Operation::Read, size, 1), Content::Unknown));
        let content = source.map_or(Content::Unknown, Content::Memory);
        let target = self.guard(call, call.operand(0), self.plain(Operation::Write, size, 1), content);
        let build = self.module.before(call);
        match (target.shadow, source.and_then(|source| source.shadow)) {
            (Some(to), Some(from)) => _ = build.copy(to, from, size),
            (Some(to), None) => _ = build.fill(to, 0, size),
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
        let mask = if self.rewrite.checks.has(Kind::Misaligned) { access.alignment - 1 } else { 0 };
        let facts =
            [Value::i64(access.size), Value::i64(mask), self.rewrite.sites.at(at, Action::Access(access))];
        let pair = |ty: Type| Type::structure(&[ty, Type::pointer()], false);
        let answer = match self.checked_provenance(&build, at, pointer, access) {
            Provenance::Variable(slot) => {
                let (size, variable) = (
                    Value::i64(slot.allocated_type().size()),
                    Value::i32(self.rewrite.variable(slot) as u32),
                );
                let place = [self.item, slot, size, variable, build.pointer_cast(pointer, Type::pointer())];
                build.call_named(
                    prelude::GUARD_VARIABLE,
                    pair(Type::pointer()),
                    &[&place[..], &facts].concat(),
                )
            }
            Provenance::Described(object) => {
                let content =
                    self.offer(&build, if space == Space::Private { Content::Unknown } else { content });
                let arguments = [&[self.item, object, pointer][..], &facts, &content].concat();
                build.call_named(&prelude::guard_name(space, writes), pair(pointer.ty()), &arguments)
            }
        };
        let is_ours =
            access.operation != Operation::Write || matches!(space, Space::Private | Space::Generic);
        Target {
            pointer: build.pointer_cast(build.extract(answer, 0), pointer.ty()),
            shadow: (self.follows_values && is_ours).then(|| build.extract(answer, 1)),
        }
    }

    /// The addresses of the bytes that are written and of their shadow, or null where no check asks.
    fn offer(&mut self, build: &Builder, content: Content) -> [Value; 2] {
        let compares = self.rewrite.checks.has(Kind::DataRace);
        let (bytes, shadow) = match content {
            Content::Unknown => (None, None),
            Content::Memory(source) => {
                (compares.then(|| build.pointer_cast(source.pointer, Type::pointer())), source.shadow)
            }
            Content::Value(value) => {
                let shadow = self.shadows.get(&value).copied().map(|shadow| self.spill(build, shadow, true));
                (compares.then(|| self.spill(build, value, false)), shadow)
            }
        };
        [bytes, shadow].map(|place| place.unwrap_or(Type::pointer().zero()))
    }
}
