//! Follows which bytes of a memory object the host's commands have given values.

mod change;

use std::collections::BTreeMap;
use std::iter::repeat;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clgdb_api::{Args, Entry};
use clgdb_model::program::Access;
use clgdb_runtime::Initialized;
use opencl_sys as cl;
use parking_lot::Mutex;

use super::Tracker;
use crate::call::{Call, Phase, Stage};
use crate::commands::access;
use crate::commands::ledger::{self, Ledger};
use crate::kinds::{Device, Memory};
use crate::process::Process;
use change::Change;

/// The changes of a command that may run long after it was enqueued.
struct Held {
    number: u64,
    changes: Mutex<Vec<Change>>,
}

#[derive(Default)]
pub(super) struct Contents {
    any_followed: AtomicBool,

    held: Ledger<Held>,
    last_number: AtomicU64,
    /// The changes of held commands that have ended, in the order in which they were enqueued.
    ended: Mutex<BTreeMap<u64, Vec<Change>>>,
}

impl Tracker {
    /// A launch settles this for itself, since it depends on where the launch runs.
    pub(super) fn contents_stage(&'static self) -> Stage {
        let watches = |entry: Entry, _: &_| {
            let verbs = ["Read", "Write", "Fill", "Copy", "Memcpy", "Map", "Native", "Migrate"];
            verbs.iter().any(|verb| entry.name().contains(verb))
        };
        Stage::new(Phase::Settle, watches, |call| {
            if !self.contents.any_followed.load(Relaxed) {
                return;
            }
            let discards =
                call.word("flags").unwrap_or(0) as u64 & cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0;
            let discard = |object: Option<Memory>| Change::discarding(call, object?);
            let changes: Vec<_> = match *call.args() {
                Args::clEnqueueMigrateMemObjects { num_mem_objects, mem_objects, .. } if discards => {
                    mem_objects.items(num_mem_objects).filter_map(|it| discard(call.memory(it))).collect()
                }
                Args::clEnqueueSVMMigrateMem { num_svm_pointers, svm_pointers, sizes, .. } if discards => {
                    let parts = svm_pointers
                        .items(num_svm_pointers)
                        .zip(sizes.items(num_svm_pointers).chain(repeat(0)));
                    parts.filter_map(|(start, size)| Change::discarding_svm(call, start, size)).collect()
                }
                _ => Change::all_of(call),
            };
            // Its arguments may hold any pointer.
            if call.entry() == Entry::clEnqueueNativeKernel {
                self.process.assume_allocations_written();
            }
            if call.may_wait() {
                changes.iter().for_each(Change::recall_records);
            }
            self.contents.follow(call, changes);
        })
    }

    /// For a launch that does not follow its own writes. A cast can take `const` away, so only its flags keep a
    /// buffer from being written.
    #[inline]
    pub fn assume_written(&self, call: &mut Call) {
        if !self.contents.any_followed.load(Relaxed) {
            return;
        }
        if call.queue().and_then(|queue| queue.device()).is_some_and(Device::has_system_svm) {
            self.process.assume_allocations_written();
        }
        let writable =
            access::uses(call).into_iter().filter(|it| it.object.kernel_access() != Access::ReadOnly);
        // From a buffer over SVM, a kernel may reach all of the allocation.
        let reached =
            writable.map(|it| self.process.allocations.under(it.object).map_or(it.object, |it| it.0));
        let changes = reached.filter_map(|object| Change::writing(call, object, None)).collect();
        self.contents.follow(call, changes);
    }

    /// Applies the changes of the held commands that have run. A command can overtake an earlier one only while
    /// that waits for a user event or a launch on the engine, so this is called before either ends. It is also
    /// called after a wait, since a download may have a finding.
    pub fn catch_up(&self) {
        self.contents.catch_up(self.process);
    }

    /// Whether the records of written bytes have the changes of all the commands so far.
    pub fn are_contents_current(&self) -> bool {
        self.catch_up_on_downloads();
        self.contents.held.count() == 0 && !self.process.queues.may_hold_commands()
    }

    #[inline]
    pub(super) fn catch_up_on_downloads(&self) {
        if self.contents.held.count() > 0 {
            self.catch_up();
        }
    }
}

impl Contents {
    pub(super) fn follow_new(&self, process: &Process, memory: Memory) -> Option<Arc<Initialized>> {
        // A buffer over SVM shares its record. The writes of an image there cannot be followed.
        if let Some(start) = memory.root().host_pointer() {
            if memory.is_image() || process.allocations.under(memory).is_none() {
                process.allocations.containing(start).and_then(Memory::state)?.initialized = None;
            }
            return None;
        }
        // The application writes fine-grained memory, and another API a shared object, without a call.
        let is_fine_grained = memory.flags() & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        if is_fine_grained
            || memory.flags() & cl::CL_MEM_USE_HOST_PTR != 0
            || memory.is_shared_with_graphics()
            || memory.usm().is_some()
            || memory.parent().is_some()
        {
            return None;
        }
        if !self.any_followed.load(Relaxed) {
            self.any_followed.store(true, Relaxed);
        }

        let initialized = Initialized::none(memory.size());
        if memory.flags() & cl::CL_MEM_COPY_HOST_PTR != 0 {
            initialized.mark(0..memory.size());
        }
        Some(Arc::new(initialized))
    }

    fn catch_up(&self, process: &Process) {
        self.held.sweep(|command| {
            if command.status() >= cl::CL_COMPLETE {
                let mut ended = self.ended.lock();
                ended.entry(command.number).or_default().append(&mut command.changes.lock());
            }
        });
        // The lock is kept, so that no other thread goes on with half of them applied.
        let mut ended = self.ended.lock();
        let due: Vec<_> = std::mem::take(&mut *ended).values().flatten().flat_map(Change::apply).collect();
        drop(ended);
        due.into_iter().for_each(|(finding, stack)| process.reporter.record_and_show(finding, stack));
    }

    fn follow(&self, call: &mut Call, changes: Vec<Change>) {
        if changes.is_empty() {
            return;
        }
        if call.is_blocking() || !(call.process.queues.may_hold_commands() || self.held.count() > 0) {
            if call.succeeds() {
                self.catch_up(call.process);
                changes.iter().flat_map(Change::apply).for_each(|(finding, _)| call.report(finding));
            }
            return;
        }
        if let Some(event) = ledger::proceed_for_event(call) {
            let number = self.last_number.fetch_add(1, Relaxed);
            self.held.add(call, event, Held { number, changes: changes.into() });
        }
        if self.held.is_crowded() {
            self.catch_up(call.process);
        }
    }
}
