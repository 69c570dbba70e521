//! A thin layer over LLVM's C API, for the compiler process. Nothing is freed: the process is short.

pub mod api;
mod attributes;
mod builder;
mod constants;
mod locations;
mod types;
mod value;

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::iter::successors;
use std::ptr::{null, null_mut};

use clgdb_compiler::Toolchain;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::os_text;
use clgdb_sys::codegen::{BACK_END_OPTIONS, TRIPLE};
use clgdb_sys::os_str;

use api::*;

pub use attributes::Attributes;
pub use builder::{Builder, Predicate};
pub use constants::{bytes_of, string_at};
pub use types::{Shape, Type};
pub use value::{Block, Linkage, Op, Value, base_of};

thread_local! {
    static CONTEXT: Handle = LLVMContextCreate();
    static LAYOUT: Cell<Handle> = const { Cell::new(null_mut()) };
}

pub fn context() -> Handle {
    CONTEXT.with(|context| *context)
}

pub fn load(toolchain: &Toolchain) -> Result<(), Unsupported> {
    let library = &toolchain.llvm;
    api::load(library)
        .map_err(|error| Unsupported::new(format!("cannot use {}: {error}", library.display())))?;
    // LLDB reads macros only from this section.
    let options: Vec<_> =
        [c"clgdb", c"-use-gnu-debug-macro"].into_iter().chain(BACK_END_OPTIONS).map(CStr::as_ptr).collect();
    LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), null());
    Ok(())
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names have no NUL")
}

/// Copies text that LLVM owns.
fn copied(start: *const u8, size: usize) -> String {
    if size == 0 {
        return String::new();
    }
    // SAFETY: LLVM gave this pointer with this size.
    os_text::encode(os_str::path(unsafe { std::slice::from_raw_parts(start, size) }))
}

fn contents(buffer: Handle) -> Vec<u8> {
    // SAFETY: LLVM gave this pointer with this size.
    unsafe { std::slice::from_raw_parts(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)) }.to_vec()
}

fn message(text: Text) -> String {
    // SAFETY: LLVM's messages end in NUL.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

fn failure(text: Text) -> Unsupported {
    let lines: Vec<_> = message(text).lines().take(2).map(|line| line.trim().to_owned()).collect();
    Unsupported::new(format!("LLVM refused the engine's code: {}", lines.join(" ")))
}

/// A code generator for this very CPU, or for one that is emulated on it.
#[derive(Clone, Copy)]
pub struct Machine(Handle);

impl Machine {
    pub fn host(emulated: Option<&CStr>, optimise: bool) -> Result<Machine, Unsupported> {
        const POSITION_INDEPENDENT: i32 = 2;
        let (triple, mut target, mut error) = (c_string(TRIPLE), null_mut(), null());
        if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut error) != 0 {
            return Err(failure(error));
        }
        let (cpu, features) = match emulated {
            Some(name) => (name.as_ptr(), c"".as_ptr()),
            None => (LLVMGetHostCPUName(), LLVMGetHostCPUFeatures()),
        };
        let level = if optimise { 2 } else { 0 };
        Ok(Machine(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            cpu,
            features,
            level,
            POSITION_INDEPENDENT,
            0,
        )))
    }

    /// Gives its data layout to all modules, in place of the first one's.
    pub fn give_layout(self) {
        LAYOUT.set(LLVMCreateTargetDataLayout(self.0));
    }
}

#[derive(Clone, Copy)]
pub struct Module(pub Handle);

impl Module {
    /// Takes text or bitcode. The first module that is parsed gives the data layout to all.
    pub fn parse(ir: impl AsRef<[u8]>) -> Result<Module, Unsupported> {
        let ir = ir.as_ref();
        let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(ir.as_ptr(), ir.len(), c"kernel".as_ptr());
        let (mut module, mut error) = (null_mut(), null());
        if LLVMParseIRInContext(context(), buffer, &mut module, &mut error) != 0 {
            return Err(failure(error));
        }
        match LAYOUT.get().is_null() {
            true => LAYOUT.set(LLVMGetModuleDataLayout(module)),
            false => LLVMSetModuleDataLayout(module, LAYOUT.get()),
        }
        Ok(Module(module))
    }

