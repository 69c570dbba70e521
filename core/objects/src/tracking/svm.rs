//! Follows allocations of shared virtual memory (SVM) and of Intel's unified shared memory (USM).

use std::time::Duration;

use clgdb_api::{Args, Entry, Word};
use opencl_sys as cl;

use crate::call::{Call, Phase, Stage};
use crate::kinds::{Device, Memory};
use crate::process::Process;
use crate::publish::Field;
use crate::registry::{Mark, Typed};

pub(super) fn describe(call: &Call, allocation: Memory) {
    allocation.record().flags.set(cl::CL_MEM_READ_WRITE);
    match *call.args() {
        Args::clSVMAlloc { flags, .. } => allocation.record().flags.set(flags as u64),
        Args::clHostMemAllocINTEL { .. } => allocation.mark(Mark::HostUsm),
        Args::clSharedMemAllocINTEL { .. } => allocation.mark(Mark::SharedUsm),
        Args::clDeviceMemAllocINTEL { device, .. } => {
            allocation.mark(Mark::DeviceUsm);
            // Not even an integrated GPU lets the host use its own allocations.
            if !call.get(device).is_some_and(Device::is_cpu) {
                allocation.mark(Mark::SeparateMemory);
            }
        }
        _ => return,
    }
    allocation.record().size.set(call.word("size").unwrap_or(0) as u64);
    call.process.allocations.add(allocation);
}

pub(super) fn stage() -> Stage {
    use Entry::*;
    let watches = |entry, _: &_| {
        matches!(entry, clSVMFree | clEnqueueSVMFree | clMemFreeINTEL | clMemBlockingFreeINTEL)
    };
    Stage::new(Phase::Track, watches, free)
}

/// The record ends first, since another thread may get the address as soon as the driver has it back.
fn free(call: &mut Call) {
    match *call.args() {
        Args::clSVMFree { svm_pointer, .. } => end(call, svm_pointer.word()),
        Args::clMemFreeINTEL { ptr, .. } | Args::clMemBlockingFreeINTEL { ptr, .. } => {
            // The driver refuses another context's memory.
            let context = call.subject().map(|context| context.id());
            if call.process.allocations.containing(ptr.word()).is_some_and(|it| it.context_id() == context) {
                if call.entry() == Entry::clMemBlockingFreeINTEL {
                    wait_for_launches(call.process, ptr.word());
                }
                end(call, ptr.word());
            }
        }
        // With a callback, it is the callback that frees them.
        Args::clEnqueueSVMFree { num_svm_pointers, svm_pointers, pfn_free_func: 0, .. } => {
            let starts: Vec<_> = svm_pointers.items(num_svm_pointers).collect();
            if call.succeeds() {
                starts.into_iter().for_each(|start| end(call, start));
            }
        }
        _ => {}
    }
}

/// Waits for the engine's launches that use an allocation, as the driver does for its own.
fn wait_for_launches(process: &Process, start: usize) {
    if process.allocations.is_leased(start) {
        for queue in process.queues.all() {
            _ = clgdb_driver::run(Args::clFlush { queue: queue.handle() });
        }
    }
    while process.allocations.is_leased(start) {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn end(call: &Call, start: usize) {
    if let Some(allocation) = call.process.allocations.remove(start) {
        call.thread.registry.disown(allocation.object(), call.stack);
    }
}
