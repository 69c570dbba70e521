//! Guards each access to memory, and follows unwritten values through a function.
//!
//! Each pointer travels with its provenance, the object that it was computed from. With the check for
//! uninitialised values or for division by zero on, each value also travels with a shadow of the same shape.

mod access;
mod addresses;
mod bit_rules;
mod call_stack;
mod calls;
mod idioms;
mod overflow;
mod propagation;
mod provenance;
mod shadow;
mod slots;

use clgdb_kernel_abi::manifest::Use;
use clgdb_kernel_abi::symbols;
use clgdb_model::finding::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rewrite, prelude, reach, waits};
use crate::llvm::{Module, Op, Shape, Type, Value};
use crate::marks::{TRUSTED, UNWRITTEN};
use idioms::Idioms;
use provenance::Provenance;
use shadow::Shadow;

pub use provenance::{inner_array_steps, mark_first_members, mark_member_arrays};

impl Rewrite<'_> {
    pub(super) fn instrument(&mut self) {
        self.manifest.follows_values |= self.checks.has(Kind::Uninitialized);
        self.manifest.local_grain = clgdb_kernel_abi::object::WIDEST_ALIGNMENT.ilog2();
        let constants = self.describe_constants();
        let mut meetings = self.module.functions();
        meetings.retain(|it| self.checks.has(Kind::BarrierDivergence) && symbols::is_meeting(&it.name()));
        let with_barriers = reach::callers(meetings);
        let functions = self.checked_functions();
        let heights = call_stack::heights(&functions);
        let idioms = if self.manifest.follows_values { Idioms::find(&functions) } else { Idioms::default() };
        for function in functions {
            // They would end a variable's life while its descriptor still stands.
            let markers = function
                .instructions()
                .into_iter()
                .filter(|call| call.callee_name().starts_with("llvm.lifetime"));
            markers.for_each(Value::erase);
            let code: Vec<_> =
                function.reachable_blocks().into_iter().flat_map(|block| block.instructions()).collect();
            let is_large = self.manifest.follows_values && propagation::is_large(&code);
            if is_large {
                // The vectoriser would search the chains of values, bits and tags for pairs, in vain.
                function.add_attribute("noimplicitfloat");
            }
            let mut pass = Pass {
                module: self.module,
                item: self.module.at_start(function).call_named(prelude::ITEM, Type::pointer(), &[]),
                follows_values: self.manifest.follows_values,
                is_large,
                has_compare_exchange: waits::has_compare_exchange(function),
                rewrite: self,
                constants: &constants,
                with_barriers: &with_barriers,
                heights: &heights,
                idioms: &idioms,
                function,
                slots: slots::Slots::default(),
                address_carriers: addresses::carriers(&code),
                provenances: FxHashMap::default(),
                descriptors: FxHashMap::default(),
                shadows: FxHashMap::default(),
                scratch: FxHashMap::default(),
            };
            pass.run(&code);
        }
        self.remove_quotient_markers();
    }
}

/// The work on one function.
struct Pass<'a, 'v> {
    rewrite: &'a mut Rewrite<'v>,
    module: Module,
    /// The descriptor of each constant. That of the null pointer stands for any unknown object.
    constants: &'a FxHashMap<Value, Value>,
    /// The functions whose calls the check for divergence must know of.
    with_barriers: &'a FxHashSet<Value>,
    heights: &'a FxHashMap<Value, usize>,
    idioms: &'a Idioms,
    function: Value,
    /// The runtime's `Item`.
    item: Value,
    follows_values: bool,
    is_large: bool,
    has_compare_exchange: bool,
    slots: slots::Slots,
    /// The integers that travel with a provenance too.
    address_carriers: FxHashSet<Value>,
    provenances: FxHashMap<Value, Provenance>,
    /// Of the private variables that need one.
    descriptors: FxHashMap<Value, Value>,
    /// A value that is missing here is clean.
    shadows: FxHashMap<Value, Shadow>,
    scratch: FxHashMap<(Type, bool), Value>,
}

impl Pass<'_, '_> {
    fn run(&mut self, code: &[Value]) {
        code.iter()
            .filter(|slot| slot.op() == Op::Alloca && !slot.has_mark(TRUSTED))
            .for_each(|slot| self.prepare_slot(*slot));
        self.receive_parameters();
        let phis: Vec<_> = code.iter().copied().filter(|phi| phi.op() == Op::Phi).collect();
        phis.iter().for_each(|phi| self.open_phi(*phi));
        for instruction in code.iter().filter(|instruction| !instruction.has_mark(TRUSTED)) {
            self.visit(*instruction);
        }
        phis.iter().for_each(|phi| self.close_phi(*phi));
        // Only now is it known which variables have descriptors.
        code.iter().filter(|exit| exit.op() == Op::Return).for_each(|exit| self.leave(*exit));
    }

    fn visit(&mut self, instruction: Value) {
        match instruction.op() {
            Op::Alloca | Op::Phi | Op::Return => {}
            Op::Call if instruction.has_mark(UNWRITTEN) => self.declare_unwritten(instruction),
            Op::Call => self.visit_call(instruction),
            Op::Load => self.visit_load(instruction),
            Op::Store => self.visit_store(instruction),
            Op::AtomicUpdate | Op::CompareExchange => self.visit_atomic(instruction),
            _ if instruction == instruction.block().terminator() => {
                let is_integer = |operand: &Value| matches!(operand.ty().shape(), Shape::Integer { .. });
                if let Some(condition) = instruction.operands().into_iter().find(is_integer) {
                    self.require_written(
                        &self.module.before(instruction),
                        instruction,
                        condition,
                        Use::Branch,
                    );
                }
            }
            _ => {
                self.derive_provenance(instruction);
                self.derive_shadow(instruction);
                self.watch_overflow(instruction);
            }
        }
    }

    fn open_phi(&mut self, phi: Value) {
        let build = self.module.before(phi);
        if phi.ty().space().is_some() {
            self.provenances.insert(phi, Provenance::Described(build.phi(Type::pointer())));
        }
        if self.follows_values {
            self.shadows.insert(phi, Shadow::clean(phi.ty()).map(|part| build.phi(part.ty())));
        }
    }

    fn close_phi(&mut self, phi: Value) {
        for (value, from) in phi.incoming() {
            if let Some(Provenance::Described(descriptors)) = self.provenances.get(&phi).copied() {
                descriptors.add_incoming(self.descriptor_of(value), from);
            }
            if let Some(shadows) = self.shadows.get(&phi) {
                shadows.bits.add_incoming(self.shadow(value).bits, from);
                shadows.tags.add_incoming(self.shadow(value).tags, from);
            }
        }
    }

    /// Room for a value, or for shadows, that the runtime reads during the next call.
    fn scratch(&mut self, ty: Type, is_shadow: bool) -> Value {
        let make = || self.module.at_start(self.function).alloca(ty);
        *self.scratch.entry((ty, is_shadow)).or_insert_with(make)
    }
}
