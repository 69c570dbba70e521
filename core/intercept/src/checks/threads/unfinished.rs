//! Finds memory that a second thread uses before the first thread's command on it has finished.

use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::object::ObjectId;

use crate::call::Call;
use crate::stages::Stage;
use crate::track::completion::{self, Followed, Ledger};
use crate::track::footprint::{self, Footprint};
use crate::track::order::{Graph, Holdup, Wait};
use crate::track::rectangle::Rectangle;

/// Each command is compared with all that are followed, so past this many no more are.
const MOST_FOLLOWED: usize = 1000;

struct Touch {
    root: ObjectId,
    bytes: Rectangle,
    writes: bool,
}

struct Touches {
    all: Vec<Touch>,
    holdup: Holdup,
}

/// The commands whose end no wait, query or blocking call can have told yet.
static UNFINISHED: Ledger<Touches> = Ledger::new();

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| {
        let is_watched = entry.name().starts_with("clEnqueue") || completion::may_reveal(entry);
        is_watched && wishes.settings.check_thread && wishes.checks(Kind::ThreadSafety)
    },
    run: |call| {
        let footprints = footprint::in_objects(call);
        if !footprints.is_empty() {
            check(call, &footprints);
            follow(call, &footprints);
        }
        let reveals = completion::may_reveal(call.entry()) && !completion::is_non_blocking(call);
        if reveals || UNFINISHED.is_crowded() {
            call.proceed();
            UNFINISHED.sweep(|_| {});
        }
    },
};

fn follow(call: &mut Call, footprints: &[Footprint]) {
    if UNFINISHED.count() >= MOST_FOLLOWED || call.word("blocking").is_some_and(|blocking| blocking != 0) {
        return;
    }
    let touch = |it: &Footprint| Touch { root: it.root.id(), bytes: it.bytes, writes: it.used.writes };
    let touches = Touches { all: footprints.iter().map(touch).collect(), holdup: Holdup::of(call) };
    if let Some(event) = completion::proceed_for_event(call) {
        UNFINISHED.add(call, event, touches);
    }
}

fn clash<'a>(earlier: &Touches, footprints: &'a [Footprint]) -> Option<&'a Footprint> {
    let clashes = |own: &Footprint, other: &Touch| {
        own.root.id() == other.root && (own.used.writes || other.writes) && own.bytes.overlaps(other.bytes)
    };
    footprints.iter().find(|own| earlier.all.iter().any(|other| clashes(own, other)))
}

fn check(call: &mut Call, footprints: &[Footprint]) {
    let (thread, Some(queue)) = (call.thread.id(), call.subject()) else { return };
    let rivals = UNFINISHED.matching(|it| it.thread != thread && clash(it, footprints).is_some());
    if rivals.is_empty() {
        return;
    }
    let graph = Graph::now();
    let prerequisites = graph.prerequisites(&Wait::of(call));
    let may_come_after = |earlier: &Followed<Touches>| {
        prerequisites.steps.iter().any(|step| step.command.queue == earlier.queue.id)
            || prerequisites.holdup().may_outlast(&earlier.holdup)
    };
    let shares_queue = |earlier: &Followed<Touches>| earlier.is_in_order && earlier.queue.id == queue.id();
    // The status comes last: a command that ends meanwhile takes the way to it out of the graph.
    let unordered = rivals.iter().find(|it| !shares_queue(it) && !may_come_after(it) && it.status() > 0);
    let queued = || rivals.iter().find(|it| shares_queue(it) && it.status() > 0);
    if let Some(earlier) = unordered.or_else(queued)
        && let Some(own) = clash(earlier, footprints)
    {
        call.report(finding(call, own.used.object.id(), earlier, shares_queue(earlier)));
    }
}

#[cold]
fn finding(call: &Call, object: ObjectId, earlier: &Followed<Touches>, is_ordered: bool) -> Finding {
    let (own, other, queue) = (call.thread.id(), earlier.thread, earlier.queue.id);
    let message =
        format!("thread {own} uses {object} before thread {other}'s {} on it has finished", earlier.entry);
    let (severity, help) = match is_ordered {
        true => {
            (Severity::Note, format!("{queue} runs them in the order in which the threads enqueued them"))
        }
        false => (Severity::Error, format!("wait for that command's event, or finish {queue} first")),
    };
    Finding {
        severity,
        related: vec![earlier.stack.related(format!("thread {other} enqueued it here, on {queue}"))],
        help: Some(help),
        ..Finding::new(Kind::ThreadSafety, message)
    }
}
