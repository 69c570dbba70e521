//! Pointers to shared virtual memory that is freed twice, or used after it is freed.

use clgdb_api::{Args, Entry, Word};
use clgdb_model::finding::{Finding, Kind};
use clgdb_objects::{Call, Context, Memory, Object, Phase, Stage};
use opencl_sys as cl;

pub fn stage() -> Stage {
    Stage::new(
        Phase::Validate,
        |entry, config| {
            use Entry::*;
            let frees =
                matches!(entry, clSVMFree | clEnqueueSVMFree | clMemFreeINTEL | clMemBlockingFreeINTEL);
            (frees || matches!(entry, clSetKernelArgSVMPointer | clEnqueueSVMMap))
                && (config.checks(Kind::InvalidHandle) || config.checks(Kind::UseAfterRelease))
        },
        |call| {
            let fault = match *call.args() {
                Args::clSVMFree { svm_pointer, .. } => freeing(call, "svm_pointer", svm_pointer.word()),
                Args::clMemFreeINTEL { ptr, .. } | Args::clMemBlockingFreeINTEL { ptr, .. } => {
                    freeing(call, "ptr", ptr.word())
                }
                // A callback may free any kind of memory.
                Args::clEnqueueSVMFree { num_svm_pointers, svm_pointers, pfn_free_func: 0, .. } => {
                    let mut pointers = svm_pointers.items(num_svm_pointers).enumerate();
                    pointers.find_map(|(index, pointer)| {
                        freeing(call, &format!("svm_pointers[{index}]"), pointer)
                    })
                }
                Args::clSetKernelArgSVMPointer { arg_value, .. } => {
                    using(call, "arg_value", arg_value.word())
                }
                Args::clEnqueueSVMMap { svm_ptr, .. } => using(call, "svm_ptr", svm_ptr.word()),
                _ => None,
            };
            if let Some(finding) = fault.filter(|finding| call.config.checks(finding.kind)) {
                let is_argument = call.entry() == Entry::clSetKernelArgSVMPointer;
                call.refuse(
                    if is_argument { cl::CL_INVALID_ARG_VALUE } else { cl::CL_INVALID_VALUE },
                    finding,
                );
            }
        },
    )
}

fn freeing(call: &Call, place: &str, pointer: usize) -> Option<Finding> {
    let live = call
        .process
        .allocations
        .containing(pointer)
        .map(|allocation| (allocation, pointer - allocation.handle().0));
    match live {
        Some((_, 0)) => None,
        Some((allocation, offset)) if (offset as u64) < allocation.size() => {
            let message = format!(
                "{place} of {} points {offset} bytes into {}, not to its start",
                call.entry(),
                allocation.id()
            );
            Some(super::with_life_of(*allocation, Finding::new(Kind::InvalidHandle, message)))
        }
        _ => outside(call, place, pointer),
    }
}

#[inline]
fn using(call: &Call, place: &str, pointer: usize) -> Option<Finding> {
    if pointer == 0 || call.process.allocations.containing(pointer).is_some() || takes_any_memory(call) {
        return None;
    }
    outside(call, place, pointer)
}

fn takes_any_memory(call: &Call) -> bool {
    let Some(devices) = call.subject().and_then(Object::context).map(Context::devices) else {
        return true;
    };
    devices.iter().any(|device| device.has_system_svm())
}

/// A pointer into no live allocation. An extension's function could have given it.
#[cold]
fn outside(call: &Call, place: &str, pointer: usize) -> Option<Finding> {
    if pointer == 0 || call.process.has_unknown_calls() {
        return None;
    }
    let held_it = |object: &Memory| {
        object.is_allocation() && (pointer.wrapping_sub(object.handle().0) as u64) < object.size()
    };
    let place = format!("{place} of {}", call.entry());
    Some(match call.process.registry.all().filter(held_it).max_by_key(|object| object.id()) {
        Some(freed) => {
            let message = format!("{place} points into {}, which has already been freed", freed.id());
            super::with_life_of(*freed, Finding::new(Kind::UseAfterRelease, message))
        }
        None => {
            let memory =
                if call.entry().name().contains("SVM") { "clSVMAlloc's" } else { "unified shared memory" };
            Finding::new(
                Kind::InvalidHandle,
                format!("{place} is {pointer:#x}, which is in no live allocation of {memory}"),
            )
        }
    })
}
