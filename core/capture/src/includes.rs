//! Finds, without a compiler, the files that a program may include. It errs towards too many.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use clgdb_files::paths::tidy;
use clgdb_model::os_text;
use clgdb_model::program::{Unit, source_text};

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// All that `unit` may include, whatever the conditions, by tidy paths.
pub fn gather(unit: &Unit, folders: &[PathBuf]) -> Files {
    let mut search = Search { folders, ..Search::default() };
    for text in [&unit.text].into_iter().chain(unit.headers.values()) {
        search.scan(text, None);
    }
    let in_options = || unit.options.split(OPTION_SEPARATORS).filter(|word| !word.is_empty());
    in_options().filter(looks_like_a_header).for_each(|name| search.look_for(name, None));
    let forced =
        in_options().zip(in_options().skip(1)).filter(|(flag, _)| ["-include", "-imacros"].contains(flag));
    forced.for_each(|(_, name)| search.look_for(name, None));
    search.macro_words.extend(words(&unit.options));
    // A macro's value may be the folder of a name that another macro makes.
    let mut places: BTreeSet<PathBuf> =
        in_options().map(|word| unit.working_directory.join(os_text::decode(word))).collect();
    places.extend(folders.iter().cloned());
    loop {
        let known = search.files.len();
        if search.has_made_name {
            search.guess_made_names(&places);
        }
        while let Some(file) = search.wanted.pop() {
            search.read(&file);
        }
        if search.files.len() == known {
            return search.files;
        }
    }
}

pub const OPTION_SEPARATORS: [char; 6] = [' ', '=', '"', '\\', '<', '>'];

#[derive(Default)]
struct Search<'a> {
    folders: &'a [PathBuf],
    /// As the compiler would open them: after a link, `..` is not the folder that the path shows.
    wanted: Vec<PathBuf>,
    files: Files,
    /// Whether a macro gives the name in some `#include`.
    has_made_name: bool,
    /// The words from which it could be made.
    macro_words: BTreeSet<String>,
}

impl Search<'_> {
    fn scan(&mut self, text: &str, beside: Option<&Path>) {
        for line in text.split(['\n', '\r']) {
            let name = included_name(line);
            name.into_iter().for_each(|name| self.look_for(name, beside));
            if let Some(directive) = directive(line).filter(|_| name.is_none()) {
                self.has_made_name |= directive.starts_with("include");
                self.macro_words.extend(words(directive));
            }
        }
    }

    fn look_for(&mut self, name: &str, beside: Option<&Path>) {
        let places = beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        self.wanted.extend(places.map(|folder| folder.join(os_text::decode(name))));
    }

    fn read(&mut self, file: &Path) {
        if !self.files.contains_key(&tidy(file))
            && file.is_file()
            && let Ok(bytes) = std::fs::read(file)
        {
            self.scan(&source_text(&bytes), file.parent());
            self.files.insert(tidy(file), bytes);
        }
    }

    fn guess_made_names(&mut self, places: &BTreeSet<PathBuf>) {
        let is_spelled = |name: &str| {
            let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            looks_like_a_header(&name) && words(stem).all(|word| self.macro_words.contains(&word))
        };
        let entries = places.iter().flat_map(|place| place.read_dir()).flatten().flatten();
        let fitting = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_spelled));
        self.wanted.extend(fitting.map(|entry| entry.path()));
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(String::from)
}

fn looks_like_a_header(name: &&str) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|end| ["h", "cl", "clh", "inc", "hpp", "inl"].iter().any(|known| end == *known))
}

/// An `#include` or a `#define`, without its `#`. A comment may end before it on the line.
fn directive(line: &str) -> Option<&str> {
    let starts = [line].into_iter().chain(line.match_indices("*/").map(|(end, _)| &line[end + 2..]));
    starts
        .filter_map(|start| {
            Some(start.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#')?.trim_start())
        })
        .find(|directive| directive.starts_with("include") || directive.starts_with("define"))
}

/// What an `#include` line names, or a header that a macro might name for one.
pub fn included_name(line: &str) -> Option<&str> {
    let directive = directive(line)?;
    let name = directive.split(['"', '<', '>']).nth(1)?;
    (directive.starts_with("include") || looks_like_a_header(&name)).then_some(name)
}
