//! The source files that have changed since the program was built, so that its line numbers may not fit them.

use std::path::{Path, PathBuf};

use clgdb_files::paths::is_newer;
use clgdb_model::text::{counted, joined};

#[derive(Clone, Default)]
pub struct OutdatedSources(Vec<PathBuf>);

impl OutdatedSources {
    pub fn of(program: &Path) -> OutdatedSources {
        let sources = clgdb_source_map::sources_of(program).into_iter();
        let changed =
            sources.filter(|it| !it.starts_with(clgdb_sys::files::HEADER_FOLDER) && is_newer(it, program));
        let mut files: Vec<_> = changed.filter_map(|file| file.canonicalize().ok()).collect();
        files.sort();
        files.dedup();
        OutdatedSources(files)
    }

    pub fn contains(&self, file: &Path) -> bool {
        !self.0.is_empty() && file.canonicalize().is_ok_and(|real| self.0.contains(&real))
    }

    pub fn warning(&self, program: &Path) -> Option<String> {
        const MOST_NAMED: usize = 3;
        let mut names = joined(self.0.iter().take(MOST_NAMED).map(|file| file_name(file)), ", ");
        if self.0.len() > MOST_NAMED {
            names += &format!(" and {}", counted((self.0.len() - MOST_NAMED) as u64, "more file"));
        }
        let program = file_name(program);
        (!self.0.is_empty()).then(|| {
            format!("{program} is an old build: {names} changed after it was built, so lines may be wrong. Build it again.")
        })
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
