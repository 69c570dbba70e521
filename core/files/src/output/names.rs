//! Which settings name output files, and which file a name means in this process.

use std::path::PathBuf;

use clgdb_model::os_text;
use clgdb_model::settings::{OutputFile, Settings};

use super::content::Content;

const RANK_VARIABLES: [&str; 6] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"];

/// One setting that names a file to write.
pub struct NamedOutput<'a> {
    pub setting: &'static str,
    pub content: Content,
    /// As in [`OutputFile::Pattern`].
    pub pattern: &'a str,
}

/// The outputs that go to files, and not to a standard stream.
pub fn named_outputs(settings: &Settings) -> Vec<NamedOutput<'_>> {
    let all = [
        ("report", Content::Report, settings.report.as_ref()),
        ("log_file", Content::Log, settings.log_file.as_ref()),
        ("trace", Content::Trace, settings.trace.file()),
        ("profile", Content::Profile, settings.profile.file()),
        ("coverage", Content::Coverage, settings.coverage.as_ref()),
        ("counts", Content::Counts, settings.counts.file()),
    ];
    let named = all.into_iter().filter_map(|(setting, content, file)| match file? {
        OutputFile::Pattern(pattern) => Some(NamedOutput { setting, content, pattern }),
        _ => None,
    });
    named.collect()
}

/// This process's file: `%p` is its id, `%r` its MPI rank (0 without MPI), and `%%` a percent sign.
pub fn expand(pattern: &str) -> PathBuf {
    let rank = RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse::<u64>().ok());
    let (process, rank) = (std::process::id().to_string(), rank.unwrap_or(0).to_string());
    let pieces = pattern.split("%%").map(|piece| piece.replace("%p", &process).replace("%r", &rank));
    os_text::decode(&clgdb_model::text::joined(pieces, "%"))
}
