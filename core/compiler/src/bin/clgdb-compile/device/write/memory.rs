//! Loads, stores and copies. A refused read gives zeros.

use clgdb_kernel_abi::manifest::Operation;

use super::Writer;
use super::pointers::Pointer;
use super::types::{divisor, qualifier};
use crate::device::analysis::accesses::Access;
use crate::llvm::api::LLVMGetOrdering;
use crate::llvm::{Attributes, Type, Value};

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
        let guard = self.guard(access, &target);
        self.guarded(instruction, guard, &operation);
    }

    /// The bytes of an access as one struct.
    fn block(&mut self, access: &Access, alignment: u64) -> (Option<String>, String) {
        let (target, ty) = (self.target(access), self.block_type(access.facts.size, alignment));
        (self.guard(access, &target), place(access, &target, &ty))
    }

    /// An expression for the struct that an access reads. It may be a copy.
    pub(super) fn read_block(&mut self, access: &Access, alignment: u64, needs_copy: bool) -> String {
        let (guard, source) = self.block(access, alignment);
        if guard.is_none() && !needs_copy {
            return source;
        }
        let (ty, copy) = (self.block_type(access.facts.size, alignment), self.new_name("copy"));
        self.declare(&ty, &copy);
        self.line_if(guard.as_deref(), &format!("{copy} = {source};"));
        if guard.is_some() {
            self.line(format!("else {copy} = ({ty}){{0}};"));
        }
        copy
    }

    /// `memcpy`, `memmove` or `memset`, as clang makes them for structs and arrays.
    pub(super) fn block_operation(&mut self, call: Value, accesses: &[Access]) {
        let given = |access: &Access| Attributes::of_parameter(call, access.operand).alignment().unwrap_or(1);
        let alignment = accesses.iter().map(given).min().unwrap_or(1);
        let (write, content) = match accesses {
            [read, write] => {
                (write, self.read_block(read, alignment, call.callee_name().contains("memmove")))
            }
            [write] if call.operand(1).is_zero() => {
                (write, format!("({}){{0}}", self.block_type(write.facts.size, alignment)))
            }
            [write] => return self.fill(write, call.operand(1)),
            _ => return,
        };
        let (guard, target) = self.block(write, alignment);
        self.line_if(guard.as_deref(), &format!("{target} = {content};"));
    }

    fn fill(&mut self, write: &Access, byte: Value) {
        let (target, byte, size) = (self.target(write), self.text(byte), write.facts.size);
        let guard = self.guard(write, &target);
        self.line_if(
            guard.as_deref(),
            &format!("for (ulong at = 0; at < {size}; at++) {}[at] = {byte};", target.address()),
        );
    }

    /// The work-items of the group share the elements, so that each element is checked. Waiting is then a barrier.
    pub(super) fn asynchronous_copy(&mut self, call: Value, read: &Access, write: &Access) {
        let (size, count) = (read.facts.size, self.text(call.operand(2)));
        let stride = if call.arguments().len() == 5 { self.text(call.operand(3)) } else { "1".into() };
        let [(may_read, from), (may_write, to)] = [read, write].map(|side| {
            let is_strided = side.pointer().space() == Some(clgdb_kernel_abi::manifest::Space::Global);
            let step = format!("(long)(at * {} * {size})", if is_strided { &stride } else { "1" });
            let (target, ty) = (self.target(side).moved(&step), self.block_type(size, divisor(size, 16)));
            (self.guard(side, &target), place(side, &target, &ty))
        });
        let head =
            format!("for (size_t at = CLGDB_LOCAL_INDEX; at < (size_t){count}; at += CLGDB_GROUP_SIZE)");
        let ty = self.block_type(size, divisor(size, 16));
        self.nested(&head, |writer| {
            writer.line(format!("{ty} element = {{0}};"));
            writer.line_if(may_read.as_deref(), &format!("element = {from};"));
            writer.line_if(may_write.as_deref(), &format!("{to} = element;"));
        });
        self.assign(call, "0");
    }
}
