//! Finds coarse-grained shared virtual memory that the host writes without a map.
//!
//! While no queue has a command, nothing but the host can change such memory. So it is looked at when the last
//! command is found to have ended, and again before the next one.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Word};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectId;
use clgdb_model::rectangle::Rectangle;
use clgdb_objects::commands::ledger;
use clgdb_objects::{Call, Memory, Phase, Stack, Stage, Typed, Weak};
use parking_lot::Mutex;

use crate::allowance::Allowance;
use crate::fingerprint::{self, Fate, Fingerprint};

/// Only the newest allocations are looked at.
const MOST_WATCHED: usize = 32;

#[derive(Default)]
pub struct CoarseSvm {
    has_any: AtomicBool,
    /// Its own, so that a program which waits often leaves the other checks theirs.
    allowance: Allowance,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    allocations: BTreeMap<ObjectId, Allocation>,
    /// The calls that are enqueuing a command now.
    enqueuing: usize,
    /// Whether a queue was released with commands, whose end will not be seen.
    has_lost_commands: bool,
}

struct Allocation {
    object: Weak<Memory>,
    open_maps: usize,
    /// With the call after which it was taken.
    contents: Option<(Fingerprint, Stack)>,
}

impl CoarseSvm {
    pub fn stages(&'static self) -> [Stage; 2] {
        use Entry::*;
        // A debugger may write to any memory. Maps are counted all the same, since it may leave.
        let allocations =
            Stage::new(Phase::Watch, |entry, _| entry == clSVMAlloc, |call| self.allocate(call));
        let others = Stage::new(
            Phase::Watch,
            |entry, _| {
                let starts = ["clEnqueue", "clCreateBuffer", "clCreateImage"];
                starts.iter().any(|start| entry.name().starts_with(start))
                    || matches!(entry, clFinish | clWaitForEvents | clReleaseCommandQueue | clSVMFree)
            },
            |call| {
                if self.has_any.load(Relaxed) {
                    self.watch(call);
                }
            },
        );
        [allocations, others.unless_plain()]
    }

    fn allocate(&self, call: &mut Call) {
        call.proceed();
        let allocation = call.process.allocations.containing(call.result());
        let Some(allocation) = allocation.filter(|it| !it.is_shared_with_host()) else { return };
        self.has_any.store(true, Relaxed);
        let new = Allocation { object: allocation.weak(), open_maps: 0, contents: None };
        let mut state = self.state.lock();
        state.allocations.insert(allocation.id(), new);
        if state.allocations.len() > MOST_WATCHED {
            state.allocations.pop_first();
        }
        self.look(&mut state, call);
    }

    #[inline(never)]
    fn watch(&self, call: &mut Call) {
        let allocation_at = |address: usize| call.process.allocations.containing(address).map(|it| it.id());
        match *call.args() {
            Args::clSVMFree { svm_pointer, .. } => self.forget(allocation_at(svm_pointer.word())),
            Args::clReleaseCommandQueue { .. } => {
                let queue = call.queue().filter(|queue| queue.has_commands()).map(Typed::weak);
                call.proceed();
                let is_lost = queue.is_some_and(|queue| queue.alive().is_none_or(|it| it.is_released()));
                self.state.lock().has_lost_commands |= is_lost;
            }
            _ if call.entry().name().starts_with("clEnqueue") => self.enqueue(call),
            _ if ledger::can_wait(call.entry()) => {
                call.proceed();
                self.look(&mut self.state.lock(), call);
            }
            // An object over the allocation has maps of its own.
            _ => self.forget(call.word("host_ptr").and_then(allocation_at)),
        }
    }

    fn forget(&self, allocation: Option<ObjectId>) {
        allocation.and_then(|id| self.state.lock().allocations.remove(&id));
    }

    fn enqueue(&self, call: &mut Call) {
        let findings: Vec<_> = {
            let mut state = self.state.lock();
            state.enqueuing += 1;
            state.allocations.values_mut().filter_map(Allocation::take_change).collect()
        };
        if is_on(call) {
            findings.into_iter().for_each(|finding| call.report(finding));
        }
        let succeeded = call.succeeds();
        let (pointer, change) = match *call.args() {
            Args::clEnqueueSVMMap { svm_ptr, .. } if succeeded => (svm_ptr.word(), 1),
            Args::clEnqueueSVMUnmap { svm_ptr, .. } if succeeded => (svm_ptr.word(), -1),
            _ => (0, 0),
        };
        let (mapped, mut state) = (call.process.allocations.containing(pointer), self.state.lock());
        if let Some(allocation) = mapped.and_then(|it| state.allocations.get_mut(&it.id())) {
            allocation.open_maps = allocation.open_maps.saturating_add_signed(change);
        }
        state.enqueuing -= 1;
        if call.is_blocking() {
            self.look(&mut state, call);
        }
    }

    fn look(&self, state: &mut State, call: &Call) {
        if !is_on(call) || state.enqueuing > 0 || state.has_lost_commands || !call.process.queues.are_idle() {
            return;
        }
        state.allocations.retain(|_, allocation| allocation.object.alive().is_some());
        for allocation in
            state.allocations.values_mut().rev().filter(|it| it.open_maps == 0 && it.contents.is_none())
        {
            let Some(object) = allocation.object.alive() else { continue };
            let bytes = Rectangle::line(object.handle().0, object.size() as usize);
            let Some(pieces) = fingerprint::affordable(&self.allowance, bytes, call.stack) else { break };
            allocation.contents = Fingerprint::of(pieces).map(|contents| (contents, call.stack));
        }
    }
}

fn is_on(call: &Call) -> bool {
    call.config.checks(Kind::Mapping) && !call.config.has_debugger() && !call.process.has_unknown_calls()
}

impl Allocation {
    fn take_change(&mut self) -> Option<Finding> {
        let (contents, since) = self.contents.take()?;
        let object = self.object.alive().filter(|_| contents.fate() == Fate::Changed)?;
        let message = format!(
            "before this call the host wrote to {}, which is coarse-grained and was not mapped",
            object.id()
        );
        let help = "write between clEnqueueSVMMap and clEnqueueSVMUnmap, or with clEnqueueSVMMemcpy";
        let since = since.related("the write came after this call");
        Some(Finding {
            related: [since].into_iter().chain(object.created_here()).collect(),
            help: Some(help.into()),
            ..Finding::new(Kind::Mapping, message)
        })
    }
}
