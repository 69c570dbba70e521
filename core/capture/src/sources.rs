//! The files that a program needs on another machine: gathered without a compiler, and laid out again.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clgdb_files::cache::{self, CachePart};
use clgdb_files::paths::{tidy, without_detours};
use clgdb_model::os_text;
use clgdb_model::program::{Included, ProgramSource, Unit, source_bytes, source_text};
use clgdb_model::text::reason;
use xxhash_rust::xxh3::Xxh3;

use crate::Capture;
use crate::includes::{self, Files, OPTION_SEPARATORS, included_name};

/// All that `unit` may include from `folders`, as it is now.
pub fn read_includes(unit: &Unit, folders: &[PathBuf]) -> Included {
    let read_at = Some(SystemTime::now());
    let files = includes::gather(unit, folders).into_iter();
    Included {
        files: files.map(|(path, bytes)| (os_text::encode(path), source_text(&bytes))).collect(),
        read_at,
    }
}

/// The files that hold the program's text, and all that it may include.
pub fn gather(program: &ProgramSource, include_folders: &[Vec<PathBuf>]) -> Files {
    let mut files = Files::new();
    for (unit, folders) in program.units.iter().zip(include_folders) {
        match unit.included.read_at {
            Some(_) => files.extend(
                unit.included.files.iter().map(|(name, text)| (os_text::decode(name), source_bytes(text))),
            ),
            None => files.append(&mut includes::gather(unit, folders)),
        }
        for span in &unit.map.spans {
            if !files.contains_key(&tidy(&span.file)) {
                files.extend(std::fs::read(&span.file).ok().map(|bytes| (tidy(&span.file), bytes)));
            }
        }
    }
    files
}

/// The program, ready to compile here. It uses the original files if all are unchanged, and else
/// copies in a folder under the one that `scratch` makes, which is the same for the same files.
pub fn lay_out(
    capture: &Capture,
    cache_size: u64,
    scratch: impl FnOnce() -> Result<PathBuf, String>,
) -> Result<ProgramSource, String> {
    let mut program = capture.manifest.program.clone();
    // A time on the capture's machine says nothing about this one's files.
    program.units.iter_mut().for_each(|unit| unit.included.read_at = None);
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
    let scratch = scratch()?;
    let root = scratch.join(format!("{:016x}", hash.digest()));
    if root.exists() {
        cache::touch(&root);
    } else {
        let size = capture.files.values().map(|bytes| bytes.len() as u64).sum();
        CachePart::Replays.make_room(&scratch, cache_size, size);
    }
    let moved = |path: &Path| root.join(tidy(path).strip_prefix("/").unwrap_or(Path::new("")));
    let failed = |path: &Path, error| format!("cannot write {}: {}", path.display(), reason(&error));
    for (path, bytes) in &capture.files {
        let copy = moved(path);
        let bytes = source_bytes(&redirect_includes(&source_text(bytes), &root));
        replace_file(&copy, &bytes).map_err(|error| failed(&copy, error))?;
    }
    for (unit, folders) in program.units.iter_mut().zip(&capture.manifest.include_folders) {
        // A path such as `include/../common.h` needs its folders, even empty ones.
        for folder in folders.iter().chain([&unit.working_directory]).map(|folder| moved(folder)) {
            std::fs::create_dir_all(&folder).map_err(|error| failed(&folder, error))?;
        }
        unit.options = redirect_options(&unit.options, &capture.files, &root);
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
    // The engine adds the working directory itself, where the driver had it.
    let named = folders.strip_prefix(std::slice::from_ref(&unit.working_directory)).unwrap_or(folders);
    let searched_first: String =
        named.iter().map(|folder| format!("-I \"{}\" ", os_text::encode(moved(folder)))).collect();
    unit.options.insert_str(0, &searched_first);
    unit.working_directory = moved(&unit.working_directory);
    for text in [&mut unit.text].into_iter().chain(unit.headers.values_mut()) {
        *text = redirect_includes(text, root);
    }
    let move_file = |(name, text): (&String, &String)| {
        (os_text::encode(moved(&os_text::decode(name))), redirect_includes(text, root))
    };
    unit.included.files = unit.included.files.iter().map(move_file).collect();
    unit.map.spans.iter_mut().for_each(|span| span.file = moved(&span.file));
}

/// An absolute path in an `#include` is looked for in no folder, and the `a` of `a/../b.h` may not be there.
fn redirect_includes(text: &str, root: &Path) -> String {
    let redirect = |line: &str| match included_name(line) {
        Some(name) if name.starts_with('/') => line.replacen(name, &under(root, name), 1),
        Some(name) if name.contains("/../") => {
            line.replacen(name, &without_detours(Path::new(name)).to_string_lossy(), 1)
        }
        _ => line.into(),
    };
    text.split_inclusive(['\n', '\r']).map(redirect).collect()
}

/// The same for `-include /FILE`, and for a macro whose value is one of the files or its folder.
fn redirect_options(options: &str, files: &Files, root: &Path) -> String {
    let mut redirected = String::new();
    for piece in options.split_inclusive(OPTION_SEPARATORS) {
        let word = piece.trim_end_matches(OPTION_SEPARATORS);
        let before = redirected.trim_end_matches([' ', '"', '\\', '<']);
        let is_value = word.starts_with('/') && (before.ends_with('=') || before.ends_with("-include"));
        let path = tidy(&os_text::decode(word));
        match is_value && files.keys().any(|file| *file == path || file.parent() == Some(&path)) {
            true => redirected += &piece.replacen(word, &under(root, word), 1),
            false => redirected += piece,
        }
    }
    redirected
}

fn under(root: &Path, absolute: &str) -> String {
    let slash = if absolute.ends_with('/') { "/" } else { "" };
    format!("{}{}{slash}", os_text::encode(root), tidy(Path::new(absolute)).display())
}
