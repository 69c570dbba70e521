//! The lists of `cl info`: objects, findings and breakpoints.

use std::fmt;

use clgdb_files::report::{render, shown_location};
use clgdb_model::finding::Finding;
use clgdb_model::object::ObjectKind;
use clgdb_protocol::objects::{FindingList, ObjectList};
use clgdb_protocol::request::{Category, ListFindings, ListObjects};
use strum::IntoEnumIterator;

use super::queues;
use crate::arguments::Arguments;
use crate::facts::object_row;
use crate::locations::{short_frame, short_location};
use crate::session::KeptFindings;
use crate::table::Table;
use crate::{Answer, Context, Result, breakpoints, pending};

const PAGE: u64 = 50;

type Run = fn(&Context, &mut Arguments) -> Result<Answer>;

/// The lists that are not a [`Category`] of objects.
const OTHER_LISTS: [(&str, Run); 3] =
    [("queues", queues::run), ("findings", findings), ("breakpoints", breakpoints)];

pub fn names() -> impl Iterator<Item = String> {
    Category::iter().map(|category| category.to_string()).chain(OTHER_LISTS.map(|(name, _)| name.into()))
}

/// `None` if the next word names no list. With no word, it lists all objects.
pub fn run(context: &Context, arguments: &mut Arguments) -> Option<Result<Answer>> {
    if let Some((_, run)) = OTHER_LISTS.iter().find(|(name, _)| arguments.keyword(name)) {
        return Some(run(context, arguments));
    }
    let category = match arguments.peek() {
        None => Category::Objects,
        Some(_) => Category::iter().find(|category| arguments.keyword(&category.to_string()))?,
    };
    Some(objects(context, arguments, category))
}

fn includes(category: Category, kind: ObjectKind) -> bool {
    match category {
        Category::Objects => kind != ObjectKind::Command,
        Category::Platforms => kind == ObjectKind::Platform,
        Category::Devices => kind == ObjectKind::Device,
        Category::Contexts => kind == ObjectKind::Context,
        Category::Buffers => matches!(kind, ObjectKind::Buffer | ObjectKind::Svm),
        Category::Images => kind == ObjectKind::Image,
        Category::Samplers => kind == ObjectKind::Sampler,
        Category::Programs => kind == ObjectKind::Program,
        Category::Kernels => kind == ObjectKind::Kernel,
        Category::Events => kind == ObjectKind::Event,
    }
}

fn objects(context: &Context, arguments: &mut Arguments, category: Category) -> Result<Answer> {
    let range = arguments.range(|end| context.count(end))?.unwrap_or((0..PAGE).into());
    arguments.finish()?;
    let list = serve_objects(context, ListObjects { category, range })?;
    Answer::of(list, move |list, out| show_objects(list, category, out))
}

pub fn serve_objects(context: &Context, ListObjects { category, range }: ListObjects) -> Result<ObjectList> {
    let mut process = context.process()?;
    if category == Category::Events {
        process = pending::refreshed(process)?.0;
    }
    let live: Vec<_> =
        process.all()?.filter(|object| includes(category, object.id.kind) && !object.is_released()).collect();
    let page = live.iter().take(range.to.map_or(usize::MAX, |to| to as usize)).skip(range.from as usize);
    let objects = page.copied().map(object_row).collect::<Result<_>>()?;
    Ok(ObjectList { total: live.len() as u64, from: range.from, objects })
}

fn show_objects(list: &ObjectList, category: Category, out: &mut fmt::Formatter) -> fmt::Result {
    let ObjectList { total, from, objects } = list;
    match (total, objects.len()) {
        (0, _) => return write!(out, "No {category}."),
        (_, 0) => return write!(out, "No {category} in that range; there are {total}."),
        _ => {}
    }
    let mut table = Table::with_header(&["Object", "Refs", "Created at", "What"]);
    for row in objects {
        let references = row.references.map_or("-".into(), |count| count.to_string());
        table.row([row.id.to_string(), references, short_frame(&row.created_by), row.summary.clone()]);
    }
    write!(out, "{table}")?;
    let end = from + objects.len() as u64;
    if end < *total {
        write!(out, "{} more. The next page: cl info {category} {end}..{}", total - end, end + PAGE)?;
    }
    Ok(())
}

fn breakpoints(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    Answer::of(context.remembered().breakpoints.shown(), breakpoints::show_list)
}

fn findings(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let chosen = arguments.next().map(|word| context.count(word)).transpose()?;
    arguments.finish()?;
    let KeptFindings { mut findings, is_complete } = context.findings()?;
    if let Some(number) = chosen {
        findings.retain(|finding| u64::from(finding.id) == number);
        if findings.is_empty() {
            fail!("there is no finding {number}; 'cl info findings' lists them");
        }
    }
    Answer::of(FindingList { findings }, move |list, out| {
        if !is_complete {
            writeln!(out, "The program did not come to its exit, so this is what its last stop showed.")?;
        }
        show_findings(list, chosen.is_some(), out)
    })
}

pub fn serve_findings(context: &Context, _: ListFindings) -> Result<FindingList> {
    Ok(FindingList { findings: context.findings()?.findings })
}

fn show_findings(list: &FindingList, in_full: bool, out: &mut fmt::Formatter) -> fmt::Result {
    match list.findings.first() {
        None => return out.write_str("No findings."),
        Some(finding) if in_full => return out.write_str(&render(finding, false)),
        Some(_) => {}
    }
    let mut table = Table::with_header(&["Number", "Severity", "Kind", "Count", "Place", "Message"]);
    for Finding { id, severity, kind, count, location, stack, message, .. } in &list.findings {
        let place = shown_location(location.as_ref(), stack).as_ref().map_or("-".into(), short_location);
        table.row([
            id.to_string(),
            severity.to_string(),
            kind.to_string(),
            count.to_string(),
            place,
            message.clone(),
        ]);
    }
    write!(out, "{table}")
}
