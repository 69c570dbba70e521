//! LLVM's values (functions, instructions, constants) and basic blocks.

use std::iter::successors;

use clgdb_kernel_abi::manifest::Space;
use clgdb_model::finding::Location;
use clgdb_model::os_text;
use rustc_hash::FxHashSet;
use strum::FromRepr;

use super::api::*;
use super::{Attributes, Type, context, copied, message};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(Handle);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(Handle);

/// The opcodes that the rewriter tells apart, by their numbers in the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u32)]
#[rustfmt::skip]
pub enum Op {
    /// Not an instruction, or none of these.
    Other = 0,
    Return = 1, Switch = 3, Unreachable = 7,
    Add = 8, FAdd, Sub, FSub, Mul, FMul, UDiv, SDiv, FDiv, URem, SRem, FRem, Shl, LShr, AShr, And, Or, Xor,
    Alloca, Load, Store, Gep,
    Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, BitCast,
    ICmp, FCmp, Phi, Call, Select,
    ExtractElement = 50, InsertElement, Shuffle, ExtractValue, InsertValue, Fence, CompareExchange, AtomicUpdate,
    SpaceCast = 60, FNeg = 66, Freeze = 68,
}

impl Op {
    pub fn is_binary(self) -> bool {
        (Op::Add as u32..=Op::Xor as u32).contains(&(self as u32))
    }

    pub fn is_cast(self) -> bool {
        (Op::Trunc as u32..=Op::BitCast as u32).contains(&(self as u32)) || self == Op::SpaceCast
    }
}

#[derive(Clone, Copy)]
pub enum Linkage {
    External = 0,
    Weak = 6,
    Internal = 8,
}

fn string_in(metadata: Value) -> String {
    let mut size = 0;
    copied(LLVMGetMDString(metadata, &mut size), size as usize)
}

fn metadata_kind(name: &str) -> u32 {
    LLVMGetMDKindIDInContext(context(), name.as_ptr(), name.len() as u32)
}

/// Any value.
impl Value {
    pub fn i32(value: u32) -> Value {
        Type::int(32).constant(value.into())
    }

    pub fn i64(value: u64) -> Value {
        Type::int(64).constant(value)
    }

    pub fn vector(lanes: &[Value]) -> Value {
        LLVMConstVector(lanes.as_ptr(), lanes.len() as u32)
    }

    /// A constant array of 64-bit words: integers, and the addresses of globals.
    pub fn words(values: &[Value]) -> Value {
        let word = Type::int(64);
        let as_word =
            |value: &Value| if value.ty() == word { *value } else { LLVMConstPtrToInt(*value, word) };
        LLVMConstArray(word, values.iter().map(as_word).collect::<Vec<_>>().as_ptr(), values.len() as u32)
    }

    pub fn present(self) -> Option<Value> {
        (!self.0.is_null()).then_some(self)
    }

    pub fn ty(self) -> Type {
        LLVMTypeOf(self)
    }

    pub fn name(self) -> String {
        let mut size = 0;
        copied(LLVMGetValueName2(self, &mut size), size)
    }

    pub fn rename(self, name: &str) {
        LLVMSetValueName2(self, name.as_ptr(), name.len());
    }

    /// The opcode of an instruction or of a constant expression.
    pub fn op(self) -> Op {
        let number = match () {
            () if self.is_instruction() => LLVMGetInstructionOpcode(self),
            () if self.is_constant_expression() => LLVMGetConstOpcode(self),
            () => 0,
        };
        Op::from_repr(number).unwrap_or(Op::Other)
    }

    pub fn is_instruction(self) -> bool {
        LLVMIsAInstruction(self).present().is_some()
    }

    pub fn is_constant(self) -> bool {
        LLVMIsAConstant(self).present().is_some()
    }

    /// The function, if this is one of its parameters.
    pub fn parameter_of(self) -> Option<Value> {
        LLVMIsAArgument(self).present().map(LLVMGetParamParent)
    }

