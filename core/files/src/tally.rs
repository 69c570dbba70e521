//! Counters that all of a run's processes share, and the summary that closes the run.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clgdb_model::finding::{Checks, Severity};
use clgdb_model::text::{counted, joined};
use clgdb_sys::files::{self, FileId};
use strum::EnumCount;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub enum Counter {
    /// Processes in which the library saw an OpenCL call.
    Attached,
    /// Distinct findings, not their repeats.
    Errors,
    Warnings,
    Notes,
    Suppressed,
    DeviceLaunches,
    EngineLaunches,
    /// Those of them whose device is the engine too.
    VirtualLaunches,
    /// Launches that ran on both the engine and the device.
    ComparedLaunches,
    /// Launches that were checked on the device.
    TwinLaunches,
    /// Those of them that the engine has checked too, on a copy.
    SecondOpinions,
    /// Those of them on which some check did not run.
    PartlyCheckedLaunches,
    /// Not a count: the bits of those checks.
    MissedChecks,
    /// Non-blocking downloads and maps for which the system has refused watchpoints.
    UnwatchedDownloads,
    /// Launches on the device that should have run on the engine.
    UncheckedLaunches,
    /// Launches that are being checked, and that are waiting or running.
    PendingLaunches,
    /// Launches that were reported as pending when their process ended.
    AbandonedLaunches,
    CancelledLaunches,
    GivenUpLaunches,
    /// Distinct findings, not suppressed, that say that something went unchecked.
    Gaps,
    /// Findings that were shown on another standard error than the launcher's.
    Diverted,
    /// Not a count: the identity of the launcher's standard error.
    StandardError,
    CapturedLaunches,
    /// Launches that the `kernel` and `launch` settings chose, if either is set.
    ChosenLaunches,
}

impl From<Severity> for Counter {
    fn from(severity: Severity) -> Counter {
        match severity {
            Severity::Error => Counter::Errors,
            Severity::Warning => Counter::Warnings,
            Severity::Note => Counter::Notes,
        }
    }
}

type Counters = [AtomicU64; Counter::COUNT];

/// Under `clgdb run` the counters are in a mapped file, so they outlive a crash.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    counters: &'static Counters,
    is_shared: bool,
}

/// A number that tells this process's standard error from another file or pipe.
fn standard_error() -> u64 {
    let facts = files::duplicate(io::stderr()).and_then(|file| file.metadata());
    facts.map_or(0, |facts| FileId::of(&facts).digest())
}

impl Tally {
    /// Names the file for the program and its children.
    pub const VARIABLE: &str = "_CLGDB_TALLY";

    /// For `clgdb run`: counters in `file`, which is new and private.
    pub fn create(file: &File) -> io::Result<Tally> {
        // Real bytes, since touching a hole on a full disk raises SIGBUS.
        io::Write::write_all(&mut &*file, &[0; size_of::<Counters>()])?;
        Tally::map(file).inspect(|tally| tally.add(Counter::StandardError, standard_error()))
    }

    /// For the library: the run's counters if there are any, else this process's own.
    pub fn attach() -> Tally {
        static OWN: Counters = [const { AtomicU64::new(0) }; Counter::COUNT];
        let open = |path: &Path| Tally::map(&OpenOptions::new().read(true).write(true).open(path)?);
        let shared = std::env::var_os(Tally::VARIABLE).and_then(|path| open(path.as_ref()).ok());
        shared.unwrap_or(Tally { counters: &OWN, is_shared: false })
    }

    fn map(file: &File) -> io::Result<Tally> {
        let counters =
            clgdb_sys::pages::shared_words(file)?.try_into().or(Err(io::ErrorKind::InvalidData))?;
        Ok(Tally { counters, is_shared: true })
    }

    /// Whether `clgdb run` will print the summary. If not, the library must print it.
    pub fn is_shared(self) -> bool {
        self.is_shared
    }

    #[inline]
    pub fn add(self, counter: impl Into<Counter>, amount: u64) {
        self.counters[counter.into() as usize].fetch_add(amount, Relaxed);
    }

    pub fn subtract(self, counter: Counter, amount: u64) {
        self.counters[counter as usize].fetch_sub(amount, Relaxed);
    }

    pub fn get(self, counter: Counter) -> u64 {
        self.counters[counter as usize].load(Relaxed)
    }

    /// Counts launches on which these checks did not run, while others did.
    pub fn add_partly_checked(self, launches: u64, missed: Checks) {
        self.add(Counter::PartlyCheckedLaunches, launches);
        self.counters[Counter::MissedChecks as usize].fetch_or(missed.bits().into(), Relaxed);
    }

    /// Call this when a finding is shown on standard error. A test runner may have redirected the stream,
    /// and may discard the text.
    pub fn note_shown(self) {
        self.add(
            Counter::Diverted,
            (self.is_shared && self.get(Counter::StandardError) != standard_error()).into(),
        );
    }

