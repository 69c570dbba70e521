//! Allocations of shared virtual memory (SVM) and of Intel's unified shared memory (USM), found by any
//! address inside them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use clgdb_api::{Args, Entry, Word};
use opencl_sys as cl;
use parking_lot::Mutex;

use super::{commands, devices};
use crate::call::Call;
use crate::driver;
use crate::publish::Field;
use crate::registry::{Mark, Object};
use crate::stages::Stage;

/// A launch on the engine holds one for each allocation that it uses, of which the driver knows nothing.
pub type Lease = Arc<()>;

static BY_START: Mutex<BTreeMap<usize, (&'static Object, Lease)>> = Mutex::new(BTreeMap::new());

pub fn describe(call: &Call, object: &'static Object) {
    match *call.args {
        Args::clSVMAlloc { flags, .. } => object.record.flags.set(flags as u64),
        Args::clHostMemAllocINTEL { .. } => object.mark(Mark::HostUsm),
        Args::clSharedMemAllocINTEL { .. } => object.mark(Mark::SharedUsm),
        Args::clDeviceMemAllocINTEL { device, .. } => {
            object.mark(Mark::DeviceUsm);
            // Not even an integrated GPU lets the host use its own allocations.
            if !call.object(device).is_some_and(devices::is_cpu) {
                object.mark(Mark::SeparateMemory);
            }
        }
        _ => return,
    }
    if object.is_usm() {
        object.record.flags.set(cl::CL_MEM_READ_WRITE);
    }
    object.record.size.set(call.word("size").unwrap_or(0) as u64);
    BY_START.lock().insert(object.handle().0, (object, Lease::default()));
}

/// The live allocation that holds this address, or ends at it.
pub fn containing(address: usize) -> Option<&'static Object> {
    let (start, object) =
        BY_START.lock().range(..=address).next_back().map(|(start, (object, _))| (*start, *object))?;
    ((address - start) as u64 <= object.record.size.get()).then_some(object)
}

pub fn all() -> Vec<&'static Object> {
    BY_START.lock().values().map(|(object, _)| *object).collect()
}

pub fn lease(start: usize) -> Option<Lease> {
    BY_START.lock().get(&start).map(|(_, lease)| lease.clone())
}

pub const FREE: Stage = Stage {
    watches: |entry, _| {
        use Entry::*;
        matches!(entry, clSVMFree | clEnqueueSVMFree | clMemFreeINTEL | clMemBlockingFreeINTEL)
    },
    run: free,
};

/// The record ends first, since another thread may get the address as soon as the driver has it back.
fn free(call: &mut Call) {
    match *call.args {
        Args::clSVMFree { svm_pointer, .. } => end(call, svm_pointer.word()),
        Args::clMemFreeINTEL { ptr, .. } | Args::clMemBlockingFreeINTEL { ptr, .. } => {
            // The driver refuses another context's memory.
            let context = call.subject().map(Object::id);
            if containing(ptr.word()).is_some_and(|object| object.record.context.id() == context) {
                if call.entry() == Entry::clMemBlockingFreeINTEL {
                    wait_for_launches(ptr.word());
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
fn wait_for_launches(start: usize) {
    let is_leased = || BY_START.lock().get(&start).is_some_and(|(_, lease)| Arc::strong_count(lease) > 1);
    if is_leased() {
        for queue in commands::queues() {
            _ = driver::run(Args::clFlush { queue: queue.handle() });
        }
    }
    while is_leased() {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn end(call: &Call, start: usize) {
    let freed = BY_START.lock().remove(&start);
    if let Some((object, _)) = freed {
        object.record.references.set(0);
        object.record.released.set(call.stack.address());
        call.thread.registry.unpin(object);
    }
}
