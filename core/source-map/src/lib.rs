//! Finds the files that a program's text came from, since OpenCL gives source no name.
//!
//! A *passage* is a whole file, a string literal, or the argument of a stringifying macro. A passage
//! counts only when all of it is in the program, white space aside, so a file that merely resembles the
//! program is never named. What no passage explains is shown in a copy of the text.

mod binaries;
mod candidate;
mod literals;
mod log;
mod matching;
mod search;
mod spans;
mod squeezed;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use clgdb_files::cache::{self, CachePart};
use clgdb_files::paths;
use clgdb_model::finding::Location;
use clgdb_model::program::SourceMap;
pub use log::{first_error, rewrite_log};
use memchr::memmem;
use search::Surroundings;
use squeezed::Squeezed;

/// The files that a binary was compiled from, by its debug information.
pub fn sources_of(binary: &Path) -> Vec<PathBuf> {
    binaries::read(binary).unwrap_or_default().sources.into_iter().collect()
}

/// A longer program is not looked for.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// Where a program's text is likely to be. The process's own folders and open files are tried anyway.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Files with breakpoints.
    pub files: Vec<PathBuf>,
    /// The creating call's stack, innermost first.
    pub callers: Vec<Location>,
    /// The program and the libraries on that stack.
    pub binaries: Vec<PathBuf>,
    /// The `source_path` setting.
    pub folders: Vec<PathBuf>,
    /// The `cache_dir` setting.
    pub cache_dir: Option<PathBuf>,
    /// The `cache_size` setting.
    pub cache_size: u64,
}

/// Where the user sees each line of the program that `strings` make up.
pub fn locate(strings: &[&[u8]], hints: &Hints) -> SourceMap {
    locate_in(strings, hints, &Surroundings::of_this_process())
}

fn locate_in(strings: &[&[u8]], hints: &Hints, surroundings: &Surroundings) -> SourceMap {
    let whole = strings.concat();
    let source = without_random_trailer(&whole);
    let copy = copy_path(source, hints.cache_dir.as_deref());
    if source.len() > MAX_TEXT_BYTES {
        save_copy(&copy, source, hints.cache_size);
        return SourceMap::whole_file(copy);
    }
    let text = Squeezed::of(source);
    let mut matcher = matching::Matcher::new(&text, strings, &hints.callers);
    let mut search = search::Search::new(hints, surroundings, copy.parent());
    let mut claims = Vec::new();
    while let Some((files, is_guess)) = search.next_files() {
        for candidate in files.iter().filter_map(|file| search.read(file, is_guess)) {
            matcher.add(candidate, is_guess);
        }
        claims = matcher.claims();
        if matching::explain_enough(&claims, &text) {
            break;
        }
    }
    let map = spans::source_map(source, &text, &claims, &copy);
    if map.spans.iter().any(|span| span.file == copy) {
        save_copy(&copy, source, hints.cache_size);
    }
    spans::finish(map, source, whole.len() > source.len(), &copy)
}

/// PyOpenCL ends each program with a new random line, which would give its copy a new name every time.
fn without_random_trailer(source: &[u8]) -> &[u8] {
    let start = memmem::rfind(source, b"\n\n__constant int pyopencl_defeat_cache_");
    &source[..start.filter(|start| !source[start + 2..].contains(&b'\n')).unwrap_or(source.len())]
}

/// Named after the first kernel and the contents, so that breakpoints in it hold from run to run.
fn copy_path(source: &[u8], cache_dir: Option<&Path>) -> PathBuf {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let after_keyword = memmem::find(source, b"kernel void ").map_or(&[][..], |start| &source[start + 12..]);
    let name: String = after_keyword.iter().copied().take_while(is_name).take(40).map(char::from).collect();
    let name = if name.is_empty() || name.starts_with("__attribute") { "program" } else { &name };
    let folder = cache::folder(cache_dir).unwrap_or_default().join(CachePart::Sources.folder_name());
    folder.join(format!("{name}-{:012x}.cl", xxhash_rust::xxh3::xxh3_64(source) >> 16))
}

/// Without the copy only excerpts are lost, so a failure is no error.
fn save_copy(copy: &Path, source: &[u8], cache_size: u64) {
    let Some(folder) = copy.parent().filter(|folder| folder.is_absolute()) else { return };
    if std::fs::read(copy).is_ok_and(|saved| saved == source) {
        return cache::touch(copy);
    }
    if paths::private_folder(folder).is_err() {
        return;
    }
    CachePart::Sources.make_room(folder, cache_size, source.len() as u64);
    _ = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
        std::io::Write::write_all(&mut file, source)?;
        Ok(file.persist(copy)?)
    });
}
