//! Records each command that the application enqueues, and its event.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Handle, Returns, Word};
use clgdb_driver::Owned;
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;
use smallvec::SmallVec;

use super::{Tracker, retirement};
use crate::call::{Call, Phase, Stage};
use crate::commands::{access, order, stand_in};
use crate::kinds::event::{self, EventState};
use crate::kinds::holdup::Holdup;
use crate::kinds::kernel::Use;
use crate::kinds::queue::{Pending, TURN_TIME};
use crate::kinds::{Event, Kernel, Memory, Queue};
use crate::publish::Field;
use crate::registry::{Object, Typed, Weak};

/// A queue is asked about its commands when it has this many, or twice as many as after the last time.
const FIRST_POLL: usize = 64;

/// What is known of a command before its call proceeds. The new event may replace one in the wait list.
struct Command<'a> {
    queue: Queue,
    kernel: Option<Kernel>,
    uses: &'a [Use],
    waits_for: SmallVec<[Weak<Event>; 2]>,
}

impl Tracker {
    pub(super) fn enqueue_stage(&'static self) -> Stage {
        Stage::new(
            Phase::Track,
            |entry, _| entry.name().starts_with("clEnqueue") && entry.positions().new_event.is_some(),
            |call| {
                let (Some(queue), kernel) = (call.queue(), call.launched_kernel()) else { return };
                let uses = kernel
                    .map_or_else(|| access::uses(call), |kernel| kernel.uses(&self.process.allocations));
                let mut command = Command { queue, kernel, uses: &uses, waits_for: SmallVec::new() };
                call.awaited_events().for_each(|event| command.waits_for.push(event.weak()));
                if call.is_blocking() {
                    self.run_blocking(call, command)
                } else {
                    self.enqueue(call, command)
                }
            },
        )
    }

    fn run_blocking(&self, call: &mut Call, command: Command) {
        let (queue, uses, failures) = (command.queue, command.uses, stand_in::failures_in_wait_list(call));
        let pending = describe(call, command, None);
        add_to_queue(call, queue, pending.clone());
        let succeeded = self.succeeds_in_turn(call, queue);
        queue.state().map(|mut state| state.pending.remove_recent(&pending));
        retirement::forget(call, &pending);
        if succeeded {
            add_event(call, queue, Holdup::default())
                .inspect(|it| event::set_status(it.object(), cl::CL_COMPLETE));
            record_writer(call, None, uses);
        }
        self.retire(call, queue);
        if call.entry().returns() == Returns::Code && call.args().new_event().is_null() {
            stand_in::fail_after(call, &failures);
            retirement::tell_failure(call, queue);
        }
    }

    #[inline]
    fn enqueue(&self, call: &mut Call, command: Command) {
        let (queue, holdup, mut own) = (command.queue, Holdup::of(call), Handle::NULL);
        let succeeded = match call.args().new_event().is_null() && call.entry() != Entry::clEnqueueMarker {
            true => call.with_new_event(&mut own, |call| self.succeeds_in_turn(call, queue)),
            false => self.succeeds_in_turn(call, queue),
        };
        if !succeeded {
            return;
        }
        order::note_holdup(call, queue, &holdup);
        let event = match add_event(call, queue, holdup) {
            Some(event) => Owned::retain_event(event.handle()),
            None if own.is_null() => return,
            None => Owned::new(ObjectKind::Event, own),
        };
        record_writer(call, command.kernel, command.uses);
        if add_to_queue(call, queue, describe(call, command, Some(event))) {
            self.retire(call, queue);
        }
    }

    /// Keeps any other command from between the markers of a launch on the engine.
    #[inline]
    fn succeeds_in_turn(&self, call: &mut Call, queue: Queue) -> bool {
        if call.entry().is_launch() || !call.config.may_use_engine() {
            return self.succeeds(call);
        }
        queue.set_last_pause(None);
        let turnstile = queue.turnstile();
        // These stay in their call for long, or enqueue launches themselves.
        let keeps_turn = !call.is_blocking() && call.entry() != Entry::clEnqueueCommandBufferKHR;
        let _turn = turnstile.try_read_for(TURN_TIME).filter(|_| keeps_turn);
        let succeeded = self.succeeds(call);
        queue.set_last_pause(None);
        succeeded
    }

