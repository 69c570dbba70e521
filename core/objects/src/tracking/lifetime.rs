//! Counts the application's references, and ends an object's life with the last.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use clgdb_api::{Args, Entry, Handle};
use clgdb_driver::{self as driver, Owned};
use clgdb_model::finding::Kind;
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;

use super::{Observer, Tracker, retirement};
use crate::call::{Call, Phase, Stage};
use crate::config::Config;
use crate::kinds::Context;
use crate::publish::Field;
use crate::registry::{Mark, Object, quarantine};

impl Tracker {
    pub(super) fn lifetime_stages(&'static self) -> [Stage; 5] {
        use Entry::*;
        let queries =
            [clGetContextInfo, clGetCommandQueueInfo, clGetMemObjectInfo, clGetProgramInfo, clGetEventInfo];
        let destructors =
            [clSetMemObjectDestructorCallback, clSetProgramReleaseCallback, clSetContextDestructorCallback];
        [
            Stage::new(Phase::Lifetime, |entry, _| entry.name().starts_with("clRetain"), retain)
                .unless_plain(),
            Stage::new(
                Phase::Lifetime,
                |entry, _| entry.name().starts_with("clRelease"),
                move |call| release(self, call),
            )
            .unless_plain(),
            Stage::new(
                Phase::Lifetime,
                move |entry, _| queries.contains(&entry),
                move |call| correct_count(self, call),
            ),
            Stage::new(
                Phase::Lifetime,
                |entry, _| entry == clSetEventCallback,
                move |call| set_event_callback(self, call),
            ),
            Stage::new(
                Phase::Lifetime,
                move |entry, _| destructors.contains(&entry),
                |call| _ = call.subject().inspect(|object| object.mark(Mark::HasDestructorCallback)),
            ),
        ]
    }
}

fn counted(call: &Call) -> Option<Object> {
    call.subject().filter(|object| !call.has_doubtful_handle && !object.has(Mark::Permanent))
}

fn retain(call: &mut Call) {
    if let Some(object) = counted(call)
        && call.succeeds()
    {
        add_reference(object);
    }
}

/// An object that only others kept alive is the application's again.
#[inline]
pub(super) fn add_reference(object: Object) {
    if object.record().references.fetch_add(1, Relaxed) == 0 {
        object.0.pin();
        object.record().released.set(0);
    }
}

fn release(tracker: &Tracker, call: &mut Call) {
    let Some(object) = counted(call) else { return };
    let references = &object.record().references;
    let held = if references.get() == 1 && !object.has_dependents() {
        // No other thread may have it, so this needs no atomic exchange.
        references.set(0);
        Ok(1)
    } else {
        references.fetch_update(AcqRel, Relaxed, |count| count.checked_sub(1))
    };
    match held {
        Ok(1) if object.has(Mark::Foreign) => references.set(1),
        Ok(1) => release_last(tracker, call, object),
        Ok(_) if call.succeeds() => {}
        Ok(_) => add_reference(object),
        Err(_) => tracker.observers().iter().for_each(|observer| observer.on_extra_release(call, object)),
    }
}

fn release_last(tracker: &Tracker, call: &mut Call, object: Object) {
    let kind = object.kind();
    let is_owner = matches!(kind, ObjectKind::Context | ObjectKind::Queue);
    if is_owner || object.has_any(&[Mark::HasDestructorCallback, Mark::Mapped, Mark::Shared]) {
        wind_up(tracker, call, object, is_owner);
    }
    let is_guarded = !is_owner && is_guarded(call.config, object);
    let handle = object.handle();
    let weight = if is_guarded { quarantine_weight(object, kind) } else { None };
    object.record().released.set(call.stack.address());
    if let Some(bytes) = weight {
        call.thread.registry.quarantine.hold(Owned::new(kind, handle), bytes);
        call.finish_with(cl::CL_SUCCESS);
    } else if is_still_needed(object, kind) {
        keep(object, kind);
        call.finish_with(cl::CL_SUCCESS);
    } else if !call.succeeds() {
        // The application still has it.
        object.record().references.set(1);
        return object.record().released.set(0);
    } else if is_guarded && kind.is_memory() {
        occupy(call, handle, object.context());
    }
    call.thread.registry.unpin(object);
}

