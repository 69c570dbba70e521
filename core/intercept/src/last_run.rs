//! Keeps this run's builds and findings for `clgdb lsp`.

use std::io::{BufRead, BufReader};
use std::sync::OnceLock;

use clgdb_files::last_run::{self, Entry, Found, ROOM_FOR_BUILDS, Record};
use clgdb_model::finding::{Finding, Location, Severity};
use clgdb_model::program::Device;

use crate::config;
use crate::track::build::Build;

const LONGEST_TEXT: usize = ROOM_FOR_BUILDS as usize / 2;

fn record() -> Option<&'static Record> {
    static RECORD: OnceLock<Option<Record>> = OnceLock::new();
    let settings = &config::current().settings;
    settings.record_run.then(|| RECORD.get_or_init(|| Record::begin(settings)))?.as_ref()
}

/// This never looks for a text's files. Where they are not known, the editor goes by the contents.
pub fn add_build(build: &Build) {
    let (Ok(parts), Some(target)) = (&build.parts, build.targets.first()) else { return };
    let Some(record) = record() else { return };
    for part in parts {
        let mut room = LONGEST_TEXT.min(ROOM_FOR_BUILDS.saturating_sub(record.size()) as usize / 2);
        let start_of = |string: &Vec<u8>| {
            let kept = &string[..string.len().min(room)];
            room -= kept.len();
            String::from_utf8_lossy(kept).into_owned()
        };
        record.add(&Entry::Build(last_run::Build {
            strings: part.text.strings.iter().map(start_of).collect(),
            map: part.text.known_map().cloned().unwrap_or_default(),
            options: part.options.clone(),
            headers: part.headers.clone(),
            working_directory: part.working_directory.clone(),
            device: Device::clone(&target.device),
        }));
    }
}

pub fn add_finding(finding: &Finding) {
    if finding.severity > Severity::Note
        && let Some(line) = finding.location.as_ref().and_then(line_at)
        && let Some(record) = record()
    {
        record.add(&Entry::Finding(Found { finding: finding.clone(), line }));
    }
}

fn line_at(location: &Location) -> Option<String> {
    let file = location.file.is_file().then(|| std::fs::File::open(&location.file))?.ok()?;
    let line = BufReader::new(file).split(b'\n').nth(location.line.checked_sub(1)? as usize)?.ok()?;
    Some(String::from_utf8_lossy(&line).into_owned())
}
