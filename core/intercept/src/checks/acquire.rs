//! Finds objects shared with OpenGL or EGL that are used without being acquired.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clgdb_api::Args;
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::object::ObjectId;
use parking_lot::Mutex;

use crate::call::Call;
use crate::registry::{Mark, Object};
use crate::stack::Stack;
use crate::stages::Stage;
use crate::track::access;

#[derive(Clone, Copy)]
struct Ownership {
    acquisitions: u32,
    /// The latest call that acquired or released it.
    changed_by: Stack,
}

/// The shared objects that have ever been acquired.
static OWNERSHIP: Mutex<BTreeMap<ObjectId, Ownership>> = Mutex::new(BTreeMap::new());
static ANY_SHARED: AtomicBool = AtomicBool::new(false);

/// Watched even when the check is off, since it may be turned on later.
pub const HANDOVERS: Stage = Stage {
    watches: |entry, _| {
        let starts = ["clCreateFrom", "clEnqueueAcquire", "clEnqueueRelease"];
        starts.iter().any(|start| entry.name().starts_with(start))
    },
    run: |call| match *call.args {
        Args::clEnqueueAcquireGLObjects { .. } | Args::clEnqueueAcquireEGLObjectsKHR { .. } => {
            hand_over(call, acquire);
        }
        Args::clEnqueueReleaseGLObjects { .. } | Args::clEnqueueReleaseEGLObjectsKHR { .. } => {
            hand_over(call, release);
        }
        _ => ANY_SHARED.store(true, Relaxed),
    },
};

pub const USES: Stage = Stage {
    watches: |entry, wishes| wishes.checks(Kind::Acquire) && entry.name().starts_with("clEnqueue"),
    run: |call| {
        if ANY_SHARED.load(Relaxed) {
            check_uses(call);
        }
    },
};

fn acquisitions(object: &Object) -> u32 {
    OWNERSHIP.lock().get(&object.id()).map_or(0, |ownership| ownership.acquisitions)
}

fn hand_over(call: &mut Call, change: fn(&Call, &Object, u32) -> (u32, Option<Finding>)) {
    let named = call.handles().into_iter().filter_map(|used| call.object(used.handle));
    let shared: Vec<_> = named.filter(|object| object.has(Mark::Shared)).collect();
    let succeeded = call.succeeds();
    for object in shared {
        let (acquisitions, finding) = change(call, object, acquisitions(object));
        if let Some(finding) = finding.filter(|_| call.config.checks(Kind::Acquire)) {
            call.report(Finding { code: (!succeeded).then(|| call.code()), ..finding });
        }
        if succeeded {
            OWNERSHIP.lock().insert(object.id(), Ownership { acquisitions, changed_by: call.stack });
        }
    }
}

fn acquire(_: &Call, object: &Object, before: u32) -> (u32, Option<Finding>) {
    let again = || finding(object, format!("{} is acquired again without a release between", object.id()));
    (before + 1, (before > 0).then(|| Finding { severity: Severity::Warning, ..again() }))
}

fn release(call: &Call, object: &Object, before: u32) -> (u32, Option<Finding>) {
    let message = || format!("{} releases {}, which is not acquired", call.entry(), object.id());
    (before.saturating_sub(1), (before == 0).then(|| finding(object, message())))
}

#[cold]
fn check_uses(call: &mut Call) {
    let mut roots = access::uses(call).into_iter().map(|used| used.object.root().0);
    if let Some(object) = roots.find(|root| root.has(Mark::Shared) && acquisitions(root) == 0) {
        let message = format!("{} uses the shared {}, which is not acquired", call.entry(), object.id());
        let help = "call clEnqueueAcquireGLObjects first, or clEnqueueAcquireEGLObjectsKHR for an EGL image";
        call.report(Finding { help: Some(help.into()), ..finding(object, message) });
    }
}

fn finding(object: &Object, message: String) -> Finding {
    let id = object.id();
    let ownership = OWNERSHIP.lock().get(&id).copied();
    let change = |ownership: Ownership| {
        let verb = if ownership.acquisitions > 0 { "acquired" } else { "given back" };
        ownership.changed_by.related(format!("{id} was {verb} here"))
    };
    let created = super::created_here(object);
    let related = ownership.map(change).into_iter().chain(created).collect();
    Finding { related, ..Finding::new(Kind::Acquire, message) }
}

/// The program gives up its last reference to a shared object.
#[cold]
pub fn on_last_release(call: &mut Call, object: &Object) {
    // A sub-buffer of it may still be used.
    if object.has_dependents() {
        return;
    }
    if acquisitions(object) > 0 && call.config.checks(Kind::Acquire) {
        let message = format!("{} is released while it is still acquired", object.id());
        call.report(Finding { severity: Severity::Warning, ..finding(object, message) });
    }
    OWNERSHIP.lock().remove(&object.id());
}
