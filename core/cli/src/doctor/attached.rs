//! Runs trial programs with the library in them: whether it gets in, and whether it checks a launch.

use std::process::Command;
use std::time::Duration;

use clgdb_files::environment;
use clgdb_files::report::Report;
use clgdb_files::tally::{Counter, Tally};
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::os_text;
use clgdb_model::settings::{Mode, Settings};
use clgdb_model::text::reason;

use super::deadline::output_within;
use super::trial::FAULTY_KERNEL;
use super::{Diagnosis, Probe};

/// Both the driver and clang compile, perhaps with nothing cached.
const DEADLINE: Duration = Duration::from_secs(60);

/// What the library made of a trial program.
struct Trial {
    /// The error says how the program failed.
    outcome: Result<String, String>,
    tally: Tally,
    findings: Vec<Finding>,
}

/// Of the user's `settings` only the tools count. The others could turn checks off, or name the user's reports.
fn under_clgdb(mut command: Command, settings: &Settings) -> Result<Trial, String> {
    let folder = tempfile::tempdir().map_err(|error| reason(&error))?;
    let (report, tally_file) = (folder.path().join("report"), folder.path().join("tally"));
    let tally = std::fs::File::create_new(&tally_file).and_then(|file| Tally::create(&file));
    let tally = tally.map_err(|error| reason(&error))?;
    let mut plain = Settings::defaults(Mode::Run);
    (plain.clang, plain.cache_dir) = (settings.clang.clone(), settings.cache_dir.clone());
    (plain.config, plain.record_run) = (Some(clgdb_sys::files::NULL_DEVICE.into()), false);
    plain.check = plain.check.without(Kind::Leak);
    plain.given.extend(&settings.given);
    clgdb_files::settings::set(&mut plain, "report", &os_text::encode(&report).replace('%', "%%"))?;
    command.envs(environment::variables(Mode::Run, &plain, |name| std::env::var(name).ok())?);
    let outcome = output_within(command.env(Tally::VARIABLE, tally_file), DEADLINE);
    let findings = if report.exists() { Report::read(&report)?.findings } else { Vec::new() };
    Ok(Trial { outcome, tally, findings })
}

pub fn attachment(settings: &Settings) -> Diagnosis {
    let attempt = || {
        let Trial { outcome, tally, .. } = under_clgdb(Probe::Devices.command(), settings)?;
        outcome?;
        (tally.get(Counter::Attached) > 0).then_some(()).ok_or(String::from("it saw no call"))
    };
    match attempt() {
        Ok(()) => Diagnosis::ok("attach", "the library sees a trial program's calls"),
        Err(failure) => {
            Diagnosis::problem("attach", format!("the library fails in a trial program: {failure}"))
        }
    }
}

/// `program` gives the command that runs [`Probe::Launch`] on this device.
pub fn launch(device: &str, program: impl Fn() -> Command, settings: &Settings) -> Diagnosis {
    let Err(failure) = under_clgdb(program(), settings).and_then(judge) else {
        return Diagnosis::ok(
            "launch",
            format!("{device}: results are right, and a planted overrun is found"),
        );
    };
    match output_within(&mut program(), DEADLINE) {
        Ok(_) => Diagnosis::problem("launch", format!("{device}: under clgdb, {failure}")).mend(
            "mend any problem above; until then `--check host` leaves kernels to this driver, unchecked",
        ),
        Err(failure) => Diagnosis::problem("launch", format!("{device}: even without clgdb, {failure}"))
            .mend("repair or update this driver"),
    }
}

fn judge(Trial { outcome, findings, .. }: Trial) -> Result<(), String> {
    let is_planted = |finding: &&Finding| {
        let kernel = finding.kernel.as_ref().map(|kernel| kernel.name.as_bytes());
        finding.kind == Kind::OutOfBounds && kernel == Some(FAULTY_KERNEL.to_bytes())
    };
    let faults = findings.iter().filter(|finding| finding.severity > Severity::Note);
    let (planted, others): (Vec<_>, Vec<_>) = faults.partition(is_planted);
    outcome?;
    match others.first() {
        Some(other) => Err(format!("{} [{}]", other.message, other.kind)),
        None if planted.is_empty() => Err("a planted overrun is not found".into()),
        None => Ok(()),
    }
}
