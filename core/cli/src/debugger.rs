//! `clgdb gdb` and `clgdb lldb`: becomes the debugger, with the plugin loaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Error, Result};
use clgdb_dap::DebuggerKind;
use clgdb_files::environment;
use clgdb_files::installation::Part;
use clgdb_files::paths::find_command;
use clgdb_model::settings::Mode;

use crate::interpreter::binary_command;
use crate::options::Options;
use crate::program::{self, CannotRun};

/// Makes the plugin use this build, and not the checkout's newest.
const BUILD_VARIABLE: &str = "_CLGDB_BUILD";

/// How a debugger starts.
#[derive(clap::Args)]
pub struct Start {
    /// Run this debugger command at the start, such as `--ex run`
    #[arg(long = "ex", value_name = "COMMAND")]
    pub commands: Vec<OsString>,
    /// Quit after those commands
    #[arg(long)]
    batch: bool,
    /// The debugger to use, such as cuda-gdb or lldb-19
    #[arg(long, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandName)]
    debugger: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub start: Start,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub options: Options,
}

pub fn gdb(arguments: Arguments) -> Result<ExitCode> {
    let debugger = with_plugin(DebuggerKind::Gdb, arguments.start.debugger.as_deref())?;
    arguments.exec(debugger, "-ex", "--args")
}

pub fn lldb(arguments: Arguments) -> Result<ExitCode> {
    let debugger = with_plugin(DebuggerKind::Lldb, arguments.start.debugger.as_deref())?;
    arguments.exec(debugger, "-o", "--")
}

/// The command that starts the usual debugger of this kind, or the chosen one, and loads the plugin.
pub fn with_plugin(kind: DebuggerKind, chosen: Option<&Path>) -> Result<Command> {
    let find = |usual: Option<PathBuf>, name: &str| match chosen {
        Some(chosen) => Ok(program::find(chosen.as_ref())?),
        None => usual.with_context(|| {
            format!("{name} is not on PATH; install it, or name it with --debugger (in an IDE, debuggerPath)")
        }),
    };
    let plugin = Part::Plugin.find().map_err(Error::msg)?;
    let mut command;
    if kind == DebuggerKind::Gdb {
        command = Command::new(find(find_command("gdb"), "gdb")?);
        command.arg("-q").arg("-x").arg(plugin);
    } else {
        command = lldb_command(&find(find_lldb(), "lldb")?);
        command.arg("-o").arg(format!("command script import {}", lldb_quoted(&plugin.to_string_lossy())));
    }
    command.env(BUILD_VARIABLE, Part::PythonModule.find().map_err(Error::msg)?.with_file_name(""));
    Ok(command)
}

impl Arguments {
    fn exec(self, mut debugger: Command, command_option: &str, program_option: &str) -> Result<ExitCode> {
        // Debuggers try the working folder before PATH.
        let find = |name: &OsString| {
            let here: PathBuf = Path::new(".").join(name).components().collect();
            program::find(if here.is_file() { here.as_ref() } else { name })
        };
        let file = self.command.first().map(find).transpose().map_err(|error| error.among(&self.command))?;
        let options = self.options.with_arguments(self.command.get(1..).unwrap_or_default());
        let settings = options.settings(Mode::Debugger, file.as_deref())?;
        debugger.envs(environment::settings_variables(Mode::Debugger, &settings, |name| {
            std::env::var(name).ok()
        }));
        debugger.args(self.start.batch.then_some("--batch"));
        for command in &self.start.commands {
            debugger.arg(command_option).arg(command);
        }
        if let Some(file) = file {
            debugger.arg(program_option).args(binary_command(file, self.command[1..].into())?);
        }
        let error = clgdb_sys::child::replace_this_process(&mut debugger);
        Err(CannotRun::new(debugger.get_program().as_ref(), error).into())
    }
}

/// `lldb`, or else the newest `lldb-N`.
pub fn find_lldb() -> Option<PathBuf> {
    find_command("lldb")
        .or_else(|| (14..=30).rev().find_map(|version| find_command(&format!("lldb-{version}"))))
}

/// Debian's LLDB looks for its own Python package in the wrong place. The program must not inherit the mend.
pub fn lldb_command(lldb: &Path) -> Command {
    let mut command = Command::new(lldb);
    let Some(package) = debian_python_folder(lldb) else { return command };
    let (path, undo) = match std::env::var("PYTHONPATH") {
        Ok(users) => (
            format!("{}:{users}", package.display()),
            format!("settings append target.env-vars {}", lldb_quoted(&format!("PYTHONPATH={users}"))),
        ),
        Err(_) => (package.display().to_string(), "settings append target.unset-env-vars PYTHONPATH".into()),
    };
    // The package needs Debian's `six`, which an active virtual environment hides.
    command.env("PYTHONPATH", path + ":/usr/lib/python3/dist-packages").arg("-O").arg(undo);
    // Its Python would take the library of the first `python3` on PATH, such as pyenv's or conda's.
    if std::env::var_os("PYTHONHOME").is_none() {
        command.env("PYTHONHOME", "/usr").args(["-O", "settings append target.unset-env-vars PYTHONHOME"]);
    }
    command
}

fn debian_python_folder(lldb: &Path) -> Option<PathBuf> {
    let libraries = lldb.canonicalize().ok()?.ancestors().nth(2)?.join("lib").read_dir().ok()?;
    let mut folders = libraries.flatten().map(|python| python.path().join("dist-packages"));
    folders.find(|folder| folder.join("lldb/__init__.py").is_file())
}

fn lldb_quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('`', "\\`"))
}
