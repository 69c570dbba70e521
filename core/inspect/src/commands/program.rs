//! `cl log` and `cl source`: a program's build log and its text.

use std::fmt;

use clgdb_model::object::{BuildState, ObjectId, ObjectKind, ProgramDetail};
use clgdb_protocol::objects::{BuildLog, ProgramText};

use super::Command;
use crate::arguments::Arguments;
use crate::completion::object_names;
use crate::{Answer, Context, Result};

pub const LOG: Command = Command {
    name: "log",
    usage: "cl log [OBJECT]",
    summary: "Show a program's whole build log",
    help: "OBJECT is a program or one of its kernels. Without it, the newest program.",
    run: log,
    complete: |context, _| {
        object_names(context, |kind| matches!(kind, ObjectKind::Program | ObjectKind::Kernel))
    },
};

pub const SOURCE: Command = Command {
    name: "source",
    usage: "cl source [OBJECT]",
    summary: "Show a program's source, with the lines that breakpoints take",
    run: source,
    ..LOG
};

fn program(context: &Context, arguments: &mut Arguments) -> Result<(ObjectId, ProgramDetail)> {
    let process = context.process()?;
    match arguments.rest("OBJECT") {
        Ok(text) => process.resolve_object(text)?.program(),
        Err(_) => process
            .of_kind(ObjectKind::Program)?
            .next_back()
            .ok_or(error!("there is no program yet"))?
            .program(),
    }
}

fn log(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let (program, ProgramDetail { state, options, log, .. }) = program(context, arguments)?;
    Answer::of(BuildLog { program, state, options, log }, show_log)
}

fn show_log(build: &BuildLog, out: &mut fmt::Formatter) -> fmt::Result {
    match build.state {
        BuildState::NotBuilt => write!(out, "{} has not been built.", build.program),
        _ if build.log.trim().is_empty() => write!(out, "The build log of {} is empty.", build.program),
        _ => out.write_str(&build.log),
    }
}

fn source(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let (program, detail) = program(context, arguments)?;
    let source =
        detail.source.ok_or_else(|| error!("{program} has no source: its origin is {}", detail.origin))?;
    Answer::of(ProgramText { program, source, map: detail.map }, show_source)
}

fn show_source(program: &ProgramText, out: &mut fmt::Formatter) -> fmt::Result {
    let mut file = None;
    for (text_line, text) in (1..).zip(program.source.lines()) {
        let location = program.map.locate(text_line, None);
        let line = location.as_ref().map_or(text_line, |location| location.line);
        if let Some(location) = location.filter(|location| file.as_ref() != Some(&location.file)) {
            writeln!(out, "{}:", location.file.display())?;
            file = Some(location.file);
        }
        writeln!(out, "{line:>5}  {text}")?;
    }
    Ok(())
}
