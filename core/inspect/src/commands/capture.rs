//! `cl capture`: saves one launch for `clgdb replay`.

use std::fmt;

use clgdb_model::control::{Action, Reply};
use clgdb_protocol::session::Captured;

use super::Command;
use crate::arguments::{Arguments, parse_path};
use crate::completion::{ANY_FILE, words};
use crate::{Answer, Context, Result};

const TIMEOUT_MS: u64 = 60_000;

pub const CAPTURE: Command = Command {
    name: "capture",
    usage: "cl capture FILE",
    summary: "Save a launch, with its sources and memory, for 'clgdb replay'",
    help: "\
In a kernel it saves that launch as it was at its start. Anywhere else it saves the next launch, with
its results, when the program gets there.

Example:
  cl capture blur.clcap",
    run,
    complete: |_, _| words(&[ANY_FILE]),
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let named = parse_path(arguments.rest("FILE")?);
    let file = std::path::absolute(&named).map_err(|cause| error!("{}: {cause}", named.display()))?;
    let reply = context.process()?.request(Action::Capture { file: file.clone() }, TIMEOUT_MS)?;
    Answer::of(Captured { file, saved: reply == Reply::Done }, show)
}

fn show(captured: &Captured, out: &mut fmt::Formatter) -> fmt::Result {
    let what = if captured.saved { "Saved this launch" } else { "The next launch will be saved" };
    writeln!(out, "{what} as {}", captured.file.display())
}
