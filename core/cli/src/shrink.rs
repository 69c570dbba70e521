//! `clgdb shrink`: the least of a launch that still shows its fault.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use clgdb_capture::Capture;
use clgdb_capture::recording::Recording;
use clgdb_compiler::process;
use clgdb_files::installation::Part;
use clgdb_model::text::{byte_size, counted, harmless};
use clgdb_replay::{Outcome, Scene, blame, run_on_engine, shrink, why};

use crate::diff::Tolerances;
use crate::options;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .clcap file, or a recording. Shrinking runs its code
    capture: PathBuf,
    /// The folder for reproducer.c and shrunk.clcap
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// In a recording, the launch's number among all commands
    #[arg(long, value_name = "N")]
    command: Option<u64>,
    /// Stop with what is left after so long
    #[arg(long, default_value_t = 300, value_name = "SECONDS")]
    time: u32,
    #[command(flatten)]
    tolerances: Tolerances,
}

/// Work that gets a process of its own, since a kernel may crash or never end.
#[derive(clap::Subcommand)]
pub enum Errand {
    /// Prints the findings, and stores the results in the file.
    Check { file: PathBuf },
    /// Answers the question on standard input.
    Why,
}

impl Errand {
    pub fn run(self) -> Result<()> {
        let settings = options::for_engine()?;
        match self {
            Errand::Check { file } => {
                let mut capture = clgdb_capture::read(&file).map_err(Error::msg)?;
                let scene = Scene::with_source(capture.clone(), capture.manifest.program.clone())
                    .map_err(Error::msg)?;
                let Outcome { memory, findings } =
                    run_on_engine(&scene, blame::every_check()).map_err(Error::msg)?;
                capture
                    .memory
                    .iter_mut()
                    .zip(memory)
                    .for_each(|(contents, after)| contents.after = Some(after));
                clgdb_capture::write(&capture, &file).map_err(Error::msg)?;
                Ok(serde_json::to_writer(io::stdout(), &findings)?)
            }
            Errand::Why => {
                let mut question = Vec::new();
                io::stdin().read_to_end(&mut question)?;
                Ok(serde_json::to_writer(
                    io::stdout(),
                    &why::answer(&serde_json::from_slice(&question)?, &settings),
                )?)
            }
        }
    }
}

fn check(capture: &Capture, patience: Duration, file: &Path) -> Result<Outcome, String> {
    clgdb_capture::write(capture, file)?;
    let mut command = process::command(&Part::Program.find()?);
    let output = process::run_within(command.args(["errand", "check"]).arg(file), &[], Some(patience));
    let output = output.map_err(|_| "the engine did not finish it in time")?;
    let findings = serde_json::from_slice(&output.out)
        .map_err(|_| output.errors.trim_start_matches("clgdb: error: ").trim_end().to_owned())?;
    Ok(Outcome {
        findings,
        memory: clgdb_capture::read(file)?.memory.into_iter().filter_map(|it| it.after).collect(),
    })
}

fn open(path: &Path, command: Option<u64>) -> Result<Capture, String> {
    if !Recording::is_named_by(path) {
        return clgdb_capture::read(path);
    }
    let (recording, number) =
        (Recording::open(path)?, command.ok_or("choose one launch of the recording, with --command")?);
    recording.capture(recording.command(number).ok_or(format!("the recording has no command {number}"))?)
}

fn size_of(capture: &Capture) -> String {
    let (manifest, texts) =
        (&capture.manifest, capture.manifest.program.units.iter().flat_map(|unit| unit.texts()));
    let lines = texts.map(|text| text.lines().count() as u64).sum();
    let memory = byte_size(manifest.stretches.iter().map(|stretch| stretch.size).sum());
    format!(
        "{}, {memory} and {}",
        counted(manifest.range.global.iter().product(), "work-item"),
        counted(lines, "line")
    )
}

pub fn shrink(Arguments { capture: path, output, command, time, tolerances }: Arguments) -> Result<()> {
    let cannot = |why: String| anyhow!("cannot shrink {}: {why}", path.display());
    let scene =
        Scene::of(open(&path, command).map_err(Error::msg)?, &options::for_engine()?).map_err(cannot)?;
    let scratch = std::fs::create_dir_all(&output).and_then(|()| tempfile::tempdir_in(&output));
    let scratch = scratch.with_context(|| format!("cannot write in {}", output.display()))?;
    let check = |capture: &Capture, patience| check(capture, patience, &scratch.path().join("trial.clcap"));
    let shrunk = shrink::shrink(&scene, &check, tolerances.into(), Duration::from_secs(time.into()))
        .map_err(cannot)?;
    let [program, capture] = ["reproducer.c", "shrunk.clcap"].map(|name| output.join(name));
    std::fs::write(&program, &shrunk.program)
        .with_context(|| format!("cannot write {}", program.display()))?;
    clgdb_capture::write(&shrunk.capture, &capture).map_err(Error::msg)?;
    let ending = if shrunk.is_finished { "" } else { "The time ran out before every cut was tried.\n" };
    let [before, after] = [&scene.capture, &shrunk.capture].map(size_of);
    let text = format!(
        "{}\nFrom {before}\nto {after}.\n{ending}Wrote {} and {}.\n",
        shrunk.fault,
        program.display(),
        capture.display()
    );
    Ok(io::stdout().write_all(harmless(&text).as_bytes())?)
}
