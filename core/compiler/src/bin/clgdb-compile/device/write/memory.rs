//! Loads, stores and copies. A refused read gives zeros.

use clgdb_kernel_abi::manifest::{Operation, Space};

use super::Writer;
use super::pointers::Pointer;
use super::types::{divisor, qualifier};
use crate::accesses::Access;
use crate::llvm::api::LLVMGetOrdering;
use crate::llvm::{Attributes, Op, Type, Value};

/// The bytes of a struct or an array.
struct Block {
    address: String,
    space: Option<Space>,
    size: u64,
    /// A power of two that divides the address and the size.
    unit: u64,
}

impl Block {
    fn is_private(&self) -> bool {
        self.space == Some(Space::Private)
    }
}

/// `target` as an lvalue of the type `ty`.
fn place(access: &Access, target: &Pointer, ty: &str) -> String {
    format!("*({} {ty} *){}", qualifier(access.pointer().space()), target.address())
}

/// Whether a vector has to be moved lane by lane, since the language's own types would touch more.
fn is_odd(ty: Type) -> bool {
    ty.lanes().is_some_and(|lanes| !lanes.is_power_of_two())
}

impl Writer<'_> {
    /// The lvalues of a load or a store: one, or one for each lane.
    fn places(&mut self, access: &Access, target: &Pointer, ty: Type) -> Vec<String> {
        if LLVMGetOrdering(access.instruction) != 0 {
            self.give_up("it uses the compiler's own atomics");
        }
        let (part, count) = if is_odd(ty) { (ty.lane(), ty.lanes().unwrap_or(1)) } else { (ty, 1) };
        let volatile = if access.instruction.is_volatile() { "volatile " } else { "" };
        let name = format!("{volatile}{}", self.access_type(part, access.facts.alignment));
        (0..count.into())
            .map(|at: u64| place(access, &target.moved(&(at * part.size()).to_string()), &name))
            .collect()
    }

    pub(super) fn load_or_store(&mut self, access: &Access) {
        let (instruction, target) = (access.instruction, self.target(access));
        let operation = if access.facts.operation == Operation::Read {
            match &self.places(access, &target, instruction.ty())[..] {
                [whole] => whole.clone(),
                lanes => self.vector(instruction.ty(), lanes.to_vec()),
            }
        } else {
            let value = instruction.operand(0);
            if self.analysis.pointers.is_handle(value) {
                self.give_up("it keeps an image or a sampler in memory");
            }
            let places = self.places(access, &target, value.ty());
            let store = |(place, lane)| {
                format!(
                    "{place} = {}",
                    if is_odd(value.ty()) { self.lane(value, lane) } else { self.text(value) }
                )
            };
            places.into_iter().zip(0..).map(store).collect::<Vec<_>>().join(", ")
        };
        match self.guard(access, &target) {
            Some(guard)
                if instruction.op() == Op::Load
                    && self.doubts(access).may_be_outside
                    && self.may_run_away(instruction) =>
            {
                self.guarded_search(instruction, &guard, &operation)
            }
            guard => self.guarded(instruction, guard, &operation),
        }
    }

    /// Writes a loop that stores `content` to each unit of a block. `content` may use the index `at`.
    fn each_unit(&mut self, to: &Block, content: &str) {
        const MOST_UNROLLED: u64 = 64;
        let count = to.size / to.unit;
        if count <= MOST_UNROLLED {
            self.line("#pragma unroll");
        }
        let target = self.unit_of(to);
        self.has_unit_loops = true;
        self.line(format!("for (int at = 0; at < {count}; at++) {target} = {content};"));
    }

    fn unit_of(&mut self, block: &Block) -> String {
        format!("(({} {} *){})[at]", qualifier(block.space), self.unit_type(block.unit), block.address)
    }

    fn whole(&mut self, block: &Block) -> String {
        format!(
            "*({} {} *){}",
            qualifier(block.space),
            self.block_type(block.size, block.unit),
            block.address
        )
    }

    /// Mesa crashes on some copies of structs between address spaces.
    fn copy(&mut self, to: &Block, from: &Block) {
        if to.is_private() && from.is_private() {
            let (to, from) = (self.whole(to), self.whole(from));
            return self.line(format!("{to} = {from};"));
        }
        let content = self.unit_of(from);
        self.each_unit(to, &content);
    }

    fn block(&mut self, access: &Access, alignment: u64) -> (Option<String>, Block) {
        let (target, size) = (self.target(access), access.facts.size);
        self.twin.moves_computed_blocks |=
            access.pointer().space() == Some(Space::Private) && !is_fixed(access.pointer());
        let block = Block {
            address: target.address(),
            space: access.pointer().space(),
            size,
            unit: divisor(size, alignment.min(128)),
        };
        (self.guard(access, &target), block)
    }

    fn when(&mut self, guard: Option<&str>, write: impl FnOnce(&mut Self)) {
        match guard {
            Some(guard) => self.nested(&format!("if ({guard})"), write),
            None => write(self),
        }
    }

    /// The block that an access reads, or a private copy of it.
    fn read_block(&mut self, access: &Access, alignment: u64, needs_copy: bool) -> Block {
        let (guard, source) = self.block(access, alignment);
        if guard.is_none() && !needs_copy {
            return source;
        }
        let (ty, name) = (self.block_type(source.size, source.unit), self.new_name("copy"));
        self.declare(&ty, &name);
        let copy = Block { address: format!("&{name}"), space: Some(Space::Private), ..source };
        self.when(guard.as_deref(), |writer| writer.copy(&copy, &source));
        if guard.is_some() {
            self.nested("else", |writer| writer.each_unit(&copy, "0"));
        }
        copy
    }

    /// An expression for a struct that is passed by value.
    pub(super) fn struct_argument(&mut self, access: &Access, alignment: u64) -> String {
        let block = self.read_block(access, alignment, access.pointer().space() != Some(Space::Private));
        self.whole(&block)
    }

    /// `memcpy`, `memmove` or `memset`, as clang makes them for structs and arrays.
    pub(super) fn block_operation(&mut self, call: Value, accesses: &[Access]) {
        let given = |access: &Access| Attributes::of_parameter(call, access.operand).alignment().unwrap_or(1);
        let alignment = accesses.iter().map(given).min().unwrap_or(1);
        match accesses {
            [read, write] => {
                let is_hashed = self.is_recorded(write) && read.pointer().space() != Some(Space::Private);
                let source =
                    self.read_block(read, alignment, is_hashed || call.callee_name().contains("memmove"));
                self.body.written_block = Some(source.address.clone());
                let (guard, target) = self.block(write, alignment);
                self.body.written_block = None;
                self.when(guard.as_deref(), |writer| writer.copy(&target, &source));
            }
            [write] => {
                let is_zero = call.operand(1).is_zero();
                let byte = if is_zero { "0".into() } else { self.text(call.operand(1)) };
                let (guard, target) = self.block(write, if is_zero { alignment } else { 1 });
                self.when(guard.as_deref(), |writer| match is_zero && target.is_private() {
                    true => {
                        let (whole, ty) =
                            (writer.whole(&target), writer.block_type(target.size, target.unit));
                        writer.line(format!("{whole} = ({ty}){{0}};"));
                    }
                    false => writer.each_unit(&target, &byte),
                });
            }
            _ => {}
        }
    }

    /// The work-items of the group share the elements, so that each element is checked. Waiting is then a barrier.
    pub(super) fn asynchronous_copy(&mut self, call: Value, read: &Access, write: &Access) {
        let (size, count) = (read.facts.size, self.text(call.operand(2)));
        let stride = if call.arguments().len() == 5 { self.text(call.operand(3)) } else { "1".into() };
        let [(may_read, from), (may_write, to)] = [read, write].map(|side| {
            let is_strided = side.pointer().space() == Some(Space::Global);
            let step = format!("(long)(at * {} * {size})", if is_strided { &stride } else { "1" });
            let (target, ty) = (self.target(side).moved(&step), self.unit_type(size));
            (self.guard(side, &target), place(side, &target, &ty))
        });
        let head =
            format!("for (size_t at = CLGDB_LOCAL_INDEX; at < (size_t){count}; at += CLGDB_GROUP_SIZE)");
        let ty = self.unit_type(size);
        self.nested(&head, |writer| {
            writer.line(format!("{ty} element = 0;"));
            writer.line_if(may_read.as_deref(), &format!("element = {from};"));
            writer.line_if(may_write.as_deref(), &format!("{to} = element;"));
        });
        self.assign(call, "0");
    }
}

/// Whether a pointer is a constant distance into a variable or a parameter.
fn is_fixed(pointer: Value) -> bool {
    match pointer.op() {
        Op::Gep => {
            pointer.operands()[1..].iter().all(|index| index.is_constant()) && is_fixed(pointer.operand(0))
        }
        op => op == Op::Alloca || is_own_copy(pointer),
    }
}

fn is_own_copy(parameter: Value) -> bool {
    parameter.parameter_of().is_some_and(|function| {
        function
            .parameters()
            .into_iter()
            .zip(0..)
            .any(|(own, at)| own == parameter && function.parameter_copy(at).is_some())
    })
}
