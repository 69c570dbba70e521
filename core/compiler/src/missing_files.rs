//! Writes the files that a unit's `#line` directives name and that this machine lacks, for a debugger to show.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use clgdb_model::line_directives::numbered_lines;
use clgdb_model::os_text;
use clgdb_model::program::{Unit, source_bytes};
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Key, write_whole};

/// A directive may give any number, and the copy has that many lines.
const MOST_LINES: u32 = 1 << 20;

#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct MissingFile {
    /// As the directive has it.
    pub name: String,
    /// Its path ends as the name does, so a breakpoint can use either.
    #[serde(with = "os_text")]
    pub copy: PathBuf,
}

pub fn write_copies(unit: &Unit) -> Vec<MissingFile> {
    let mut files = BTreeMap::<&str, BTreeMap<u32, &str>>::new();
    for line in numbered_lines(&unit.text).filter(|line| line.number <= MOST_LINES) {
        if let Some(name) = line.file.filter(|name| !name.starts_with('<')) {
            let known = files.entry(name).or_default().entry(line.number).or_default();
            *known = if known.trim().is_empty() { line.text } else { known };
        }
    }
    files.retain(|name, _| !unit.working_directory.join(os_text::decode(name)).is_file());
    let write = |(name, lines): (&str, BTreeMap<u32, &str>)| {
        let numbers = 1..=*lines.last_key_value()?.0;
        let text: String =
            numbers.flat_map(|number| [lines.get(&number).copied().unwrap_or(""), "\n"]).collect();
        let copy =
            Cache::configured().folder_for(Key::of((name, &text)))?.join(inside(&os_text::decode(name)));
        write_whole(&copy, &source_bytes(&text)).ok()?;
        Some(MissingFile { name: name.into(), copy })
    };
    files.into_iter().filter_map(write).collect()
}

/// The path without the parts that could lead out of a folder.
fn inside(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}
