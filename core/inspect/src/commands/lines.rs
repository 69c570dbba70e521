//! `cl lines`: how many work-items run each line, and the values that it left in the one in focus.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use clgdb_model::control::{Action, Reply};
use clgdb_model::stepping::{GroupTrace, LineTrace, VariableSample};
use clgdb_model::text::joined;
use clgdb_protocol::work_items::{TracedLine, TracedLines, TracedVariable};

use super::Command;
use crate::arguments::Arguments;
use crate::completion::complete_nothing;
use crate::kernels::group::Group;
use crate::locations::short_location;
use crate::table::Table;
use crate::values::Typed;
use crate::{Answer, Context, Result};

/// An editor asks at every stop, so this is shorter than for `cl print`.
const TIMEOUT_MS: u64 = 6000;

pub const LINES: Command = Command {
    name: "lines",
    usage: "cl lines",
    summary: "Show how many work-items run each line, and the values that it left",
    help: "\
Work-items counts those of the group that run the line, before this stop or after it. Visits and
Values are of the work-item in focus, so far: the private variables that the line names or changes,
as it last left them. A 'return' shows them as they were at its start. Nothing in the launch changes.",
    run,
    complete: complete_nothing,
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    let group = Group::shown(context)?;
    let focus = group.describe_focus()?.identity;
    context.prepare_rerun(&group)?;
    let reply = group.process.request(Action::TraceLines(group.position()?), TIMEOUT_MS)?;
    let Reply::Trace(GroupTrace { is_complete, lines }) = reply else { fail!("the program gave no lines") };
    let mut files: HashMap<PathBuf, Vec<String>> = HashMap::new();
    let describe = |LineTrace { location, work_items, visits, variables }| {
        let text = files.entry(location.file.clone()).or_insert_with_key(|file| read_lines(file));
        let text = text.get((location.line as usize).wrapping_sub(1)).map_or("", String::as_str);
        let is_relevant = |it: &&VariableSample| it.has_changed == Some(true) || names(text, &it.name);
        let variables = variables.iter().filter(is_relevant).map(describe_variable).collect();
        TracedLine { location, work_items, visits, variables }
    };
    let (lines, group_size) = (lines.into_iter().map(describe).collect(), group.items.len() as u64);
    Answer::of(TracedLines { focus, group_size, is_complete, lines }, show)
}

fn read_lines(file: &Path) -> Vec<String> {
    let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
}

/// Whether the line has `name` as a word outside its comment, and not only as a member's name.
fn names(line: &str, name: &str) -> bool {
    let is_part = |it: char| it.is_alphanumeric() || it == '_';
    let code = line.split("//").next().unwrap_or_default();
    code.match_indices(name).any(|(at, _)| {
        let (before, after) = (&code[..at], &code[at + name.len()..]);
        !(before.ends_with(is_part)
            || after.starts_with(is_part)
            || before.ends_with('.')
            || before.ends_with("->"))
    })
}

fn describe_variable(VariableSample { name, ty, bytes, has_changed }: &VariableSample) -> TracedVariable {
    let (type_name, value) = (ty.to_string(), Typed { ty, bytes }.to_string());
    TracedVariable { name: name.clone(), type_name, value, is_changed: *has_changed != Some(false) }
}

fn show(traced: &TracedLines, out: &mut fmt::Formatter) -> fmt::Result {
    writeln!(out, "In {}:", traced.focus)?;
    let mut table = Table::with_header(&["Line", "Work-items", "Visits", "Values"]);
    for TracedLine { location, work_items, visits, variables } in &traced.lines {
        let more = if traced.is_complete || *work_items == traced.group_size { "" } else { "+" };
        let values = joined(variables.iter().map(|it| format!("{} = {}", it.name, it.value)), ", ");
        let share = format!("{work_items}{more}/{}", traced.group_size);
        table.row([short_location(location), share, visits.to_string(), values]);
    }
    write!(out, "{table}")?;
    if !traced.is_complete {
        writeln!(out, "+ at least so many: the group runs too long to be followed to its end")?;
    }
    Ok(())
}
