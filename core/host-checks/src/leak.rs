//! Reports the objects that the application never released, by the place where it created them.

use std::collections::BTreeMap;

use clgdb_api::Entry;
use clgdb_model::finding::{Finding, Frame, Kind, Severity, own_frame};
use clgdb_model::object::ObjectKind;
use clgdb_model::text::{byte_size, counted, joined};
use clgdb_objects::stack::Stack;
use clgdb_objects::{Memory, Object, Phase, Process, Stage};
use rustc_hash::FxHashMap;

/// How many objects, and how many other stacks, a finding names.
const LISTED: usize = 4;

/// Objects that are still held then may yet be released, so these are notes.
pub fn stage() -> Stage {
    Stage::new(
        Phase::Validate,
        |entry, config| {
            entry == Entry::clReleaseContext && config.settings.leaks && config.checks(Kind::Leak)
        },
        |call| {
            if call.succeeds() && !held(call.process).any(|object| object.kind() == ObjectKind::Context) {
                for (finding, stack) in
                    findings(call.process, "still held when the last context was released")
                {
                    let reported =
                        call.process.reporter.record(Finding { severity: Severity::Note, ..finding }, stack);
                    if let Some(reported) =
                        reported.filter(|reported| reported.is_first && !call.config.settings.errors)
                    {
                        call.process.reporter.print(&reported.finding);
                    }
                }
            }
        },
    )
}

/// A program that gives up after an error leaves its objects behind for that reason alone.
pub fn at_exit(process: &Process, status: i32) {
    if process.config().checks(Kind::Leak) {
        let severity =
            if status != 0 && process.reporter.has_errors() { Severity::Note } else { Severity::Warning };
        for (finding, stack) in findings(process, "never released") {
            process.reporter.submit(Finding { severity, ..finding }, stack);
        }
    }
}

fn held(process: &Process) -> impl Iterator<Item = Object> {
    process.registry.all::<Object>().filter(|object| object.owed_releases() > 0)
}

/// The objects of one line, by the stacks that led to it.
type Place = Vec<(Stack, Vec<Object>)>;

fn findings(process: &Process, fate: &str) -> Vec<(Finding, Stack)> {
    let mut by_stack: FxHashMap<Stack, Vec<Object>> = FxHashMap::default();
    for object in held(process) {
        by_stack.entry(object.created().unwrap_or_else(Stack::empty)).or_default().push(object);
    }
    let mut places: FxHashMap<Option<Frame>, Place> = FxHashMap::default();
    for (stack, mut objects) in by_stack {
        objects.sort_by_key(|object| object.id());
        places.entry(own_frame(&stack.frames()).cloned()).or_default().push((stack, objects));
    }
    let mut places: Vec<Place> = places.into_values().collect();
    for place in &mut places {
        place.sort_by_key(|(_, objects)| (std::cmp::Reverse(objects.len()), objects[0].id()));
    }
    places.sort_by_key(|place| place[0].1[0].id());
    places.iter().map(|place| (finding(place, fate), place[0].0)).collect()
}

fn finding(place: &Place, fate: &str) -> Finding {
    let mut objects: Vec<Object> = place.iter().flat_map(|(_, objects)| objects).copied().collect();
    objects.sort_by_key(|object| object.id());
    let with_storage = objects
        .iter()
        .filter_map(|object| object.cast::<Memory>())
        .filter(|object| object.parent().is_none());
    let bytes = with_storage.map(|object| object.size()).sum();
    let size = if bytes > 0 { format!(" ({})", byte_size(bytes)) } else { String::new() };
    let message = match objects[..] {
        [only] => format!("{}{size} was created here and {fate}", only.id()),
        _ => format!("{}{size} were created here and {fate}: {}", census(&objects), names(&objects)),
    };
    let others = place.iter().skip(1).take(LISTED);
    let other_way = |(stack, objects): &(Stack, Vec<Object>)| {
        stack.related(format!("{} came by this way", names(objects)))
    };
    let retained = objects.iter().find(|object| object.owed_releases() > 1);
    Finding {
        count: objects.len() as u64,
        related: others.map(other_way).collect(),
        help: retained.map(|object| {
            let count = object.owed_releases();
            format!("{} still has {count} references; each retain needs its own release", object.id())
        }),
        ..Finding::new(Kind::Leak, message)
    }
}

/// `2 buffers and 1 kernel`.
fn census(objects: &[Object]) -> String {
    let mut counts: BTreeMap<ObjectKind, u64> = BTreeMap::new();
    objects.iter().for_each(|object| *counts.entry(object.kind()).or_default() += 1);
    let noun =
        |kind| if kind == ObjectKind::Svm { "SVM allocation".into() } else { ObjectKind::to_string(&kind) };
    joined(counts.into_iter().map(|(kind, count)| counted(count, &noun(kind))), " and ")
}

fn names(objects: &[Object]) -> String {
    let more = if objects.len() > LISTED { ", ..." } else { "" };
    joined(objects.iter().take(LISTED).map(|object| object.id()), ", ") + more
}
