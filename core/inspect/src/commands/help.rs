//! `cl help`.

use std::fmt;

use clgdb_protocol::session::{CommandHelp, Help};

use super::{COMMANDS, Command, command_names, find};
use crate::arguments::Arguments;
use crate::table::Table;
use crate::{Answer, Context, Result};

pub const HELP: Command = Command {
    name: "help",
    usage: "cl help [COMMAND]",
    summary: "List the commands, or explain one",
    help: "",
    run,
    complete: command_names,
};

const CONVENTIONS: &str = "\
OBJECT is a name that clgdb gave (buffer#3), an expression of the program (ctx->bufs[2]), or
KERNEL.ARG (blur.dst). Put parentheses around an expression with spaces.
Add --json to any command for its data. 'cl help COMMAND' tells more.";

fn run(_: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let topic = |&Command { name, usage, summary, help, .. }| CommandHelp { name, usage, summary, help };
    let commands = match arguments.next() {
        Some(name) => vec![topic(find(name)?)],
        None => COMMANDS.iter().map(topic).collect(),
    };
    Answer::of(Help { commands }, show)
}

fn show(all: &Help, out: &mut fmt::Formatter) -> fmt::Result {
    if let [CommandHelp { usage, summary, help, .. }] = all.commands[..] {
        return write!(out, "{summary}.\nUsage: {usage}\n\n{help}");
    }
    let mut table = Table::default();
    all.commands.iter().for_each(|topic| table.row([format!("  cl {}", topic.name), topic.summary.into()]));
    write!(out, "clgdb's commands for debugging OpenCL:\n\n{table}\n{CONVENTIONS}")
}
