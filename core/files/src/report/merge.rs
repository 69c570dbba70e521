//! Reads report files, and folds what several processes found into one list.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use clgdb_model::finding::{Finding, REPORT_VERSION};
use clgdb_model::text::{byte_size, reason};
use serde::Deserialize;

/// The longest line, which may hold a whole build log.
const MAX_LINE_BYTES: u64 = 256 << 20;

/// One file's findings, each as it was last written.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// About lines that were cut short, as by a full disk.
    pub warnings: Vec<String>,
}

impl Report {
    /// The error is one line, with the file and line at fault.
    pub fn read(file: &Path) -> Result<Report, String> {
        let cannot_read = |error| format!("cannot read {}: {}", file.display(), reason(&error));
        let mut reader = BufReader::new(std::fs::File::open(file).map_err(cannot_read)?);
        let (mut report, mut positions, mut line) = (Report::default(), HashMap::new(), Vec::new());
        for number in 1.. {
            line.clear();
            if reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).map_err(cannot_read)? == 0 {
                break;
            }
            match parse(&line) {
                Ok(Line::Blank) => {}
                Ok(Line::CutShort) => {
                    report
                        .warnings
                        .push(format!("{}:{number}: the line is cut short; it is left out", file.display()));
                }
                Ok(Line::Finding(finding)) => {
                    // Ranks on two machines can have the same process id.
                    let key = (finding.pid, finding.id, finding.kind, finding.location.clone());
                    match *positions.entry(key).or_insert(report.findings.len()) {
                        new if new == report.findings.len() => report.findings.push(*finding),
                        known => report.findings[known] = *finding,
                    }
                }
                Err(error) => return Err(format!("{}:{number}: {error}", file.display())),
            }
        }
        Ok(report)
    }
}

enum Line {
    Blank,
    CutShort,
    Finding(Box<Finding>),
}

fn parse(line: &[u8]) -> Result<Line, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    if line.len() as u64 == MAX_LINE_BYTES {
        return Err(format!("the line is longer than {}", byte_size(MAX_LINE_BYTES)));
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(Line::Blank);
    }
    if line.contains(&0) || str::from_utf8(line).is_err_and(|error| error.error_len().is_some()) {
        return Err("this is not UTF-8 text".into());
    }
    let not_a_finding = |error: serde_json::Error| {
        format!("this is not a finding of clgdb's: {}", error.to_string().replace(" line 1", ""))
    };
    match serde_json::from_slice(line) {
        Ok(Versioned { version: REPORT_VERSION }) => {
            serde_json::from_slice(line).map(Line::Finding).map_err(not_a_finding)
        }
        Ok(Versioned { version }) => {
            Err(format!("this clgdb reads reports of version {REPORT_VERSION}, not {version}"))
        }
        Err(error) if error.is_eof() && line.starts_with(b"{\"") => Ok(Line::CutShort),
        Err(error) => Err(not_a_finding(error)),
    }
}

/// One finding for each fault, with the counts of all processes added up, numbered anew from 1.
pub fn merge(reports: &[Report]) -> Vec<Finding> {
    let (mut merged, mut positions, mut seen) = (Vec::<Finding>::new(), HashMap::new(), HashMap::new());
    for (file, report) in reports.iter().enumerate() {
        for finding in &report.findings {
            let fault = (
                (finding.kind, finding.severity, &finding.location, &finding.stack),
                (&finding.call, finding.code, finding.kernel.as_ref().map(|kernel| &kernel.name)),
                finding.related.iter().map(|related| &related.location).collect::<Vec<_>>(),
                (
                    finding.location.is_none().then_some(&finding.message),
                    finding.reason(),
                    finding.access_path(),
                ),
            );
            // Two findings of one process stay two, however alike they are.
            let occurrence =
                *seen.entry((file, finding.pid, fault.clone())).and_modify(|n| *n += 1).or_insert(0u32);
            match *positions.entry((fault, occurrence)).or_insert(merged.len()) {
                new if new == merged.len() => merged.push(Finding { id: new as u32 + 1, ..finding.clone() }),
                known => merged[known].count = merged[known].count.saturating_add(finding.count),
            }
        }
    }
    merged
}
