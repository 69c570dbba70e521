//! `cl log` and `cl source`: a program's build log and its text.

use std::fmt;
use std::path::PathBuf;

use clgdb_model::control::{Action, Reply};
use clgdb_model::line_directives::{NumberedLine, numbered_lines};
use clgdb_model::object::{BuildState, ObjectId, ObjectKind, ProgramDetail};
use clgdb_protocol::objects::{BuildLog, ProgramText};

use super::Command;
use crate::arguments::Arguments;
use crate::completion::object_names;
use crate::kernels::group::Group;
use crate::{Answer, Context, Result};

const EXPANDING_TIMEOUT_MS: u64 = 60_000;

pub const LOG: Command = Command {
    name: "log",
    usage: "cl log [OBJECT]",
    summary: "Show a program's whole build log",
    help: "OBJECT is a program or one of its kernels. Without it, that of the kernel in focus, or else the newest.",
    run: log,
    complete: |context, _| {
        object_names(context, |kind| matches!(kind, ObjectKind::Program | ObjectKind::Kernel))
    },
};

pub const SOURCE: Command = Command {
    name: "source",
    usage: "cl source [--expanded] [OBJECT]",
    summary: "Show a program's source, with the lines that breakpoints take",
    help: "\
OBJECT is a program or one of its kernels. Without it, that of the kernel in focus, or else the newest.
--expanded shows the text after the preprocessor, with the build's options and include files.",
    run: source,
    ..LOG
};

fn program(context: &Context, arguments: &mut Arguments) -> Result<(ObjectId, ProgramDetail)> {
    let process = context.process()?;
    match (arguments.rest("OBJECT"), Group::find(context)?) {
        (Ok(text), _) => process.resolve_object(text)?.program(),
        (_, Some(group)) if let Some(program) = process.by_packed_id(group.record.program)? => {
            program.program()
        }
        _ => process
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
    let is_expanded = arguments.flag("--expanded");
    let (program, detail) = program(context, arguments)?;
    let mut source =
        detail.source.ok_or_else(|| error!("{program} has no source: its origin is {}", detail.origin))?;
    if is_expanded {
        let process = context.process()?;
        let Reply::Bytes { address, size } =
            process.request(Action::Expand { program }, EXPANDING_TIMEOUT_MS)?
        else {
            fail!("the program gave no text")
        };
        source = String::from_utf8_lossy(&process.records(address, size)?).into();
    }
    Answer::of(ProgramText { program, source, map: detail.map }, show_source)
}

fn show_source(program: &ProgramText, out: &mut fmt::Formatter) -> fmt::Result {
    let mut shown = None;
    for NumberedLine { file, number, text } in numbered_lines(&program.source) {
        let (file, line) = match (file.filter(|name| *name != "<stdin>"), program.map.locate(number, None)) {
            (None, Some(location)) => (Some(location.file), location.line),
            (name, _) => (name.map(PathBuf::from), number),
        };
        if let Some(file) = file.filter(|file| shown.as_ref() != Some(file)) {
            writeln!(out, "{}:", shown.insert(file).display())?;
        }
        writeln!(out, "{line:>5}  {text}")?;
    }
    Ok(())
}
