//! Calls. Between the user's functions, provenances and shadows go through the group's passing area,
//! so that the functions keep the signatures that a debugger expects.

use clgdb_kernel_abi::group::PASSING_BYTES;
use clgdb_kernel_abi::item::{CallPath, ItemHeader};
use clgdb_kernel_abi::manifest::{Action, Use};
use clgdb_kernel_abi::symbols;
use clgdb_model::finding::Checks;
use xxhash_rust::xxh3::xxh3_64;

use super::Pass;
use super::provenance::Provenance;
use super::shadow::{Shadow, ShadowPlace, tags_type};
use crate::llvm::{Builder, Op, Predicate, Type, Value};
use crate::rewrite::prelude;

/// The area starts with a word that names the callee. When a debugger makes the call, it does not.
const FIRST_PLACE: u64 = 8;

impl Pass<'_, '_> {
    pub(super) fn visit_call(&mut self, call: Value) {
        let Some(callee) = call.callee() else { return };
        let (name, build) = (callee.name(), self.module.before(call));
        match name.as_str() {
            _ if name.starts_with("llvm.mem") => self.visit_block_operation(call),
            _ if !callee.is_declaration() && !self.rewrite.opaque.contains(&name) => {
                self.call_checked(call, callee)
            }
            "printf" => self.call_printf(call),
            _ if name.starts_with(prelude::QUOTIENT) => self.mark_quotient(&build, call),
            prelude::WATCH_FLOAT => self.ignore_if_unwritten(&build, call),
            "__clgdb_slot_get" | "__clgdb_slot_set" => self.follow_through_slot(&build, call),
            "__clgdb_image_data" => _ = self.provenances.insert(call, self.provenance(call.operand(0))),
            "__clgdb_image_word" => {}
            _ if name.starts_with("__clgdb_") || symbols::is_barrier(&name) => {
                let site = self.rewrite.site(call, Action::Call);
                build.store(site, build.offset(self.item, std::mem::offset_of!(ItemHeader, site) as u64));
            }
            _ if prelude::object_index(call).is_some() => {
                let descriptor = build.call_named(prelude::DESCRIPTOR, Type::pointer(), &[call.operand(0)]);
                self.provenances.insert(call, Provenance::Described(descriptor));
            }
            _ => {
                self.lose_provenance(&self.module.after(call), call, None);
                self.derive_shadow(call);
            }
        }
    }

    /// The work-group and sub-group functions hand their values over in slots.
    fn follow_through_slot(&mut self, build: &Builder, call: Value) {
        if !self.follows_values {
            return;
        }
        let start = build.call_named("__clgdb_slot_shadow", Type::pointer(), &[self.item, call.operand(0)]);
        let place = ShadowPlace::packed(build, start, 8);
        match call.arguments()[..] {
            [_, value] => place.store(build, self.shadow(value)),
            _ => _ = self.shadows.insert(call, place.load(build, call.ty())),
        }
    }

    /// What is made from an unwritten operand is a NaN only by chance.
    fn ignore_if_unwritten(&self, build: &Builder, check: Value) {
        let watched = check.operand(0);
        if let Some(shadow) = self.shadows.get(&watched) {
            let is_written = build.compare(Predicate::Equal, shadow.bits, shadow.bits.ty().zero());
            check.set_operand(0, build.select(is_written, watched, watched.ty().zero()));
        }
    }

    fn call_checked(&mut self, call: Value, callee: Value) {
        self.send(&self.module.before(call), &call.arguments(), Some(callee));
        if call.is_used() {
            self.receive(&self.module.after(call), &[call], None);
        }
        if self.rewrite.checks != Checks::NONE && !self.rewrite.shared_builtins.contains_key(&callee.name()) {
            self.note_on_call_stack(call, callee);
        }
        if self.with_barriers.contains(&callee) {
            self.add_to_call_path(call);
        }
    }

    fn add_to_call_path(&mut self, call: Value) {
        let (build, word) = (self.module.before(call), Type::int(64));
        let field = build.offset(self.item, std::mem::offset_of!(ItemHeader, calls) as u64);
        let (outer, site) = (build.load(word, field), self.rewrite.site(call, Action::Call));
        let own = build.binary(Op::Add, build.resize(site, word), Value::i64(1));
        let shifted = build.binary(Op::Shl, outer, Value::i64(CallPath::SITE_BITS.into()));
        build.store(build.binary(Op::Or, shifted, own), field);
        self.module.after(call).store(outer, field);
    }

    pub(super) fn receive_parameters(&mut self) {
        self.receive(&self.module.after(self.item), &self.function.parameters(), Some(self.function));
    }

