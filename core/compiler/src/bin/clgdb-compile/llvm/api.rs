//! The part of LLVM's C API that the rewriter uses, loaded from the library that clang itself uses.
//!
//! Only the compiler process loads it. A wrong handle can crash that process and no other, so the
//! functions are offered as safe ones.
#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;

use clgdb_sys::codegen::BACK_END;

use super::{Block, Type, Value};

/// Any LLVM object that has no type of its own here.
pub type Handle = *mut c_void;
pub type Text = *const c_char;

static API: OnceLock<Api> = OnceLock::new();

/// `A or B` is a function that is called `B` in older versions of LLVM.
macro_rules! functions {
    ($($name:ident $(or $older:ident)? ($($parameter:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        struct Api {
            $($name: extern "C" fn($($type),*) $(-> $result)?,)*
        }

        pub fn load(path: &Path) -> Result<(), libloading::Error> {
            // SAFETY: the signatures are those of LLVM's C headers, and the library is never unloaded.
            let api = unsafe {
                let library = Box::leak(Box::new(libloading::Library::new(path)?));
                for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
                    library.get::<extern "C" fn()>(format!("LLVMInitialize{BACK_END}{part}"))?();
                }
                Api { $($name: *library.get(stringify!($name))$(.or_else(|_| library.get(stringify!($older))))??,)* }
            };
            API.get_or_init(|| api);
            Ok(())
        }

        $(pub fn $name($($parameter: $type),*) $(-> $result)? {
            (API.get().expect("LLVM is loaded first").$name)($($parameter),*)
        })*
    };
}

functions! {
    LLVMParseCommandLineOptions(count: c_int, words: *const Text, overview: Text);
    LLVMGetTargetFromTriple(triple: Text, target: *mut Handle, error: *mut Text) -> c_int;
    LLVMGetHostCPUName() -> Text;
    LLVMGetHostCPUFeatures() -> Text;
    LLVMCreateTargetMachine(
        target: Handle, triple: Text, cpu: Text, features: Text, level: c_int, relocation: c_int, model: c_int
    ) -> Handle;
    LLVMTargetMachineEmitToMemoryBuffer(
        machine: Handle, module: Handle, kind: c_int, error: *mut Text, buffer: *mut Handle
    ) -> c_int;
    LLVMCreatePassBuilderOptions() -> Handle;
    LLVMPassBuilderOptionsSetSLPVectorization(options: Handle, on: c_int);
    LLVMRunPasses(module: Handle, passes: Text, machine: Handle, options: Handle) -> Handle;
    LLVMGetErrorMessage(error: Handle) -> Text;

    LLVMContextCreate() -> Handle;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(data: *const u8, size: usize, name: Text) -> Handle;
    LLVMGetBufferStart(buffer: Handle) -> *const u8;
    LLVMGetBufferSize(buffer: Handle) -> usize;
    LLVMParseIRInContext(context: Handle, buffer: Handle, module: *mut Handle, error: *mut Text) -> c_int;
    LLVMWriteBitcodeToMemoryBuffer(module: Handle) -> Handle;
    LLVMLinkModules2(into: Handle, from: Handle) -> c_int;
    LLVMVerifyModule(module: Handle, action: c_int, error: *mut Text) -> c_int;
    LLVMStripModuleDebugInfo(module: Handle) -> c_int;
    LLVMPrintModuleToString(module: Handle) -> Text;
    LLVMGetTarget(module: Handle) -> Text;
    LLVMSetTarget(module: Handle, triple: Text);
    LLVMCreateTargetDataLayout(machine: Handle) -> Handle;
    LLVMGetModuleDataLayout(module: Handle) -> Handle;
    LLVMSetModuleDataLayout(module: Handle, layout: Handle);
    LLVMABISizeOfType(layout: Handle, ty: Type) -> u64;
    LLVMABIAlignmentOfType(layout: Handle, ty: Type) -> c_uint;
    LLVMStoreSizeOfType(layout: Handle, ty: Type) -> u64;
    LLVMOffsetOfElement(layout: Handle, ty: Type, index: c_uint) -> u64;

    LLVMGetFirstFunction(module: Handle) -> Value;
    LLVMGetNextFunction(function: Value) -> Value;
    LLVMGetNamedFunction(module: Handle, name: Text) -> Value;
    LLVMAddFunction(module: Handle, name: Text, ty: Type) -> Value;
    LLVMGetFirstGlobal(module: Handle) -> Value;
    LLVMGetNextGlobal(global: Value) -> Value;
    LLVMAddGlobal(module: Handle, ty: Type, name: Text) -> Value;
    LLVMAddGlobalInAddressSpace(module: Handle, ty: Type, name: Text, space: c_uint) -> Value;
    LLVMDeleteGlobal(global: Value);
    LLVMDeleteFunction(function: Value);
    LLVMIsGlobalConstant(global: Value) -> c_int;
    LLVMGetInitializer(global: Value) -> Value;
    LLVMSetInitializer(global: Value, value: Value);
    LLVMSetGlobalConstant(global: Value, constant: c_int);
    LLVMGlobalGetValueType(global: Value) -> Type;
    LLVMIsDeclaration(global: Value) -> c_int;
    LLVMGetLinkage(global: Value) -> c_int;
    LLVMSetLinkage(global: Value, linkage: c_int);
    LLVMGlobalCopyAllMetadata(global: Value, count: *mut usize) -> Handle;
    LLVMValueMetadataEntriesGetKind(entries: Handle, index: c_uint) -> c_uint;
    LLVMValueMetadataEntriesGetMetadata(entries: Handle, index: c_uint) -> Handle;
    LLVMGlobalSetMetadata(global: Value, kind: c_uint, metadata: Handle);
    LLVMGlobalEraseMetadata(global: Value, kind: c_uint);
    LLVMGetFunctionCallConv(function: Value) -> c_uint;
    LLVMSetFunctionCallConv(function: Value, convention: c_uint);
    LLVMGetInstructionCallConv(call: Value) -> c_uint;
    LLVMSetInstructionCallConv(call: Value, convention: c_uint);
    LLVMCountParams(function: Value) -> c_uint;
    LLVMGetParam(function: Value, index: c_uint) -> Value;

    LLVMGetEnumAttributeKindForName(name: *const u8, size: usize) -> c_uint;
    LLVMCreateEnumAttribute(context: Handle, kind: c_uint, value: u64) -> Handle;
    LLVMAddAttributeAtIndex(function: Value, index: c_uint, attribute: Handle);
    LLVMGetEnumAttributeAtIndex(function: Value, index: c_uint, kind: c_uint) -> Handle;
    LLVMRemoveEnumAttributeAtIndex(function: Value, index: c_uint, kind: c_uint);
    LLVMGetCallSiteEnumAttribute(call: Value, index: c_uint, kind: c_uint) -> Handle;
    LLVMRemoveCallSiteEnumAttribute(call: Value, index: c_uint, kind: c_uint);
    LLVMCreateStringAttribute(
        context: Handle, key: *const u8, key_size: c_uint, value: *const u8, value_size: c_uint
    ) -> Handle;
    LLVMAddCallSiteAttribute(call: Value, index: c_uint, attribute: Handle);
    LLVMGetAttributeCountAtIndex(function: Value, index: c_uint) -> c_uint;
    LLVMGetCallSiteAttributeCount(call: Value, index: c_uint) -> c_uint;
    LLVMGetAttributesAtIndex(function: Value, index: c_uint, attributes: *mut Handle);
    LLVMGetCallSiteAttributes(call: Value, index: c_uint, attributes: *mut Handle);
    LLVMRemoveStringAttributeAtIndex(function: Value, index: c_uint, key: *const u8, size: c_uint);
    LLVMRemoveCallSiteStringAttribute(call: Value, index: c_uint, key: *const u8, size: c_uint);
    LLVMIsStringAttribute(attribute: Handle) -> c_int;
    LLVMGetStringAttributeKind(attribute: Handle, size: *mut c_uint) -> *const u8;
    LLVMGetEnumAttributeKind(attribute: Handle) -> c_uint;
    LLVMGetEnumAttributeValue(attribute: Handle) -> u64;
    LLVMGetTypeAttributeValue(attribute: Handle) -> Type;

    LLVMGetFirstBasicBlock(function: Value) -> Block;
    LLVMGetNextBasicBlock(block: Block) -> Block;
    LLVMGetBasicBlockParent(block: Block) -> Value;
    LLVMGetBasicBlockTerminator(block: Block) -> Value;
    LLVMAppendBasicBlockInContext(context: Handle, function: Value, name: Text) -> Block;
    LLVMDeleteBasicBlock(block: Block);
    LLVMGetFirstInstruction(block: Block) -> Value;
    LLVMGetNextInstruction(instruction: Value) -> Value;
    LLVMGetInstructionParent(instruction: Value) -> Block;
    LLVMGetInstructionOpcode(instruction: Value) -> c_uint;
    LLVMInstructionEraseFromParent(instruction: Value);
    LLVMMoveBasicBlockBefore(block: Block, next: Block);
    LLVMBasicBlockAsValue(block: Block) -> Value;
    LLVMInstructionRemoveFromParent(instruction: Value);
    LLVMGetSwitchCaseValue or LLVMGetOperand(switch: Value, index: c_uint) -> Value;
    LLVMGetNumSuccessors(terminator: Value) -> c_uint;
    LLVMGetSuccessor(terminator: Value, index: c_uint) -> Block;

    LLVMTypeOf(value: Value) -> Type;
    LLVMGetValueName2(value: Value, size: *mut usize) -> *const u8;
    LLVMSetValueName2(value: Value, name: *const u8, size: usize);
    LLVMGetNumOperands(value: Value) -> c_int;
    LLVMGetOperand(value: Value, index: c_uint) -> Value;
    LLVMSetOperand(user: Value, index: c_uint, value: Value);
    LLVMGetFirstUse(value: Value) -> Handle;
    LLVMGetNextUse(place: Handle) -> Handle;
    LLVMGetUser(place: Handle) -> Value;
    LLVMReplaceAllUsesWith(old: Value, new: Value);
    LLVMIsAInstruction(value: Value) -> Value;
    LLVMIsAConstant(value: Value) -> Value;
    LLVMIsAArgument(value: Value) -> Value;
    LLVMGetParamParent(parameter: Value) -> Value;
    LLVMIsAFunction(value: Value) -> Value;
    LLVMIsAGlobalVariable(value: Value) -> Value;
    LLVMIsAConstantInt(value: Value) -> Value;
    LLVMIsAConstantExpr(value: Value) -> Value;
    LLVMIsAInlineAsm(value: Value) -> Value;
    LLVMIsAConstantVector(value: Value) -> Value;
    LLVMIsAConstantDataSequential(value: Value) -> Value;
    LLVMIsUndef(value: Value) -> c_int;
    LLVMPrintValueToString(value: Value) -> Text;
    LLVMIsPoison(value: Value) -> c_int;
    LLVMIsNull(value: Value) -> c_int;
    LLVMGetConstOpcode(value: Value) -> c_uint;
    LLVMConstIntGetSExtValue(value: Value) -> i64;
    LLVMGetAllocatedType(alloca: Value) -> Type;
    LLVMGetGEPSourceElementType(value: Value) -> Type;
    LLVMGetAlignment(value: Value) -> c_uint;
    LLVMSetAlignment(value: Value, bytes: c_uint);
    LLVMGetVolatile(access: Value) -> c_int;
    LLVMSetVolatile(access: Value, volatile: c_int);
    LLVMGetOrdering(access: Value) -> c_int;
    LLVMGetCmpXchgSuccessOrdering(access: Value) -> c_int;
    LLVMGetAtomicRMWBinOp(access: Value) -> c_int;
    LLVMGetICmpPredicate(value: Value) -> c_int;
    LLVMGetFCmpPredicate(value: Value) -> c_int;
    LLVMGetMaskValue(shuffle: Value, lane: c_uint) -> c_int;
    LLVMGetNumIndices(value: Value) -> c_uint;
    LLVMGetIndices(value: Value) -> *const c_uint;
    LLVMGetIncomingBlock(phi: Value, index: c_uint) -> Block;
    LLVMAddIncoming(phi: Value, values: *const Value, blocks: *const Block, count: c_uint);

    LLVMGetMDKindIDInContext(context: Handle, name: *const u8, size: c_uint) -> c_uint;
    LLVMGetMetadata(instruction: Value, kind: c_uint) -> Value;
    LLVMSetMetadata(instruction: Value, kind: c_uint, node: Value);
    LLVMMDNodeInContext2(context: Handle, nodes: *const Handle, count: usize) -> Handle;
    LLVMMetadataAsValue(context: Handle, metadata: Handle) -> Value;
    LLVMGetMDString(value: Value, size: *mut c_uint) -> *const u8;
    LLVMGetDebugLocDirectory(value: Value, size: *mut c_uint) -> *const u8;
    LLVMGetDebugLocFilename(value: Value, size: *mut c_uint) -> *const u8;
    LLVMGetDebugLocLine(value: Value) -> c_uint;
    LLVMGetDebugLocColumn(value: Value) -> c_uint;
    LLVMInstructionGetDebugLoc(instruction: Value) -> Handle;
    LLVMInstructionSetDebugLoc(instruction: Value, location: Handle);
    LLVMMDStringInContext2(context: Handle, text: *const u8, size: usize) -> Handle;
    LLVMValueAsMetadata(value: Value) -> Handle;

    LLVMDILocationGetLine(location: Handle) -> c_uint;
    LLVMDILocationGetScope(location: Handle) -> Handle;
    LLVMDILocationGetInlinedAt(location: Handle) -> Handle;
    LLVMDIScopeGetFile(scope: Handle) -> Handle;
    LLVMDIFileGetFilename(file: Handle, size: *mut c_uint) -> *const u8;
    LLVMDIFileGetDirectory(file: Handle, size: *mut c_uint) -> *const u8;
    LLVMGetSubprogram(function: Value) -> Handle;
    LLVMDIGlobalVariableExpressionGetVariable(expression: Handle) -> Handle;
    LLVMDIVariableGetScope(variable: Handle) -> Handle;
    LLVMDIVariableGetFile(variable: Handle) -> Handle;
    LLVMDIVariableGetLine(variable: Handle) -> c_uint;
    LLVMCreateDIBuilder(module: Handle) -> Handle;
    LLVMDIBuilderCreateExpression(builder: Handle, steps: *const u64, count: usize) -> Handle;
    LLVMDIBuilderCreateDebugLocation(
        context: Handle, line: c_uint, column: c_uint, scope: Handle, inlined_at: Handle
    ) -> Handle;
    LLVMDIBuilderCreateAutoVariable(
        builder: Handle, scope: Handle, name: *const u8, size: usize, file: Handle, line: c_uint, ty: Handle,
        preserve: c_int, flags: c_int, align: u32
    ) -> Handle;
    LLVMDIBuilderInsertDeclareRecordBefore or LLVMDIBuilderInsertDeclareBefore(
        builder: Handle, slot: Value, variable: Handle, expression: Handle, location: Handle, before: Value
    ) -> Handle;

    LLVMGetTypeKind(ty: Type) -> c_uint;
    LLVMVoidTypeInContext(context: Handle) -> Type;
    LLVMHalfTypeInContext(context: Handle) -> Type;
    LLVMFloatTypeInContext(context: Handle) -> Type;
    LLVMDoubleTypeInContext(context: Handle) -> Type;
    LLVMIntTypeInContext(context: Handle, bits: c_uint) -> Type;
    LLVMPointerType(element: Type, space: c_uint) -> Type;
    LLVMVectorType(element: Type, lanes: c_uint) -> Type;
    LLVMArrayType(element: Type, length: c_uint) -> Type;
    LLVMStructTypeInContext(context: Handle, fields: *const Type, count: c_uint, packed: c_int) -> Type;
    LLVMFunctionType(result: Type, parameters: *const Type, count: c_uint, variadic: c_int) -> Type;
    LLVMGetReturnType(function: Type) -> Type;
    LLVMGetIntTypeWidth(ty: Type) -> c_uint;
    LLVMGetPointerAddressSpace(ty: Type) -> c_uint;
    LLVMGetElementType(ty: Type) -> Type;
    LLVMGetVectorSize(ty: Type) -> c_uint;
    LLVMGetArrayLength(ty: Type) -> c_uint;
    LLVMCountStructElementTypes(ty: Type) -> c_uint;
    LLVMStructGetTypeAtIndex(ty: Type, index: c_uint) -> Type;
    LLVMIsPackedStruct(ty: Type) -> c_int;

    LLVMConstAllOnes(ty: Type) -> Value;
    LLVMConstNull(ty: Type) -> Value;
    LLVMConstInt(ty: Type, value: u64, signed: c_int) -> Value;
    LLVMConstVector(lanes: *const Value, count: c_uint) -> Value;
    LLVMConstArray(element: Type, values: *const Value, count: c_uint) -> Value;
    LLVMConstBitCast(value: Value, ty: Type) -> Value;
    LLVMConstExtractElement(vector: Value, lane: Value) -> Value;
    LLVMGetAggregateElement or LLVMGetElementAsConstant(constant: Value, index: c_uint) -> Value;
    LLVMConstAddrSpaceCast(value: Value, ty: Type) -> Value;
    LLVMConstPtrToInt(value: Value, ty: Type) -> Value;
    LLVMConstGEP2(ty: Type, base: Value, indices: *const Value, count: c_uint) -> Value;

    LLVMCreateBuilderInContext(context: Handle) -> Handle;
    LLVMDisposeBuilder(builder: Handle);
    LLVMPositionBuilderBefore(builder: Handle, instruction: Value);
    LLVMPositionBuilderAtEnd(builder: Handle, block: Block);
    LLVMSetCurrentDebugLocation2(builder: Handle, location: Handle);
    LLVMInstructionClone(instruction: Value) -> Value;
    LLVMInsertIntoBuilder(builder: Handle, instruction: Value);
    LLVMBuildBr(builder: Handle, target: Block) -> Value;
    LLVMBuildSwitch(builder: Handle, value: Value, otherwise: Block, cases: c_uint) -> Value;
    LLVMAddCase(switch: Value, value: Value, target: Block);
    LLVMBuildRetVoid(builder: Handle) -> Value;
    LLVMBuildRet(builder: Handle, value: Value) -> Value;
    LLVMBuildAlloca(builder: Handle, ty: Type, name: Text) -> Value;
    LLVMBuildLoad2(builder: Handle, ty: Type, pointer: Value, name: Text) -> Value;
    LLVMBuildStore(builder: Handle, value: Value, pointer: Value) -> Value;
    LLVMBuildGEP2(builder: Handle, ty: Type, base: Value, indices: *const Value, count: c_uint, name: Text) -> Value;
    LLVMBuildBinOp(builder: Handle, opcode: c_uint, left: Value, right: Value, name: Text) -> Value;
    LLVMBuildCast(builder: Handle, opcode: c_uint, value: Value, ty: Type, name: Text) -> Value;
    LLVMBuildIntCast2(builder: Handle, value: Value, ty: Type, signed: c_int, name: Text) -> Value;
    LLVMBuildFPCast(builder: Handle, value: Value, ty: Type, name: Text) -> Value;
    LLVMBuildPointerCast(builder: Handle, value: Value, ty: Type, name: Text) -> Value;
    LLVMBuildICmp(builder: Handle, predicate: c_int, left: Value, right: Value, name: Text) -> Value;
    LLVMBuildFCmp(builder: Handle, predicate: c_int, left: Value, right: Value, name: Text) -> Value;
    LLVMBuildFNeg(builder: Handle, value: Value, name: Text) -> Value;
    LLVMBuildSelect(builder: Handle, condition: Value, yes: Value, no: Value, name: Text) -> Value;
    LLVMBuildPhi(builder: Handle, ty: Type, name: Text) -> Value;
    LLVMBuildFreeze(builder: Handle, value: Value, name: Text) -> Value;
    LLVMBuildCall2(
        builder: Handle, ty: Type, callee: Value, arguments: *const Value, count: c_uint, name: Text
    ) -> Value;
    LLVMBuildExtractElement(builder: Handle, vector: Value, lane: Value, name: Text) -> Value;
    LLVMBuildInsertElement(builder: Handle, vector: Value, value: Value, lane: Value, name: Text) -> Value;
    LLVMBuildShuffleVector(builder: Handle, left: Value, right: Value, mask: Value, name: Text) -> Value;
    LLVMBuildExtractValue(builder: Handle, aggregate: Value, index: c_uint, name: Text) -> Value;
    LLVMBuildInsertValue(builder: Handle, aggregate: Value, value: Value, index: c_uint, name: Text) -> Value;
    LLVMBuildMemSet(builder: Handle, to: Value, byte: Value, size: Value, align: c_uint) -> Value;
    LLVMBuildMemMove(
        builder: Handle, to: Value, to_align: c_uint, from: Value, from_align: c_uint, size: Value
    ) -> Value;
    LLVMGetInlineAsm(
        ty: Type, code: *const u8, code_size: usize, constraints: *const u8, constraints_size: usize,
        has_effects: c_int, aligns_stack: c_int, dialect: c_int, can_throw: c_int
    ) -> Value;
    LLVMGetCalledFunctionType(call: Value) -> Type;
    LLVMLookupIntrinsicID(name: *const u8, size: usize) -> c_uint;
    LLVMGetIntrinsicDeclaration(module: Handle, id: c_uint, types: *const Type, count: usize) -> Value;
}