    pub fn is_constant_expression(self) -> bool {
        LLVMIsAConstantExpr(self).present().is_some()
    }

    /// Whether it is a constant vector that has its lanes as operands, which plain numbers do not.
    pub fn is_constant_vector(self) -> bool {
        LLVMIsAConstantVector(self).present().is_some()
    }

    pub fn is_poison(self) -> bool {
        LLVMIsPoison(self) != 0
    }

    /// Whether it is `undef` or poison.
    pub fn is_undefined(self) -> bool {
        LLVMIsUndef(self) != 0
    }

    /// A lane, an element or a field of a constant. That of an array or a struct must be neither zero nor undefined.
    pub fn constant_part(self, index: u32) -> Value {
        match () {
            () if self.ty().lanes().is_some() => LLVMConstExtractElement(self, Value::i32(index)),
            () if LLVMIsAConstantDataSequential(self).present().is_some() => {
                LLVMGetAggregateElement(self, index)
            }
            () => self.operand(index),
        }
    }

    /// The bits of a constant scalar, with the sign extended.
    pub fn constant_bits(self) -> Option<i64> {
        LLVMConstBitCast(self, Type::int(self.ty().lane_bits())).as_integer()
    }

    /// As the IR's text has it. For an instruction, this takes as long as printing its function.
    pub fn text(self) -> String {
        message(LLVMPrintValueToString(self))
    }

    /// The address space that a pointer points into.
    pub fn space(self) -> Option<Space> {
        Space::from_repr(self.ty().space()?)
    }

    pub fn is_global_variable(self) -> bool {
        LLVMIsAGlobalVariable(self).present().is_some()
    }

    pub fn is_zero(self) -> bool {
        LLVMIsNull(self) != 0
    }

    pub fn as_integer(self) -> Option<i64> {
        let is_small = || self.ty().lanes().is_none() && self.ty().size() <= 8;
        LLVMIsAConstantInt(self).present().filter(|_| is_small()).map(LLVMConstIntGetSExtValue)
    }

    pub fn operand(self, index: u32) -> Value {
        LLVMGetOperand(self, index)
    }

    pub fn operands(self) -> Vec<Value> {
        (0..LLVMGetNumOperands(self) as u32).map(|index| self.operand(index)).collect()
    }

    pub fn set_operand(self, index: u32, value: Value) {
        LLVMSetOperand(self, index, value);
    }

    /// One for each use.
    pub fn users(self) -> Vec<Value> {
        let present = |place: Handle| (!place.is_null()).then_some(place);
        successors(present(LLVMGetFirstUse(self)), |last| present(LLVMGetNextUse(*last)))
            .map(LLVMGetUser)
            .collect()
    }

    pub fn is_used(self) -> bool {
        !LLVMGetFirstUse(self).is_null()
    }

    pub fn replace_uses_with(self, new: Value) {
        LLVMReplaceAllUsesWith(self, new);
    }

    pub fn alignment(self) -> u32 {
        LLVMGetAlignment(self)
    }

    pub fn aligned(self, bytes: u32) -> Value {
        LLVMSetAlignment(self, bytes);
        self
    }

    /// The string that an instruction or a global carries as metadata of this kind.
    pub fn note(self, kind: &str) -> Option<String> {
        let node = match self.is_instruction() {
            true => LLVMGetMetadata(self, metadata_kind(kind)).present()?,
            false => LLVMMetadataAsValue(context(), self.global_metadata(kind)?),
        };
        Some(string_in(node.operand(0)))
    }

    pub fn set_note(self, kind: &str, text: &str) {
        let node =
            LLVMMDNodeInContext2(context(), &LLVMMDStringInContext2(context(), text.as_ptr(), text.len()), 1);
        match self.is_instruction() {
            true => LLVMSetMetadata(self, metadata_kind(kind), LLVMMetadataAsValue(context(), node)),
            false => LLVMGlobalSetMetadata(self, metadata_kind(kind), node),
        }
    }

