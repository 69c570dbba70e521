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
/// For one number.
const MOST_TEXTS: usize = 8;

#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct MissingFile {
    /// As the directive has it.
    pub name: String,
    /// Its path ends as the name does, so a breakpoint can use either.
    #[serde(with = "os_text")]
    pub copy: PathBuf,
}

pub fn write_copies(unit: &Unit) -> Vec<MissingFile> {
    let mut files = BTreeMap::<&str, BTreeMap<u32, Vec<&str>>>::new();
    for line in numbered_lines(&unit.text).filter(|line| line.number <= MOST_LINES) {
        if let Some(name) = line.file.filter(|name| !name.starts_with('<')) {
            let known = files.entry(name).or_default().entry(line.number).or_default();
            if !line.text.trim().is_empty() && !known.contains(&line.text) && known.len() < MOST_TEXTS {
                known.push(line.text);
            }
        }
    }
    files.retain(|name, _| !unit.working_directory.join(os_text::decode(name)).is_file());
    let write = |(name, lines): (&str, BTreeMap<u32, Vec<&str>>)| {
        let numbers = 1..=*lines.last_key_value()?.0;
        let text: String =
            numbers.map(|number| shown(lines.get(&number).map_or(&[], Vec::as_slice))).collect();
        let copy =
            Cache::configured().folder_for(Key::of((name, &text)))?.join(inside(&os_text::decode(name)));
        write_whole(&copy, &source_bytes(&text)).ok()?;
        Some(MissingFile { name: name.into(), copy })
    };
    files.into_iter().filter_map(write).collect()
}

/// The copy's line for the texts that directives have given one number.
fn shown(texts: &[&str]) -> String {
    match texts {
        [] | [_] => texts.concat() + "\n",
        _ => format!("/* #line gives several lines this number: */ {}\n", texts.join(" /* or */ ")),
    }
}

/// The path without the parts that could lead out of a folder.
fn inside(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_line_passes_for_another_of_its_number() {
        let lines = [&[][..], &["a;"], &["a;", "b;"]].map(super::shown);
        assert_eq!(lines, ["\n", "a;\n", "/* #line gives several lines this number: */ a; /* or */ b;\n"]);
    }
}
