//! Keeps this run's builds and findings for `clgdb lsp`.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::OnceLock;

use clgdb_files::last_run::{Checked, Entry, Found, Record};
use clgdb_files::paths::is_newer;
use clgdb_model::finding::{Checks, Finding, Frame, Location, Quote, Severity};
use clgdb_model::settings::Settings;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct LastRun {
    record: OnceLock<Option<Record>>,
    /// By kernel: the checks that the record has.
    checked: Mutex<FxHashMap<String, Checks>>,
}

impl LastRun {
    /// `None` if this run is not recorded.
    pub fn record(&self, settings: &Settings) -> Option<&Record> {
        settings.record_run.then(|| self.record.get_or_init(|| Record::begin(settings)))?.as_ref()
    }

    pub fn add_finding(&self, settings: &Settings, finding: &Finding) {
        if finding.severity > Severity::Note
            && let Some(location) = finding.location.as_ref().filter(|at| !is_outdated(at, &finding.stack))
            && let Some(line) = line_at(location)
            && let Some(record) = self.record(settings)
        {
            let quote = |(_, location)| Some(Quote { text: line_at(&location)?, location });
            let mut kept = finding.clone();
            kept.quotes.extend(Found::related(finding).filter_map(quote));
            record.add(&Entry::Finding(Found { finding: kept, line }));
        }
    }

    pub fn add_checked(&self, settings: &Settings, kernel: &str, lacking: Checks) {
        let mut checked = self.checked.lock();
        let known = checked.get(kernel).copied().unwrap_or_default();
        let checks = settings.check.on_engine().beyond(lacking).beyond(known);
        if checks != Checks::NONE {
            checked.insert(kernel.into(), known.kinds().chain(checks.kinds()).collect());
            let entry = Entry::Checked(Checked { kernel: Some(kernel.into()), checks });
            self.record(settings).inspect(|record| record.add(&entry));
        }
    }
}

/// Whether the line is of the program's own code, whose file has changed since. The number may now be another line's.
fn is_outdated(location: &Location, stack: &[Frame]) -> bool {
    static SOURCES: OnceLock<Vec<PathBuf>> = OnceLock::new();
    let Ok(program) = std::env::current_exe() else { return false };
    stack.iter().any(|frame| frame.location().as_ref() == Some(location))
        && is_newer(&location.file, &program)
        && SOURCES.get_or_init(|| clgdb_source_map::sources_of(&program)).contains(&location.file)
}

fn line_at(location: &Location) -> Option<String> {
    let file = location.file.is_file().then(|| std::fs::File::open(&location.file))?.ok()?;
    let line = BufReader::new(file).split(b'\n').nth(location.line.checked_sub(1)? as usize)?.ok()?;
    Some(String::from_utf8_lossy(&line).into_owned())
}
