//! `cl why`: the command, work-item and line that wrote an element.

use std::fmt;

use clgdb_compiler::process as child;
use clgdb_files::installation::Part;
use clgdb_model::control::{Action, History};
use clgdb_model::object::ObjectId;
use clgdb_model::parts::parts;
use clgdb_model::shared::VISIT_SYMBOL;
use clgdb_model::stepping::Destination;
use clgdb_model::types::Type;
use clgdb_protocol::history::{Contribution, Origin, PastLine, Question};

use super::{Command, items};
use crate::answer::write_notes;
use crate::arguments::Arguments;
use crate::contents::past::Journal;
use crate::contents::{View, complete_view};
use crate::kernels::group::Group;
use crate::locations::short_location;
use crate::table::Table;
use crate::values::{Number, Typed};
use crate::{Answer, Context, Error, Result};

const TIMEOUT_MS: u64 = 60_000;

pub const WHY: Command = Command {
    name: "why",
    usage: "cl why OBJECT[INDEX] [as TYPE] [go]",
    summary: "Tell which command, work-item and line wrote an element, and from what",
    help: "\
It runs the launch again, from the history. Ask about one of the elements that it lists, such as
in@7[12], to go further back. With 'go' the work-item stops on that line, in a copy of the launch.
When the copy has ended, you are back where you were.

Examples:
  cl why out[2403]
  cl why image[40,12].x go",
    run,
    complete: |context, typed| {
        if typed.is_empty() { complete_view(context, typed) } else { vec!["as".into(), "go".into()] }
    },
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let (process, typed) = (context.process()?, arguments.peek().unwrap_or_default());
    let (view, path) = View::parse_element(context, &process, arguments)?;
    let goes = arguments.keyword("go");
    arguments.finish()?;
    let own = view.source.past.is_none().then(|| Journal::of(&process)).transpose()?;
    let journal = own
        .as_ref()
        .or(view.source.past.as_ref().map(|past| &past.journal))
        .expect("it has one or the other");
    let mut origin = ask(context, &question(&view, path, typed, &journal.history)?)?;
    if let Some(command) = origin.command.as_ref().and_then(|it| journal.recording.command(it.number)) {
        origin.command = Some(Journal::describe(
            &process,
            command,
            journal.recording.signature(command, clgdb_compiler::kernels_of).as_ref(),
        )?);
    }
    origin.notes.extend(view.notes.iter().cloned());
    if goes {
        go(context, &origin, arguments.wants_json)?;
    }
    Answer::of(origin, move |origin, out| if goes { Ok(()) } else { show(origin, out) })
}

/// The allocation under a view of the present, and where the view starts in it.
fn root_of(view: &View, history: &History) -> Result<(ObjectId, u64)> {
    let source = &view.source;
    let mut object =
        source.object.ok_or_else(|| error!("{} is no buffer, image or SVM allocation", source.name))?;
    if let Some(it) = history.objects.iter().find(|it| it.object == object.id) {
        return Ok((it.root, it.offset + source.start));
    }
    if source.image.is_some_and(|layout| layout.extent[1] > 1) && object.parent().is_some() {
        fail!("{} lies in another object; ask about that one", object.id);
    }
    let mut offset = source.start;
    while let Some(parent) = source
        .process
        .by_packed_id(object.record.parent)?
        .filter(|it| it.id.kind == clgdb_model::object::ObjectKind::Buffer)
    {
        (offset, object) = (offset + object.record.offset, parent);
    }
    Ok((object.id, offset))
}

fn question(view: &View, path: &str, typed: &str, history: &History) -> Result<Question> {
    let (root, start, before) = match &view.source.past {
        Some(past) => (past.root, past.root_offset, past.before),
        None => {
            let (root, start) = root_of(view, history)?;
            (root, start, history.replayed.map_or(u64::MAX, |number| number + 1))
        }
    };
    let all = parts(&view.element);
    let chosen: Vec<_> = all
        .iter()
        .filter(|part| {
            part.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        })
        .collect();
    let (Some(first), Some(last)) = (chosen.first(), chosen.last()) else {
        fail!("a {} has no part '{path}'", view.element)
    };
    let ty = if chosen.len() == 1 {
        Type::Scalar(first.scalar)
    } else if path.is_empty() {
        view.element.clone()
    } else {
        Type::Void
    };
    // A pixel is written whole.
    let bytes = match view.pixels {
        Some(_) => 0..view.stride(),
        None => first.offset as u64..last.offset as u64 + last.scalar.size(),
    };
    let at = view.range.start * view.stride();
    let has_value = view.source.past.as_ref().is_none_or(|past| past.kept.is_some());
    let (mut stored, mut shown) = (None, None);
    if has_value {
        let address = view.source.fetch(at + bytes.start..at + bytes.end)?;
        view.source.read(address, stored.insert(vec![0; (bytes.end - bytes.start) as usize]))?;
        let element = view.load()?.bytes;
        shown = match chosen.len() {
            1 => Some(Number::read(first.scalar, &element[first.offset..]).to_string()),
            _ => path.is_empty().then(|| Typed { ty: &view.element, bytes: &element }.to_string()),
        };
    }
    Ok(Question {
        parts: history.parts.clone(),
        before,
        running: history.replayed.filter(|_| view.source.past.is_none()),
        root,
        byte: start + at + bytes.start,
        size: bytes.end - bytes.start,
        ty: if view.pixels.is_some() { Type::Void } else { ty },
        element: typed.into(),
        bytes: stored,
        shown,
    })
}