fn wind_up(tracker: &Tracker, call: &mut Call, object: Object, is_owner: bool) {
    if is_owner || object.has(Mark::HasDestructorCallback) {
        object.cast().into_iter().for_each(|queue| tracker.abandon(call, queue));
        tracker.settle(call);
    }
    if let Some(memory) = object.cast().filter(|_| object.has_any(&[Mark::Mapped, Mark::Shared])) {
        tracker.observers().iter().for_each(|observer| observer.on_last_release(call, memory));
    }
}

fn keep(object: Object, kind: ObjectKind) {
    object.mark(Mark::Kept);
    // The release would have flushed it.
    if kind == ObjectKind::Queue {
        _ = driver::run(Args::clFlush { queue: object.handle() });
    }
}

/// A launch on the engine uses its sub-buffers' parent, its program and its context, and a replay what was recorded.
/// Intel's runtime refuses a handle after its last release even while other objects keep it alive.
fn is_still_needed(object: Object, kind: ObjectKind) -> bool {
    // An object from an unknown extension would keep a context for ever.
    let is_needed = matches!(kind, ObjectKind::Buffer | ObjectKind::Program)
        || object.has(Mark::Recorded)
        || (kind == ObjectKind::Context && !object.has(Mark::HasDestructorCallback));
    is_needed && object.has_dependents() && !object.has(Mark::Kept)
}

/// Whether a released object's handle is to be kept from new objects. Keeping an object back also keeps its queue
/// and context, which must go when the application says so.
#[inline(always)]
pub(super) fn is_guarded(config: &Config, object: Object) -> bool {
    let is_held = |keeper: Object| !keeper.is_released() || keeper.kind() == ObjectKind::Program;
    config.checks(Kind::UseAfterRelease) && !object.has_dependents() && object.keepers().all(is_held)
}

/// The memory that an object takes, if keeping it back cannot be noticed.
#[inline(always)]
pub(super) fn quarantine_weight(object: Object, kind: ObjectKind) -> Option<u64> {
    const LARGEST: u64 = quarantine::MAX_BYTES / 8;
    let record = object.record();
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
fn occupy(call: &Call, handle: Handle, context: Option<Context>) {
    let filler = context.and_then(|context| driver::create_buffer(context.handle(), 1).ok());
    if let Some(filler) = filler.filter(|filler| filler.handle() == handle) {
        call.thread.registry.quarantine.hold(filler, 0);
    }
}

/// The application must see the counts that it would see without clgdb.
fn correct_count(tracker: &Tracker, call: &mut Call) {
    const COUNTS: [u32; 5] = [
        cl::CL_CONTEXT_REFERENCE_COUNT,
        cl::CL_QUEUE_REFERENCE_COUNT,
        cl::CL_MEM_REFERENCE_COUNT,
        cl::CL_PROGRAM_REFERENCE_COUNT,
        cl::CL_EVENT_REFERENCE_COUNT,
    ];
    if !call.word("param_name").is_some_and(|name| COUNTS.contains(&(name as u32))) {
        return;
    }
    tracker.settle(call);
    if let Args::clGetEventInfo { param_value, .. }
    | Args::clGetMemObjectInfo { param_value, .. }
    | Args::clGetProgramInfo { param_value, .. }
    | Args::clGetContextInfo { param_value, .. } = *call.args()
        && call.succeeds()
        && call.subject().is_some_and(|it| it.has(Mark::Kept) || it.cast().is_some_and(retirement::holds))
        && let Some(count) = param_value.cast::<u32>().get()
    {
        param_value.cast().set(count.saturating_sub(1));
    }
}

/// A callback may use its event, even after the application has released it.
fn set_event_callback(tracker: &'static Tracker, call: &mut Call) {
    let Some(event) = call.subject().filter(|_| call.word("pfn_notify") != Some(0)) else { return };
    event.0.pin();
    let is_set = call.replace_event_callback(move |handle, status, original| {
        let thread = tracker.process.threads.current();
        let was_in_callback = thread.in_callback.replace(true);
        tracker.observers().iter().for_each(|observer| observer.on_event_status(event, status));
        driver::callbacks::during(handle, status, || {
            run_within(tracker.observers(), &|| original(handle, status))
        });
        thread.in_callback.set(was_in_callback);
        thread.registry.unpin(event);
    });
    if !is_set {
        call.thread.registry.unpin(event);
    }
}

fn run_within(observers: &[&dyn Observer], callback: &dyn Fn()) {
    match observers {
        [] => callback(),
        [outer, inner @ ..] => outer.around_callback(&|| run_within(inner, callback)),
    }
}
