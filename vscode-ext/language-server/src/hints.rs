//! Coverage and counts, as hints at the ends of lines.

use std::collections::BTreeMap;

use clgdb_files::last_run::{CountedFile, CountedLine, digest};
use clgdb_model::text::{counted, joined};
use tower_lsp_server::ls_types::{InlayHint, InlayHintLabel, Position};

/// `files` has the counts of each of a run's processes. They are shown only for the very text that ran.
pub fn of(files: &[&CountedFile], text: &str) -> Vec<InlayHint> {
    let (mut sums, digest) = (BTreeMap::<u32, CountedLine>::new(), digest(text));
    for own in files.iter().filter(|file| file.digest == digest).flat_map(|file| &file.lines) {
        sums.entry(own.line).and_modify(|sum| add(sum, own)).or_insert_with(|| own.clone());
    }
    let hint = |(index, text): (u32, &str)| {
        Some(InlayHint {
            position: Position::new(index, text.encode_utf16().count() as u32),
            label: InlayHintLabel::String(label(sums.get(&(index + 1))?)),
            padding_left: Some(true),
            kind: None,
            text_edits: None,
            tooltip: None,
            padding_right: None,
            data: None,
        })
    };
    (0..).zip(text.lines()).filter_map(hint).collect()
}

fn add(sum: &mut CountedLine, own: &CountedLine) {
    sum.executions += own.executions;
    sum.costs.iter_mut().zip(own.costs).for_each(|(sum, own)| *sum += own);
    sum.ways.iter_mut().zip(&own.ways).for_each(|(sum, own)| *sum |= own);
}

fn label(
    CountedLine { executions, costs: [divergent, uncoalesced, conflicts], ways, .. }: &CountedLine,
) -> String {
    if *executions == 0 {
        return "never ran".into();
    }
    let untaken = ways.iter().filter(|is_taken| !**is_taken).count() as u64;
    let parts = [
        (executions, format!("{executions}×")),
        (&untaken, format!("{} not taken", counted(untaken, "way"))),
        (divergent, format!("{divergent} divergent")),
        (uncoalesced, format!("{uncoalesced} uncoalesced")),
        (conflicts, counted(*conflicts, "bank conflict")),
    ];
    joined(parts.into_iter().filter(|(count, _)| **count > 0).map(|(_, words)| words), ", ")
}
