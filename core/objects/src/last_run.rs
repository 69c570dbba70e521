//! Keeps this run's builds and findings for `clgdb lsp`.

use std::io::{BufRead, BufReader};
use std::sync::OnceLock;

use clgdb_files::last_run::{Entry, Found, Record};
use clgdb_model::finding::{Finding, Location, Severity};
use clgdb_model::settings::Settings;

#[derive(Default)]
pub struct LastRun(OnceLock<Option<Record>>);

impl LastRun {
    /// `None` if this run is not recorded.
    pub fn record(&self, settings: &Settings) -> Option<&Record> {
        settings.record_run.then(|| self.0.get_or_init(|| Record::begin(settings)))?.as_ref()
    }

    pub fn add_finding(&self, settings: &Settings, finding: &Finding) {
        if finding.severity > Severity::Note
            && let Some(line) = finding.location.as_ref().and_then(line_at)
            && let Some(record) = self.record(settings)
        {
            record.add(&Entry::Finding(Found { finding: finding.clone(), line }));
        }
    }
}

fn line_at(location: &Location) -> Option<String> {
    let file = location.file.is_file().then(|| std::fs::File::open(&location.file))?.ok()?;
    let line = BufReader::new(file).split(b'\n').nth(location.line.checked_sub(1)? as usize)?.ok()?;
    Some(String::from_utf8_lossy(&line).into_owned())
}
