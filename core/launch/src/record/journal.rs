//! The file that a run's commands go to: a recording, or a debugger's history.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use clgdb_capture::recording::{Blob, EXTENSION, Sources, Writer};
use clgdb_capture::sources;
use clgdb_model::os_text;
use clgdb_model::program::source_text;
use clgdb_model::text::{byte_size, reason};
use clgdb_runtime::Program;
use clgdb_sys::files;

pub struct Journal {
    pub writer: Writer,
    pub process: u32,
    /// Absent for a history.
    pub path: Option<PathBuf>,
    /// A history has two parts, and forgets the older one when the newer is full.
    older: Option<Writer>,
    limit: u64,
    /// The programs whose sources the newer part has.
    sources: Vec<(Weak<Program>, Blob)>,
}

impl Journal {
    /// In the first free file of `folder`.
    pub fn recording(folder: &Path, limit: u64) -> io::Result<Journal> {
        std::fs::create_dir_all(folder)?;
        for number in 1.. {
            let path = folder.join(format!("{number}.{EXTENSION}"));
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => return Ok(Journal::new(Writer::new(file?, limit, true)?, Some(path), limit)),
            }
        }
        unreachable!("the numbers have no end")
    }

    pub fn history(limit: u64) -> io::Result<Journal> {
        Ok(Journal::new(Writer::new(files::memory_file()?, limit / 2, false)?, None, limit))
    }

    fn new(writer: Writer, path: Option<PathBuf>, limit: u64) -> Journal {
        Journal { writer, process: std::process::id(), path, older: None, limit, sources: Vec::new() }
    }

    /// Makes sure that a history can take so many more bytes.
    pub fn make_room(&mut self, bytes: u64) -> io::Result<()> {
        if self.path.is_none() && self.writer.size() + bytes > self.limit / 2 {
            self.older = None;
            let fresh = Writer::new(files::memory_file()?, self.limit / 2, false)?;
            self.older = Some(std::mem::replace(&mut self.writer, fresh));
            self.sources.clear();
        }
        Ok(())
    }

    /// The names by which another process opens it.
    pub fn parts(&self) -> Vec<PathBuf> {
        let in_memory = || {
            self.older.iter().chain([&self.writer]).map(|part| files::path_for_others(part.file())).collect()
        };
        self.path.clone().map_or_else(in_memory, |path| vec![path])
    }

    /// It runs no compiler, unless `has_interface` tells that one has run anyway.
    pub fn sources_of(&mut self, program: &Arc<Program>, has_interface: bool) -> io::Result<Blob> {
        if let Some((_, blob)) =
            self.sources.iter().rfind(|(known, _)| known.as_ptr() == Arc::as_ptr(program))
        {
            return Ok(*blob);
        }
        let source = program.source();
        let folders: Vec<_> = source.units.iter().map(clgdb_compiler::include_folders).collect();
        let files = sources::gather(source, &folders).into_iter();
        let blob = self.writer.store(&serde_json::to_vec(&Sources {
            program: source.clone(),
            kernels: has_interface
                .then(|| program.interface().ok())
                .flatten()
                .map(|it| it.kernels.clone())
                .unwrap_or_default(),
            include_folders: folders.iter().map(|list| list.iter().map(os_text::encode).collect()).collect(),
            files: files.map(|(path, bytes)| (os_text::encode(path), source_text(&bytes))).collect(),
        })?)?;
        self.sources.retain(|(known, _)| known.strong_count() > 0);
        self.sources.push((Arc::downgrade(program), blob));
        Ok(blob)
    }

    /// Why nothing more can be written.
    pub fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            io::ErrorKind::QuotaExceeded if error.raw_os_error().is_none() => {
                format!("it has reached its limit of {}", byte_size(self.limit))
            }
            _ => format!("it could not be written: {}", reason(error)),
        }
    }
}
