//! From clang 21 on, a kernel is two functions: its body, and a stub of the kernel's name that calls the body.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::symbols::KERNEL_BODY;

use crate::debug_info::unknown;
use crate::llvm::Module;

/// Takes the debug information off each stub, so that users and debuggers see one function: the body.
pub fn hide(module: Module) -> Result<(), Unsupported> {
    for body in module.definitions() {
        let Some(stub) = body.name().strip_prefix(KERNEL_BODY).and_then(|name| module.function(name)) else {
            continue;
        };
        let [block] = stub.blocks()[..] else {
            return Err(unknown(&format!("the stub of the kernel {} has branches", stub.name())));
        };
        // The C API cannot remove a debug record, but records go with their block.
        let build = module.at_end(stub.append_block());
        for instruction in block.instructions() {
            let twin = build.duplicate(instruction);
            twin.remove_place();
            instruction.replace_uses_with(twin);
        }
        block.erase();
        stub.remove_global_metadata("dbg");
    }
    Ok(())
}
