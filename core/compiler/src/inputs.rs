//! Lays out what clang reads beside a unit's text: embedded headers, the driver's macros, and include
//! files that have changed since the application's build.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use clgdb_files::paths::tidy;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::os_text;
use clgdb_model::program::{Device, Unit, source_bytes};
use clgdb_model::quirks::Quirk;
use clgdb_sys::files;
use serde_json::json;

use crate::cache::{Cache, Key, write_whole};
use crate::macros;
use crate::options::Options;
use crate::request::Include;

const OVERLAY: &str = "overlay.yaml";

pub struct Inputs<'a> {
    unit: &'a Unit,
    /// Clang runs here, and so looks here first for a name in quotes in the unit's own text.
    start: PathBuf,
    /// Where include files are looked for next, in order.
    folders: Vec<PathBuf>,
    headers: Option<Folder>,
    /// In memory, so that a full disk stops no ordinary build.
    macros: File,
    overlay: Option<Folder>,
    changed: Vec<&'a String>,
}

struct Folder {
    path: PathBuf,
    _temporary: Option<tempfile::TempDir>,
}

impl<'a> Inputs<'a> {
    pub fn lay_out(
        unit: &'a Unit,
        device: &Device,
        options: &Options,
        cache: &Cache,
    ) -> Result<Inputs<'a>, Unsupported> {
        let stays_inside = |name: &str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(name) = unit.headers.keys().find(|name| !stays_inside(name)) {
            return Err(Unsupported::new(format!(
                "the embedded header \"{name}\" has an absolute name, or `..` in it"
            )));
        }
        let changed = changed_files(unit);
        let headers = Folder::of(&unit.headers, cache)?;
        let overlay = Folder::of(&overlay(unit, &changed), cache)?;
        let macros = files::memory_file()
            .and_then(|mut file| file.write_all(macros::header(&unit.macros).as_bytes()).map(|()| file))
            .map_err(|error| Unsupported::new(format!("cannot give clang the driver's macros: {error}")))?;
        let mut own: Vec<_> = options.folders(unit).collect();
        let start =
            headers.iter().map(|folder| &folder.path).chain(&own).next().filter(|start| start.is_dir());
        let start = start.cloned().unwrap_or("/".into());
        if !Quirk::SearchesWorkingDirectoryFirst.affects(device)
            && own.first() == Some(&unit.working_directory)
        {
            own.rotate_left(1);
        }
        let folders = headers.iter().map(|folder| folder.path.clone()).chain(own).collect();
        Ok(Inputs { unit, start, folders, headers, macros, overlay, changed })
    }

    fn macros_path(&self) -> String {
        files::descriptor_path(&self.macros)
    }

    /// It must come before the application's own `-include`.
    pub fn add_to(&self, command: &mut Command) {
        // Clang spells relative names from `PWD`.
        command.current_dir(&self.start).env("PWD", &self.start);
        if self.start != self.unit.working_directory && self.unit.working_directory.is_absolute() {
            // A name in quotes must then go to the embedded headers, and next to the working directory.
            let first = self.headers.iter().map(|folder| &folder.path).chain([&self.unit.working_directory]);
            command.args(first.flat_map(|folder| [Path::new("-iquote"), folder]));
        }
        command.args(self.folders.iter().flat_map(|folder| [Path::new("-I"), folder]));
        if !self.unit.macros.is_empty() {
            // If this fails, clang reports that the file is missing.
            _ = files::share_with_children(&self.macros);
            command.arg(format!("--include={}", self.macros_path()));
        }
        if let Some(overlay) = &self.overlay {
            command.arg("-ivfsoverlay").arg(overlay.path.join(OVERLAY));
        }
    }

    /// What the result depends on beside the unit: the other files in the `listing` of clang's `-H`, and
    /// the places where a new file would hide an included one. `index` is the unit's in its program.
    pub fn includes(&self, listing: &str, index: usize) -> Result<Vec<Include>, Unsupported> {
        if changed_files(self.unit) != self.changed {
            return Err(Unsupported::new("an include file changed while clang was reading it"));
        }
        let listed =
            listing.lines().filter(|line| line.starts_with('.')).filter_map(|line| line.split_once(' '));
        let unescaped = |name: &str| os_text::decode(&name.replace("\\\"", "\"").replace("\\\\", "\\"));
        let mut files = Vec::new();
        for file in listed.map(|(_, name)| self.start.join(unescaped(name))) {
            if file.ends_with("opencl-c-base.h") || file == Path::new(&self.macros_path()) {
                continue;
            }
            for (at, folder) in self.folders.iter().enumerate() {
                if let Ok(name) = file.strip_prefix(folder) {
                    files.extend(
                        self.folders[..at].iter().chain([&self.start]).map(|earlier| earlier.join(name)),
                    );
                }
            }
            files.push(file);
        }
        files.sort();
        files.dedup();
        files.retain(|file| !self.unit.included.files.contains_key(&os_text::encode(tidy(file))));
        let include = |file: PathBuf| {
            let unit = (!self.headers.iter().any(|headers| file.starts_with(&headers.path))).then_some(index);
            Include::as_it_is(file, unit)
        };
        Ok(files.into_iter().map(include).collect())
    }
}

/// The names of the unit's include files that are now different, or gone.
fn changed_files(unit: &Unit) -> Vec<&String> {
    let is_same = |name: &str, text: &str| {
        let (path, bytes) = (os_text::decode(name), source_bytes(text));
        path.metadata().is_ok_and(|facts| facts.is_file() && facts.len() == bytes.len() as u64)
            && std::fs::read(path).is_ok_and(|found| found == bytes)
    };
    unit.included.files.iter().filter(|(name, text)| !is_same(name, text)).map(|(name, _)| name).collect()
}

/// The files of a virtual file system, in which clang finds the old contents under their own names.
fn overlay(unit: &Unit, changed: &[&String]) -> BTreeMap<String, String> {
    let copies = || changed.iter().enumerate().map(|(index, name)| (index.to_string(), *name));
    let roots: Vec<_> = copies()
        .map(|(copy, name)| json!({"type": "file", "name": name, "external-contents": copy}))
        .collect();
    // Clang must meet `overlay-relative` before `roots`.
    let description = format!(
        r#"{{"version": 0, "overlay-relative": true, "use-external-names": false, "roots": {}}}"#,
        json!(roots)
    );
    let files = copies().map(|(copy, name)| (copy, unit.included.files[name].clone()));
    files.chain((!changed.is_empty()).then(|| (OVERLAY.into(), description))).collect()
}

impl Folder {
    /// It is in the cache if it can be, since a debugger may show an embedded header later.
    fn of(files: &BTreeMap<String, String>, cache: &Cache) -> Result<Option<Folder>, Unsupported> {
        if files.is_empty() {
            return Ok(None);
        }
        let write = |folder: &Path| {
            let write = |(name, text): (&String, &String)| {
                write_whole(&folder.join(os_text::decode(name)), &source_bytes(text))
            };
            files.iter().try_for_each(write)
        };
        if let Some(path) = cache.folder_for(Key::of(files)).filter(|folder| write(folder).is_ok()) {
            return Ok(Some(Folder { path, _temporary: None }));
        }
        let temporary = tempfile::tempdir().and_then(|folder| write(folder.path()).map(|()| folder));
        let temporary = temporary
            .map_err(|error| Unsupported::new(format!("cannot write the headers for clang: {error}")))?;
        Ok(Some(Folder { path: temporary.path().into(), _temporary: Some(temporary) }))
    }
}
