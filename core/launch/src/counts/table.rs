//! The counts of each line, for a reader and for a program.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use clgdb_files::output::{COUNTS_OPENING, COUNTS_TITLE};
use clgdb_kernel_abi::counts::Totals;
use clgdb_model::text::harmless;
use serde::Serialize;

use super::File;

pub fn text(files: &BTreeMap<PathBuf, File>) -> String {
    let mut text = String::new();
    for (path, file) in
        files.iter().filter(|(_, file)| file.lines.values().any(|totals| totals.executions > 0))
    {
        _ = writeln!(text, "{COUNTS_TITLE}{}", path.display());
        text +=
            "  line   executions   global bytes    local bytes   divergent  uncoalesced  bank conflicts\n";
        for (line, totals) in file.lines.iter().filter(|(_, totals)| totals.executions > 0) {
            let Totals { executions, global_bytes, local_bytes, divergent, uncoalesced, bank_conflicts } =
                totals;
            _ = writeln!(
                text,
                "{line:6} {executions:12} {global_bytes:14} {local_bytes:14} {divergent:11} {uncoalesced:12} {bank_conflicts:15}"
            );
        }
    }
    harmless(&text)
}

/// One line for the process.
pub fn json(files: &BTreeMap<PathBuf, File>) -> String {
    #[derive(Serialize)]
    struct Row<'a> {
        file: String,
        line: u32,
        #[serde(flatten)]
        totals: &'a Totals,
        /// The ways of the line's branches that no work-item took.
        ways_not_taken: usize,
    }
    let rows = files.iter().flat_map(|(path, file)| {
        file.lines.iter().map(move |(line, totals)| Row {
            file: clgdb_model::os_text::encode(path),
            line: *line,
            totals,
            ways_not_taken: file.ways_at(*line).filter(|is_taken| !is_taken).count(),
        })
    });
    format!(
        "{COUNTS_OPENING}{}}}\n",
        serde_json::to_string(&rows.collect::<Vec<_>>()).expect("a row is plain data")
    )
}
