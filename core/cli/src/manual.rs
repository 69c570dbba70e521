//! Shell completions and the manual page, both made from the command line's definition.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use clgdb_model::settings::TABLE;

use crate::Cli;

const CLOSING_SECTIONS: [(&str, &str); 3] = [
    (
        "EXIT STATUS",
        "clgdb run ends as the program does, but with 66 when the program exits with 0 after a finding of \
         severity error. A bad option or file gives 2, a program that cannot be run 126, and a missing one 127.",
    ),
    (
        "ENVIRONMENT",
        "Each setting is also a variable: CLGDB_SOURCE_PATH for --source-path. CLIntercept's CLINT_ variables \
         work too. Options win over variables.",
    ),
    (
        "FILES",
        "clgdb.toml, in the working folder or else beside the program, holds settings. CLInterceptConfig.txt \
         beside the program is read too. Compiled kernels are kept in ~/.cache/clgdb.",
    ),
];

pub fn completions(shell: clap_complete::Shell) -> io::Result<()> {
    let mut script = Vec::new();
    let mut command = Command::new("clgdb").version(env!("CARGO_PKG_VERSION")).subcommands(public_commands());
    clap_complete::generate(shell, &mut command, "clgdb", &mut script);
    io::stdout().write_all(&script)
}

fn public_commands() -> Vec<Command> {
    Cli::command().get_subcommands().filter(|command| !command.is_hide_set()).cloned().collect()
}

/// One page for all commands, with the settings listed once.
pub fn man_page() -> io::Result<()> {
    let (man, mut out) = (Man::new(Cli::command()), io::stdout());
    man.render_title(&mut out)?;
    man.render_name_section(&mut out)?;
    man.render_synopsis_section(&mut out)?;
    let mut page = Roff::new();
    page.control("SH", ["COMMANDS"]);
    for mut command in public_commands() {
        command = command.clone().bin_name(format!("clgdb {}", command.get_name())).disable_help_flag(true);
        let usage = command.render_usage().to_string();
        page.control("SS", [usage.trim_start_matches("Usage: ")]);
        page.text([roman(command.get_about().map(ToString::to_string).unwrap_or_default())]);
        describe(&mut page, &command, false);
    }
    page.control("SH", ["SETTINGS"]).text([roman("These are the other options of run, gdb and lldb.")]);
    if let Some(mut run) = Cli::command().find_subcommand("run").cloned() {
        run.build();
        describe(&mut page, &run, true);
    }
    for (title, text) in CLOSING_SECTIONS {
        page.control("SH", [title]).text([roman(text)]);
    }
    page.to_writer(&mut out)
}

fn describe(page: &mut Roff, command: &Command, settings: bool) {
    let is_setting = |name: &str| TABLE.iter().any(|setting| setting.name == name);
    for option in command.get_arguments().filter(|option| is_setting(option.get_id().as_str()) == settings) {
        let words =
            option.get_possible_values().iter().map(|word| word.get_name().to_owned()).collect::<Vec<_>>();
        let words = (!settings && !words.is_empty()).then(|| format!("One of {}", words.join(", ")));
        let help = option.get_help().map(ToString::to_string).into_iter().chain(words).collect::<Vec<_>>();
        page.control("TP", []).text([bold(option.to_string())]).text([roman(help.join(". "))]);
    }
}
