//! A launch's program as text: its lines, as one file, and with the user's edits.

use std::path::{Path, PathBuf};

use clgdb_capture::{Capture, sources};
use clgdb_model::finding::{Finding, Kind, Location};
use clgdb_model::line_directives::directive;
use clgdb_model::program::{ProgramSource, SourceMap, Unit, source_bytes, source_text};
use clgdb_model::quotes;
use clgdb_protocol::history::PastLine;
use clgdb_runtime::Program;
use rustc_hash::FxHashMap;

/// Its name and its lines.
type File<'a> = (&'a Path, Vec<&'a [u8]>);

/// Gives the lines of a program as they were when it was captured.
pub struct Lines<'a> {
    source: &'a ProgramSource,
    capture: &'a Capture,
    files: FxHashMap<PathBuf, Option<File<'a>>>,
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a ProgramSource, capture: &'a Capture) -> Lines<'a> {
        Lines { source, capture, files: FxHashMap::default() }
    }

    /// A copy that a replay has laid out goes by the name of its original.
    pub fn at(&mut self, location: &Location) -> PastLine {
        let find = || {
            let tidy = clgdb_files::paths::tidy(&location.file);
            let is_original = |path: &Path| tidy.ends_with(path.strip_prefix("/").unwrap_or(path));
            let originals = self.capture.files.iter().filter(|(path, _)| is_original(path));
            let (path, text) = originals.max_by_key(|(path, _)| path.as_os_str().len())?;
            Some((path.as_path(), text.split(|byte| *byte == b'\n').collect()))
        };
        let (file, text) = match self.files.entry(location.file.clone()).or_insert_with(find) {
            Some((path, lines)) => {
                let text = lines.get((location.line as usize).wrapping_sub(1)).copied().unwrap_or_default();
                (path.to_path_buf(), String::from_utf8_lossy(text).into_owned())
            }
            None => {
                let mut finding =
                    Finding { location: Some(location.clone()), ..Finding::new(Kind::Unsupported, "") };
                quotes::add(&mut finding, self.source);
                (location.file.clone(), finding.quotes.pop().map(|quote| quote.text).unwrap_or_default())
            }
        };
        PastLine { location: Location { file, line: location.line, column: None }, text: text.trim().into() }
    }
}

/// A program of one unit, which needs no file.
pub fn standalone(like: &ProgramSource, text: String, options: String) -> ProgramSource {
    let map = SourceMap::whole_file("/clgdb/kernel.cl");
    let unit = Unit { text, options, map, working_directory: "/".into(), ..Unit::default() };
    ProgramSource { units: vec![unit], device: like.device.clone() }
}

/// The text and the options from which a driver builds the program in one call.
pub fn one_text(program: &Program) -> Result<(String, String), String> {
    match &program.source().units[..] {
        _ if program.source().has_spirv() => {
            Err("it is linked from SPIR-V, which clgdb cannot build again".into())
        }
        [only] if only.headers.is_empty() => Ok((only.text.clone(), only.options.clone())),
        units => {
            let expanded = program
                .front_end()
                .and_then(|it| it.preprocess(program.source()))
                .map_err(|why| why.message)?;
            Ok((
                expanded.iter().map(|unit| unit.numbered_text()).collect(),
                units.first().map(|unit| unit.options.clone()).unwrap_or_default(),
            ))
        }
    }
}

/// The program after the preprocessor, with what `kernel` needs of it.
pub fn flattened(program: &Program, kernel: &str) -> Result<ProgramSource, String> {
    let source = program.source();
    if source.has_spirv() {
        return Err("its program is SPIR-V, which has no source to cut".into());
    }
    let units = program.front_end().and_then(|it| it.preprocess(source)).map_err(|why| why.message)?;
    let mention = format!("#if 0\n{kernel}\n#endif\n");
    let whole = match &units[..] {
        [only] => only
            .unit_with(&source.units[0], &mention, false)
            .map_err(|why| why.message)?
            .text
            .replace(&mention, ""),
        all => all.iter().map(|unit| unit.numbered_text()).collect(),
    };
    let lines = whole.lines().map(str::trim_end).filter(|line| !line.is_empty() && directive(line).is_none());
    let options = source.units.iter().take(1).flat_map(|unit| unit.options.split_whitespace());
    let options: Vec<_> = options.filter(|option| option.starts_with("-cl-") || *option == "-w").collect();
    Ok(standalone(source, lines.flat_map(|line| [line, "\n"]).collect(), options.join(" ")))
}

/// The capture's program, as its files are now.
pub fn edited(capture: &Capture) -> Result<ProgramSource, String> {
    let mut program = capture.manifest.program.clone();
    for (unit, folders) in program.units.iter_mut().zip(&capture.manifest.include_folders) {
        let text = clgdb_source_map::with_edits(&source_bytes(&unit.text), &unit.map, &capture.files)?;
        if source_text(&text) != unit.text {
            unit.map = clgdb_source_map::locate_again(&text, &unit.map);
            unit.text = source_text(&text);
        }
        unit.included = sources::read_includes(unit, folders);
    }
    Ok(program)
}
