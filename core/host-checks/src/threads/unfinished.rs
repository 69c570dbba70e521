//! Finds memory that a second thread uses before the first thread's command on it has finished.

use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::object::ObjectId;
use clgdb_model::rectangle::Rectangle;
use clgdb_objects::commands::footprint::Footprint;
use clgdb_objects::commands::ledger::{Followed, Ledger};
use clgdb_objects::commands::order::{Graph, Wait};
use clgdb_objects::commands::{footprint, ledger};
use clgdb_objects::kinds::holdup::Holdup;
use clgdb_objects::{Call, Phase, Stage};

/// Each command is compared with all that are followed, so past this many no more are.
const MOST_FOLLOWED: usize = 1000;

struct Touch {
    root: ObjectId,
    bytes: Rectangle,
    writes: bool,
}

pub struct Touches {
    all: Vec<Touch>,
    holdup: Holdup,
}

/// The commands whose end no wait, query or blocking call can have told yet.
pub type Unfinished = Ledger<Touches>;

pub fn stage(unfinished: &'static Unfinished) -> Stage {
    Stage::new(
        Phase::Follow,
        move |entry, config| {
            let is_watched = entry.name().starts_with("clEnqueue") || ledger::may_reveal(entry);
            is_watched && config.settings.check_thread && config.checks(Kind::ThreadSafety)
        },
        move |call| {
            let footprints = footprint::in_objects(call);
            if !footprints.is_empty() {
                check(unfinished, call, &footprints);
                follow(unfinished, call, &footprints);
            }
            let reveals = ledger::may_reveal(call.entry()) && !call.is_non_blocking();
            if reveals || unfinished.is_crowded() {
                call.proceed();
                unfinished.sweep(|_| {});
            }
        },
    )
}

fn follow(unfinished: &Unfinished, call: &mut Call, footprints: &[Footprint]) {
    if unfinished.count() >= MOST_FOLLOWED || call.is_blocking() {
        return;
    }
    let touch = |it: &Footprint| Touch { root: it.root.id(), bytes: it.bytes, writes: it.used.writes };
    let touches = Touches { all: footprints.iter().map(touch).collect(), holdup: Holdup::of(call) };
    if let Some(event) = ledger::proceed_for_event(call) {
        unfinished.add(call, event, touches);
    }
}

fn clash<'a>(earlier: &Touches, footprints: &'a [Footprint]) -> Option<&'a Footprint> {
    let clashes = |own: &Footprint, other: &Touch| {
        own.root.id() == other.root && (own.used.writes || other.writes) && own.bytes.overlaps(other.bytes)
    };
    footprints.iter().find(|own| earlier.all.iter().any(|other| clashes(own, other)))
}

fn check(unfinished: &Unfinished, call: &mut Call, footprints: &[Footprint]) {
    let (thread, Some(queue)) = (call.thread.id(), call.subject()) else { return };
    let rivals = unfinished.matching(|it| it.thread != thread && clash(it, footprints).is_some());
    if rivals.is_empty() {
        return;
    }
    let graph = Graph::now(call.process);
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
