//! Allocations of shared virtual memory, found by any address inside them.

use std::collections::BTreeMap;

use clgdb_api::{Args, Entry, Word};
use parking_lot::Mutex;

use crate::call::Call;
use crate::publish::Field;
use crate::registry::Object;
use crate::stages::Stage;

static BY_START: Mutex<BTreeMap<usize, &'static Object>> = Mutex::new(BTreeMap::new());

pub fn describe(call: &Call, object: &'static Object) {
    if let Args::clSVMAlloc { flags, size, .. } = *call.args {
        object.record.size.set(size as u64);
        object.record.flags.set(flags as u64);
        BY_START.lock().insert(object.handle().0, object);
    }
}

/// The live allocation that holds this address, or ends at it.
pub fn containing(address: usize) -> Option<&'static Object> {
    let (start, object) =
        BY_START.lock().range(..=address).next_back().map(|(start, object)| (*start, *object))?;
    ((address - start) as u64 <= object.record.size.get()).then_some(object)
}

pub fn all() -> Vec<&'static Object> {
    BY_START.lock().values().copied().collect()
}

pub const FREE: Stage =
    Stage { watches: |entry, _| matches!(entry, Entry::clSVMFree | Entry::clEnqueueSVMFree), run: free };

fn free(call: &mut Call) {
    match *call.args {
        Args::clSVMFree { svm_pointer, .. } => end(call, svm_pointer.word()),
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

fn end(call: &Call, start: usize) {
    let freed = BY_START.lock().remove(&start);
    if let Some(object) = freed {
        object.record.references.set(0);
        object.record.released.set(call.stack.address());
        call.thread.registry.unpin(object);
    }
}