    /// Some drivers allocate a buffer only at its first use.
    #[inline]
    fn succeeds(&self, call: &mut Call) -> bool {
        if !call.succeeds() && call.code() == cl::CL_MEM_OBJECT_ALLOCATION_FAILURE {
            self.retry_with_more_memory(call);
        }
        call.code() == cl::CL_SUCCESS
    }
}

#[inline]
fn add_event(call: &mut Call, queue: Queue, holdup: Holdup) -> Option<Event> {
    let handle = call.args().new_event().get().filter(|handle| !handle.is_null())?;
    let describe = |event: Event| {
        event::describe(event.object(), call.entry());
        if call.stand_in.is_some() || !holdup.is_empty() {
            event.set_state(EventState { stand_in: call.stand_in.as_deref().cloned(), holdup });
        }
    };
    call.event =
        Some(call.thread.registry.add(ObjectKind::Event, handle, Some(queue.object()), call.stack, describe));
    call.event
}

#[inline]
fn record_writer(call: &Call, kernel: Option<Kernel>, uses: &[Use]) {
    let name = kernel.and_then(Kernel::prototype).map_or(0, |prototype| prototype.name.address());
    for used in uses.iter().filter(|used| used.writes) {
        for memory in std::iter::successors(Some(used.object), |memory| memory.parent()) {
            memory.record().writer.set(call.stack.address());
            memory.record().entry.set(call.entry() as u64);
            memory.record().writer_kernel.set(name);
        }
    }
}

/// An unmap may bring the host's bytes to the device.
#[inline]
fn unmapped(call: &Call) -> Option<Memory> {
    match *call.args() {
        Args::clEnqueueUnmapMemObject { memobj, .. } => call.memory(memobj),
        Args::clEnqueueSVMUnmap { svm_ptr, .. } => call.process.allocations.containing(svm_ptr.word()),
        _ => None,
    }
}

#[inline]
fn is_open_ended(entry: Entry, uses: &[Use]) -> bool {
    match entry {
        _ if entry.is_launch() => uses.iter().any(|used| used.object.is_shared_with_host()),
        Entry::clEnqueueNativeKernel | Entry::clEnqueueSVMFree => true,
        _ => ["Semaphore", "Acquire", "CommandBuffer"].iter().any(|word| entry.name().contains(word)),
    }
}

#[inline]
fn describe(
    call: &Call,
    Command { queue, kernel, uses, waits_for }: Command,
    event: Option<Owned>,
) -> Arc<Pending> {
    let record =
        call.thread.registry.add(ObjectKind::Command, Handle::NULL, None, call.stack, |command: Object| {
            command.record().parent.set(queue.record().id.get());
            command.record().context.set(queue.record().context.get());
            event::describe(command, call.entry());
        });
    let mut writes = SmallVec::new();
    uses.iter().filter(|used| used.writes).for_each(|used| writes.push(used.object.id()));
    unmapped(call).inspect(|memory| writes.push(memory.id()));
    let pending = call.thread.spare_commands.fill(Pending {
        entry: call.entry(),
        stack: call.stack,
        waits_for,
        record,
        visible: call.event.map(Event::weak),
        kernel: kernel.map(|kernel| kernel.id()),
        writes,
        event,
        failure: call.stand_in.as_ref().map(|stand_in| stand_in.failure.clone()),
        is_on_engine: call.stand_in.as_ref().is_some_and(|stand_in| stand_in.is_on_engine),
        is_open_ended: is_open_ended(call.entry(), uses),
        final_status: cl::CL_QUEUED.into(),
    });
    // It costs as much as the rest of the call. A debugger that attaches later asks for it, and in
    // a core file it is the waits that matter.
    if call.config.has_debugger() || !pending.waits_for.is_empty() {
        pending.publish();
    }
    pending
}

/// Tells whether it is time to ask the driver about the queue.
#[inline]
fn add_to_queue(call: &Call, queue: Queue, pending: Arc<Pending>) -> bool {
    if pending.is_open_ended {
        call.process.queues.open_ended_commands.fetch_add(1, Relaxed);
    }
    let Some(mut state) = queue.state() else { return false };
    if state.pending.was_never_used() {
        call.process.queues.add(queue);
    }
    state.pending.push(pending);
    state.pending.count() >= FIRST_POLL.max(2 * state.left_at_last_poll)
}