    pub fn triple(self) -> String {
        message(LLVMGetTarget(self.0))
    }

    pub fn take_host_triple(self) {
        LLVMSetTarget(self.0, c_string(TRIPLE).as_ptr());
    }

    /// Takes in `other`. Handles of declarations that it defines are void afterwards.
    pub fn link(self, other: Module) -> Result<(), Unsupported> {
        match LLVMLinkModules2(self.0, other.0) {
            0 => Ok(()),
            _ => Err(Unsupported::new("the program's parts do not link on the host")),
        }
    }

    /// Runs a pipeline, written as for `opt -passes`.
    pub fn run(self, passes: &str, machine: Machine) -> Result<(), Unsupported> {
        let options = LLVMCreatePassBuilderOptions();
        LLVMPassBuilderOptionsSetSLPVectorization(options, 1);
        let error = LLVMRunPasses(self.0, c_string(passes).as_ptr(), machine.0, options);
        if error.is_null() { Ok(()) } else { Err(failure(LLVMGetErrorMessage(error))) }
    }

    pub fn verify(self) -> Result<(), Unsupported> {
        const RETURN_STATUS: i32 = 2;
        let mut error = null();
        if LLVMVerifyModule(self.0, RETURN_STATUS, &mut error) == 0 { Ok(()) } else { Err(failure(error)) }
    }

    pub fn strip_debug_information(self) {
        LLVMStripModuleDebugInfo(self.0);
    }

    pub fn object_file(self, machine: Machine) -> Result<Vec<u8>, Unsupported> {
        const OBJECT_FILE: i32 = 1;
        let (mut buffer, mut error) = (null_mut(), null());
        if LLVMTargetMachineEmitToMemoryBuffer(machine.0, self.0, OBJECT_FILE, &mut error, &mut buffer) != 0 {
            return Err(failure(error));
        }
        Ok(contents(buffer))
    }

    pub fn bitcode(self) -> Vec<u8> {
        contents(LLVMWriteBitcodeToMemoryBuffer(self.0))
    }

    pub fn text(self) -> String {
        message(LLVMPrintModuleToString(self.0))
    }

    pub fn functions(self) -> Vec<Value> {
        successors(LLVMGetFirstFunction(self.0).present(), |last| LLVMGetNextFunction(*last).present())
            .collect()
    }

    /// The functions that have a body.
    pub fn definitions(self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn globals(self) -> Vec<Value> {
        successors(LLVMGetFirstGlobal(self.0).present(), |last| LLVMGetNextGlobal(*last).present()).collect()
    }

    pub fn function(self, name: &str) -> Option<Value> {
        LLVMGetNamedFunction(self.0, c_string(name).as_ptr()).present()
    }

    /// The function of this name, which is declared first if need be.
    pub fn declare(self, name: &str, result: Type, parameters: &[Type]) -> Value {
        self.function(name).unwrap_or_else(|| {
            let ty = LLVMFunctionType(result, parameters.as_ptr(), parameters.len() as u32, 0);
            LLVMAddFunction(self.0, c_string(name).as_ptr(), ty)
        })
    }

    pub fn add_constant(self, contents: Value, space: u32) -> Value {
        let constant = LLVMAddGlobalInAddressSpace(self.0, contents.ty(), c"".as_ptr(), space);
        LLVMSetInitializer(constant, contents);
        LLVMSetGlobalConstant(constant, 1);
        constant.set_linkage(Linkage::Internal);
        constant
    }

    /// Adds an exported variable.
    pub fn add_global(self, name: &str, initial: Value) -> Value {
        let global = LLVMAddGlobal(self.0, initial.ty(), c_string(name).as_ptr());
        LLVMSetInitializer(global, initial);
        global
    }
}
