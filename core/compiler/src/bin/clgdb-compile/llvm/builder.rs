//! Inserts instructions at one place.

use std::ptr::null_mut;

use super::api::*;
use super::{Attributes, Block, Module, Op, Type, Value, context};

const UNNAMED: Text = c"".as_ptr();

/// The comparisons of integers, by their numbers in the C API.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(i32)]
#[rustfmt::skip]
pub enum Predicate {
    Equal = 32, NotEqual,
    Above, AboveOrEqual, Below, BelowOrEqual,
    Greater, GreaterOrEqual, Less, LessOrEqual,
}

impl Predicate {
    pub fn of(comparison: Value) -> Predicate {
        Predicate::from_repr(LLVMGetICmpPredicate(comparison)).expect("it compares integers")
    }

    /// What holds where this does not.
    pub fn negated(self) -> Predicate {
        use Predicate::*;
        [
            NotEqual,
            Equal,
            BelowOrEqual,
            Below,
            AboveOrEqual,
            Above,
            LessOrEqual,
            Less,
            GreaterOrEqual,
            Greater,
        ][self as usize - Equal as usize]
    }

    /// The same comparison, for operands in the other order.
    pub fn swapped(self) -> Predicate {
        use Predicate::*;
        [
            Equal,
            NotEqual,
            Below,
            BelowOrEqual,
            Above,
            AboveOrEqual,
            Less,
            LessOrEqual,
            Greater,
            GreaterOrEqual,
        ][self as usize - Equal as usize]
    }

    pub fn is_signed(self) -> bool {
        self as i32 >= Predicate::Greater as i32
    }
}

pub struct Builder {
    pub raw: Handle,
    module: Module,
}

impl Module {
    /// Inserts before `instruction`, at its place in the source.
    pub fn before(self, instruction: Value) -> Builder {
        self.builder(instruction, LLVMInstructionGetDebugLoc(instruction))
    }

    /// Inserts after `instruction`, at its place in the source.
    pub fn after(self, instruction: Value) -> Builder {
        let next = instruction.next().expect("a block ends in a terminator");
        self.builder(next, LLVMInstructionGetDebugLoc(instruction))
    }

    /// Inserts before all else in `function`, as part of its prologue.
    pub fn at_start(self, function: Value) -> Builder {
        self.builder(function.entry_block().first(), null_mut())
    }

    pub fn at_end(self, block: Block) -> Builder {
        let raw = LLVMCreateBuilderInContext(context());
        LLVMPositionBuilderAtEnd(raw, block);
        Builder { raw, module: self }
    }

    /// Moves a block's start, up to `last`, into a new block that takes over the jumps to it and has no terminator yet.
    /// Gives the old block, which the phis of its successors still name.
    pub fn split_after(self, last: Value) -> Block {
        let (rest, head) = (last.block(), last.function().append_block());
        let [old, new] = [rest, head].map(LLVMBasicBlockAsValue);
        for jump in old.users() {
            let places = jump.operands().into_iter().zip(0..).filter(|(target, _)| *target == old);
            places.for_each(|(_, place)| jump.set_operand(place, new));
        }
        let build = self.at_end(head);
        while last.block() == rest {
            build.adopt(rest.first());
        }
        rest
    }

    fn builder(self, before: Value, location: Handle) -> Builder {
        let raw = LLVMCreateBuilderInContext(context());
        LLVMPositionBuilderBefore(raw, before);
        LLVMSetCurrentDebugLocation2(raw, location);
        Builder { raw, module: self }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        LLVMDisposeBuilder(self.raw);
    }
}

/// Loads and stores assume no alignment.
impl Builder {
    /// What is inserted from now on has no place in the source.
    pub fn without_place(self) -> Builder {
        LLVMSetCurrentDebugLocation2(self.raw, null_mut());
        self
    }

