//! How a file was last built: the options, the device, and the text that the program put before it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clgdb_files::cache::is_source_copy;
use clgdb_files::last_run::{Build, CommandLine};
use clgdb_model::program::{Device, SourceMap, Unit};

use crate::runs::{Runs, real_path};
use crate::text::{defined_macro, directive, included_name};

/// What clang calls the text that the program put before the file.
const PRELUDE_NAME: &str = "<text before this file>";
/// Shorter lines, such as `} else {`, are in every program.
const SHORTEST_TELLING_LINE: usize = 12;
const USUAL_EXTENSIONS: &str = "cl_khr_fp64 cl_khr_fp16 cl_khr_byte_addressable_store cl_khr_3d_image_writes \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics \
    cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics \
    cl_khr_subgroups cl_khr_depth_images";

/// What the editor's settings say of files that no run has built.
#[derive(Default)]
pub struct Defaults {
    pub build_options: String,
    /// Absolute.
    pub include_path: Vec<PathBuf>,
    /// Where the relative paths of `build_options` start.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub struct Recipe {
    /// Its text is what goes before the file.
    start: Unit,
    pub device: Device,
    /// The program that built it. Without one, the recipe is a guess.
    pub command: Option<CommandLine>,
}

impl Recipe {
    /// From the newest build of the file, or else one for a capable device with the editor's options.
    pub fn find(runs: &Runs, defaults: &Defaults, file: &Path, text: &str) -> Recipe {
        let lines = telling_lines(text);
        let newest = runs.newest_first();
        let mut builds = newest.iter().flat_map(|run| run.builds.iter().rev().map(move |build| (run, build)));
        let found = builds.find_map(|(run, build)| {
            // A debugger renames a copy after its kernel, once the build has been recorded.
            let prelude = match build.map.spans.is_empty() || is_source_copy(file) {
                true => prelude_by_contents(build, text, &lines),
                false => prelude_by_map(build, file),
            };
            let start = unit_of(build, prelude.or_else(|| prelude_by_include(build, file))?);
            Some(Recipe { start, device: build.device.clone(), command: run.command.clone() })
        });
        found.unwrap_or_else(|| Recipe::guess(file, defaults))
    }

    fn guess(file: &Path, Defaults { build_options, include_path, folder }: &Defaults) -> Recipe {
        let given = Unit {
            options: build_options.clone(),
            working_directory: folder.clone().unwrap_or_default(),
            ..Unit::default()
        };
        let folders = clgdb_compiler::include_folders(&given).into_iter().chain(include_path.iter().cloned());
        let options = folders.fold(build_options.clone(), |all, it| format!("{all} -I \"{}\"", it.display()));
        let working_directory = file.parent().map_or_else(PathBuf::new, PathBuf::from);
        let extensions = USUAL_EXTENSIONS.split_whitespace().map(String::from).collect();
        Recipe {
            start: Unit { working_directory, options, ..Unit::default() },
            device: Device {
                version: 200,
                c_version: 200,
                image_support: true,
                extensions,
                ..Device::default()
            },
            command: None,
        }
    }

    /// The text that the program put before the file.
    pub fn prelude(&self) -> &str {
        &self.start.text
    }

    /// The compilation of `text`, whose lines keep their numbers.
    pub fn unit(&self, file: &Path, text: &str) -> Unit {
        let text = match &self.start.text {
            prelude if prelude.trim().is_empty() => text.into(),
            prelude => format!("#line 1 \"{PRELUDE_NAME}\"\n{prelude}\n#line 1 \"<stdin>\"\n{text}"),
        };
        Unit { text, map: SourceMap::whole_file(file), ..self.start.clone() }
    }
}

fn unit_of(build: &Build, text: String) -> Unit {
    Unit {
        text,
        map: SourceMap::default(),
        options: build.options.clone(),
        headers: build.headers.clone(),
        working_directory: build.working_directory.clone(),
        ..Unit::default()
    }
}

fn telling_lines(text: &str) -> HashSet<&str> {
    // Comments do not count, since many files share one licence.
    let is_telling = |line: &&str| line.len() >= SHORTEST_TELLING_LINE && !line.starts_with(['/', '*']);
    text.lines().map(str::trim).filter(is_telling).collect()
}

fn prelude_by_map(build: &Build, file: &Path) -> Option<String> {
    let first = build.map.spans.iter().find(|span| span.file == file)?;
    let lines_before = first.text_line.saturating_sub(first.file_line) as usize;
    let text = build.strings.concat();
    let whole_lines: usize = text.split_inclusive('\n').take(lines_before).map(str::len).sum();
    let in_line = if first.file_line == 1 { first.text_column.saturating_sub(1) as usize } else { 0 };
    Some(text[..text.floor_char_boundary(whole_lines + in_line)].into())
}

/// A file was in a build if most of its lines were, so it is still known after edits.
fn prelude_by_contents(build: &Build, text: &str, lines: &HashSet<&str>) -> Option<String> {
    let shared = |string: &str| telling_lines(string).intersection(lines).count();
    if shared(&build.strings.concat()) * 2 <= lines.len() {
        return None;
    }
    let counts: Vec<_> = build.strings.iter().map(|string| shared(string)).collect();
    let most = counts.iter().max()?;
    let index = counts.iter().position(|count| count == most)?;
    // Within one string, only macros can be told from an earlier state of the file's own first lines.
    let own_macros: HashSet<_> = text.lines().filter_map(defined_macro).collect();
    let above = build.strings[index].lines().take_while(|line| !lines.contains(line.trim()));
    let added = above.filter(|line| !line.ends_with('\\'));
    let added = added.filter(|line| defined_macro(line).is_some_and(|name| !own_macros.contains(name)));
    Some(added.fold(build.strings[..index].concat(), |prelude, line| prelude + "\n" + line))
}

/// For a program whose text includes the file.
fn prelude_by_include(build: &Build, file: &Path) -> Option<String> {
    let names_file = |line: &str| {
        let name = included_name(line);
        name.filter(|name| Path::new(name).file_name() == file.file_name()).is_some_and(|name| {
            let folders = clgdb_compiler::include_folders(&unit_of(build, String::new()));
            folders.iter().any(|folder| real_path(&folder.join(name)) == file)
        })
    };
    let text = build.strings.concat();
    let before = text.lines().position(names_file)?;
    let prelude: String = text.split_inclusive('\n').take(before).collect();
    // The line may stand inside an `#if`.
    let count = |name| prelude.lines().filter(|line| directive(line, name).is_some()).count();
    let ends = "#endif\n".repeat(count("if").saturating_sub(count("endif")));
    Some(prelude + &ends)
}
