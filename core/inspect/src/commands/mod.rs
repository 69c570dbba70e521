//! The table of `cl` commands. Running, help and completion all come from it.

mod breaks;
mod calls;
mod capture;
mod changes;
mod diff;
mod find;
mod help;
mod info;
mod items;
mod kernel_breaks;
mod launch_stack;
mod launches;
mod lines;
mod lists;
mod overview;
mod print;
mod program;
mod queues;
mod read;
mod reload;
mod requests;
mod save;
mod settings;
mod stats;
mod watch;
mod why;
mod write;

use clgdb_model::text::joined;

use crate::arguments::Arguments;
use crate::completion::{ANY_FILE, file_names};
use crate::{Answer, Context, Result};

pub(crate) struct Command {
    pub name: &'static str,
    pub usage: &'static str,
    /// One line.
    pub summary: &'static str,
    /// The rest of `cl help NAME`.
    pub help: &'static str,
    pub run: fn(&Context, &mut Arguments) -> Result<Answer>,
    /// The words that may follow those that are typed after the command's name.
    pub complete: fn(&Context, &[&str]) -> Vec<String>,
}

/// In the order of `cl help`.
const COMMANDS: &[Command] = &[
    breaks::BREAK,
    watch::WATCH,
    breaks::DELETE,
    breaks::ENABLE,
    breaks::DISABLE,
    info::INFO,
    calls::CALLS,
    program::LOG,
    program::SOURCE,
    read::READ,
    stats::STATS,
    overview::OVERVIEW,
    find::FIND,
    save::SAVE,
    diff::DIFF,
    changes::CHANGES,
    write::WRITE,
    items::ITEM,
    items::ITEMS,
    launch_stack::WHERE,
    print::PRINT,
    lines::LINES,
    items::BACK,
    launches::LAUNCHES,
    why::WHY,
    reload::RELOAD,
    capture::CAPTURE,
    settings::SET,
    settings::SHOW,
    help::HELP,
];

/// The command with this name, or the only one whose name starts so.
fn find(name: &str) -> Result<&'static Command> {
    let name = name.to_lowercase();
    // `cl read` and `cl where` are by far the most typed of the commands that start like them.
    let name = if "read".starts_with(&name) {
        "read".into()
    } else if name == "wh" {
        "where".into()
    } else {
        name
    };
    let exact = COMMANDS.iter().find(|command| command.name == name);
    let candidates: Vec<_> = COMMANDS.iter().filter(|command| command.name.starts_with(&name)).collect();
    match (exact, &candidates[..]) {
        (Some(command), _) | (None, &[command]) => Ok(command),
        (None, []) => fail!("there is no command 'cl {name}'; 'cl help' lists them"),
        _ => fail!("'cl {name}' could be {}", joined(candidates.iter().map(|command| command.name), " or ")),
    }
}

impl Context<'_> {
    /// Runs what follows `cl` on a command line, and gives what to print.
    pub fn execute(&self, line: &str) -> Result<String> {
        let answer = self.answer(line)?;
        if Arguments::new(line).wants_json { answer.json() } else { Ok(answer.text()) }
    }

    pub fn answer(&self, line: &str) -> Result<Answer> {
        let mut arguments = Arguments::new(line);
        let command = find(arguments.next().unwrap_or(help::HELP.name))?;
        arguments.usage = command.usage;
        (command.run)(self, &mut arguments)
    }

    /// Each command's name and summary, for a debugger that keeps its own list.
    pub fn command_summaries() -> Vec<(&'static str, &'static str)> {
        COMMANDS.iter().map(|command| (command.name, command.summary)).collect()
    }
}

impl Context<'_> {
    /// The words that could stand for the last, unfinished one of `line`.
    pub fn complete(&self, line: &str) -> Vec<String> {
        let mut words: Vec<&str> = line.split_whitespace().collect();
        let start = if line.ends_with(char::is_whitespace) { "" } else { words.pop().unwrap_or("") };
        let mut candidates = match words.split_first() {
            None => command_names(self, &[]),
            Some(_) if start.starts_with("--") => vec!["--json".into()],
            Some((name, typed)) => find(name).map_or(Vec::new(), |command| (command.complete)(self, typed)),
        };
        if candidates.extract_if(.., |candidate| candidate == ANY_FILE).count() > 0 {
            candidates.extend(file_names(start));
        }
        candidates.retain(|candidate| candidate.starts_with(start));
        candidates.sort();
        candidates.dedup();
        candidates
    }
}

fn command_names(_: &Context, typed: &[&str]) -> Vec<String> {
    COMMANDS.iter().filter(|_| typed.is_empty()).map(|command| command.name.into()).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::COMMANDS;

    /// The generator cannot see this table, so it has a list of its own.
    #[test]
    fn the_json_reference_has_every_command() {
        let rows = include_str!("../../../../docs/json.md").lines();
        let listed: BTreeSet<_> =
            rows.filter_map(|row| row.strip_prefix("| `cl ")?.split([' ', '`']).next()).collect();
        let commands: BTreeSet<_> = COMMANDS.iter().map(|command| command.name).collect();
        assert_eq!(listed, commands, "update the list in core/protocol/tests/generated/main.rs");
    }
}