    /// Gives a function or a call the C calling convention, if it has one of SPIR's.
    pub fn drop_spir_convention(self) {
        const SPIR: [u32; 2] = [75, 76];
        match self.is_instruction() {
            true if SPIR.contains(&LLVMGetInstructionCallConv(self)) => LLVMSetInstructionCallConv(self, 0),
            false if SPIR.contains(&LLVMGetFunctionCallConv(self)) => LLVMSetFunctionCallConv(self, 0),
            _ => {}
        }
    }

    pub fn copy_note(self, kind: &str, from: Value) {
        LLVMSetMetadata(self, metadata_kind(kind), LLVMGetMetadata(from, metadata_kind(kind)));
    }

    /// The place in the source of an instruction or a function.
    pub fn location(self) -> Option<Location> {
        let line = Some(LLVMGetDebugLocLine(self)).filter(|line| *line != 0)?;
        let (mut name_size, mut folder_size) = (0, 0);
        let name = copied(LLVMGetDebugLocFilename(self, &mut name_size), name_size as usize);
        let folder = copied(LLVMGetDebugLocDirectory(self, &mut folder_size), folder_size as usize);
        let column = self.is_instruction().then(|| LLVMGetDebugLocColumn(self)).filter(|column| *column != 0);
        Some(Location { file: os_text::decode(&folder).join(os_text::decode(&name)), line, column })
    }
}

/// Instructions.
impl Value {
    pub fn block(self) -> Block {
        LLVMGetInstructionParent(self)
    }

    pub fn function(self) -> Value {
        LLVMGetBasicBlockParent(self.block())
    }

    pub fn next(self) -> Option<Value> {
        LLVMGetNextInstruction(self).present()
    }

    pub fn erase(self) {
        LLVMInstructionEraseFromParent(self);
    }

    pub fn remove_place(self) {
        LLVMInstructionSetDebugLoc(self, std::ptr::null_mut());
    }

    pub fn copy_place(self, from: Value) {
        LLVMInstructionSetDebugLoc(self, LLVMInstructionGetDebugLoc(from));
    }

    pub fn has_mark(self, kind: &str) -> bool {
        LLVMGetMetadata(self, metadata_kind(kind)).present().is_some()
    }

    /// Attaches empty metadata. A constant, which the builder may have made instead, is left alone.
    pub fn marked(self, kind: &str) -> Value {
        if self.is_instruction() {
            let node = LLVMMetadataAsValue(context(), LLVMMDNodeInContext2(context(), std::ptr::null(), 0));
            LLVMSetMetadata(self, metadata_kind(kind), node);
        }
        self
    }

    fn called(self) -> Option<Value> {
        (self.op() == Op::Call).then(|| self.operand(LLVMGetNumOperands(self) as u32 - 1))
    }

    /// The function that this instruction calls directly.
    pub fn callee(self) -> Option<Value> {
        LLVMIsAFunction(self.called()?).present()
    }

    pub fn callee_name(self) -> String {
        self.callee().map(Value::name).unwrap_or_default()
    }

    /// The inline assembly that this instruction runs.
    pub fn assembly(self) -> Option<Value> {
        LLVMIsAInlineAsm(self.called()?).present()
    }

    pub fn calls_assembly(self) -> bool {
        self.assembly().is_some()
    }

    /// The hints on the branch that closes a loop, such as `llvm.loop.unroll.count` with its number.
    pub fn loop_hints(self) -> Vec<(String, Option<i64>)> {
        let hint = |node: Value| {
            let parts = node.operands();
            Some((
                string_in(parts.first()?.present()?),
                parts.get(1).and_then(|it| it.present()?.as_integer()),
            ))
        };
        let nodes = LLVMGetMetadata(self, metadata_kind("llvm.loop")).present().map(Value::operands);
        nodes.into_iter().flatten().filter_map(hint).collect()
    }