    pub(super) fn leave(&mut self, exit: Value) {
        // Steppable code leaves a copy of a vector in registers for gdb, which nothing may follow.
        let last = exit.block().instructions().into_iter().nth_back(1);
        let copy = last.filter(|last| last.calls_assembly() && !last.arguments().is_empty());
        let (build, result) = (self.module.before(copy.unwrap_or(exit)), exit.operands());
        self.send(&build, &result, None);
        self.end_variables(&build);
    }

    /// The offset of each value's descriptor (`true`) and shadow (`false`), as far as they fit.
    fn places(&self, values: &[Value]) -> Vec<(Value, bool, u64)> {
        let (mut places, mut next) = (Vec::new(), FIRST_PLACE);
        for value in values {
            let sizes = [
                value.ty().space().map(|_| 8),
                self.follows_values.then(|| 2 * tags_type(value.ty()).size()),
            ];
            for (size, is_descriptor) in sizes.into_iter().zip([true, false]) {
                if let Some(size) = size.filter(|size| next + size <= PASSING_BYTES as u64) {
                    places.push((*value, is_descriptor, next));
                    next += size.next_multiple_of(8);
                }
            }
        }
        places
    }

    fn token(&self, callee: Option<Value>) -> Option<Value> {
        callee
            .filter(|_| self.rewrite.variant.is_steppable())
            .map(|callee| Value::i64(xxh3_64(callee.name().as_bytes())))
    }

    fn send(&mut self, build: &Builder, values: &[Value], callee: Option<Value>) {
        let places = self.places(values);
        if places.is_empty() {
            return;
        }
        let area = build.call_named(prelude::PASSING, Type::pointer(), &[self.item]);
        if let Some(token) = self.token(callee) {
            build.store(token, area);
        }
        for (value, is_descriptor, offset) in places {
            let place = build.offset(area, offset);
            match (is_descriptor, callee) {
                (true, Some(_)) => _ = build.store(self.descriptor_of(value), place),
                (true, None) => _ = build.store(self.descriptor_of_result(build, value), place),
                (false, _) => passed_shadow(build, place, value).store(build, self.shadow(value)),
            }
        }
    }

    fn receive(&mut self, build: &Builder, values: &[Value], callee: Option<Value>) {
        let places = self.places(values);
        if places.is_empty() {
            return;
        }
        let area = build.call_named(prelude::PASSING, Type::pointer(), &[self.item]);
        let is_ours = self
            .token(callee)
            .map(|token| build.compare(Predicate::Equal, build.load(token.ty(), area), token));
        if is_ours.is_some() {
            build.store(Value::i64(0), area);
        }
        for (value, is_descriptor, offset) in places {
            let place = build.offset(area, offset);
            let or_else =
                |passed, default| is_ours.map_or(passed, |is_ours| build.select(is_ours, passed, default));
            if is_descriptor {
                let descriptor = or_else(build.load(Type::pointer(), place), self.unknown_object());
                self.provenances.insert(value, Provenance::Described(descriptor));
            } else {
                let passed = passed_shadow(build, place, value).load(build, value.ty());
                self.shadows.insert(value, passed.zip(Shadow::clean(value.ty()), or_else));
            }
        }
        for value in values {
            match self.provenances.contains_key(value) {
                true if is_ours.is_none() => {}
                has_place => self.lose_provenance(build, *value, is_ours.filter(|_| has_place)),
            }
        }
    }

    /// Hands the runtime the address and the size of each argument.
    fn call_printf(&mut self, call: Value) {
        let (arguments, build) = (call.arguments(), self.module.before(call));
        let slot = |ty: Type| self.module.at_start(call.function()).alloca(ty);
        let list = slot(Type::int(64).array(2 * arguments.len() as u32));
        for (argument, index) in arguments.iter().zip(0..).skip(1) {
            let copied = call.argument_copy(index);
            let bytes = if copied.is_some() { *argument } else { slot(argument.ty()) };
            if copied.is_none() {
                build.store(*argument, bytes);
            }
            build.store(bytes, build.offset(list, 16 * u64::from(index - 1)));
            build.store(
                Value::i64(copied.unwrap_or(argument.ty()).size()),
                build.offset(list, 16 * u64::from(index - 1) + 8),
            );
        }
        arguments.iter().for_each(|argument| self.require_written(&build, call, *argument, Use::Print));
        let format = build.pointer_cast(arguments[0], Type::pointer());
        let count = Value::i64(arguments.len() as u64 - 1);
        call.replace_uses_with(build.call_named("__clgdb_printf", Type::int(32), &[format, list, count]));
        call.erase();
    }
}

fn passed_shadow(build: &Builder, place: Value, value: Value) -> ShadowPlace {
    ShadowPlace::packed(build, place, tags_type(value.ty()).size())
}
