//! Records each command that the application enqueues, and its event.

use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr, Returns, Word};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;
use smallvec::SmallVec;

use super::{OpenEnded, Pending, QUEUES, describe_event, launched_kernel, pauses, retire, tell_failure};
use crate::call::Call;
use crate::driver::Owned;
use crate::launch;
use crate::publish::Field;
use crate::registry::{Object, ObjectRef, State};
use crate::stages::Stage;
use crate::track::access::{self, Uses};
use crate::track::order::holdup::{self, Holdup};
use crate::track::{creation, svm};

pub const ENQUEUES: Stage = Stage {
    watches: |entry, _| {
        entry.name().starts_with("clEnqueue") && entry.parameters().iter().any(|(name, _)| *name == "event")
    },
    run: enqueue,
};

fn enqueue(call: &mut Call) {
    let (Some(queue), Some(index)) = (call.subject(), call.position("event")) else { return };
    let uses = access::uses(call);
    // SAFETY: the parameter's name says what the word is.
    let event_out = unsafe { Ptr::<Handle>::at(call.args.words()[index]) };
    // The application may let the new event replace one in the wait list.
    let mut waits_for = SmallVec::new();
    call.wait_list().filter_map(|event| call.find(event)).for_each(|event| waits_for.push(event.weak()));
    let holdup = Holdup::of(call);
    if call.word("blocking").is_some_and(|blocking| blocking != 0) {
        let failures = launch::event::failures_in_wait_list(call);
        let command = add_command(call, queue, &uses, waits_for, None);
        let status = if succeeds_in_turn(call) { cl::CL_COMPLETE } else { call.code() };
        if let Some(mut state) = queue.queue() {
            state.pending.retain(|pending| !std::ptr::eq(pending.command, command));
        }
        call.thread.registry.forget(command);
        if status == cl::CL_COMPLETE {
            add_event(call, queue, event_out).inspect(|event| event.record.status.set(0));
            record_writer(call, &uses);
        }
        retire(call, queue);
        if call.entry().returns() == Returns::Code && event_out.is_null() {
            launch::event::fail_after(call, &failures);
            tell_failure(call, queue);
        }
        return;
    }
    let mut own = Handle::NULL;
    let is_own = event_out.is_null() && call.entry() != Entry::clEnqueueMarker;
    let succeeded = match is_own {
        // SAFETY: `own` outlives the call.
        true => unsafe { call.with_word(index, &raw mut own as usize, succeeds_in_turn) },
        false => succeeds_in_turn(call),
    };
    if !succeeded {
        return;
    }
    let event = match add_event(call, queue, event_out) {
        Some(event) => Owned::retain_event(event.handle()),
        None if own.is_null() => return,
        None => Owned::new(ObjectKind::Event, own),
    };
    record_writer(call, &uses);
    holdup::add(call, queue, holdup);
    add_command(call, queue, &uses, waits_for, Some(event));
    if queue.queue().is_some_and(|state| state.pending.len() >= state.poll_at) {
        retire(call, queue);
    }
}

fn succeeds_in_turn(call: &mut Call) -> bool {
    pauses::in_turn(call, succeeds)
}

/// Some drivers allocate a buffer only at its first use.
fn succeeds(call: &mut Call) -> bool {
    if !call.succeeds() && call.code() == cl::CL_MEM_OBJECT_ALLOCATION_FAILURE {
        creation::retry_with_more_memory(call);
    }
    call.code() == cl::CL_SUCCESS
}

fn add_event(call: &mut Call, queue: &'static Object, event_out: Ptr<Handle>) -> Option<&'static Object> {
    let handle = event_out.get().filter(|handle| !handle.is_null())?;
    let (entry, stand_in) = (call.entry(), call.stand_in.clone());
    call.event =
        Some(call.thread.registry.add(ObjectKind::Event, handle, Some(queue), call.stack, |event| {
            describe_event(entry, event);
            stand_in.into_iter().for_each(|stand_in| event.set_state(State::StandIn(*stand_in)));
        }));
    call.event
}

/// An unmap may bring the host's bytes to the device.
fn unmapped(call: &Call) -> Option<&'static Object> {
    match *call.args {
        Args::clEnqueueUnmapMemObject { memobj, .. } => call.object(memobj),
        Args::clEnqueueSVMUnmap { svm_ptr, .. } => svm::containing(svm_ptr.word()),
        _ => None,
    }
}

fn record_writer(call: &Call, uses: &Uses) {
    let kernel =
        launched_kernel(call).and_then(Object::kernel).map_or(0, |kernel| kernel.name.text.address());
    let written = uses.iter().filter(|used| used.writes);
    for object in written.flat_map(|used| std::iter::successors(Some(used.object), |object| object.parent()))
    {
        object.record.writer.set(call.stack.address());
        object.record.writer_entry.set(call.entry() as u64);
        object.record.writer_kernel.set(kernel);
    }
}

fn add_command(
    call: &Call,
    queue: &'static Object,
    uses: &Uses,
    waits_for: SmallVec<[ObjectRef; 2]>,
    event: Option<Owned>,
) -> &'static Object {
    let command = call.thread.registry.add(ObjectKind::Command, Handle::NULL, None, call.stack, |command| {
        command.record.parent.set(queue.record.id.get());
        command.record.context.set(queue.record.context.get());
        describe_event(call.entry(), command);
    });
    let pending = Pending {
        command,
        visible: call.event.map(Object::weak),
        kernel: launched_kernel(call).map(Object::id),
        writes: (uses.iter().filter(|used| used.writes).map(|used| used.object).chain(unmapped(call)))
            .map(Object::id)
            .collect(),
        waits_for,
        event: event.map(Arc::new),
        stand_in: call.stand_in.clone(),
        _open_ended: OpenEnded::of(call, uses),
    };
    // It costs as much as the rest of the call. A debugger that attaches later asks for it, and in
    // a core file it is the waits that matter.
    if call.config.directives.is_some() || !pending.waits_for.is_empty() {
        pending.publish();
    }
    if let Some(mut state) = queue.queue() {
        if state.pending.capacity() == 0 {
            QUEUES.lock().push(queue.weak());
        }
        state.pending.push_back(pending);
    }
    command
}
