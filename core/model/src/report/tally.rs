//! Counters that all of a run's processes share, and the summary that closes the run.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use strum::EnumCount;

use crate::finding::Severity;
use crate::text::{counted, joined};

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
    /// Those that ran on both.
    ComparedLaunches,
    /// Those of the device's that should have run on the engine.
    UncheckedLaunches,
    /// Those that the engine has taken, and that are waiting or running.
    PendingLaunches,
    /// Those that were reported as pending when their process ended.
    AbandonedLaunches,
    CancelledLaunches,
    GivenUpLaunches,
    /// Distinct findings, not suppressed, that say that something went unchecked.
    Gaps,
    /// Findings that were shown on another standard error than the launcher's.
    Diverted,
    /// No count, but what [`standard_error`] gives in the launcher.
    StandardError,
    CapturedLaunches,
    /// Those that `kernel` and `launch` chose, if either is set.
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
    let file = io::stderr().as_fd().try_clone_to_owned().map(File::from);
    file.and_then(|file| file.metadata()).map_or(0, |facts| facts.ino() ^ facts.dev().rotate_left(32))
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
        let (size, access) = (size_of::<Counters>(), libc::PROT_READ | libc::PROT_WRITE);
        if file.metadata()?.len() != size as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let address =
            unsafe { libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        if address == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the mapping is aligned, large enough and never removed, and any bits are valid counters.
        Ok(Tally { counters: unsafe { &*address.cast() }, is_shared: true })
    }

    /// Whether `clgdb run` will print the summary. If not, that is the library's job.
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

    /// For a finding that is shown on standard error. A test runner may have taken that, and drop it.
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
    fn unchecked_launches(self) -> Option<String> {
        let causes = [
            (self.get(Counter::UncheckedLaunches), "unsupported"),
            (self.get(Counter::PendingLaunches) + self.get(Counter::AbandonedLaunches), "pending at the end"),
            (self.get(Counter::CancelledLaunches), "cancelled"),
            (self.get(Counter::GivenUpLaunches), "given up"),
        ];
        let total: u64 = causes.iter().map(|(count, _)| count).sum();
        let listed =
            causes.iter().filter(|(count, _)| *count > 0).map(|(count, cause)| format!("{count} {cause}"));
        let verb = if total == 1 { "was" } else { "were" };
        (total > 0)
            .then(|| format!("{} {verb} not checked ({})", counted(total, "launch"), joined(listed, ", ")))
    }

    /// Such as `2 errors, 1 warning`. What went unchecked comes first.
    pub fn findings(self) -> String {
        let nouns = [(Counter::Errors, "error"), (Counter::Warnings, "warning")];
        let found = nouns.iter().filter(|(counter, _)| self.get(*counter) > 0);
        let found = joined(found.map(|(counter, noun)| counted(self.get(*counter), noun)), ", ");
        let mut text = match (self.unchecked_launches(), found.is_empty()) {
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
        let compared = self.get(Counter::ComparedLaunches);
        text += &match (engine, device) {
            (0, 0) if compared > 0 || self.unchecked_launches().is_some() => String::new(),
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
        format!("clgdb: {text}\n{}", if engine > 0 { caveat } else { "" })
    }
}
