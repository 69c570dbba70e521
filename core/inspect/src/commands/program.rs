//! `cl log` and `cl source`: a program's build log and its text.

use std::fmt;

use clgdb_model::object::{BuildState, ObjectId, ObjectKind, ProgramDetail};
use clgdb_model::program::SourceMap;
use serde::Serialize;

use super::{Command, object_names};
use crate::arguments::Arguments;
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

#[derive(Serialize)]
struct Log {
    program: ObjectId,
    state: BuildState,
    options: String,
    log: String,
}

fn log(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let (program, ProgramDetail { state, options, log, .. }) = program(context, arguments)?;
    Answer::of(Log { program, state, options, log })
}

impl fmt::Display for Log {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.state {
            BuildState::NotBuilt => write!(out, "{} has not been built.", self.program),
            _ if self.log.trim().is_empty() => write!(out, "The build log of {} is empty.", self.program),
            _ => out.write_str(&self.log),
        }
    }
}

#[derive(Serialize)]
struct Source {
    program: ObjectId,
    source: String,
    #[serde(flatten)]
    map: SourceMap,
}

fn source(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let (program, detail) = program(context, arguments)?;
    let source =
        detail.source.ok_or_else(|| error!("{program} has no source: its origin is {}", detail.origin))?;
    Answer::of(Source { program, source, map: detail.map })
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut file = None;
        for (text_line, text) in (1..).zip(self.source.lines()) {
            let location = self.map.locate(text_line, None);
            let line = location.as_ref().map_or(text_line, |location| location.line);
            if let Some(location) = location.filter(|location| file.as_ref() != Some(&location.file)) {
                writeln!(out, "{}:", location.file.display())?;
                file = Some(location.file);
            }
            writeln!(out, "{line:>5}  {text}")?;
        }
        Ok(())
    }
}
