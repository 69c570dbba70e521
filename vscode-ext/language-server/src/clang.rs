//! Clang's messages as the protocol's diagnostics.

use tower_lsp_server::ls_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, Position, Range,
    Uri,
};

use crate::text::range_at;

const OWN_TEXT: &str = "<stdin>";

/// One line of clang's: `FILE:LINE:COLUMN: LEVEL: TEXT`.
struct Message<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    level: &'a str,
    text: &'a str,
}

impl<'a> Message<'a> {
    fn parse(said: &'a str) -> Option<Message<'a>> {
        let find = |level: &'static str| Some((said.find(&format!(": {level}: "))?, level));
        let (at, level) = ["fatal error", "error", "warning", "note"].into_iter().filter_map(find).min()?;
        let mut place = said[..at].rsplitn(3, ':');
        let (column, line) = (place.next()?.parse().ok()?, place.next()?.parse().ok()?);
        Some(Message { file: place.next()?, line, column, level, text: &said[at + level.len() + 4..] })
    }

    fn location(&self, uri: &Uri, text: &str) -> Option<Location> {
        if self.file == OWN_TEXT {
            return Some(Location::new(uri.clone(), range_at(text, self.line, Some(self.column))));
        }
        let start = Position::new(self.line.saturating_sub(1), self.column.saturating_sub(1));
        let uri = Uri::from_file_path(self.file).filter(|_| self.file.starts_with('/'))?;
        Some(Location::new(uri, Range::new(start, start)))
    }

    fn related(&self, uri: &Uri, text: &str) -> Option<DiagnosticRelatedInformation> {
        Some(DiagnosticRelatedInformation { location: self.location(uri, text)?, message: self.text.into() })
    }

    fn diagnostic(&self, range: Range) -> Diagnostic {
        let flagged = self.text.strip_suffix(']').and_then(|text| text.rsplit_once(" [-W"));
        let (words, flag) = flagged.map_or((self.text, None), |(words, flag)| (words, Some(flag)));
        let is_error = self.level != "warning";
        let place =
            if self.file == OWN_TEXT { String::new() } else { format!("{}:{}: ", self.file, self.line) };
        Diagnostic {
            range,
            severity: Some(if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
            code: flag.map(|flag| NumberOrString::String(format!("-W{flag}"))),
            source: Some("clang".into()),
            message: format!("{place}{words}"),
            ..Diagnostic::default()
        }
    }
}

/// An error in an included file stands at its `#include`.
pub fn diagnostics(said: &str, uri: &Uri, text: &str) -> Vec<Diagnostic> {
    let (mut found, mut include_line, mut takes_notes) = (Vec::<Diagnostic>::new(), 1, false);
    for line in said.lines() {
        if let Some(number) = line.strip_prefix("In file included from <stdin>:") {
            include_line = number.trim_end_matches(':').parse().unwrap_or(1);
        }
        let Some(message) = Message::parse(line) else { continue };
        let is_own = message.file == OWN_TEXT;
        match message.level {
            "note" => {}
            "warning" if !is_own => takes_notes = false,
            _ => {
                let range = match is_own {
                    true => range_at(text, message.line, Some(message.column)),
                    false => range_at(text, include_line, None),
                };
                found.push(message.diagnostic(range));
                takes_notes = true;
            }
        }
        if let Some(last) = found.last_mut().filter(|_| takes_notes && (!is_own || message.level == "note")) {
            last.related_information.get_or_insert_default().extend(message.related(uri, text));
        }
    }
    found
}

/// Says at the top of the file why it has no diagnostics.
pub fn unavailable(why: &str) -> Diagnostic {
    Diagnostic {
        severity: Some(DiagnosticSeverity::INFORMATION),
        source: Some("clang".into()),
        message: format!("clgdb cannot check this file: {why}"),
        ..Diagnostic::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutated_message_is_left_out_or_has_a_place_in_the_text() {
        let text = "é a;\n\tb";
        for said in clgdb_fuzz::text_mutations("<stdin>:1:4: error: use of undeclared identifier 'A'", 5000) {
            if let Some(message) = Message::parse(&said) {
                assert!(range_at(text, message.line, Some(message.column)).end.character <= 4, "{said}");
                assert!(said.ends_with(message.text));
            }
        }
    }
}