    /// The operation of an instruction or a constant expression, on `operands`, and without flags. Gives nothing
    /// for an operation that can have no flags and computes no address.
    pub fn same_operation(&self, model: Value, operands: &[Value]) -> Option<Value> {
        Some(match (model.op(), operands) {
            (Op::Gep, [base, indices @ ..]) => self.gep(model.indexed_type(), *base, indices),
            (Op::ICmp, [left, right]) => self.compare(Predicate::of(model), *left, *right),
            (Op::FCmp, [left, right]) => {
                LLVMBuildFCmp(self.raw, LLVMGetFCmpPredicate(model), *left, *right, UNNAMED)
            }
            (Op::FNeg, [value]) => LLVMBuildFNeg(self.raw, *value, UNNAMED),
            (Op::Select, [condition, yes, no]) => self.select(*condition, *yes, *no),
            (Op::Phi, _) => {
                let phi = self.phi(model.ty());
                operands
                    .iter()
                    .zip(model.incoming())
                    .for_each(|(value, (_, from))| phi.add_incoming(*value, from));
                phi
            }
            (Op::Call, [arguments @ .., callee]) => {
                let call = self.call_as(LLVMGetCalledFunctionType(model), *callee, arguments);
                LLVMSetInstructionCallConv(call, LLVMGetInstructionCallConv(model));
                (0..arguments.len() as u32)
                    .for_each(|index| Attributes::of_parameter(call, index).copy_from(model));
                call
            }
            (op, [value]) if op.is_cast() => self.cast(op, *value, model.ty()),
            (op, [left, right]) if op.is_binary() => self.binary(op, *left, *right),
            _ => return None,
        })
    }

    pub fn branch(&self, target: Block) -> Value {
        LLVMBuildBr(self.raw, target)
    }

    /// Goes to the target whose index is `value`, which has 32 bits.
    pub fn switch(&self, value: Value, otherwise: Block, targets: &[Block]) {
        let switch = LLVMBuildSwitch(self.raw, value, otherwise, targets.len() as u32);
        targets.iter().zip(0..).for_each(|(target, index)| LLVMAddCase(switch, Value::i32(index), *target));
    }

    pub fn return_void(&self) -> Value {
        LLVMBuildRetVoid(self.raw)
    }

    pub fn return_value(&self, value: Value) -> Value {
        LLVMBuildRet(self.raw, value)
    }

    /// Moves an instruction here.
    pub fn adopt(&self, instruction: Value) {
        LLVMInstructionRemoveFromParent(instruction);
        LLVMInsertIntoBuilder(self.raw, instruction);
    }

    pub fn duplicate(&self, instruction: Value) -> Value {
        let twin = LLVMInstructionClone(instruction);
        LLVMInsertIntoBuilder(self.raw, twin);
        twin
    }

    pub fn alloca(&self, ty: Type) -> Value {
        LLVMBuildAlloca(self.raw, ty, UNNAMED)
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        LLVMBuildLoad2(self.raw, ty, pointer, UNNAMED).aligned(1)
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        LLVMBuildStore(self.raw, value, pointer).aligned(1)
    }

    pub fn gep(&self, ty: Type, base: Value, indices: &[Value]) -> Value {
        LLVMBuildGEP2(self.raw, ty, base, indices.as_ptr(), indices.len() as u32, UNNAMED)
    }

    pub fn offset(&self, base: Value, bytes: u64) -> Value {
        if bytes == 0 { base } else { self.gep(Type::int(8), base, &[Value::i64(bytes)]) }
    }

    pub fn binary(&self, op: Op, left: Value, right: Value) -> Value {
        LLVMBuildBinOp(self.raw, op as u32, left, right, UNNAMED)
    }

    pub fn cast(&self, op: Op, value: Value, ty: Type) -> Value {
        LLVMBuildCast(self.raw, op as u32, value, ty, UNNAMED)
    }

    /// Truncates, or extends with zeros.
    pub fn resize(&self, value: Value, ty: Type) -> Value {
        LLVMBuildIntCast2(self.raw, value, ty, 0, UNNAMED)
    }

    pub fn sign_extend(&self, value: Value, ty: Type) -> Value {
        LLVMBuildIntCast2(self.raw, value, ty, 1, UNNAMED)
    }

    pub fn float_cast(&self, value: Value, ty: Type) -> Value {
        LLVMBuildFPCast(self.raw, value, ty, UNNAMED)
    }

