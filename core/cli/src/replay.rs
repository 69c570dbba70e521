//! `clgdb replay`: runs or debugs this very program, as a stand-in for the launch's application.

use std::ffi::{OsString, c_char};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result};
use clgdb_capture::recording::Recording;
use clgdb_capture::sim::{self, Sim};
use clgdb_files::installation::Part;

use crate::options::Options;
use crate::{debugger, run};

/// The hidden command that the stand-in runs.
pub const STAND_IN: &str = "replay-here";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("in_debugger").args(["gdb", "lldb"]))]
#[command(group = clap::ArgGroup::new("for_debugger")
    .args(["commands", "batch", "debugger"]).multiple(true).requires("in_debugger"))]
pub struct Arguments {
    /// Stop on the kernel's first line in gdb
    #[arg(long)]
    gdb: bool,
    /// Stop on the kernel's first line in LLDB
    #[arg(long)]
    lldb: bool,
    /// Take the source files as they are now
    #[arg(long)]
    edited: bool,
    #[command(flatten)]
    start: debugger::Start,
    /// A .clcap file, a recording, or one of Oclgrind's .sim files. Replaying runs its code
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub fn replay(Arguments { gdb, lldb, edited, mut start, file, mut options }: Arguments) -> Result<ExitCode> {
    let checked = match () {
        () if Recording::is_named_by(&file) => Recording::open(&file).map(drop),
        () if sim::is_sim(&file) => Sim::open(&file).map(drop),
        () => clgdb_capture::check(&file).map(drop),
    };
    checked.map_err(Error::msg)?;
    let program = Part::Program.find().map_err(Error::msg)?;
    let mut command: Vec<OsString> = vec![program.into(), STAND_IN.into(), file.into()];
    command.extend(edited.then(|| "--edited".into()));
    // A settings file that records the application must not have this replace the recording.
    options.insist("record", "");
    if !gdb && !lldb {
        return run::replay(command, options);
    }
    options.prefer("check", "all");
    if start.commands.is_empty() {
        start.commands = vec!["cl break kernel *".into(), "run".into()];
    }
    let arguments = debugger::Arguments { start, command, options };
    if gdb { debugger::gdb(arguments) } else { debugger::lldb(arguments) }
}

/// The library is preloaded in this process, and does the work.
pub fn stand_in(file: &Path, is_edited: bool) -> Result<ExitCode> {
    let replay = clgdb_sys::linking::global_symbol(c"clgdb_replay");
    let replay = replay.context("clgdb's library is not in this process; use `clgdb replay`")?;
    let file = clgdb_sys::os_str::c_string(file)?;
    // SAFETY: the library defines the function with this type, and it takes a C string.
    let status = unsafe {
        std::mem::transmute::<usize, extern "C" fn(*const c_char, bool) -> i32>(replay)(
            file.as_ptr(),
            is_edited,
        )
    };
    Ok((status as u8).into())
}
