//! LLDB lists a function's statics only on request, so for LLDB they are described as its variables.
//!
//! A static is a `local` or `constant` variable that a function declares. In the IR it is a global.

use crate::llvm::api::*;
use crate::llvm::{Module, Type, Value, context};

const DW_OP_DEREF: u64 = 6;
/// Where the operands of a `DIVariable` have its name and its type. The C API has no getters for them.
const NAME: u32 = 1;
const TYPE: u32 = 3;

/// Keeps each static's address in its function's frame, and describes it there. `is_indirect` tells the
/// globals that hold only a pointer to their variable.
pub fn describe_as_variables(module: Module, is_indirect: impl Fn(Value) -> bool) {
    let describer = LLVMCreateDIBuilder(module.0);
    for function in module.definitions() {
        let (subprogram, first) = (LLVMGetSubprogram(function), function.entry_block().first());
        for global in module.globals() {
            let Some(variable) = global.global_metadata("dbg").map(LLVMDIGlobalVariableExpressionGetVariable)
            else {
                continue;
            };
            if subprogram.is_null() || LLVMDIVariableGetScope(variable) != subprogram {
                continue;
            }
            let Some(local) = as_local_variable(describer, variable) else { continue };
            let build = module.before(first).without_place();
            let slot = build.alloca(Type::pointer());
            build.store(global, slot);
            let steps = [DW_OP_DEREF; 2];
            let way = LLVMDIBuilderCreateExpression(
                describer,
                steps.as_ptr(),
                1 + usize::from(is_indirect(global)),
            );
            let place = LLVMDIBuilderCreateDebugLocation(context(), 0, 0, subprogram, std::ptr::null_mut());
            LLVMDIBuilderInsertDeclareRecordBefore(describer, slot, local, way, place, first);
            global.remove_global_metadata("dbg");
        }
    }
}

/// Gives nothing for a string literal, which has no name.
fn as_local_variable(describer: Handle, global: Handle) -> Option<Handle> {
    let operands = LLVMMetadataAsValue(context(), global);
    let mut size = 0;
    let name = LLVMGetMDString(operands.operand(NAME).present()?, &mut size);
    Some(LLVMDIBuilderCreateAutoVariable(
        describer,
        LLVMDIVariableGetScope(global),
        name,
        size as usize,
        LLVMDIVariableGetFile(global),
        LLVMDIVariableGetLine(global),
        LLVMValueAsMetadata(operands.operand(TYPE)),
        0,
        0,
        0,
    ))
}
