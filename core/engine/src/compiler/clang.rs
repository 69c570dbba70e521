//! Runs clang's front end, on a unit of the user's or on the source of built-in functions.

use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use clgdb_model::program::{Device, Unit};

use super::options::{self, Options};
use crate::compile::Include;
use crate::compile::cache::{Cache, Key, write_whole};
use crate::compile::message::Message;
use crate::compile::toolchain::{self, CRASHED, Toolchain};
use crate::{Unsupported, builtins, ir_text, llvm};

/// Gives IR with address spaces, in which overflow and endless loops are defined.
const COMMON: &str = "-x cl -S -emit-llvm -o - -fPIC \
    -Xclang -ffake-address-space-map -fwrapv -fno-finite-loops -fno-stack-protector -fno-crash-diagnostics \
    -fno-color-diagnostics -Wno-everything";

/// Gives the source as it is written. The zeros mark each declaration that leaves its variable unwritten.
const FOR_UNITS: &str = "-O0 -Xclang -disable-llvm-passes -gdwarf-4 -fno-eliminate-unused-debug-types -fno-discard-value-names -cl-kernel-arg-info \
    -fgnu89-inline -ftrivial-auto-var-init=zero -nostdlibinc -ferror-limit=1 -H";

const ALLOW_ZEROS: &str = "-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang";

/// Clang's quick way to declare built-in functions leaves out the vendors' own.
pub(super) const WHOLE_HEADER: [&str; 3] = ["-cl-no-stdinc", "-include", "opencl-c.h"];

pub(super) fn names_vendor_function(failure: &Unsupported) -> bool {
    ["'amd_", "'intel_", "'arm_"].iter().any(|prefix| failure.0.contains(prefix))
}

pub struct Clang {
    pub toolchain: Toolchain,
    pub cache: Cache,
}

impl Clang {
    fn command(&self) -> Command {
        let mut command = toolchain::command(&self.toolchain.clang);
        // A time-out ends the compiler process's group, so clang must stay in it.
        command.process_group(std::process::id() as i32);
        command.args(["-target", llvm::TRIPLE]).args(COMMON.split_whitespace());
        command
    }

    /// The IR, and what clang wrote beside it.
    fn run(&self, command: &mut Command, source: &str) -> Result<(String, String), Unsupported> {
        let output = toolchain::run(command.arg("-"), source.as_bytes())?;
        if output.status.is_some_and(|status| status.success()) {
            return Ok((String::from_utf8_lossy(&output.out).into_owned(), output.errors));
        }
        let version = self.toolchain.version;
        let error = output.errors.lines().find(|line| line.contains("error: "));
        Err(Unsupported(match (output.status, error) {
            (Some(status), Some(error)) if status.code() == Some(1) => {
                format!("clang {version} cannot compile it: {error}")
            }
            (Some(status), _) => format!("clang {version} {CRASHED} ({status})"),
            (None, _) => format!("clang {version} {CRASHED}"),
        }))
    }

    pub fn compile_builtins(&self, source: &str) -> Result<String, Unsupported> {
        let key = Key::of((&self.toolchain, source));
        if let Some(kept) = self.cache.get::<()>(key) {
            return Ok(String::from_utf8_lossy(&kept.payload).into_owned());
        }
        let text = ir_text::plain(&self.run(self.command().args(builtins::CLANG_OPTIONS), source)?.0);
        self.cache.put(key, &Message { head: (), payload: text.clone().into_bytes() });
        Ok(text)
    }

