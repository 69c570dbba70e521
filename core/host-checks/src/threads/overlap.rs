//! Finds two threads that are in calls on one object at the same time, where OpenCL forbids that.

use clgdb_api::{Entry, Returns};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_objects::stack::Stack;
use clgdb_objects::{Call, Phase, Stage};
use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq)]
pub struct Visit {
    object: ObjectId,
    thread: u32,
    entry: Entry,
    stack: Stack,
}

pub type Visits = Mutex<Vec<Visit>>;

pub fn stage(visits: &'static Visits) -> Stage {
    Stage::new(
        Phase::Watch,
        move |entry, config| {
            use Entry::*;
            let reads_arguments = matches!(entry, clEnqueueNDRangeKernel | clEnqueueTask | clCloneKernel);
            let is_watched = (config.settings.check_thread && (sets_arguments(entry) || reads_arguments))
                || (config.settings.strict_thread && !is_always_safe(entry));
            is_watched && config.checks(Kind::ThreadSafety)
        },
        |call| visit(visits, call),
    )
}

fn sets_arguments(entry: Entry) -> bool {
    entry.name().starts_with("clSetKernel")
}

/// By OpenCL 1.0, appendix A.2.
fn is_always_safe(entry: Entry) -> bool {
    matches!(entry.returns(), Returns::New(_))
        || ["clCreate", "clRetain", "clRelease"].iter().any(|start| entry.name().starts_with(start))
}

fn has_state(kind: ObjectKind) -> bool {
    kind.is_memory() || matches!(kind, ObjectKind::Queue | ObjectKind::Program | ObjectKind::Kernel)
}

fn visit(visits: &Visits, call: &mut Call) {
    let (thread, entry, stack) = (call.thread.id(), call.entry(), call.stack);
    let objects = call.handles().into_iter().filter_map(|used| call.object(used.handle));
    let own: Vec<_> = (objects.filter(|object| has_state(object.kind())))
        .map(|object| Visit { object: object.id(), thread, entry, stack })
        .collect();
    let clashes = |other: &&Visit| {
        other.thread != thread
            && own.iter().any(|visit| visit.object == other.object)
            && (call.config.settings.strict_thread || sets_arguments(entry) || sets_arguments(other.entry))
    };
    let mut open = visits.lock();
    let clash = open.iter().find(clashes).copied();
    open.extend(&own);
    drop(open);
    if let Some(other) = clash {
        call.report(finding(call, other));
    }
    call.proceed();
    visits.lock().retain(|visit| !own.contains(visit));
}

#[cold]
fn finding(call: &Call, other: Visit) -> Finding {
    let Visit { object, thread, entry, stack } = other;
    let own = call.thread.id();
    let message =
        format!("thread {own} calls {} on {object} while thread {thread} is in {entry} on it", call.entry());
    let help = match sets_arguments(entry) || sets_arguments(call.entry()) {
        true => "no other call may use a kernel while its arguments are being set",
        false => "in OpenCL 1.0, only creating, retaining and releasing are thread-safe",
    };
    Finding {
        related: vec![stack.related(format!("thread {thread} is here"))],
        help: Some(help.into()),
        ..Finding::new(Kind::ThreadSafety, message)
    }
}
