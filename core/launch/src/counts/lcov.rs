//! Coverage in lcov's tracefile format. The records of several processes may follow each other in one file.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use clgdb_files::output::COVERAGE_OPENING;
use clgdb_model::text::harmless;

use super::File;

pub fn text(files: &BTreeMap<PathBuf, File>) -> String {
    let mut text = String::new();
    for (path, File { functions, lines, ways, .. }) in files {
        _ = writeln!(
            text,
            "{COVERAGE_OPENING}SF:{}",
            harmless(&path.display().to_string()).replace('\n', " ")
        );
        functions.iter().for_each(|(name, (line, _))| _ = writeln!(text, "FN:{line},{name}"));
        functions.iter().for_each(|(name, (_, calls))| _ = writeln!(text, "FNDA:{calls},{name}"));
        text += &found_and_hit("FN", functions.values().map(|(_, calls)| *calls));
        for ((line, branch, way), taken) in ways {
            let is_reached =
                ways.range((*line, *branch, 0)..=(*line, *branch, u32::MAX)).any(|(_, taken)| *taken > 0);
            _ = writeln!(
                text,
                "BRDA:{line},{branch},{way},{}",
                if is_reached { taken.to_string() } else { "-".into() }
            );
        }
        text += &found_and_hit("BR", ways.values().copied());
        lines.iter().for_each(|(line, totals)| _ = writeln!(text, "DA:{line},{}", totals.executions));
        text += &found_and_hit("L", lines.values().map(|totals| totals.executions));
        text += "end_of_record\n";
    }
    text
}

fn found_and_hit(prefix: &str, counts: impl Iterator<Item = u64> + Clone) -> String {
    format!("{prefix}F:{}\n{prefix}H:{}\n", counts.clone().count(), counts.filter(|count| *count > 0).count())
}