    /// Adds the files that the result depends on to `includes`.
    pub fn compile_unit(
        &self,
        unit: &Unit,
        device: &Device,
        includes: &mut Vec<Include>,
    ) -> Result<String, Unsupported> {
        let options = Options::parse(&unit.options)?;
        let headers = self.write_headers(unit)?;
        let folders: Vec<_> =
            headers.iter().map(|headers| headers.folder.clone()).chain(options.folders(unit)).collect();
        let mut first_failure = None;
        let (standards, readings) = (options.standards(device), options.readings());
        let dialects = || readings.iter().flat_map(|passed| standards.iter().map(move |at| (passed, *at)));
        let attempts =
            [&[][..], &WHOLE_HEADER].map(|header| dialects().map(move |dialect| (header, dialect)));
        for (header, (passed, standard)) in attempts.into_iter().flatten() {
            if !header.is_empty() && !first_failure.as_ref().is_some_and(names_vendor_function) {
                break;
            }
            let mut command = self.command();
            command
                .args(header)
                .args(FOR_UNITS.split_whitespace())
                .args(options::for_device(device, standard))
                .args(passed);
            command.args(folders.iter().flat_map(|folder| [Path::new("-I"), folder]));
            command.args((self.toolchain.version < 16).then_some(ALLOW_ZEROS));
            // Clang looks here first for a file that standard input includes.
            command
                .current_dir(folders.iter().find(|folder| folder.is_dir()).map_or(Path::new("/"), |at| at));
            match self.run(&mut command, &unit.text) {
                Ok((text, listing)) => {
                    includes.extend(included_files(&listing, &folders).into_iter().map(Include::as_it_is));
                    return Ok(text);
                }
                Err(failure) => _ = first_failure.get_or_insert(failure),
            }
        }
        Err(with_users_place(first_failure.expect("there is always a standard to try"), unit))
    }

    pub(super) fn write_headers(&self, unit: &Unit) -> Result<Option<Headers>, Unsupported> {
        let stays_inside = |name: &str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(name) = unit.headers.keys().find(|name| !stays_inside(name)) {
            return Err(Unsupported(format!(
                "the embedded header \"{name}\" has an absolute name, or `..` in it"
            )));
        }
        if unit.headers.is_empty() {
            return Ok(None);
        }
        let write = |folder: &Path| {
            unit.headers.iter().try_for_each(|(name, text)| write_whole(&folder.join(name), text.as_bytes()))
        };
        if let Some(folder) =
            self.cache.folder_for(Key::of(&unit.headers)).filter(|folder| write(folder).is_ok())
        {
            return Ok(Some(Headers { folder, _temporary: None }));
        }
        let temporary = tempfile::tempdir().and_then(|folder| write(folder.path()).map(|()| folder));
        let temporary =
            temporary.map_err(|error| Unsupported(format!("cannot write the embedded headers: {error}")))?;
        Ok(Some(Headers { folder: temporary.path().into(), _temporary: Some(temporary) }))
    }
}

pub(super) struct Headers {
    pub folder: PathBuf,
    _temporary: Option<tempfile::TempDir>,
}

/// The files in the listing of `-H`, and the places where a new file would hide one of them.
fn included_files(listing: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let start = folders.iter().find(|folder| folder.is_dir()).cloned().unwrap_or_default();
    let listed = listing.lines().filter(|line| line.starts_with('.')).filter_map(|line| line.split_once(' '));
    let mut files = Vec::new();
    for file in listed.map(|(_, name)| start.join(name)).filter(|file| !file.ends_with("opencl-c-base.h")) {
        for (at, folder) in folders.iter().enumerate() {
            if let Ok(name) = file.strip_prefix(folder) {
                files.extend(folders[..at].iter().map(|earlier| earlier.join(name)));
            }
        }
        files.push(file);
    }
    files.sort();
    files.dedup();
    files
}

/// Replaces `<stdin>:3:7` in clang's message by the place in the user's file.
fn with_users_place(failure: Unsupported, unit: &Unit) -> Unsupported {
    let moved = || {
        let (before, rest) = failure.0.split_once("<stdin>:")?;
        let (line, rest) = rest.split_once(':')?;
        let (column, after) = rest.split_once(':')?;
        Some(format!("{before}{}:{after}", unit.map.locate(line.parse().ok()?, column.parse().ok())?))
    };
    moved().map_or(failure, Unsupported)
}
