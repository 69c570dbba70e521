//! The debug locations of instructions, which tell of the calls that were inlined.

use std::iter::successors;
use std::path::PathBuf;

use clgdb_model::os_text;

use super::api::*;
use super::{Value, context, copied};

/// A line in one function of the source.
pub struct SourceLine {
    /// Its block, or its function's [subprogram](Value::subprogram_scope).
    scope: Value,
    pub file: PathBuf,
    pub line: u32,
}

impl SourceLine {
    /// What `look` gives for the innermost scope that it knows. It must know every function.
    pub fn in_scopes<T>(&self, look: impl Fn(Value) -> Option<T>) -> Option<T> {
        successors(Some(self.scope), |scope| {
            (scope.operands().len() > 1).then(|| scope.operand(1).present())?
        })
        .find_map(look)
    }
}

fn as_value(metadata: Handle) -> Option<Value> {
    (!metadata.is_null()).then(|| LLVMMetadataAsValue(context(), metadata))
}

fn source_line(location: Value) -> SourceLine {
    let location = LLVMValueAsMetadata(location);
    let scope = LLVMDILocationGetScope(location);
    let (file, mut name_size, mut folder_size) = (LLVMDIScopeGetFile(scope), 0, 0);
    let name = copied(LLVMDIFileGetFilename(file, &mut name_size), name_size as usize);
    let folder = copied(LLVMDIFileGetDirectory(file, &mut folder_size), folder_size as usize);
    SourceLine {
        scope: LLVMMetadataAsValue(context(), scope),
        file: os_text::decode(&folder).join(os_text::decode(&name)),
        line: LLVMDILocationGetLine(location),
    }
}

impl Value {
    pub fn subprogram_scope(self) -> Option<Value> {
        as_value(LLVMGetSubprogram(self))
    }

    pub fn debug_location(self) -> Option<Value> {
        as_value(LLVMInstructionGetDebugLoc(self))
    }

    /// An instruction's own line, and those of the calls that were inlined on the way to it. Innermost first.
    pub fn source_lines(self) -> impl Iterator<Item = SourceLine> {
        let caller = |inner: &Value| as_value(LLVMDILocationGetInlinedAt(LLVMValueAsMetadata(*inner)));
        successors(self.debug_location(), caller).map(source_line)
    }
}
