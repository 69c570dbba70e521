//! Private variables. One whose every access is known to be in bounds needs no guard, and its shadow is
//! a twin variable; the optimiser keeps both in registers. The others' shadows lie beside the stack.

use std::ops::Range;

use clgdb_kernel_abi::tags::as_unwritten;
use clgdb_model::finding::Kind;
use rustc_hash::FxHashMap;

use super::Pass;
use super::shadow::{ShadowPlace, tags_type};
use crate::llvm::{Builder, Op, Shape, Type, Value};
use crate::marks::{TRUSTED, UNWRITTEN};
use crate::rewrite::variables::align_for_any_type;
use crate::rewrite::{lanes, prelude, uses};

#[derive(Default)]
pub struct Slots {
    /// The pointers into such safe variables: the variable, and the offset in it.
    safe: FxHashMap<Value, (Value, u64)>,
    shadow_twins: FxHashMap<Value, ShadowPlace>,
    /// For a variable that holds one pointer or address, the variable that holds its descriptor.
    pub descriptor_twins: FxHashMap<Value, Value>,
    /// The other variables, each with whether a pointer to it may be kept in memory or in an integer.
    pub guarded: Vec<(Value, bool)>,
}

impl Pass<'_, '_> {
    pub(super) fn prepare_slot(&mut self, slot: Value) {
        let (ty, build) = (slot.allocated_type(), self.module.after(slot));
        let is_declared =
            slot.users().iter().any(|user| user.has_mark(UNWRITTEN) && user.block() == slot.block());
        if uses::is_pointer_variable(slot) || self.address_carriers.contains(&slot) {
            let twin = build.alloca(Type::pointer());
            build.store(self.unknown_object(), twin);
            self.slots.descriptor_twins.insert(slot, twin);
        }
        let mut pointers = Vec::new();
        if collect_safe_pointers(slot, 0, ty.size(), &mut pointers).is_some() {
            if self.follows_values && (ty.is_aggregate() || ty.lanes().is_some()) {
                let variable = self.rewrite.variable(slot);
                self.rewrite.manifest.variables[variable]
                    .stored
                    .extend(pointers.iter().flat_map(stored_bytes));
            }
            self.slots.safe.extend(pointers.into_iter().map(|(pointer, offset)| (pointer, (slot, offset))));
            if self.follows_values {
                let [bits, tags] = [(); 2].map(|()| build.alloca(tags_type(ty)));
                self.slots.shadow_twins.insert(slot, ShadowPlace { bits, tags });
            }
        } else {
            self.slots.guarded.push((slot, uses::through(slot).is_none()));
            if self.rewrite.variant.sees_hazards() {
                align_for_any_type(slot, ty.size());
            }
        }
        if self.follows_values && !(is_declared && self.rewrite.checks.has(Kind::Uninitialized)) {
            self.fill_shadow(&build, slot, 0);
        }
    }

    pub(super) fn declare_unwritten(&mut self, marker: Value) {
        if self.rewrite.checks.has(Kind::Uninitialized) {
            let variable = self.rewrite.variable(marker.operand(0));
            let origin = self.rewrite.origin(variable);
            self.fill_shadow(&self.module.before(marker), marker.operand(0), as_unwritten(origin));
        }
    }

    fn fill_shadow(&self, build: &Builder, slot: Value, tag: u8) {
        let shadow =
            self.slots.shadow_twins.get(&slot).copied().unwrap_or_else(|| self.stack_shadow(build, slot));
        shadow.fill(build, tag, slot.allocated_type().size());
    }

    pub(super) fn stack_shadow(&self, build: &Builder, pointer: Value) -> ShadowPlace {
        let beside = |place| build.call_named(prelude::PRIVATE_SHADOW, Type::pointer(), &[self.item, place]);
        let bits = beside(pointer);
        ShadowPlace { bits, tags: beside(bits) }
    }

    /// If `pointer` needs no guard: the address of its shadow, if there are shadows.
    pub(super) fn safe_access(&self, build: &Builder, pointer: Value) -> Option<Option<ShadowPlace>> {
        let (slot, offset) = self.slots.safe.get(&pointer)?;
        Some(self.slots.shadow_twins.get(slot).map(|twin| twin.offset(build, *offset)))
    }
}

/// Gives nothing unless all that is done with `pointer` is to access the variable, within its bounds.
fn collect_safe_pointers(
    pointer: Value,
    offset: u64,
    size: u64,
    found: &mut Vec<(Value, u64)>,
) -> Option<()> {
    found.push((pointer, offset));
    for user in pointer.users().into_iter().filter(|user| !user.has_mark(TRUSTED)) {
        let (touched, alignment) = match user.op() {
            Op::Load => (user.ty().stored_size(), user.alignment()),
            Op::Store if user.operand(0) != pointer => (user.operand(0).ty().stored_size(), user.alignment()),
            Op::Call if user.callee_name().starts_with("llvm.mem") => {
                (user.operand(2).as_integer()? as u64, 1)
            }
            Op::Gep | Op::BitCast => {
                let step = if user.op() == Op::Gep { constant_offset(user)? } else { 0 };
                collect_safe_pointers(user, offset.checked_add(step)?, size, found)?;
                continue;
            }
            _ => return None,
        };
        (offset.checked_add(touched)? <= size && offset.is_multiple_of(alignment.into())).then_some(())?;
    }
    Some(())
}

/// The bytes of a safe variable that are stored through a pointer to this offset.
fn stored_bytes(&(pointer, offset): &(Value, u64)) -> impl Iterator<Item = Range<u64>> + use<> {
    let changed = move |user: Value| match user.op() {
        _ if user.has_mark(TRUSTED) => Vec::new(),
        Op::Store => lanes::changed_bytes(user),
        Op::Call if user.operand(0) == pointer => {
            user.operand(2).as_integer().map(|size| 0..size as u64).into_iter().collect()
        }
        _ => Vec::new(),
    };
    let all = pointer.users().into_iter().filter(|user| !user.has_mark(UNWRITTEN)).flat_map(changed);
    all.map(move |bytes| offset + bytes.start..offset + bytes.end)
}

/// The bytes that a `getelementptr` adds, if its indices are constants within their arrays.
fn constant_offset(gep: Value) -> Option<u64> {
    let mut indices = gep.operands().into_iter().skip(1).map(|index| u32::try_from(index.as_integer()?).ok());
    let mut ty = gep.indexed_type();
    let mut offset = u64::from(indices.next()??) * ty.size();
    for index in indices {
        let index = index?;
        (ty, offset) = match ty.shape() {
            Shape::Array { element, length } if index < length => {
                (element, offset + u64::from(index) * element.size())
            }
            Shape::Struct => (ty.members()[index as usize], offset + ty.field_offset(index)),
            _ => return None,
        };
    }
    Some(offset)
}
