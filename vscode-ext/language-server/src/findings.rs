//! A run's findings as the protocol's diagnostics.

use clgdb_files::last_run::Found;
use clgdb_model::finding::{Kind, Related, Severity, user_frame};
use clgdb_model::text::joined;
use tower_lsp_server::ls_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, Position, Range,
    Uri,
};

use crate::text::{follow, range_at};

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
        range: range_at(text, follow(text, location.line, line)?, location.column),
        severity: Some(if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        code: Some(NumberOrString::String(finding.kind.to_string())),
        source: Some("clgdb".into()),
        message: joined([&finding.message].into_iter().chain(&launch).chain(&finding.help), "\n"),
        related_information: Some(finding.related.iter().filter_map(related).collect()),
        ..Diagnostic::default()
    })
}

fn related(Related { label, location, stack }: &Related) -> Option<DiagnosticRelatedInformation> {
    let place = location.clone().or_else(|| user_frame(stack)?.location())?;
    let start = Position::new(place.line.saturating_sub(1), place.column.unwrap_or(1).saturating_sub(1));
    let location = Location::new(Uri::from_file_path(&place.file)?, Range::new(start, start));
    Some(DiagnosticRelatedInformation { location, message: label.clone() })
}
