//! Follows kernels, and the arguments that are set on them.

use clgdb_api::{Args, Entry, Handle, Word};
use clgdb_driver::query;
use clgdb_model::finding::Kind;
use clgdb_model::shared::ArgumentState;
use opencl_sys as cl;

use crate::call::{Call, Caller, Phase, Stage};
use crate::kinds::Kernel;
use crate::kinds::argument::Value;
use crate::kinds::kernel::{Setter, Takes};
use crate::registry::Typed;

pub(super) fn describe(call: &Call, kernel: Kernel) {
    let info = query::kernel(kernel.handle());
    let mut name = query::text(info, cl::CL_KERNEL_FUNCTION_NAME);
    if let Some(program) = kernel.program() {
        name = program.kernel_name(name);
        program.name_copy_after(&name, call.config);
    }
    let count = query::value::<u32>(info, cl::CL_KERNEL_NUM_ARGS).unwrap_or(0) as usize;
    let interface = kernel.program().and_then(|program| program.latest_build()?.interface(call.config));
    // A driver's own macros can make it see another kernel than clang does.
    let signature =
        interface.as_ref().and_then(|it| it.kernel(&name)).filter(|it| it.parameters.len() == count);
    kernel.describe(call.process.prototypes.intern(&name, signature), count);
    if let Some(original) = call.subject_as().filter(|_| call.entry() == Entry::clCloneKernel) {
        kernel.copy_arguments_from(original);
    }
}

pub(super) fn stages() -> [Stage; 2] {
    let sets_pointers =
        |entry: Entry| entry.name().starts_with("clSetKernel") && entry != Entry::clSetKernelArg;
    [
        Stage::new(Phase::Track, |entry, _| entry == Entry::clSetKernelArg, set_value).unless_plain(),
        Stage::new(Phase::Track, move |entry, _| sets_pointers(entry), set_pointers),
    ]
}

fn set_value(call: &mut Call) {
    let Some(kernel) = call.subject_as::<Kernel>().filter(|_| call.succeeds()) else { return };
    let Args::clSetKernelArg { arg_index: index, arg_size: size, arg_value, .. } = *call.args() else {
        return;
    };
    let may_be_handle = size == size_of::<Handle>() && !matches!(kernel.takes(index), Some(Takes::Value(_)));
    let (bytes, object) =
        (arg_value.bytes(size), may_be_handle.then(|| call.object(arg_value.cast().get()?)).flatten());
    let state = match (bytes, object) {
        (None, _) => ArgumentState::NoValue,
        (_, Some(_)) => ArgumentState::Object,
        (_, None) => ArgumentState::Bytes,
    };
    kernel.set_argument(
        index,
        Value { state, size, bytes: bytes.unwrap_or_default(), object },
        Some(setter(call.caller())),
    );
}

fn set_pointers(call: &mut Call) {
    let Some(kernel) = call.subject_as::<Kernel>().filter(|_| call.succeeds()) else { return };
    match *call.args() {
        Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. }
        | Args::clSetKernelArgMemPointerINTEL { arg_index, arg_value, .. }
        | Args::clSetKernelArgDevicePointerEXT { arg_index, arg_value, .. } => {
            let bytes = &arg_value.word().to_ne_bytes();
            let object =
                call.process.allocations.target_of(arg_value.word()).map(|(memory, _)| memory.object());
            let value = Value { state: ArgumentState::SvmPointer, size: bytes.len(), bytes, object };
            kernel.set_argument(arg_index, value, Some(setter(call.caller())));
        }
        Args::clSetKernelExecInfo { param_name, param_value_size, param_value, .. } => {
            if let Some(mut state) = kernel.state() {
                state.indirect_pointers.set(param_name as u32, param_value_size, param_value);
            }
        }
        _ => {}
    }
}

#[inline(always)]
pub(super) fn setter(caller: Caller) -> Setter {
    Setter {
        thread: caller.thread.id(),
        stack: caller.stack,
        notes_losses: caller.config.checks(Kind::ThreadSafety),
    }
}
