//! A run's findings as the protocol's diagnostics.

use std::path::Path;

use clgdb_files::last_run::Found;
use clgdb_model::finding::{self, Finding, Kind, Severity};
use clgdb_model::text::joined;
use tower_lsp_server::ls_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, Range, Uri,
};

use crate::runs::real_path;
use crate::text::{access_at, follow};

/// A finding moves with its line, and goes once the user has changed that line.
///
/// A build error is left out where clang's own diagnostics have an error on the same line.
pub fn diagnostics(findings: &[&Found], text: &str, of_clang: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut shown: Vec<Diagnostic> = Vec::new();
    for found in findings {
        let Some(new) = diagnostic(found, text) else { continue };
        let is_said = found.finding.kind == Kind::BuildError
            && of_clang.iter().any(|other| other.range.start.line == new.range.start.line);
        // Each process of a run reports the same fault.
        if !is_said && !shown.iter().any(|other| (other.range, &other.code) == (new.range, &new.code)) {
            shown.push(new);
        }
    }
    shown
}

fn diagnostic(Found { finding, line }: &Found, text: &str) -> Option<Diagnostic> {
    let location = finding.location.as_ref()?;
    let launch = finding.kernel.as_ref().map(|kernel| {
        let item = kernel.work_item.map_or(String::new(), |id| format!(", work-item {}", joined(id, ",")));
        format!("In {}, launch {}{item}.", kernel.name, kernel.launch)
    });
    let is_error = finding.severity == Severity::Error;
    Some(Diagnostic {
        range: range_now(text, location, line)?,
        severity: Some(if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        code: Some(NumberOrString::String(finding.kind.to_string())),
        source: Some("clgdb".into()),
        message: joined([&finding.message].into_iter().chain(&launch).chain(&finding.help), "\n"),
        related_information: Some(
            Found::related(finding).filter_map(|it| related(finding, it, (&location.file, text))).collect(),
        ),
        ..Diagnostic::default()
    })
}

/// Where a place is now, given the text that its line had.
fn range_now(text: &str, place: &finding::Location, then: &str) -> Option<Range> {
    let line = follow(text, place.line, then)?;
    let indent = |line: &str| (line.len() - line.trim_start().len()) as u32;
    let now = text.lines().nth(line as usize - 1)?;
    let column = place.column.map(|column| (column + indent(now)).saturating_sub(indent(then)));
    Some(access_at(text, line, column))
}

/// `own` is the finding's file, and its text in the editor. A place whose line has changed is left out.
fn related(
    finding: &Finding,
    (label, place): (&str, finding::Location),
    own: (&Path, &str),
) -> Option<DiagnosticRelatedInformation> {
    let on_disk = || Some(String::from_utf8_lossy(&std::fs::read(&place.file).ok()?).into_owned());
    let text = if real_path(&place.file) == own.0 {
        own.1.to_owned()
    } else {
        place.file.is_file().then(on_disk)??
    };
    let range = match finding.quotes.iter().find(|quote| quote.location == place) {
        Some(quote) => range_now(&text, &place, &quote.text)?,
        None => access_at(&text, place.line, place.column),
    };
    let location = Location::new(Uri::from_file_path(&place.file)?, range);
    Some(DiagnosticRelatedInformation { location, message: label.into() })
}
