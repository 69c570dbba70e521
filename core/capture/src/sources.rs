//! The files that a program needs on another machine: gathered without a compiler, and laid out again.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use clgdb_model::program::{ProgramSource, Unit};
use clgdb_model::text::reason;
use xxhash_rust::xxh3::Xxh3;

use crate::Capture;

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// The files that hold the program's text, and all that it may include.
pub fn gather(program: &ProgramSource, include_folders: &[Vec<PathBuf>]) -> Files {
    let mut files = Files::new();
    for (unit, folders) in program.units.iter().zip(include_folders) {
        let texts = [&unit.text].into_iter().chain(unit.headers.values());
        let names = texts.flat_map(|text| included_names(text)).chain(names_in_options(&unit.options));
        let mut wanted: Vec<PathBuf> =
            names.flat_map(|name| folders.iter().map(move |folder| folder.join(name))).collect();
        let mut seen = Files::new();
        while let Some(file) = wanted.pop().map(|file| tidy(&file)) {
            if let Some(bytes) =
                (!seen.contains_key(&file) && file.is_file()).then(|| std::fs::read(&file).ok()).flatten()
            {
                for name in included_names(&String::from_utf8_lossy(&bytes)) {
                    let places = file.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
                    wanted.extend(places.map(|folder| folder.join(name)));
                }
                seen.insert(file, bytes);
            }
        }
        files.append(&mut seen);
        for span in &unit.map.spans {
            if !files.contains_key(&tidy(&span.file)) {
                files.extend(std::fs::read(&span.file).ok().map(|bytes| (tidy(&span.file), bytes)));
            }
        }
    }
    files
}

fn looks_like_a_header(name: &&str) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|end| ["h", "cl", "clh", "inc", "hpp", "inl"].iter().any(|known| end == *known))
}

/// What `#include` lines name, whatever their conditions, and headers that a macro might name for one.
fn included_names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let directive = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#')?.trim_start();
        let name = directive.split(['"', '<', '>']).nth(1);
        match directive {
            _ if directive.starts_with("include") => name,
            _ if directive.starts_with("define") => name.filter(looks_like_a_header),
            _ => None,
        }
    })
}

/// The files of `-include FILE` and `-DHEADER="FILE"`.
fn names_in_options(options: &str) -> impl Iterator<Item = &str> {
    options.split([' ', '=', '"', '\\', '<', '>']).filter(looks_like_a_header)
}

/// The path from the root, without `.` and `..`. It cannot climb above the root.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::from("/");
    for part in path.components() {
        match part {
            Component::Normal(name) => tidy.push(name),
            Component::ParentDir => _ = tidy.pop(),
            _ => {}
        }
    }
    tidy
}

/// The program, ready to compile here. It uses the original files if all are unchanged, and else
/// copies in a folder under the one that `scratch` makes, which is the same for the same files.
pub fn lay_out(
    capture: &Capture,
    scratch: impl FnOnce() -> Result<PathBuf, String>,
) -> Result<ProgramSource, String> {
    let mut program = capture.manifest.program.clone();
    let is_unchanged = |(path, bytes): (&PathBuf, &Vec<u8>)| {
        let has_size =
            path.metadata().is_ok_and(|facts| facts.is_file() && facts.len() == bytes.len() as u64);
        has_size && std::fs::read(path).is_ok_and(|found| found == *bytes)
    };
    if capture.files.iter().all(is_unchanged)
        && program.units.iter().all(|unit| unit.working_directory.is_dir())
    {
        return Ok(program);
    }
    let mut hash = Xxh3::new();
    std::hash::Hash::hash(&capture.files, &mut hash);
    let root = scratch()?.join(format!("{:016x}", hash.digest()));
    let moved = |path: &Path| root.join(tidy(path).strip_prefix("/").unwrap_or(Path::new("")));
    let failed = |path: &Path, error| format!("cannot write {}: {}", path.display(), reason(&error));
    for (path, bytes) in &capture.files {
        let copy = moved(path);
        let text = str::from_utf8(bytes).ok().map(|text| redirect_includes(text, &root));
        let bytes = text.as_ref().map_or(&bytes[..], String::as_bytes);
        replace_file(&copy, bytes).map_err(|error| failed(&copy, error))?;
    }
    for (unit, folders) in program.units.iter_mut().zip(&capture.manifest.include_folders) {
        // A path such as `include/../common.h` needs its folders, even empty ones.
        for folder in folders.iter().chain([&unit.working_directory]).map(|folder| moved(folder)) {
            std::fs::create_dir_all(&folder).map_err(|error| failed(&folder, error))?;
        }
        move_unit(unit, folders, &root, moved);
    }
    Ok(program)
}

/// Another replay of the same capture may be reading it.
fn replace_file(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    if std::fs::read(file).is_ok_and(|found| found == bytes) {
        return Ok(());
    }
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    std::io::Write::write_all(&mut draft, bytes)?;
    Ok(draft.persist(file).map(drop)?)
}

fn move_unit(unit: &mut Unit, folders: &[PathBuf], root: &Path, moved: impl Fn(&Path) -> PathBuf) {
    let searched_first: String =
        folders.iter().map(|folder| format!("-I \"{}\" ", moved(folder).display())).collect();
    unit.options.insert_str(0, &searched_first);
    unit.working_directory = moved(&unit.working_directory);
    unit.text = redirect_includes(&unit.text, root);
    unit.map.spans.iter_mut().for_each(|span| span.file = moved(&span.file));
}

/// An absolute path in an `#include` is looked for in no folder, so it must be changed.
fn redirect_includes(text: &str, root: &Path) -> String {
    let redirect = |line: &str| match included_names(line).find(|name| name.starts_with('/')) {
        Some(name) => {
            line.replacen(name, &format!("{}{}", root.display(), tidy(Path::new(name)).display()), 1)
        }
        None => line.into(),
    };
    text.split_inclusive('\n').map(redirect).collect()
}
