//! Finds the text of the lines that a `#line` directive puts in a file which is not on this machine.

use std::path::Path;

use crate::finding::{Finding, Location, Quote};
use crate::line_directives::numbered_lines;
use crate::program::{ProgramSource, source_bytes};

/// Gives `finding` the text of each of its lines that only `source` has.
pub fn add(finding: &mut Finding, source: &ProgramSource) {
    let places = finding.location.iter().chain(finding.related.iter().flat_map(|related| &related.location));
    let quote = |location: &Location| {
        let line = source.units.iter().find_map(|unit| line_at(&unit.text, location))?;
        Some(Quote { location: location.clone(), text: String::from_utf8_lossy(&source_bytes(line)).into() })
    };
    finding.quotes = places.filter(|location| !location.file.is_file()).filter_map(quote).collect();
}

fn line_at<'a>(text: &'a str, wanted: &Location) -> Option<&'a str> {
    let is_wanted = |name: &str| wanted.file.ends_with(Path::new(name.trim_start_matches("./")));
    let found =
        numbered_lines(text).find(|line| line.number == wanted.line && line.file.is_some_and(is_wanted));
    Some(found?.text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_from_the_last_directive() {
        let text = "own\n#line 1 \"./a/k.cl\"\nfirst\n# 1 \"b.h\" 1\nother\n#line 5 \"a/k.cl\"\nfifth\n#line 9\nninth";
        let at = |file: &str, line| line_at(text, &Location { file: file.into(), line, column: None });
        let lines = [1, 2, 5, 9].map(|line| at("/work/a/k.cl", line));
        assert_eq!(lines, [Some("first"), None, Some("fifth"), Some("ninth")]);
        assert_eq!(at("b.h", 1), Some("other"));
    }
}
