//! Finds commands that use memory while it is mapped.
//!
//! A region that is mapped for writing is the host's alone. One that is mapped for reading may be read by all.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::rectangle::Rectangle;
use clgdb_objects::commands::footprint::Footprint;
use clgdb_objects::commands::{access, footprint};
use clgdb_objects::kinds::holdup::Holdup;
use clgdb_objects::stack::Stack;
use clgdb_objects::{Call, Memory, Phase, Queue, Stage};

use super::{Mapping, Maps, Request, State, probe};

/// A program may enqueue any number of commands behind one user event.
const MOST_SUSPECTS: usize = 16;

/// A command that meets a mapping.
#[derive(Clone)]
pub(super) struct Conflict {
    pub request: Request,
    /// What is mapped, in the object that owns the storage.
    pub mapped: Rectangle,
    pub stack: Stack,
    entry: Entry,
    kernel: Option<&'static str>,
    object: ObjectId,
    writes: bool,
    overlaps: bool,
    /// Whether it is behind the map in an in-order queue.
    follows_map: bool,
    queue: ObjectId,
    holdup: Holdup,
    /// The unmap, if it is enqueued but cannot run yet.
    unmap: Option<Stack>,
}

pub fn stage(maps: &'static Maps) -> Stage {
    Stage::new(
        Phase::Follow,
        move |entry, config| config.checks(Kind::Mapping) && entry.name().starts_with("clEnqueue"),
        move |call| {
            if maps.has_any.load(Relaxed) && access::uses(call).iter().any(|it| it.object.root().is_mapped())
            {
                check(maps, call);
            }
        },
    )
}

#[cold]
fn check(maps: &Maps, call: &mut Call) {
    let Some(queue) = call.queue() else { return };
    let holdup = Holdup::of(call);
    let mut conflicts: Vec<(Conflict, Footprint)> = Vec::new();
    for place in footprint::in_objects(call).into_iter().filter(|place| place.root.is_mapped()) {
        maps.with_mappings(place.root, |mappings| {
            let met = mappings.iter_mut().filter_map(|mapping| meet(call, queue, &holdup, place, mapping));
            conflicts.extend(met.map(|conflict| (conflict, place)));
        });
    }
    // One call makes one finding, so the worst comes first.
    conflicts.sort_by_key(|(conflict, place)| (!conflict.overlaps, !is_certain(conflict, place)));
    let Some((conflict, place)) = conflicts.into_iter().next() else { return };
    if !is_certain(&conflict, &place) {
        if conflict.overlaps && (conflict.follows_map || !conflict.holdup.lasts()) {
            probe::launch(maps, call, conflict);
        }
    } else if !call.succeeds() {
        // That is how a driver refuses overlapping maps.
        if conflict.is_map() && conflict.overlaps && call.code() == opencl_sys::CL_INVALID_OPERATION {
            call.report(Finding { code: Some(call.code()), ..conflict.finding() });
        }
    } else if !(conflict.holdup.lasts() && suspect(maps, place.root, &conflict)) {
        call.report(conflict.finding());
    }
}

/// A kernel that may write an argument often only reads it.
fn is_certain(conflict: &Conflict, place: &Footprint) -> bool {
    conflict.kernel.is_none() || conflict.request.allows_writing() || !place.used.reads
}

