//! Counts the application's references, and ends an object's life with the last.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_model::finding::Kind;
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::commands;
use crate::call::Call;
use crate::checks;
use crate::driver::{self, Owned};
use crate::publish::Field;
use crate::registry::{Mark, Object, quarantine};
use crate::stages::Stage;
use crate::thread::Thread;

pub const RETAINS: Stage = Stage { watches: |entry, _| entry.name().starts_with("clRetain"), run: retain };
pub const RELEASES: Stage = Stage { watches: |entry, _| entry.name().starts_with("clRelease"), run: release };

#[inline]
fn counted(call: &Call) -> Option<&'static Object> {
    call.subject().filter(|object| !call.has_doubtful_handle && !object.has(Mark::Permanent))
}

#[inline(always)]
pub fn retain(call: &mut Call) {
    if let Some(object) = counted(call)
        && call.succeeds()
    {
        add_reference(object);
    }
}

/// An object that only others kept alive is the application's again.
#[inline]
pub fn add_reference(object: &Object) {
    if object.record.references.fetch_add(1, Relaxed) == 0 {
        object.pin();
        object.record.released.set(0);
    }
}

#[inline(always)]
pub fn release(call: &mut Call) {
    let Some(object) = counted(call) else { return };
    let references = &object.record.references;
    let held = if references.get() == 1 && !object.has_dependents() {
        // No other thread may have it, so this needs no atomic exchange.
        references.set(0);
        Ok(1)
    } else {
        references.fetch_update(AcqRel, Relaxed, |count| count.checked_sub(1))
    };
    match held {
        Ok(1) if object.has(Mark::Foreign) => references.set(1),
        Ok(1) => release_last(call, object),
        Ok(_) if call.succeeds() => {}
        Ok(_) => add_reference(object),
        Err(_) => checks::handles::refuse_release(call, object),
    }
}

#[inline(always)]
fn release_last(call: &mut Call, object: &'static Object) {
    let kind = object.kind();
    let is_owner = matches!(kind, ObjectKind::Context | ObjectKind::Queue);
    if is_owner || object.has_any(&[Mark::HasDestructorCallback, Mark::Mapped, Mark::Shared]) {
        wind_up(call, object, is_owner);
    }
    let is_guarded = !is_owner && call.config.checks(Kind::UseAfterRelease) && may_outlive(object);
    let handle = object.handle();
    let weight = if is_guarded { quarantine_weight(object, kind) } else { None };
    object.record.released.set(call.stack.address());
    if let Some(bytes) = weight {
        call.thread.registry.quarantine.hold(Owned::new(kind, handle), bytes);
        call.finish_with(cl::CL_SUCCESS);
    } else if is_still_needed(object, kind) {
        keep(object, kind);
        call.finish_with(cl::CL_SUCCESS);
    } else if !call.succeeds() {
        // The application still has it.
        object.record.references.set(1);
        return object.record.released.set(0);
    } else if is_guarded && kind.is_memory() {
        occupy(call, handle, object.context());
    }
    call.thread.registry.unpin(object);
}

#[cold]
fn wind_up(call: &mut Call, object: &'static Object, is_owner: bool) {
    if is_owner || object.has(Mark::HasDestructorCallback) {
        commands::abandon(call, object);
        settle(call);
    }
    if object.has(Mark::Mapped) {
        checks::mapping::on_last_release(call, object);
    }
    if object.has(Mark::Shared) {
        checks::acquire::on_last_release(call, object);
    }
}

#[cold]
fn keep(object: &Object, kind: ObjectKind) {
    object.mark(Mark::Kept);
    // The release would have flushed it.
    if kind == ObjectKind::Queue {
        _ = driver::run(Args::clFlush { queue: object.handle() });
    }
}

/// A launch on the engine uses its sub-buffers' parent and its context, and a replay what was recorded.
/// Intel's runtime refuses a handle after its last release even while other objects keep it alive.
fn is_still_needed(object: &Object, kind: ObjectKind) -> bool {
    // An object from an unknown extension would keep a context for ever.
    let is_needed = kind == ObjectKind::Buffer
        || object.has(Mark::Recorded)
        || (kind == ObjectKind::Context && !object.has(Mark::HasDestructorCallback));
    is_needed && object.has_dependents() && !object.has(Mark::Kept)
}

/// Keeping an object back also keeps its queue and context, which must go when the application says so.
#[inline]
fn may_outlive(object: &Object) -> bool {
    let is_held = |keeper: &Object| keeper.record.released.get() == 0 || keeper.kind() == ObjectKind::Program;
    !object.has_dependents() && std::iter::successors(object.keeper(), |kept| kept.keeper()).all(is_held)
}

