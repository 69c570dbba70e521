//! `clgdb run`: starts the program with the library in it, and closes the run.

mod unattached;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Error, Result};
use clgdb_files::cache;
use clgdb_files::environment;
use clgdb_files::output;
use clgdb_files::tally::{Counter, Tally};
use clgdb_model::finding::Checks;
use clgdb_model::settings::{Mode, Settings};
use clgdb_model::text::harmless;
use clgdb_sys::signals::Signal;
use clgdb_sys::{child, files, supervise};
use tempfile::{NamedTempFile, TempDir};

use crate::options::Options;
use crate::program::{self, CannotRun};

/// The exit status of a run with no error, in which a launch went unchecked.
const UNCHECKED: u8 = 67;

const NONE_CHOSEN: &str =
    "clgdb: warning: no launch matched --kernel and --launch, so none was checked, compared or captured\n";

const SAMPLED: &str =
    "clgdb: only a sample of the groups was checked, except where they may wait for each other (--groups)\n";

const DIVERTED: &str = "clgdb: the program redirected the standard error on which findings were shown; --log-file or --report keeps them\n";

#[derive(clap::Args)]
#[command(override_usage = "clgdb run [OPTIONS] -- PROGRAM [ARG]...")]
pub struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
}

clgdb_sys::on_load!(supervise::remember_inherited_signals);

pub fn run(Arguments { command, options }: Arguments) -> Result<ExitCode> {
    supervise(command, options, |tally, settings| match tally.get(Counter::ChosenLaunches) {
        0 if settings.narrows_launches() => format!("{NONE_CHOSEN}{}", tally.summary()),
        _ if settings.groups.is_some() => format!("{SAMPLED}{}", tally.summary()),
        _ => tally.summary(),
    })
}

/// A replay has no device, so only its findings are worth a summary.
pub fn replay(command: Vec<OsString>, options: Options) -> Result<ExitCode> {
    supervise(command, options, |tally, _| match tally.get(Counter::EngineLaunches) {
        0 => String::new(),
        _ => format!("clgdb: {}\n", tally.findings()),
    })
}

fn supervise(
    words: Vec<OsString>,
    options: Options,
    summary: fn(Tally, &Settings) -> String,
) -> Result<ExitCode> {
    let file = program::find(&words[0]).map_err(|error| error.among(&words))?;
    let settings = options.with_arguments(&words[1..]).settings(Mode::Run, Some(&file))?;
    let variables = environment::variables(Mode::Run, &settings, |name| std::env::var(name).ok());
    let (tally_file, tally) = new_tally(&settings).context("cannot make a temporary file")?;

    let mut command = Command::new(&file);
    child::set_program_name(&mut command, words[0].as_ref());
    command.args(&words[1..]);
    command.envs(variables.map_err(Error::msg)?).env(Tally::VARIABLE, tally_file.path());
    // The pytest plugin keeps its reports there.
    let scratch =
        TempDir::with_prefix("clgdb-run-").ok().filter(|it| files::make_folder_private(it.path()).is_ok());
    command.envs(scratch.iter().map(|folder| ("_CLGDB_SCRATCH", folder.path())));
    let mut watch = unattached::Watch::new(&file);
    let status = supervise::run(command, |process| watch.look_at(process))
        .map_err(|error| CannotRun::new(&file, error))?;
    drop((tally_file, scratch));
    tally.add(Counter::Gaps, watch.has_missed().into());

    let mut closing = watch.warnings();
    if let Some(signal) = child::ending_signal(status).filter(|signal| *signal != Signal::BROKEN_PIPE) {
        closing += &format!(
            "clgdb: the program was ended by signal {} ({})\n",
            signal.number(),
            signal.description()
        );
    }
    if tally.get(Counter::Diverted) > 0 && settings.report.is_none() {
        closing += DIVERTED;
    }
    if tally.get(Counter::Attached) > 0 {
        closing += &summary(tally, &settings);
    } else {
        closing += "clgdb: no OpenCL call was seen, so nothing was checked\n";
        // The library makes a report for each process, and was in none.
        _ = settings.report.as_ref().map(output::open);
    }
    // The closing lines go where the findings went.
    output::tell(settings.log_file.as_ref(), &harmless(&closing));

    Ok(match (status.code(), child::ending_signal(status)) {
        (Some(0), _) if tally.get(Counter::Errors) > 0 => settings.error_exitcode.into(),
        (Some(0), _) if tally.has_gaps() && wants_checked_launches(&settings) => UNCHECKED.into(),
        (_, Some(signal)) => supervise::die_of(signal),
        (code, None) => (code.unwrap_or(1) as u8).into(),
    })
}

fn wants_checked_launches(settings: &Settings) -> bool {
    let checks = settings.check.on_engine() != Checks::NONE || settings.compare.tolerance().is_some();
    checks && settings.error_exitcode != 0
}

/// A full disk must not keep the program from running, so there are several places to try.
fn new_tally(settings: &Settings) -> io::Result<(NamedTempFile, Tally)> {
    let make = |folder: &Path| {
        let file = NamedTempFile::with_prefix_in("clgdb-tally-", folder)?;
        Tally::create(file.as_file()).map(|tally| (file, tally))
    };
    make(&std::env::temp_dir()).or_else(|error| {
        let others =
            cache::folder(settings.cache_dir.as_deref()).into_iter().chain([files::MEMORY_FOLDER.into()]);
        others.filter_map(|folder| make(&folder).ok()).next().ok_or(error)
    })
}
