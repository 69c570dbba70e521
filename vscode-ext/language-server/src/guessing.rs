//! Checks a file whose build options are unknown, and says what that leaves unchecked.

use std::collections::BTreeSet;

use clgdb_model::program::Unit;
use clgdb_model::text::joined;
use tower_lsp_server::ls_types::{Diagnostic, DiagnosticSeverity};

use crate::text::{directive, is_in_name};

/// Each costs a run of clang, which stops at the first that it lacks.
const MOST_MISSING_HEADERS: usize = 8;
const REMEDY: &str = "Run it once under clgdb, or give the options in the setting clgdb.buildOptions.";

fn quoted(diagnostic: &Diagnostic) -> Option<&str> {
    diagnostic.message.split('\'').nth(1)
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity == Some(DiagnosticSeverity::ERROR)
}

fn is_missing_header(diagnostic: &Diagnostic) -> bool {
    diagnostic.message.ends_with("file not found")
}

fn undeclared_name(diagnostic: &Diagnostic) -> Option<&str> {
    let is_unknown = ["undeclared", "unknown type name", "implicit declaration"]
        .iter()
        .any(|it| diagnostic.message.contains(it));
    quoted(diagnostic).filter(|_| is_unknown)
}

/// A name that looks like a macro, or stands for a type. Any other is more likely a slip.
fn likely_macro(diagnostic: &Diagnostic) -> Option<&str> {
    let is_type = diagnostic.message.contains("unknown type name");
    undeclared_name(diagnostic).filter(|name| is_type || !name.contains(char::is_lowercase))
}

fn as_warning(diagnostic: Diagnostic, explanation: &str) -> Diagnostic {
    let message = format!("{}\n{explanation} {REMEDY}", diagnostic.message);
    Diagnostic { severity: Some(DiagnosticSeverity::WARNING), message, ..diagnostic }
}

/// `check` runs clang. Errors that a `-D` or `-I` might mend give way to one warning for each cause.
pub fn diagnostics(mut unit: Unit, text: &str, check: impl Fn(&Unit) -> Vec<Diagnostic>) -> Vec<Diagnostic> {
    let (mut shown, mut found) = (Vec::new(), check(&unit));
    while let Some(at) = found.iter().position(is_missing_header) {
        let missing = found.remove(at);
        let name = quoted(&missing).unwrap_or_default().to_owned();
        if shown.len() == MOST_MISSING_HEADERS || unit.headers.insert(name, String::new()).is_some() {
            shown.push(as_warning(missing, "Nothing after this line is checked."));
            break;
        }
        shown.push(as_warning(
            missing,
            "Without this header, unknown names and the lines that use them are not checked.",
        ));
        found = check(&unit);
    }
    let lacks_header = !shown.is_empty();
    let unknown = |it| if lacks_header { undeclared_name(it) } else { likely_macro(it) };
    let names: BTreeSet<String> = found.iter().filter_map(unknown).map(String::from).collect();
    let lines: Vec<_> = text.lines().collect();
    let line_of = |it: &Diagnostic| lines.get(it.range.start.line as usize).copied().unwrap_or_default();
    let has_unknown = |line: &str| line.split(|it| !is_in_name(it)).any(|word| names.contains(word));
    let mut unsaid = if lacks_header { BTreeSet::new() } else { names.clone() };
    for diagnostic in found {
        let (line, name) = (line_of(&diagnostic), undeclared_name(&diagnostic).map(String::from));
        // After an unknown type, clang does not know the variable that has it.
        let is_declared_with_unknown = |name: &String| {
            let mentions = |line: &&&str| line.split(|it| !is_in_name(it)).any(|word| word == name);
            lines.iter().find(mentions).is_some_and(|first| has_unknown(first))
        };
        if let Some(name) = name.as_ref().filter(|name| unsaid.remove(*name)) {
            let explanation =
                format!("A -D option may define {name}, so the lines that use it are not checked.");
            shown.push(as_warning(diagnostic, &explanation));
        } else if directive(line, "error").is_some() {
            shown.push(as_warning(diagnostic, "The program's -D options may avoid this line."));
        } else if has_unknown(line)
            || name.as_ref().is_some_and(|it| names.contains(it) || is_declared_with_unknown(it))
        {
            continue;
        } else if is_error(&diagnostic) && name.is_some() && !names.is_empty() {
            let explanation =
                format!("As with {}, a -D option may define it.", joined(names.iter().take(1), ""));
            shown.push(as_warning(diagnostic, &explanation));
        } else {
            shown.push(diagnostic);
        }
    }
    shown
}
