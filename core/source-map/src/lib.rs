//! Finds the files that a program's text came from, since OpenCL gives source no name.
//!
//! A *passage* is a whole file, a string literal, or the argument of a stringifying macro. A passage
//! counts only when all of it is in the program, white space aside, so a file that merely resembles the
//! program is never named. What no passage explains is shown in a copy of the text.

mod binaries;
mod candidate;
mod copies;
mod edits;
mod folding;
mod literals;
mod log;
mod matching;
mod search;
mod spans;
mod squeezed;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use clgdb_model::finding::Location;
use clgdb_model::program::SourceMap;
pub use copies::{unnamed_copy, with_copy_named};
pub use edits::{locate_again, moved_line, with_edits};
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
    /// Under a debugger: the lines that have breakpoints.
    pub breakpoints: Option<Vec<Location>>,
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
    let copy = copies::path(source, hints.cache_dir.as_deref());
    if source.len() > MAX_TEXT_BYTES {
        copies::save(&copy, source, hints.cache_size);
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
    if let Some(breakpoints) = &hints.breakpoints {
        claims = folding::unfolded(&claims, source, &text, breakpoints);
    }
    let map = spans::source_map(source, &text, &claims, &copy);
    if map.spans.iter().any(|span| span.file == copy) {
        copies::save(&copy, source, hints.cache_size);
    }
    spans::finish(map, source, whole.len() > source.len(), &copy)
}

/// PyOpenCL ends each program with a new random line, which would give its copy a new name every time.
pub fn without_random_trailer(source: &[u8]) -> &[u8] {
    let start = memmem::rfind(source, b"\n\n__constant int pyopencl_defeat_cache_");
    &source[..start.filter(|start| !source[start + 2..].contains(&b'\n')).unwrap_or(source.len())]
}