    pub fn arguments(self) -> Vec<Value> {
        let mut operands = self.operands();
        operands.pop();
        operands
    }

    /// The type of an argument that a call passes as a copy in memory.
    pub fn argument_copy(self, index: u32) -> Option<Type> {
        Attributes::of_parameter(self, index).copied_type()
    }

    pub fn remove_argument_attribute(self, index: u32, name: &str) {
        Attributes::of_parameter(self, index).remove(name);
    }

    pub fn allocated_type(self) -> Type {
        LLVMGetAllocatedType(self)
    }

    /// The type that a `getelementptr` counts in.
    pub fn indexed_type(self) -> Type {
        LLVMGetGEPSourceElementType(self)
    }

    pub fn is_volatile(self) -> bool {
        LLVMGetVolatile(self) != 0
    }

    /// The source of each lane of a shuffle, unless it is undefined.
    pub fn shuffle_mask(self) -> Vec<Option<u32>> {
        (0..self.ty().lanes().unwrap_or(0)).map(|lane| LLVMGetMaskValue(self, lane).try_into().ok()).collect()
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    pub fn member_path(self) -> Vec<u32> {
        // SAFETY: LLVM gave this pointer with this count, which is at least 1.
        unsafe { std::slice::from_raw_parts(LLVMGetIndices(self), LLVMGetNumIndices(self) as usize) }.to_vec()
    }

    pub fn incoming(self) -> Vec<(Value, Block)> {
        self.operands()
            .into_iter()
            .zip(0..)
            .map(|(value, at)| (value, LLVMGetIncomingBlock(self, at)))
            .collect()
    }

    /// The value that takes a `switch` to a successor other than the first. Before LLVM 22 it is an operand.
    pub fn case_value(self, successor: u32) -> Value {
        match LLVMGetNumOperands(self) as u32 == 2 * LLVMGetNumSuccessors(self) {
            true => self.operand(2 * successor),
            false => LLVMGetSwitchCaseValue(self, successor),
        }
    }

    pub fn add_incoming(self, value: Value, from: Block) {
        LLVMAddIncoming(self, &value, &from, 1);
    }
}

/// Functions and global variables.
impl Value {
    pub fn is_declaration(self) -> bool {
        LLVMIsDeclaration(self) != 0
    }

    pub fn is_exported(self) -> bool {
        LLVMGetLinkage(self) == Linkage::External as i32
    }

    pub fn is_internal(self) -> bool {
        const PRIVATE: i32 = 9;
        [Linkage::Internal as i32, PRIVATE].contains(&LLVMGetLinkage(self))
    }

    pub fn is_read_only(self) -> bool {
        LLVMIsGlobalConstant(self) != 0
    }

    pub fn cast_to_space_of(self, other: Value) -> Value {
        LLVMConstAddrSpaceCast(self, other.ty())
    }

    pub fn delete_global(self) {
        LLVMDeleteGlobal(self);
    }

    pub fn delete_function(self) {
        LLVMDeleteFunction(self);
    }

    pub fn set_linkage(self, linkage: Linkage) {
        LLVMSetLinkage(self, linkage as i32);
    }

    /// The type of what a global holds.
    pub fn content_type(self) -> Type {
        LLVMGlobalGetValueType(self)
    }

    pub fn initializer(self) -> Option<Value> {
        LLVMGetInitializer(self).present()
    }

    pub fn result_type(self) -> Type {
        LLVMGetReturnType(self.content_type())
    }

    pub fn is_intrinsic(self) -> bool {
        self.name().starts_with("llvm.")
    }

    pub fn is_kernel(self) -> bool {
        self.has_global_metadata("kernel_arg_addr_space")
    }

    pub fn has_global_metadata(self, kind: &str) -> bool {
        self.global_metadata(kind).is_some()
    }