/// The memory that an object takes, if keeping it back cannot be noticed.
#[inline]
fn quarantine_weight(object: &Object, kind: ObjectKind) -> Option<u64> {
    const LARGEST: u64 = quarantine::MAX_BYTES / 8;
    let record = &object.record;
    match kind {
        _ if object.has_any(&[Mark::HasDestructorCallback, Mark::Shared]) => None,
        ObjectKind::Event | ObjectKind::Sampler => Some(0),
        ObjectKind::Program => Some(LARGEST),
        ObjectKind::Kernel => Some(LARGEST / 4),
        ObjectKind::Buffer | ObjectKind::Image if record.parent.get() | record.host_pointer.get() == 0 => {
            Some(record.size.get()).filter(|size| *size <= LARGEST)
        }
        _ => None,
    }
}

/// Where a memory object itself cannot be kept back, a tiny one usually gets its address.
#[cold]
fn occupy(call: &Call, handle: Handle, context: Option<&Object>) {
    let filler = context.and_then(|context| driver::create_buffer(context.handle(), 1).ok());
    if let Some(filler) = filler.filter(|filler| filler.handle() == handle) {
        call.thread.registry.quarantine.hold(filler, 0);
    }
}

/// Drops the references that the library holds and can do without. Tells whether that freed anything.
pub fn settle(call: &mut Call) -> bool {
    commands::retire_everywhere(call);
    quarantine::empty()
}

/// The application must see the counts that it would see without clgdb.
pub const REFERENCE_QUERIES: Stage = Stage {
    watches: |entry, _| {
        use Entry::*;
        [clGetContextInfo, clGetCommandQueueInfo, clGetMemObjectInfo, clGetProgramInfo, clGetEventInfo]
            .contains(&entry)
    },
    run: |call| {
        const COUNTS: [u32; 5] = [
            cl::CL_CONTEXT_REFERENCE_COUNT,
            cl::CL_QUEUE_REFERENCE_COUNT,
            cl::CL_MEM_REFERENCE_COUNT,
            cl::CL_PROGRAM_REFERENCE_COUNT,
            cl::CL_EVENT_REFERENCE_COUNT,
        ];
        if call.word("param_name").is_some_and(|name| COUNTS.contains(&(name as u32))) {
            settle(call);
            if let Args::clGetEventInfo { param_value, .. }
            | Args::clGetMemObjectInfo { param_value, .. }
            | Args::clGetContextInfo { param_value, .. } = *call.args
                && call.succeeds()
                && call.subject().is_some_and(|it| it.has(Mark::Kept) || commands::holds_event(it))
                && let Some(count) = param_value.cast::<u32>().get()
            {
                param_value.cast().set(count.saturating_sub(1));
            }
        }
    },
};

pub const CALLBACKS: Stage = Stage {
    watches: |entry, _| {
        use Entry::*;
        [
            clSetEventCallback,
            clSetMemObjectDestructorCallback,
            clSetProgramReleaseCallback,
            clSetContextDestructorCallback,
        ]
        .contains(&entry)
    },
    run: |call| match (call.subject(), *call.args) {
        (Some(event), Args::clSetEventCallback { pfn_notify, user_data, .. }) if pfn_notify != 0 => {
            set_event_callback(call, EventCallback { event, function: pfn_notify, user_data });
        }
        (Some(object), _) => object.mark(Mark::HasDestructorCallback),
        _ => {}
    },
};

/// A callback may use its event, even after the application has released it.
struct EventCallback {
    event: &'static Object,
    function: usize,
    user_data: Ptr<u8>,
}

fn set_event_callback(call: &mut Call, callback: EventCallback) {
    let event = callback.event;
    event.pin();
    let callback = Box::into_raw(Box::new(callback));
    // SAFETY: the function matches its data, which lives until it is called.
    let is_set =
        unsafe { call.with_callback(on_event as *const () as usize, callback as usize, Call::succeeds) };
    if !is_set {
        // SAFETY: the driver will never call it.
        drop(unsafe { Box::from_raw(callback) });
        call.thread.registry.unpin(event);
    }
}

unsafe extern "C" fn on_event(handle: Handle, status: i32, callback: *mut EventCallback) {
    // SAFETY: a driver calls each callback once, with the data that `set_event_callback` gave.
    let callback = unsafe { Box::from_raw(callback) };
    // SAFETY: the application gave this function for an event callback.
    let function =
        unsafe { std::mem::transmute::<usize, extern "C" fn(Handle, i32, Ptr<u8>)>(callback.function) };
    let thread = Thread::current();
    let was_in_callback = thread.in_callback.replace(true);
    driver::callbacks::during(handle, status, || {
        let _ = catch_unwind(checks::host_pointer::before_callback);
        checks::deadlock::during_callback(|| function(handle, status, callback.user_data));
    });
    thread.in_callback.set(was_in_callback);
    let _ = catch_unwind(AssertUnwindSafe(|| thread.registry.unpin(callback.event)));
}
