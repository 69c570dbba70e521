//! The clgdb program: its command line, and which module serves each command.

mod debugger;
mod devices;
mod diff;
mod doctor;
mod interpreter;
mod manual;
mod options;
mod program;
mod replay;
mod report;
mod run;
mod shrink;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Error, Result};
use clap::{Parser, Subcommand, ValueEnum};
use clgdb_files::environment;
use clgdb_files::installation::Part;
use clgdb_model::settings::Mode;
use clgdb_model::text::harmless;

/// The status when clgdb itself refuses or fails, as for a bad option.
const REFUSED: u8 = 2;

/// A debugger and checker for OpenCL programs
#[derive(Parser)]
#[command(name = "clgdb", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program, check its OpenCL calls and kernels, and report the faults
    Run(run::Arguments),
    /// Debug a program in gdb
    Gdb(debugger::Arguments),
    /// Debug a program in LLDB
    Lldb(debugger::Arguments),
    /// Serve an IDE by the Debug Adapter Protocol, on standard input and output
    Dap {
        /// Serve one connection on this port of 127.0.0.1 instead; 0 takes a free one
        #[arg(long)]
        port: Option<u16>,
    },
    /// Check or debug captured or recorded launches, with no application and no driver
    Replay(replay::Arguments),
    /// Find the first command, element and line at which two recordings or captures differ
    Diff(diff::Arguments),
    /// Cut a launch down while its fault remains, and write it as one C file
    Shrink(shrink::Arguments),
    /// Serve an editor by the Language Server Protocol, on standard input and output
    Lsp,
    /// Merge report files, and show or convert them
    Report(report::Arguments),
    /// List the built-in virtual devices, or describe one of this machine's
    Devices(devices::Arguments),
    /// Say what is installed, what is missing or broken, and how to mend it
    Doctor,
    /// Print where one of clgdb's parts is
    Path { part: PartName },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, for `man -l -`
    Man,
    #[command(hide = true, name = replay::STAND_IN)]
    StandIn {
        file: std::path::PathBuf,
        #[arg(long)]
        edited: bool,
    },
    #[command(hide = true, subcommand)]
    Errand(shrink::Errand),
    #[command(hide = true, subcommand)]
    Probe(doctor::Probe),
}

#[derive(Clone, Copy, ValueEnum)]
enum PartName {
    /// The script for `gdb -x`
    Gdb,
    /// The script for LLDB's `command script import`
    Lldb,
    /// The library for LD_PRELOAD or OPENCL_LAYERS
    Library,
    /// The C header by which a memory pool reports its blocks
    Header,
    /// The virtual platform's .icd file, alone in a folder for OCL_ICD_VENDORS
    Icd,
}

fn main() -> ExitCode {
    serve(Cli::parse().command).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        for line in format!("{error:#}").lines() {
            say(&format!("error: {line}"));
        }
        error.downcast_ref().map_or(REFUSED, program::CannotRun::status).into()
    })
}

fn serve(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => return run::run(arguments),
        Command::Gdb(arguments) => return debugger::gdb(arguments),
        Command::Lldb(arguments) => return debugger::lldb(arguments),
        Command::Replay(arguments) => return replay::replay(arguments),
        Command::StandIn { file, edited } => return replay::stand_in(&file, edited),
        Command::Diff(arguments) => return diff::diff(arguments),
        Command::Shrink(arguments) => shrink::shrink(arguments)?,
        Command::Errand(errand) => errand.run()?,
        Command::Devices(arguments) => devices::devices(arguments)?,
        Command::Doctor => return doctor::doctor(),
        Command::Dap { port } => clgdb_dap::serve(port, debugger::with_plugin)?,
        Command::Lsp => clgdb_lsp::serve()?,
        Command::Report(arguments) => report::report(arguments)?,
        Command::Path { part } => print_path(part)?,
        Command::Completions { shell } => manual::completions(shell)?,
        Command::Man => manual::man_page()?,
        Command::Probe(probe) => probe.answer()?,
    }
    Ok(ExitCode::SUCCESS)
}

fn print_path(name: PartName) -> Result<()> {
    let path = match name {
        PartName::Gdb | PartName::Lldb => Part::Plugin.find(),
        PartName::Library => Part::Library.find(),
        PartName::Header => Part::Header.find(),
        PartName::Icd => environment::icd_file(&clgdb_files::settings::load(Mode::Run, None).settings),
    };
    Ok(writeln!(io::stdout(), "{}", path.map_err(Error::msg)?.display())?)
}

/// Tells the user one line. A closed standard error must not change the exit status.
fn say(line: &str) {
    _ = io::stderr().write_all(format!("clgdb: {}\n", harmless(line)).as_bytes());
}
