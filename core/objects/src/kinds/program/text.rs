//! A program's source, and where the user sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use clgdb_model::finding::{Frame, Location};
use clgdb_model::program::{SourceMap, source_text};
use clgdb_model::stepping::CodeLocation;
use clgdb_source_map::Hints;
use clgdb_sys::modules::{self, Module};

use crate::config::ConfigSource;
use crate::stack::Stack;

pub struct Text {
    /// As the application gave them.
    pub strings: Vec<Vec<u8>>,
    created: Stack,
    /// Files in which an earlier run found it.
    earlier_files: Vec<PathBuf>,
    map: OnceLock<SourceMap>,
    /// Takes the place of `map` once a kernel has given the copy its name.
    named_map: OnceLock<Option<SourceMap>>,
    /// Under a debugger, the files of the map as they were when it was made.
    files: OnceLock<BTreeMap<PathBuf, Vec<u8>>>,
    configs: &'static ConfigSource,
}

impl Text {
    pub(crate) fn new(
        configs: &'static ConfigSource,
        strings: Vec<Vec<u8>>,
        created: Stack,
        earlier_files: Vec<PathBuf>,
    ) -> Text {
        Text {
            strings,
            created,
            earlier_files,
            map: OnceLock::new(),
            named_map: OnceLock::new(),
            files: OnceLock::new(),
            configs,
        }
    }

    /// What a program of SPIR-V has for a text. It is in no file.
    pub(crate) fn empty(configs: &'static ConfigSource, created: Stack) -> Text {
        let (map, named_map) = (SourceMap::default().into(), None.into());
        Text { map, named_map, ..Text::new(configs, Vec::new(), created, Vec::new()) }
    }

    /// For a compiler.
    pub fn exact(&self) -> String {
        source_text(&self.strings.concat())
    }

    /// For showing.
    pub fn joined(&self) -> String {
        String::from_utf8_lossy(&self.strings.concat()).into_owned()
    }

    /// The first time, this reads debug information and searches files.
    pub fn map(&self) -> &SourceMap {
        let map = self.named_map.get().and_then(Option::as_ref).unwrap_or_else(|| self.located());
        if self.files.get().is_none() && self.configs.current().has_debugger() && !self.awaits_name() {
            let files: BTreeSet<_> = map.spans.iter().map(|span| &span.file).collect();
            self.files.get_or_init(|| {
                files.into_iter().filter_map(|file| Some((file.clone(), std::fs::read(file).ok()?))).collect()
            });
        }
        map
    }

    /// The text as its files have it now, if that is another.
    pub fn edited(&self) -> Result<Option<Text>, String> {
        let (map, old) = (self.map(), self.strings.concat());
        let Some(files) = self.files.get() else { return Ok(None) };
        let new = clgdb_source_map::with_edits(&old, map, files)?;
        Ok((new != old).then(|| {
            let map = clgdb_source_map::locate_again(&new, map).into();
            Text {
                map,
                named_map: None.into(),
                ..Text::new(self.configs, vec![new], self.created, Vec::new())
            }
        }))
    }

    pub(super) fn replaced_by(&self, text: Vec<u8>) -> Text {
        Text::new(self.configs, vec![text], self.created, Vec::new())
    }

    /// Where a line of its files is after the user's edits.
    pub fn moved(&self, at: &Location) -> Option<Location> {
        let (old, new) = (self.files.get()?.get(&at.file)?, std::fs::read(&at.file).ok()?);
        Some(Location { line: clgdb_source_map::moved_line(old, &new, at.line), ..at.clone() })
    }

    /// Whether, under a debugger, the text is shown in a copy that is yet to be named after one of its kernels.
    pub(crate) fn awaits_name(&self) -> bool {
        self.configs.current().has_debugger()
            && self.named_map.get().is_none()
            && clgdb_source_map::unnamed_copy(self.located()).is_some()
    }

    pub(crate) fn name_after(&self, kernel: &str) {
        let cache_size = self.configs.current().settings.cache_size.0;
        self.named_map.get_or_init(|| clgdb_source_map::with_copy_named(self.located(), kernel, cache_size));
    }

    fn located(&self) -> &SourceMap {
        self.map.get_or_init(|| {
            let config = self.configs.current();
            let with_breakpoints =
                config.directives.iter().flat_map(|directives| directives.source_files.clone());
            let line = |place: &CodeLocation| match place {
                CodeLocation::Line { file, line } => {
                    Some(Location { file: file.clone(), line: *line, column: None })
                }
                _ => None,
            };
            let hints = Hints {
                breakpoints: config.directives.as_ref().map(|it| it.places().filter_map(line).collect()),
                files: with_breakpoints
                    .chain(super::overrides::replacing_files(&config.settings))
                    .chain(self.earlier_files.clone())
                    .collect(),
                callers: self.created.frames().iter().filter_map(Frame::location).collect(),
                folders: config.settings.source_path.clone(),
                cache_dir: config.settings.cache_dir.clone(),
                cache_size: config.settings.cache_size.0,
                binaries: self.creating_binaries(),
            };
            clgdb_source_map::locate(&self.strings.iter().map(Vec::as_slice).collect::<Vec<_>>(), &hints)
        })
    }

    fn creating_binaries(&self) -> Vec<PathBuf> {
        let libc = modules::c_library().map(|module| module.addresses);
        let callers = modules::matching(|module| {
            let (own, stack) = (module.addresses(), self.created.addresses());
            stack.iter().any(|address| own.contains(&(*address as usize))) && libc != Some(own)
        });
        callers.iter().map(Module::file).collect()
    }

    /// The map, if something has needed it.
    pub fn known_map(&self) -> Option<&SourceMap> {
        self.map.get().map(|_| self.map())
    }
}