    /// Whether something went unchecked, and no suppression accepts that.
    pub fn has_gaps(self) -> bool {
        self.get(Counter::Gaps) + self.get(Counter::PendingLaunches) > 0
    }

    /// Such as `3 launches were not checked (2 unsupported, 1 cancelled)`.
    fn unchecked(self) -> Option<String> {
        let causes = [
            (self.get(Counter::UncheckedLaunches), "unsupported"),
            (self.get(Counter::PendingLaunches) + self.get(Counter::AbandonedLaunches), "pending at the end"),
            (self.get(Counter::CancelledLaunches), "cancelled"),
            (self.get(Counter::GivenUpLaunches), "given up"),
        ];
        let total: u64 = causes.iter().map(|(count, _)| count).sum();
        let listed =
            causes.iter().filter(|(count, _)| *count > 0).map(|(count, cause)| format!("{count} {cause}"));
        let whole = (total > 0).then(|| format!("{} not checked ({})", were(total), joined(listed, ", ")));
        let missed = Checks::from_bits(self.get(Counter::MissedChecks) as u32);
        let partly = Some(self.get(Counter::PartlyCheckedLaunches))
            .filter(|count| *count > 0)
            .map(|count| format!("{} not checked for {}", were(count), joined(missed.kinds(), ", ")));
        let downloads = (self.get(Counter::UnwatchedDownloads) > 0)
            .then(|| "the host's early use of downloads was not checked".into());
        Some(joined(whole.into_iter().chain(partly).chain(downloads), "; ")).filter(|text| !text.is_empty())
    }

    /// Such as `2 errors, 1 warning`. What went unchecked comes first.
    pub fn findings(self) -> String {
        let nouns = [(Counter::Errors, "error"), (Counter::Warnings, "warning")];
        let found = nouns.iter().filter(|(counter, _)| self.get(*counter) > 0);
        let found = joined(found.map(|(counter, noun)| counted(self.get(*counter), noun)), ", ");
        let mut text = match (self.unchecked(), found.is_empty()) {
            (None, true) => "no errors".into(),
            (None, false) => found,
            (Some(unchecked), true) => format!("{unchecked}; nothing else was found"),
            (Some(unchecked), false) => format!("{unchecked}; {found}"),
        };
        if let suppressed @ 1.. = self.get(Counter::Suppressed) {
            text += &format!(" ({suppressed} suppressed)");
        }
        text
    }

    /// The closing lines, each ending in a newline.
    pub fn summary(self) -> String {
        let mut text = self.findings();
        let [device, engine] =
            [Counter::DeviceLaunches, Counter::EngineLaunches].map(|place| self.get(place));
        let [compared, twins] = [Counter::ComparedLaunches, Counter::TwinLaunches].map(|it| self.get(it));
        if twins > 0 {
            text += &format!("; {} checked on the device", were(twins));
        }
        if let both @ 1.. = self.get(Counter::SecondOpinions) {
            text += &format!(" ({both} also on the engine)");
        }
        text += &match (engine, device) {
            (0, 0) if compared + twins > 0 || self.unchecked().is_some() => String::new(),
            (0, 0) => "; no kernel was launched".into(),
            (0, _) => format!("; {} ran on the device", counted(device, "launch")),
            _ => format!("; {} ran on the host engine and {device} on the device", counted(engine, "launch")),
        };
        if compared > 0 {
            text += &format!("; {} ran on both the engine and the device", counted(compared, "launch"));
        }
        if let captured @ 1.. = self.get(Counter::CapturedLaunches) {
            text += &format!("; {} saved", counted(captured, "capture"));
        }
        if let processes @ 2.. = self.get(Counter::Attached) {
            text += &format!(", in {}", counted(processes, "process"));
        }
        let caveat =
            "clgdb: the engine can hide a fault of the device's; `--compare` runs each launch on both\n";
        format!("clgdb: {text}\n{}", if engine > self.get(Counter::VirtualLaunches) { caveat } else { "" })
    }
}

/// `1 launch was`, or `2 launches were`.
fn were(launches: u64) -> String {
    format!("{} {}", counted(launches, "launch"), if launches == 1 { "was" } else { "were" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_says_where_launches_ran() {
        let tally = Tally::create(&tempfile::tempfile().unwrap()).unwrap();
        assert_eq!(tally.summary(), "clgdb: no errors; no kernel was launched\n");
        for (counter, amount) in [
            (Counter::Errors, 2),
            (Counter::Suppressed, 1),
            (Counter::EngineLaunches, 1),
            (Counter::Attached, 2),
        ] {
            tally.add(counter, amount);
        }
        let expected = "clgdb: 2 errors (1 suppressed); 1 launch ran on the host engine and 0 on the device, in 2 processes";
        assert_eq!(tally.summary().lines().next(), Some(expected));
    }
}
