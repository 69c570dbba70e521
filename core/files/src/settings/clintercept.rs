//! CLIntercept's keys and its configuration file, as clgdb's settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clgdb_model::finding::Checks;
use clgdb_model::finding::Kind::{self, *};
use clgdb_model::os_text;
use clgdb_model::settings::{TABLE, parse_flag};

use super::loaded::{FoundFile, Loaded};
use crate::text_file;

const FILE_NAME: &str = "CLInterceptConfig.txt";
pub(crate) const FILE_VARIABLE: &str = "CLINT_CONFIG_FILE";

/// The checks that each key turns on. Keys that watch objects also turn on `TRACK`'s.
pub(super) const CHECKS: &[(&str, &[Kind])] = &[
    ("ERRORS", &[ApiError, BuildError]),
    ("ABORT", &[ApiError, BuildError]),
    ("TRACK", &[InvalidHandle, UseAfterRelease]),
    ("ZOMBIES", &[InvalidHandle, UseAfterRelease]),
    ("STACK_LOGGING", &[InvalidHandle, UseAfterRelease]),
    ("LEAKS", &[InvalidHandle, UseAfterRelease, Leak]),
    ("CHECK_THREAD", &[InvalidHandle, UseAfterRelease, ThreadSafety]),
    ("STRICT_THREAD", &[InvalidHandle, UseAfterRelease, ThreadSafety]),
    ("CHECK_MAPPING", &[InvalidHandle, UseAfterRelease, Mapping]),
    ("CHECK_ACQUIRE", &[InvalidHandle, UseAfterRelease, Acquire]),
    ("CHECK_BOUNDS", &[InvalidHandle, UseAfterRelease, OutOfBounds]),
    ("CHECK_ALL", &[]),
];
/// The keys that `CHECK_ALL` stands for.
const ALL: [&str; 4] = ["CHECK_THREAD", "CHECK_MAPPING", "CHECK_ACQUIRE", "CHECK_BOUNDS"];

/// The last value of each key, with where it was given.
#[derive(Default)]
pub(super) struct Keys {
    values: BTreeMap<String, Given>,
    warnings: Vec<String>,
}

#[derive(Clone)]
struct Given {
    value: String,
    origin: String,
    found: Option<FoundFile>,
}

impl Keys {
    /// The keys of the configuration file, and then those of the variables.
    pub fn read(
        loaded: &mut Loaded,
        program: Option<&Path>,
        variables: &BTreeMap<String, String>,
        folder: &Path,
    ) -> Keys {
        let mut keys = Keys::default();
        let named = variables.get(FILE_VARIABLE).filter(|name| !name.is_empty());
        let file: Option<PathBuf> =
            named.map(|name| folder.join(os_text::decode(name))).or_else(|| file_beside(program?));
        if let Some(file) = file {
            let found = named.is_none().then(|| FoundFile::new(&file, FILE_VARIABLE));
            match text_file::read(&file) {
                Ok(text) => keys.add_file(&file, &text, found.as_ref()),
                Err(error) => loaded.errors.push(error),
            }
        }
        for (name, value) in variables.iter().filter(|(name, _)| name.starts_with("CLINT_")) {
            keys.add(name, value, name.clone(), None);
        }
        keys
    }

    fn add(&mut self, key: &str, value: &str, origin: String, found: Option<&FoundFile>) {
        let upper = key.trim().to_ascii_uppercase();
        let name = upper.strip_prefix("CLINT_").unwrap_or(&upper);
        let is_setting = TABLE.iter().any(|setting| setting.clintercept == Some(name));
        if is_setting || CHECKS.iter().any(|(known, _)| *known == name) {
            self.values.insert(
                name.into(),
                Given { value: unquoted(value.trim()).into(), origin, found: found.cloned() },
            );
        } else if FILE_VARIABLE.strip_prefix("CLINT_") != Some(name) {
            self.warnings.push(format!("{origin}: CLIntercept has no key `{}`; it is ignored", key.trim()));
        }
    }

    fn add_file(&mut self, file: &Path, text: &str, found: Option<&FoundFile>) {
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            let line = without_comment(line).trim();
            if !line.is_empty() {
                let (key, value) = line.split_once('=').unwrap_or((line, "1"));
                self.add(key, value, format!("{}:{}", file.display(), index + 1), found);
            }
        }
    }

    /// With `replaces_checks`, the keys, if there are any, choose the checks. Otherwise they add to the usual checks.
    pub fn apply(mut self, loaded: &mut Loaded, folder: &Path, replaces_checks: bool) {
        loaded.warnings.append(&mut self.warnings);
        if replaces_checks && !self.values.is_empty() {
            loaded.settings.check = Checks::NONE;
        }
        if let Some(all) = self.values.get("CHECK_ALL").filter(|given| given.is_on()).cloned() {
            for key in ALL {
                if !self.values.get(key).is_some_and(Given::is_on) {
                    self.values.insert(key.into(), all.clone());
                }
            }
        }
        for (key, given) in &self.values {
            if let Err(error) = given.apply(key, loaded, folder) {
                loaded.errors.push(format!("{}: {error}", given.origin));
            }
        }
    }
}

impl Given {
    fn is_on(&self) -> bool {
        parse_flag(&self.value) != Ok(false)
    }

    fn apply(&self, key: &str, loaded: &mut Loaded, folder: &Path) -> Result<(), String> {
        // A key that is off asks for nothing, so that a file full of zeros leaves clgdb's defaults alone.
        if !self.is_on() && key != "FORCE_DEVICE" {
            return Ok(());
        }
        match TABLE.iter().find(|setting| setting.clintercept == Some(key)) {
            Some(setting) if key == "DISABLE_EXTENSION" => {
                loaded.set(setting, &self.value.replace(' ', ","), folder, self.found.as_ref())?;
            }
            Some(setting) => loaded.set(setting, &self.value, folder, self.found.as_ref())?,
            None => parse_flag(&self.value).map(|_| ())?,
        }
        let kinds = CHECKS.iter().filter(|(known, _)| *known == key).flat_map(|(_, kinds)| *kinds);
        loaded.settings.check = kinds.copied().fold(loaded.settings.check, Checks::with);
        Ok(())
    }
}

/// The configuration file beside `program`.
fn file_beside(program: &Path) -> Option<PathBuf> {
    Some(program.with_file_name(FILE_NAME)).filter(|file| file.is_file())
}

fn unquoted(value: &str) -> &str {
    value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value)
}

fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let ends_line = |letter| {
        is_quoted ^= letter == '"';
        letter == '#' && !is_quoted
    };
    line.find(ends_line).map_or(line, |end| &line[..end])
}