/// The engine runs in another process, since its threads and a kernel's faults would upset the debugger.
fn ask(context: &Context, question: &Question) -> Result<Origin> {
    let mut command = child::command(&Part::Program.find().map_err(Error)?);
    let settings = context.remembered().directives.settings.clone();
    for (name, value) in settings
        .iter()
        .filter(|(name, _)| ["clang", "cache_dir", "threads", "compile_timeout"].contains(&name.as_str()))
    {
        command.env(format!("CLGDB_{}", name.to_uppercase()), value);
    }
    let output = child::run_within(command.args(["errand", "why"]), &serde_json::to_vec(question)?, None)
        .map_err(|why| Error(why.message))?;
    let answer: std::result::Result<Origin, String> = serde_json::from_slice(&output.out).map_err(|_| {
        error!(
            "the launch could not be run again: {}",
            output.errors.lines().last().unwrap_or("the engine has crashed")
        )
    })?;
    answer.map_err(Error)
}

fn go(context: &Context, origin: &Origin, quietly: bool) -> Result<()> {
    let (Some(command), Some(item)) = (&origin.command, &origin.work_item) else {
        fail!(
            "there is no work-item to go to.\n{}",
            fmt::from_fn(|out| show(origin, out)).to_string().trim_end()
        )
    };
    let destination = Destination {
        item: item.global_id,
        line: origin.line.as_ref().map(|it| it.location.clone()),
        visit: origin.visit.max(1),
    };
    let group = Group::on_threads(context)?;
    group.as_ref().map(items::require_restart).transpose()?;
    context.process()?.request(Action::Visit { command: command.number, destination }, TIMEOUT_MS)?;
    match group {
        Some(group) => {
            items::restart(context, &group, Some(group.describe_focus()?.location), quietly).map(drop)
        }
        None => {
            let function = context
                .debugger
                .symbol(VISIT_SYMBOL)?
                .ok_or_else(|| error!("clgdb's library is not in this process"))?;
            context.debugger.ask("visit", &[function.into(), quietly.into()]).map(drop)
        }
    }
}

fn line_text(line: &PastLine) -> String {
    format!("{}: {}", short_location(&line.location), line.text)
}

fn show(origin: &Origin, out: &mut fmt::Formatter) -> fmt::Result {
    let Origin { element, value, command, work_item, line, variables, sources, source_count, notes, .. } =
        origin;
    write!(out, "{element}{} ", value.as_ref().map(|value| format!(" = {value}")).unwrap_or_default())?;
    match (command, work_item) {
        (Some(command), Some(item)) => writeln!(out, "was written by {} of {command}", item.name)?,
        (Some(command), None) if command.missing.is_some() => {
            writeln!(out, "may have been written by {command}")?
        }
        (Some(command), None) => writeln!(out, "was written by {command}")?,
        (None, _) => writeln!(out, "was written by no command in the history")?,
    }
    line.iter().try_for_each(|line| writeln!(out, "  {}", line_text(line)))?;
    for (title, list) in
        [("With", variables), ("From", sources)].into_iter().filter(|(_, list)| !list.is_empty())
    {
        let mut table = Table::with_header(&[title, "", ""]);
        for Contribution { name, value, line } in list {
            table.row([
                format!("  {name}"),
                value.as_ref().map(|value| format!("= {value}")).unwrap_or_default(),
                line.as_ref().map(line_text).unwrap_or_default(),
            ]);
        }
        write!(out, "{table}")?;
    }
    if *source_count > sources.len() as u64 {
        writeln!(out, "  and {} more", source_count - sources.len() as u64)?;
    }
    write_notes(out, notes)
}
