//! The lists of `cl info`: objects, findings and breakpoints.

use std::fmt;

use clgdb_files::report::render;
use clgdb_model::finding::{Finding, Frame};
use clgdb_model::object::{ObjectId, ObjectKind};
use serde::Serialize;

use super::queues;
use crate::arguments::{Arguments, Span};
use crate::objects::Object;
use crate::places::{caller, short_location, short_place};
use crate::table::Table;
use crate::{Answer, Context, Result};

const PAGE: u64 = 50;

#[derive(Clone, Copy)]
enum List {
    Objects(&'static [ObjectKind]),
    Other(fn(&Context, &mut Arguments) -> Result<Answer>),
}

const LISTS: &[(&str, List)] = &[
    ("objects", List::Objects(&[])),
    ("platforms", List::Objects(&[ObjectKind::Platform])),
    ("devices", List::Objects(&[ObjectKind::Device])),
    ("contexts", List::Objects(&[ObjectKind::Context])),
    ("queues", List::Other(queues::run)),
    ("buffers", List::Objects(&[ObjectKind::Buffer, ObjectKind::Svm])),
    ("images", List::Objects(&[ObjectKind::Image])),
    ("samplers", List::Objects(&[ObjectKind::Sampler])),
    ("programs", List::Objects(&[ObjectKind::Program])),
    ("kernels", List::Objects(&[ObjectKind::Kernel])),
    ("events", List::Objects(&[ObjectKind::Event])),
    ("findings", List::Other(findings)),
    ("breakpoints", List::Other(breakpoints)),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    LISTS.iter().map(|(name, _)| *name)
}

/// `None` if the next word names no list.
pub fn run(context: &Context, arguments: &mut Arguments) -> Option<Result<Answer>> {
    let &(name, list) =
        LISTS.iter().find(|(name, _)| arguments.peek().is_none() || arguments.keyword(name))?;
    Some(match list {
        List::Objects(kinds) => objects(context, arguments, name, kinds),
        List::Other(run) => run(context, arguments),
    })
}

#[derive(Serialize)]
struct Objects {
    #[serde(skip)]
    name: &'static str,
    total: u64,
    from: u64,
    objects: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub id: ObjectId,
    pub summary: String,
    pub references: Option<u64>,
    pub created_by: Option<Frame>,
}

impl Row {
    pub fn of(object: Object) -> Result<Row> {
        let created_by = caller(object.process, object.record.created)?;
        Ok(Row { id: object.id, summary: object.summary()?, references: object.references(), created_by })
    }
}

fn objects(
    context: &Context,
    arguments: &mut Arguments,
    name: &'static str,
    kinds: &[ObjectKind],
) -> Result<Answer> {
    let span = arguments.span(|end| context.count(end))?;
    arguments.finish()?;
    let Span { from, to } = span.unwrap_or(Span { from: 0, to: Some(PAGE) });
    let mut process = context.process()?;
    if kinds == [ObjectKind::Event] {
        process = queues::refreshed(process)?.0;
    }
    let is_wanted = |kind| if kinds.is_empty() { kind != ObjectKind::Command } else { kinds.contains(&kind) };
    let live: Vec<_> =
        process.all()?.filter(|object| is_wanted(object.id.kind) && !object.is_released()).collect();
    let page = live.iter().take(to.map_or(usize::MAX, |to| to as usize)).skip(from as usize);
    let objects = page.copied().map(Row::of).collect::<Result<_>>()?;
    Answer::of(Objects { name, total: live.len() as u64, from, objects })
}

impl fmt::Display for Objects {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Objects { name, total, from, objects } = self;
        match (total, objects.len()) {
            (0, _) => return write!(out, "No {name}."),
            (_, 0) => return write!(out, "No {name} in that range; there are {total}."),
            _ => {}
        }
        let mut table = Table::with_header(&["Object", "Refs", "Created at", "What"]);
        for row in objects {
            let references = row.references.map_or("-".into(), |count| count.to_string());
            table.row([row.id.to_string(), references, short_place(&row.created_by), row.summary.clone()]);
        }
        table.fmt(out)?;
        let end = from + objects.len() as u64;
        if end < *total {
            write!(out, "{} more. The next page: cl info {name} {end}..{}", total - end, end + PAGE)?;
        }
        Ok(())
    }
}

fn breakpoints(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    Answer::of(context.remembered().breakpoints.shown())
}

#[derive(Serialize)]
struct Findings {
    #[serde(skip)]
    in_full: bool,
    findings: Vec<Finding>,
}

fn findings(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let chosen = arguments.next().map(|word| context.count(word)).transpose()?;
    arguments.finish()?;
    let mut findings = context.process()?.findings()?;
    if let Some(number) = chosen {
        findings.retain(|finding| u64::from(finding.id) == number);
        if findings.is_empty() {
            fail!("there is no finding {number}; 'cl info findings' lists them");
        }
    }
    Answer::of(Findings { in_full: chosen.is_some(), findings })
}

impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.findings.first() {
            None => return out.write_str("No findings."),
            Some(finding) if self.in_full => return out.write_str(&render(finding, false)),
            Some(_) => {}
        }
        let mut table = Table::with_header(&["Number", "Severity", "Kind", "Count", "Place", "Message"]);
        for Finding { id, severity, kind, count, location, message, .. } in &self.findings {
            let place = location.as_ref().map_or("-".into(), short_location);
            table.row([
                id.to_string(),
                severity.to_string(),
                kind.to_string(),
                count.to_string(),
                place,
                message.clone(),
            ]);
        }
        table.fmt(out)
    }
}