fn meet(
    call: &Call,
    queue: Queue,
    holdup: &Holdup,
    place: Footprint,
    with: &mut Mapping,
) -> Option<Conflict> {
    (place.used.writes || with.request.allows_writing()).then_some(())?;
    let overlaps = place.bytes.overlaps(with.bytes);
    let unmap = match &mut with.state {
        State::Mapped { view, .. } if overlaps && place.used.writes => {
            view.expect_change();
            None
        }
        State::Mapped { .. } => None,
        State::Unmapping { holdup: held, .. } if !held.lasts() || holdup.lasts() => return None,
        State::Unmapping { stack, .. } => Some(*stack),
    };
    let follows_map = with.queue == queue.id() && queue.is_in_order();
    let mapped = with.request.object.remembered()?;
    let is_kin = [(mapped, place.used.object), (place.used.object, mapped)].iter().any(|(one, other)| {
        one.id() == other.id() || one.parent().is_some_and(|parent| parent.id() == other.id())
    });
    let native = (call.entry() == Entry::clEnqueueNativeKernel).then_some("(native)");
    let kernel = call.launched_kernel().map(|kernel| kernel.name()).or(native);
    let conflict = Conflict {
        request: with.request,
        mapped: with.bytes,
        stack: call.stack,
        entry: call.entry(),
        kernel,
        object: place.used.object.id(),
        writes: place.used.writes,
        overlaps,
        follows_map,
        queue: queue.id(),
        holdup: holdup.clone(),
        unmap,
    };
    let may_precede_map = with.holdup.lasts() && !follows_map;
    (!may_precede_map && (overlaps || (is_kin && !conflict.is_map()))).then_some(conflict)
}

/// Leaves the verdict to the unmap. Tells whether that is still to come.
fn suspect(maps: &Maps, root: Memory, conflict: &Conflict) -> bool {
    maps.with_mappings(root, |mappings| {
        let is_met = |mapping: &&mut Mapping| {
            mapping.request.object.id == conflict.request.object.id && mapping.bytes == conflict.mapped
        };
        let mut suspects = mappings.iter_mut().filter(is_met).filter_map(|it| match &mut it.state {
            State::Mapped { suspects, .. } => Some(suspects),
            State::Unmapping { .. } => None,
        });
        let Some(suspects) = suspects.next() else { return false };
        if suspects.len() < MOST_SUSPECTS {
            suspects.push(conflict.clone());
        }
        true
    })
}

/// A command that was held back is at fault if it is free by now, or if the unmap comes behind it.
pub(super) fn judge_at_unmap(call: &mut Call, queue: Queue, suspects: Vec<Conflict>) {
    let precedes = |suspect: &Conflict| suspect.queue == queue.id() && queue.is_in_order();
    for suspect in suspects.iter().filter(|suspect| precedes(suspect) || !suspect.holdup.lasts()) {
        let mut finding = suspect.finding();
        finding.related.push(call.stack.related("it is unmapped only here"));
        call.report_at(suspect.stack, finding);
    }
}

impl Conflict {
    fn is_map(&self) -> bool {
        matches!(self.entry, Entry::clEnqueueMapBuffer | Entry::clEnqueueMapImage)
    }

    pub fn finding(&self) -> Finding {
        let (mapped, may_write) = (self.request.object.id, self.request.allows_writing());
        let who = self.kernel.map_or(self.entry.name().into(), |name| format!("kernel {name}"));
        let verb = match self.writes {
            _ if self.is_map() => "maps",
            _ if self.kernel.is_some() && may_write => "uses",
            true => "writes",
            false => "reads",
        };
        let what = match (self.object == mapped, self.overlaps) {
            (true, true) => "it".into(),
            (true, false) => "another part of it".into(),
            (false, true) => format!("{mapped}, which shares that memory,"),
            (false, false) => format!("another part of its memory, in {mapped},"),
        };
        let purpose = if may_write { "writing" } else { "reading" };
        let message = format!("{who} {verb} {} while {what} is mapped for {purpose}", self.object);
        let mut finding = self.request.finding(message);
        finding.call = Some(self.entry.name().into());
        finding.related.extend(self.unmap.map(|it| it.related("this unmap still waits for a user event")));
        finding.help = Some(match self.unmap {
            Some(_) => "make this command wait for the unmap's event".into(),
            None => format!("unmap {mapped} before this command"),
        });
        if mapped.kind == ObjectKind::Buffer {
            let (span, root) =
                (self.mapped.span(), self.request.object.remembered().map(|it| it.root().id()));
            finding.detail = root.map(|root| format!("mapped: bytes {span:?} of {root}"));
        }
        if !self.overlaps {
            // The specification forbids it, but drivers map only the region.
            finding.severity = Severity::Note;
        }
        finding
    }
}
