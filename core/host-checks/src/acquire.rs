//! Finds objects shared with OpenGL or EGL that are used without being acquired.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Args;
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::access;
use clgdb_objects::stack::Stack;
use clgdb_objects::{Call, Memory, Phase, Stage};
use parking_lot::Mutex;

#[derive(Clone, Copy)]
struct Ownership {
    acquisitions: u32,
    /// The latest call that acquired or released it.
    changed_by: Stack,
}

#[derive(Default)]
pub struct SharedObjects {
    /// Of those that have ever been acquired.
    ownership: Mutex<BTreeMap<ObjectId, Ownership>>,
    has_any: AtomicBool,
}

/// Watched even when the check is off, since it may be turned on later.
pub fn handover_stage(shared: &'static SharedObjects) -> Stage {
    Stage::new(
        Phase::Watch,
        move |entry, _| {
            let starts = ["clCreateFrom", "clEnqueueAcquire", "clEnqueueRelease"];
            starts.iter().any(|start| entry.name().starts_with(start))
        },
        move |call| match *call.args() {
            Args::clEnqueueAcquireGLObjects { .. } | Args::clEnqueueAcquireEGLObjectsKHR { .. } => {
                hand_over(shared, call, acquire);
            }
            Args::clEnqueueReleaseGLObjects { .. } | Args::clEnqueueReleaseEGLObjectsKHR { .. } => {
                hand_over(shared, call, release);
            }
            _ => shared.has_any.store(true, Relaxed),
        },
    )
}

pub fn use_stage(shared: &'static SharedObjects) -> Stage {
    Stage::new(
        Phase::Watch,
        move |entry, config| config.checks(Kind::Acquire) && entry.name().starts_with("clEnqueue"),
        move |call| {
            if shared.has_any.load(Relaxed) {
                check_uses(shared, call);
            }
        },
    )
}

fn acquisitions(shared: &SharedObjects, object: Memory) -> u32 {
    shared.ownership.lock().get(&object.id()).map_or(0, |ownership| ownership.acquisitions)
}

/// From an object's count of acquisitions, gives the new count and any fault.
type Change = fn(&SharedObjects, &Call, Memory, u32) -> (u32, Option<Finding>);

fn hand_over(shared: &SharedObjects, call: &mut Call, change: Change) {
    let (named, succeeded) = (call.all::<Memory>(), call.succeeds());
    for object in named.into_iter().filter(|object| object.is_shared_with_graphics()) {
        let (acquisitions, finding) = change(shared, call, object, acquisitions(shared, object));
        if let Some(finding) = finding.filter(|_| call.config.checks(Kind::Acquire)) {
            call.report(Finding { code: (!succeeded).then(|| call.code()), ..finding });
        }
        if succeeded {
            shared.ownership.lock().insert(object.id(), Ownership { acquisitions, changed_by: call.stack });
        }
    }
}

fn acquire(shared: &SharedObjects, _: &Call, object: Memory, before: u32) -> (u32, Option<Finding>) {
    let again =
        || finding(shared, object, format!("{} is acquired again without a release between", object.id()));
    (before + 1, (before > 0).then(|| Finding { severity: Severity::Warning, ..again() }))
}

fn release(shared: &SharedObjects, call: &Call, object: Memory, before: u32) -> (u32, Option<Finding>) {
    let message = || format!("{} releases {}, which is not acquired", call.entry(), object.id());
    (before.saturating_sub(1), (before == 0).then(|| finding(shared, object, message())))
}

#[cold]
fn check_uses(shared: &SharedObjects, call: &mut Call) {
    let mut roots = access::uses(call).into_iter().map(|used| used.object.root());
    if let Some(object) =
        roots.find(|root| root.is_shared_with_graphics() && acquisitions(shared, *root) == 0)
    {
        let message = format!("{} uses the shared {}, which is not acquired", call.entry(), object.id());
        let help = "call clEnqueueAcquireGLObjects first, or clEnqueueAcquireEGLObjectsKHR for an EGL image";
        call.report(Finding { help: Some(help.into()), ..finding(shared, object, message) });
    }
}

fn finding(shared: &SharedObjects, object: Memory, message: String) -> Finding {
    let id = object.id();
    let ownership = shared.ownership.lock().get(&id).copied();
    let change = |ownership: Ownership| {
        let verb = if ownership.acquisitions > 0 { "acquired" } else { "given back" };
        ownership.changed_by.related(format!("{id} was {verb} here"))
    };
    let created = object.created_here();
    let related = ownership.map(change).into_iter().chain(created).collect();
    Finding { related, ..Finding::new(Kind::Acquire, message) }
}

/// The program gives up its last reference to a shared object.
#[cold]
pub fn on_last_release(shared: &SharedObjects, call: &mut Call, object: Memory) {
    // A sub-buffer of it may still be used.
    if object.has_dependents() {
        return;
    }
    if acquisitions(shared, object) > 0 && call.config.checks(Kind::Acquire) {
        let message = format!("{} is released while it is still acquired", object.id());
        call.report(Finding { severity: Severity::Warning, ..finding(shared, object, message) });
    }
    shared.ownership.lock().remove(&object.id());
}
