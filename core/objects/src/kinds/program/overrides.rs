//! The files of `--dump` and `--replace`, which are named after a source's contents.

use std::path::{Path, PathBuf};

use clgdb_model::os_text;
use clgdb_model::settings::Settings;
use clgdb_model::text::reason;
use clgdb_source_map::without_random_trailer;

use crate::log::Log;

/// What the names of a source's files end in.
fn key(source: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(without_random_trailer(source)))
}

/// The name of what looks like its first kernel, and its key.
fn stem(source: &[u8]) -> String {
    let text = String::from_utf8_lossy(source);
    let words: Vec<_> = text
        .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let kernel = words.windows(3).find(|words| matches!(words, ["kernel" | "__kernel", "void", _]));
    format!("{:.60}-{}", kernel.map_or("program", |words| words[2]), key(source))
}

/// Writes one of a source's files. The source's own stays if it is there, since it may have the user's edits.
pub fn dump(log: &Log, folder: &Path, source: &[u8], ending: &str, bytes: &[u8]) {
    let file = folder.join(stem(source) + ending);
    if !(ending == ".cl" && file.exists())
        && let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&file, bytes))
    {
        log.warn(&format!("cannot write {}: {}", file.display(), reason(&error)));
    }
}

pub fn dump_source(log: &Log, settings: &Settings, source: &[u8]) {
    settings.dump.iter().for_each(|folder| dump(log, folder, source, ".cl", without_random_trailer(source)));
}

pub(super) fn replacing_files(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let entries = settings.replace.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    entries.map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|ending| ending == "cl"))
}

/// The text to build in place of `source`, if that is another.
pub fn replacement(log: &Log, settings: &Settings, source: &[u8]) -> Option<Vec<u8>> {
    let ending = format!("{}.cl", key(source));
    let file = replacing_files(settings).find(|file| os_text::encode(file).ends_with(&ending))?;
    let text = std::fs::read(&file)
        .inspect_err(|error| log.warn(&format!("cannot read {}: {}", file.display(), reason(error))))
        .ok()?;
    (text != without_random_trailer(source)).then(|| {
        let line = format!("a program is built from {}", file.display());
        log.warn_once(&line, &line);
        text
    })
}
