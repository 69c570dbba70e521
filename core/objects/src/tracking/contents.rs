//! Follows which bytes of a memory object the host's commands have given values.

use std::collections::BTreeMap;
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
use crate::commands::access::{self, Use};
use crate::commands::footprint::{copied_bytes, written_bytes};
use crate::commands::ledger::{self, Ledger};
use crate::kinds::Memory;
use crate::rectangle::Rectangle;

/// What a command does to one allocation.
struct Change {
    target: Arc<Initialized>,
    bytes: Rectangle,
    /// For a copy, which leaves its target as unwritten as its source is.
    source: Option<(Arc<Initialized>, Rectangle)>,
}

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
            let writes =
                ["Write", "Fill", "Copy", "Map", "Native"].iter().any(|verb| entry.name().contains(verb));
            (writes && entry != Entry::clEnqueueSVMMap) || entry == Entry::clEnqueueMigrateMemObjects
        };
        Stage::new(Phase::Settle, watches, |call| {
            let Args::clEnqueueMigrateMemObjects { num_mem_objects, mem_objects, flags, .. } = *call.args()
            else {
                return self.contents.follow_writes(call, |used| used.writes);
            };
            let discards = flags as u64 & cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0;
            let objects = mem_objects.items(if discards { num_mem_objects } else { 0 });
            let changes =
                objects.filter_map(|handle| Change::discarding(call, call.memory(handle)?)).collect();
            self.contents.follow(call, changes);
        })
    }

    /// For a launch that does not follow its own writes. A cast can take `const` away, so only its flags keep a
    /// buffer from being written.
    #[inline]
    pub fn assume_written(&self, call: &mut Call) {
        self.contents.follow_writes(call, |used| used.object.kernel_access() != Access::ReadOnly);
    }

    /// Applies the changes of the held commands that have run. A command can overtake an earlier one only while
    /// that waits for a user event or a launch on the engine, so this is called before either ends.
    pub fn catch_up(&self) {
        self.contents.catch_up();
    }
}

impl Contents {
    pub(super) fn follow_new(&self, memory: Memory) -> Option<Arc<Initialized>> {
        // The application writes its own memory, and another API a shared object, without a call.
        if memory.flags() & cl::CL_MEM_USE_HOST_PTR != 0
            || memory.is_shared_with_graphics()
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

    #[inline]
    fn follow_writes(&self, call: &mut Call, is_written: fn(&Use) -> bool) {
        if self.any_followed.load(Relaxed) {
            let written = access::uses(call).into_iter().filter(is_written);
            self.follow(call, written.filter_map(|used| Change::of(call, used.object)).collect());
        }
    }

    fn catch_up(&self) {
        self.held.sweep(|command| {
            if command.status() >= cl::CL_COMPLETE {
                let mut ended = self.ended.lock();
                ended.entry(command.number).or_default().append(&mut command.changes.lock());
            }
        });
        // The lock is kept, so that no other thread goes on with half of them applied.
        let mut ended = self.ended.lock();
        std::mem::take(&mut *ended).values().flatten().for_each(Change::apply);
    }

    fn follow(&self, call: &mut Call, mut changes: Vec<Change>) {
        if changes.is_empty() {
            return;
        }
        if call.is_blocking() || !(call.process.queues.may_hold_commands() || self.held.count() > 0) {
            if call.succeeds() {
                self.catch_up();
                changes.iter().for_each(Change::apply);
            }
            return;
        }
        // Most commands write what is written already, and need not be followed.
        changes.retain(|change| self.held.count() > 0 || !change.is_idle());
        if !changes.is_empty()
            && let Some(event) = ledger::proceed_for_event(call)
        {
            self.held.add(
                call,
                event,
                Held { number: self.last_number.fetch_add(1, Relaxed), changes: changes.into() },
            );
        }
        if self.held.is_crowded() {
            self.catch_up();
        }
    }
}

impl Change {
    fn of(call: &Call, object: Memory) -> Option<Change> {
        let (target, root, start) = (call.process.initialized(object)?, object.root(), object.root_offset());
        // The rows of an image may have gaps in its buffer.
        if object.is_image() && object.parent().is_some() {
            let rest = Rectangle::line(start as usize, (root.size() - start) as usize);
            return Some(Change { target, bytes: rest, source: None });
        }
        let whole = Rectangle::line(0, object.size() as usize);
        let source = copied_bytes(call).and_then(|(handle, read)| {
            let source = call.memory(handle)?;
            Some((call.process.initialized(source)?, read.moved_by(source.root_offset() as usize)))
        });
        Some(Change {
            target,
            bytes: written_bytes(call, object).unwrap_or(whole).moved_by(start as usize),
            source,
        })
    }

    /// Leaves a buffer as unwritten as a new one.
    fn discarding(call: &Call, object: Memory) -> Option<Change> {
        let target = call.process.initialized(object).filter(|_| object.is_buffer())?;
        let size = object.size();
        let whole = Rectangle::line(0, size as usize);
        let source = Some((Arc::new(Initialized::none(size)), whole));
        Some(Change { target, bytes: whole.moved_by(object.root_offset() as usize), source })
    }

    fn is_idle(&self) -> bool {
        let is_written =
            |known: &Initialized, bytes: Rectangle| bytes.rows().all(|row| known.unwritten(row).is_empty());
        is_written(&self.target, self.bytes)
            && self.source.as_ref().is_none_or(|(known, read)| is_written(known, *read))
    }

    fn apply(&self) {
        match &self.source {
            Some((known, read)) => {
                for (read, written) in read.rows().zip(self.bytes.rows()) {
                    self.target.copy(written.start, Some(known), read.start, read.end - read.start);
                }
            }
            None => self.bytes.rows().for_each(|row| self.target.mark(row)),
        }
    }
}
