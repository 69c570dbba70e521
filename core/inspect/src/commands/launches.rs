//! `cl launches`: the launches so far, and what each has changed.

use std::collections::HashMap;
use std::fmt;

use clgdb_model::text::{counted, joined};
use clgdb_protocol::history::{PastLaunches, PastObject};

use super::Command;
use crate::answer::write_notes;
use crate::arguments::Arguments;
use crate::contents::past::Journal;
use crate::locations::short_location;
use crate::table::Table;
use crate::{Answer, Context, Result};

pub const LAUNCHES: Command = Command {
    name: "launches",
    usage: "cl launches [COUNT]",
    summary: "List the last launches, with the objects that each has changed",
    help: "\
It lists the last 20, or COUNT. Each has its number among all commands. OBJECT@N is an object before
command N, and OBJECT@N+ after it; OBJECT may be a parameter of that launch.

Examples:
  cl launches
  cl diff out@7 out@7+",
    run,
    complete: |_, _| Vec::new(),
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let count = arguments.next().map_or(Ok(20), |word| context.count(word))? as usize;
    arguments.finish()?;
    let process = context.process()?;
    let Journal { recording, .. } = Journal::of(&process)?;
    let all: Vec<_> = recording.commands.iter().filter(|command| command.kernel.is_some()).collect();
    let (older, mut signatures) = (all.len().saturating_sub(count), HashMap::new());
    let mut found = PastLaunches { launches: Vec::new(), notes: Vec::new() };
    for command in &all[older..] {
        let key = command.launch.as_ref().map(|launch| (launch.sources.digest, &launch.manifest.kernel));
        let signature =
            signatures.entry(key).or_insert_with(|| recording.signature(command, clgdb_compiler::kernels_of));
        found.launches.push(Journal::describe(&process, command, signature.as_ref())?);
    }
    found.notes.extend(
        (older > 0).then(|| format!("the history has {} before these", counted(older as u64, "launch"))),
    );
    let first = recording.commands.first().map(|command| command.number).filter(|first| *first > 1);
    found.notes.extend(first.map(|first| {
        format!("the commands before number {first} are forgotten; `cl set history SIZE` keeps more")
    }));
    Answer::of(found, show)
}

fn show(found: &PastLaunches, out: &mut fmt::Formatter) -> fmt::Result {
    if found.launches.is_empty() {
        writeln!(out, "No launch so far.")?;
        return write_notes(out, &found.notes);
    }
    let mut table = Table::with_header(&["Command", "Launch", "From", "Changed"]);
    for launch in &found.launches {
        let name = |it: &PastObject| {
            it.parameter.as_ref().map_or(it.id.to_string(), |name| format!("{name} ({})", it.id))
        };
        let changed = joined(launch.objects.iter().filter(|it| it.has_changed == Some(true)).map(name), ", ");
        let changed = match &launch.missing {
            Some(why) => format!("not kept: {why}"),
            None if launch.objects.iter().any(|it| it.has_changed.is_none()) => "it has not ended".into(),
            None if changed.is_empty() => "nothing".into(),
            None => changed,
        };
        let from = launch.caller.as_ref().and_then(|frame| frame.location()).map(|at| short_location(&at));
        table.row([launch.number.to_string(), launch.title.clone(), from.unwrap_or_default(), changed]);
    }
    write!(out, "{table}")?;
    write_notes(out, &found.notes)
}