    pub fn pointer_cast(&self, value: Value, ty: Type) -> Value {
        LLVMBuildPointerCast(self.raw, value, ty, UNNAMED)
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        LLVMBuildICmp(self.raw, predicate as i32, left, right, UNNAMED)
    }

    /// Whether each lane of a floating-point value is NaN, or outside these limits.
    pub fn is_not_between(&self, real: Value, [low, high]: [f64; 2]) -> Value {
        const UNORDERED_OR_GREATER: i32 = 10;
        const UNORDERED_OR_LESS: i32 = 12;
        let (doubles, words) = (real.ty().with_lane(Type::double()), real.ty().with_lane(Type::int(64)));
        let wide = self.float_cast(real, doubles);
        let beyond = |predicate, limit: f64| {
            let limit = self.cast(Op::BitCast, words.constant(limit.to_bits()), doubles);
            LLVMBuildFCmp(self.raw, predicate, wide, limit, UNNAMED)
        };
        self.binary(Op::Or, beyond(UNORDERED_OR_LESS, low), beyond(UNORDERED_OR_GREATER, high))
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        LLVMBuildSelect(self.raw, condition, yes, no, UNNAMED)
    }

    pub fn phi(&self, ty: Type) -> Value {
        LLVMBuildPhi(self.raw, ty, UNNAMED)
    }

    pub fn freeze(&self, value: Value) -> Value {
        LLVMBuildFreeze(self.raw, value, UNNAMED)
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        self.call_as(function.content_type(), function, arguments)
    }

    fn call_as(&self, signature: Type, callee: Value, arguments: &[Value]) -> Value {
        LLVMBuildCall2(self.raw, signature, callee, arguments.as_ptr(), arguments.len() as u32, UNNAMED)
    }

    /// Inline assembly that has side effects and no result.
    pub fn assembly(&self, code: &str, constraints: &str, operands: &[Value]) -> Value {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let signature = LLVMFunctionType(Type::void(), types.as_ptr(), types.len() as u32, 0);
        let callee = LLVMGetInlineAsm(
            signature,
            code.as_ptr(),
            code.len(),
            constraints.as_ptr(),
            constraints.len(),
            1,
            0,
            0,
            0,
        );
        self.call_as(signature, callee, operands)
    }

    /// Calls a function by name, and declares it if need be.
    pub fn call_named(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        self.call(self.module.declare(name, result, &types), arguments)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument.
    pub fn intrinsic(&self, name: &str, arguments: &[Value]) -> Value {
        let id = LLVMLookupIntrinsicID(name.as_ptr(), name.len());
        self.call(LLVMGetIntrinsicDeclaration(self.module.0, id, &arguments[0].ty(), 1), arguments)
    }

    pub fn extract_lane(&self, vector: Value, lane: Value) -> Value {
        LLVMBuildExtractElement(self.raw, vector, lane, UNNAMED)
    }

    pub fn insert_lane(&self, vector: Value, value: Value, lane: Value) -> Value {
        LLVMBuildInsertElement(self.raw, vector, value, lane, UNNAMED)
    }

    pub fn shuffle(&self, left: Value, right: Value, mask: impl IntoIterator<Item = u32>) -> Value {
        let mask: Vec<_> = mask.into_iter().map(Value::i32).collect();
        LLVMBuildShuffleVector(self.raw, left, right, Value::vector(&mask), UNNAMED)
    }

    pub fn extract(&self, aggregate: Value, index: u32) -> Value {
        LLVMBuildExtractValue(self.raw, aggregate, index, UNNAMED)
    }

    pub fn insert(&self, aggregate: Value, value: Value, index: u32) -> Value {
        LLVMBuildInsertValue(self.raw, aggregate, value, index, UNNAMED)
    }

    pub fn fill(&self, to: Value, byte: u8, size: u64) -> Value {
        LLVMBuildMemSet(self.raw, to, Type::int(8).constant(byte.into()), Value::i64(size), 1)
    }

    pub fn copy(&self, to: Value, from: Value, size: u64) -> Value {
        LLVMBuildMemMove(self.raw, to, 1, from, 1, Value::i64(size))
    }
}