    pub fn remove_global_metadata(self, kind: &str) {
        LLVMGlobalEraseMetadata(self, metadata_kind(kind));
    }

    pub fn metadata_list(self, kind: &str) -> Vec<Value> {
        self.global_metadata(kind)
            .map(|list| LLVMMetadataAsValue(context(), list).operands())
            .unwrap_or_default()
    }

    /// The strings that a function lists as metadata of this kind.
    pub fn strings(self, kind: &str) -> Vec<String> {
        self.metadata_list(kind).into_iter().map(string_in).collect()
    }

    /// The integers that a function lists as metadata of this kind.
    pub fn numbers(self, kind: &str) -> Vec<u64> {
        self.metadata_list(kind).into_iter().filter_map(|item| item.as_integer()?.try_into().ok()).collect()
    }

    pub fn global_metadata(self, kind: &str) -> Option<Handle> {
        let mut count = 0;
        let entries = LLVMGlobalCopyAllMetadata(self, &mut count);
        let at = (0..count as u32)
            .find(|at| LLVMValueMetadataEntriesGetKind(entries, *at) == metadata_kind(kind))?;
        Some(LLVMValueMetadataEntriesGetMetadata(entries, at))
    }

    pub fn copy_global_metadata(self, kind: &str, from: Value) {
        if let Some(metadata) = from.global_metadata(kind) {
            LLVMGlobalSetMetadata(self, metadata_kind(kind), metadata);
        }
    }

    pub fn parameters(self) -> Vec<Value> {
        (0..LLVMCountParams(self)).map(|index| LLVMGetParam(self, index)).collect()
    }

    /// The type of a parameter that arrives as a copy in memory.
    pub fn parameter_copy(self, index: u32) -> Option<Type> {
        Attributes::of_parameter(self, index).copied_type()
    }

    pub fn remove_parameter_attribute(self, index: u32, name: &str) {
        Attributes::of_parameter(self, index).remove(name);
    }

    pub fn add_attribute(self, name: &str) {
        Attributes::of_function(self).add(name);
    }

    pub fn append_block(self) -> Block {
        LLVMAppendBasicBlockInContext(context(), self, c"".as_ptr())
    }

    pub fn entry_block(self) -> Block {
        LLVMGetFirstBasicBlock(self)
    }

    pub fn blocks(self) -> Vec<Block> {
        successors(self.entry_block().present(), |last| LLVMGetNextBasicBlock(*last).present()).collect()
    }

    /// The blocks that can run, each after those that dominate it.
    pub fn reachable_blocks(self) -> Vec<Block> {
        let (mut order, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![self.entry_block()]);
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                order.push(block);
                pending.extend(block.successors().into_iter().rev());
            }
        }
        order
    }

    pub fn instructions(self) -> Vec<Value> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }
}

impl Block {
    fn present(self) -> Option<Block> {
        (!self.0.is_null()).then_some(self)
    }

    pub fn erase(self) {
        LLVMDeleteBasicBlock(self);
    }

    pub fn move_before(self, next: Block) {
        LLVMMoveBasicBlockBefore(self, next);
    }

    pub fn first(self) -> Value {
        LLVMGetFirstInstruction(self)
    }

    pub fn terminator(self) -> Value {
        LLVMGetBasicBlockTerminator(self)
    }

    pub fn instructions(self) -> Vec<Value> {
        successors(self.first().present(), |last| last.next()).collect()
    }

    pub fn successors(self) -> Vec<Block> {
        let terminator = self.terminator();
        (0..LLVMGetNumSuccessors(terminator)).map(|index| LLVMGetSuccessor(terminator, index)).collect()
    }
}

/// What a pointer is computed from.
pub fn base_of(mut pointer: Value) -> Value {
    while matches!(pointer.op(), Op::Gep | Op::BitCast | Op::SpaceCast) {
        pointer = pointer.operand(0);
    }
    pointer
}
