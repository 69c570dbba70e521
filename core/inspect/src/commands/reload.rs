//! `cl reload`: builds the edited kernels again, and starts the stepped launch over with them.

use std::fmt;

use clgdb_model::control::{Action, Reply};
use clgdb_model::text::joined;
use clgdb_protocol::history::Reloaded;

use super::{Command, items};
use crate::arguments::Arguments;
use crate::kernels::group::Group;
use crate::{Answer, Context, Result};

const TIMEOUT_MS: u64 = 300_000;

pub const RELOAD: Command = Command {
    name: "reload",
    usage: "cl reload",
    summary: "Build the programs whose files you have edited, and go on with them",
    help: "\
Later launches use the new code, on the device too. In a kernel of such a program, the launch starts
again from its inputs, and stops when the same work-item first comes to the same line. After a build
error nothing has changed. The kernels must keep their parameters.",
    run,
    complete: |_, _| Vec::new(),
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    let group = Group::on_threads(context)?;
    let at = group.as_ref().map(|group| group.describe_focus().map(|item| item.location)).transpose()?;
    let Reply::Reloaded(programs, at) = context.process()?.request(Action::Reload(at), TIMEOUT_MS)? else {
        fail!("the program did not reload")
    };
    if !programs.is_empty() {
        context.debugger.ask("forget_sources", &[])?;
    }
    let mut reloaded = Reloaded { programs, has_restarted: false, note: None };
    if let Some(group) =
        group.filter(|group| reloaded.programs.iter().any(|id| id.pack() == group.record.program))
    {
        match items::require_restart(&group) {
            Ok(()) => {
                (reloaded.has_restarted, reloaded.note) =
                    (true, items::restart(context, &group, at, arguments.wants_json)?.note)
            }
            Err(why) => reloaded.note = Some(format!("This launch goes on with the old code: {why}.")),
        }
    }
    Answer::of(reloaded, show)
}

fn show(Reloaded { programs, has_restarted, note }: &Reloaded, out: &mut fmt::Formatter) -> fmt::Result {
    match (programs.is_empty(), has_restarted) {
        (true, _) => {
            writeln!(out, "Nothing has changed in the files that 'cl source' shows for the kernels.")
        }
        (_, true) => writeln!(out, "Built {} again, and started the launch over.", joined(programs, ", ")),
        (_, false) => writeln!(out, "Built {} again, for the launches to come.", joined(programs, ", ")),
    }?;
    out.write_str(note.as_deref().unwrap_or_default())
}
