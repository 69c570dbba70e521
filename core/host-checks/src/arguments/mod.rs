//! Checks the value of `clSetKernelArg` against the kernel's parameter.

pub mod launch;
mod mismatch;

use clgdb_api::roles::Wanted;
use clgdb_api::{Args, Entry, Handle, Ptr, Word};
use clgdb_driver::query;
use clgdb_model::finding::{Finding, Kind, Related};
use clgdb_model::object::ObjectKind;
use clgdb_model::program::{AddressSpace, Parameter, ParameterKind};
use clgdb_objects::{Call, Kernel, Object, Phase, Stage};
use opencl_sys as cl;

use super::handles::Fault;

/// What one call gives for a parameter.
#[derive(Clone, Copy)]
struct Given<'a> {
    kernel: Kernel,
    index: usize,
    size: usize,
    value: Ptr<'a, u8>,
}

impl Given<'_> {
    fn parameter(self) -> Option<&'static Parameter> {
        self.kernel.parameter(self.index)
    }

    fn handle(self) -> Option<Handle> {
        if self.size == size_of::<Handle>() { self.value.cast().get() } else { None }
    }
}

pub fn stage() -> Stage {
    Stage::new(
        Phase::Validate,
        |entry, config| {
            let kinds = [Kind::ArgMismatch, Kind::InvalidHandle, Kind::UseAfterRelease];
            entry == Entry::clSetKernelArg && kinds.into_iter().any(|kind| config.checks(kind))
        },
        |call| {
            if let (Args::clSetKernelArg { arg_index, arg_size, arg_value, .. }, Some(kernel)) =
                (*call.args(), call.subject_as())
            {
                examine(call, Given { kernel, index: arg_index, size: arg_size, value: arg_value });
            }
        },
    )
    .unless_plain()
}

fn examine(call: &mut Call, given: Given) {
    let Given { kernel, index, size, value } = given;
    if index >= kernel.argument_count()
        || kernel.plainly_takes(index, size, value, |handle| call.find(handle))
    {
        return;
    }
    if let Some((code, finding)) = bad_handle(call, given) {
        if call.config.checks(finding.kind) {
            call.refuse(code, finding);
        }
    } else if let Some(mismatch) =
        mismatch::find(call, given).filter(|_| call.config.checks(Kind::ArgMismatch))
    {
        // Unless it could crash, the driver has its say: its compiler may see another type than clang.
        match mismatch.refusal {
            Some(code) => call.finish_with(code),
            None => call.proceed(),
        }
        let mut finding = mismatch.finding;
        finding.code = Some(call.code()).filter(|code| *code != cl::CL_SUCCESS);
        finding.related.splice(0..0, declared_here(given.kernel));
        call.report(finding);
    }
}

/// Whether the parameter takes a memory object or a sampler, as far as clang or the driver can tell.
fn wanted_object(given: Given) -> Option<Wanted> {
    match given.parameter().map(|parameter| &parameter.kind) {
        Some(ParameterKind::Pointer { space: AddressSpace::Local, .. }) => None,
        Some(ParameterKind::Pointer { .. } | ParameterKind::Image(_)) => Some(Wanted::Memory),
        Some(ParameterKind::Sampler) => Some(Wanted::Only(ObjectKind::Sampler)),
        Some(_) => None,
        None => {
            let info = query::parameter(given.kernel.handle(), given.index);
            let spaces = [cl::CL_KERNEL_ARG_ADDRESS_GLOBAL, cl::CL_KERNEL_ARG_ADDRESS_CONSTANT];
            spaces
                .contains(&query::value(info, cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?)
                .then_some(Wanted::Memory)
        }
    }
}

fn is_argument_kind(object: Object) -> bool {
    object.kind().is_memory() || object.kind() == ObjectKind::Sampler
}

fn bad_handle(call: &Call, given: Given) -> Option<(i32, Finding)> {
    let wanted = wanted_object(given);
    let is_sampler = wanted == Some(Wanted::Only(ObjectKind::Sampler));
    let code = if is_sampler { cl::CL_INVALID_SAMPLER } else { cl::CL_INVALID_MEM_OBJECT };
    let place = || given.kernel.argument_title(given.index);
    if let Some(object) = call.object(Handle(given.value.word())) {
        let message = format!(
            "{} is given {} itself, and not the address of a variable that holds it",
            place(),
            object.id()
        );
        let help = Some("pass &handle as arg_value".into());
        return Some((code, Finding { help, ..Finding::new(Kind::InvalidHandle, message) }));
    }
    let handle = given.handle().filter(|handle| !handle.is_null())?;
    if wanted.is_none() && call.find(handle).is_none() {
        return None;
    }
    let fault = match Fault::of(call, handle, wanted.unwrap_or(Wanted::Memory))? {
        // An image for a sampler is a mix-up of parameters.
        Fault::WrongKind(object, _) if is_argument_kind(object) => return None,
        fault if wanted.is_some() => fault,
        // With the parameter unknown, no number is likely to equal such a handle.
        fault @ Fault::Released(object) if given.parameter().is_none() && is_argument_kind(object) => fault,
        _ => return None,
    };
    Some((code, fault.finding(call, &place())))
}

/// What is wrong with an argument, for a failure that is reported as an `api-error`.
pub fn mismatch_text(
    call: &Call,
    kernel: Kernel,
    index: usize,
    size: usize,
    value: Ptr<u8>,
) -> Option<String> {
    Some(mismatch::find(call, Given { kernel, index, size, value })?.finding.message)
}

pub fn declared_here(kernel: Kernel) -> Option<Related> {
    let signature = kernel.signature()?;
    let location = kernel.program()?.latest_build()?.kernel_location(signature)?;
    let label = format!("kernel {} is declared here", signature.name);
    Some(Related { label, location: Some(location), stack: Vec::new() })
}
