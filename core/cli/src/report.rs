//! `clgdb report`: merges report files, and writes them as text, JSON, SARIF or suppressions.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Error, Result};
use clgdb_files::report::{self, Report, Suppressions};
use clgdb_model::finding::{Finding, Severity};
use clgdb_model::text::counted;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to write to standard output
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Leave out the findings that this TOML file lists
    #[arg(long, value_name = "FILE")]
    suppress: Vec<PathBuf>,
    /// Include notes in text and in suppressions: the failures of ordinary probing
    #[arg(long)]
    notes: bool,
    /// Files that `--report` wrote
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Jsonl,
    Sarif,
    Suppressions,
}

pub fn report(arguments: Arguments) -> Result<()> {
    let suppressions = Suppressions::load(&arguments.suppress).map_err(Error::msg)?;
    let reports = arguments.files.iter().map(|file| Report::read(file)).collect::<Result<Vec<_>, _>>();
    let reports = reports.map_err(Error::msg)?;
    for warning in reports.iter().flat_map(|report| &report.warnings) {
        crate::say(&format!("warning: {warning}"));
    }
    let mut findings = report::merge(&reports);
    findings.retain(|finding| !suppressions.matches(finding));

    let mut out = BufWriter::new(io::stdout());
    match arguments.format {
        Format::Text => write_text(&mut out, &findings, &arguments)?,
        Format::Jsonl => {
            for finding in &findings {
                writeln!(out, "{}", serde_json::to_string(finding)?)?;
            }
        }
        Format::Sarif => writeln!(out, "{:#}", report::sarif(&findings, &std::env::current_dir()?))?,
        Format::Suppressions => {
            write!(out, "{}", report::baseline(&findings, arguments.notes).map_err(Error::msg)?)?
        }
    }
    Ok(out.flush()?)
}

fn write_text(out: &mut impl Write, findings: &[Finding], arguments: &Arguments) -> io::Result<()> {
    let colour = report::wants_colour(&io::stdout());
    for finding in findings.iter().filter(|finding| arguments.notes || finding.severity != Severity::Note) {
        writeln!(out, "{}", report::render(finding, colour))?;
    }
    let [errors, warnings, notes] = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        let count = findings.iter().filter(|finding| finding.severity == severity).count();
        counted(count as u64, &severity.to_string())
    });
    writeln!(out, "{errors}, {warnings} and {notes} in {}", counted(arguments.files.len() as u64, "file"))
}
