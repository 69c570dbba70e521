//! Reads settings from files and variables, in their order of priority.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Spanned, Value};

use super::clintercept::{self, Keys};
use super::{Mode, Setting, Settings, trust};
use crate::{os_text, text_file};

const FILE_NAME: &str = "clgdb.toml";
const CONFIG_VARIABLE: &str = "CLGDB_CONFIG";
const FILE_VERSION: i64 = 1;

/// The settings that could be read, and one line for the user about each that could not.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub settings: Settings,
    /// Unknown variables and CLIntercept keys, and what a file that was only found may not set.
    pub warnings: Vec<String>,
    /// Bad files, keys and values. A launcher refuses to start the program.
    pub errors: Vec<String>,
}

impl Settings {
    /// The settings in `mode` when nothing is asked for.
    pub fn defaults(mode: Mode) -> Settings {
        let mut settings = Settings::default();
        if mode == Mode::Run {
            settings.check = super::value::check_words()[0].1;
        }
        settings
    }

    /// Reads `CLInterceptConfig.txt`, `CLINT_*`, `clgdb.toml` and `CLGDB_*`; a later one wins.
    pub fn load(mode: Mode, program: Option<&Path>) -> Loaded {
        Settings::load_from(
            mode,
            program,
            &Settings::variables(),
            &std::env::current_dir().unwrap_or_default(),
        )
    }

    /// This process's variables, as [`Settings::load_from`] takes them.
    pub fn variables() -> BTreeMap<String, String> {
        std::env::vars_os().map(|(name, value)| (os_text::encode(name), os_text::encode(value))).collect()
    }

    /// The settings of the process that the library is in, and the lines that it must show.
    pub fn load_in_process() -> (Settings, Vec<String>) {
        let mode = Mode::current();
        let loaded = Settings::load(mode, std::env::current_exe().ok().as_deref());
        // `clgdb run` has shown the warnings already.
        let warnings = loaded.warnings.into_iter().filter(|_| mode != Mode::Run);
        let errors = loaded.errors.into_iter().map(|error| format!("{error}; it is ignored"));
        (loaded.settings, warnings.chain(errors).collect())
    }

    /// Like [`Settings::load`], for a program with these variables that starts in `folder`.
    pub fn load_from(
        mode: Mode,
        program: Option<&Path>,
        variables: &BTreeMap<String, String>,
        folder: &Path,
    ) -> Loaded {
        let mut loaded = Loaded { settings: Settings::defaults(mode), warnings: vec![], errors: vec![] };
        let program = program.map(|program| folder.join(program));
        loaded.clintercept_keys(program.as_deref(), variables, folder).apply(
            &mut loaded,
            folder,
            mode == Mode::ByHand,
        );
        let places = [Some(folder.join(FILE_NAME)), program.map(|program| program.with_file_name(FILE_NAME))];
        // A faulty value is named below, with those of the other variables.
        _ = variables.get(CONFIG_VARIABLE).map(|file| loaded.settings.set_from("config", file, folder));
        if let Some(named) = loaded.settings.config.clone() {
            loaded.read_toml(&named, None);
        } else if let Some(found) = places.into_iter().flatten().find(|file| file.is_file()) {
            loaded.read_toml(&found, Some(&Found::new(&found, "--config")));
        }
        loaded.read_variables(variables, folder);
        loaded
    }
}

/// A settings file that the user has not named.
#[derive(Clone)]
pub(super) struct Found {
    file: PathBuf,
    /// The option or variable that would name it.
    way_to_name: &'static str,
}

impl Found {
    fn new(file: &Path, way_to_name: &'static str) -> Found {
        Found { file: file.into(), way_to_name }
    }
}

impl Loaded {
    /// Sets one value. If it comes from a file that was only `found`, and is not safe, a warning takes its place.
    pub(super) fn set(
        &mut self,
        setting: &Setting,
        text: &str,
        folder: &Path,
        found: Option<&Found>,
    ) -> Result<(), String> {
        let mut changed = self.settings.clone();
        changed.set_from(setting.name, text, folder)?;
        if let Some(Found { file, way_to_name }) = found
            && let Some(deed) = trust::objection(setting, &changed, file.parent().unwrap_or(file))
        {
            self.warnings.push(format!(
                "{}: `{}` is ignored, since a file that clgdb only finds may not {deed}; if you trust the file, name it with {way_to_name}",
                file.display(),
                setting.name
            ));
        } else {
            self.settings = changed;
        }
        Ok(())
    }

    fn clintercept_keys(
        &mut self,
        program: Option<&Path>,
        variables: &BTreeMap<String, String>,
        folder: &Path,
    ) -> Keys {
        let mut keys = Keys::default();
        let named = variables.get(clintercept::FILE_VARIABLE).filter(|name| !name.is_empty());
        let file: Option<PathBuf> = named
            .map(|name| folder.join(os_text::decode(name)))
            .or_else(|| clintercept::file_beside(program?));
        if let Some(file) = file {
            let found = named.is_none().then(|| Found::new(&file, clintercept::FILE_VARIABLE));
            match text_file::read(&file) {
                Ok(text) => keys.add_file(&file, &text, found.as_ref()),
                Err(error) => self.errors.push(error),
            }
        }
        for (name, value) in variables.iter().filter(|(name, _)| name.starts_with("CLINT_")) {
            keys.add(name, value, name.clone(), None);
        }
        keys
    }

    fn read_toml(&mut self, file: &Path, found: Option<&Found>) {
        let (text, table) = match text_file::read_toml::<BTreeMap<Spanned<String>, Value>>(file) {
            Ok(read) => read,
            Err(error) => return self.errors.push(error),
        };
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in entries {
            if let Err(error) = self.set_toml(key.get_ref(), value, file.parent().unwrap_or(file), found) {
                let line = text_file::line_at(&text, key.span().start);
                self.errors.push(format!("{}:{line}: {error}", file.display()));
            }
        }
    }

    fn set_toml(
        &mut self,
        key: &str,
        value: &Value,
        folder: &Path,
        found: Option<&Found>,
    ) -> Result<(), String> {
        if key.eq_ignore_ascii_case("version") {
            return match value.as_integer() {
                Some(FILE_VERSION) => Ok(()),
                _ => Err(format!("this clgdb reads version {FILE_VERSION}, not {value}")),
            };
        }
        let setting = Setting::named(key)?;
        if setting.name == "config" {
            return Err("one settings file cannot name another".into());
        }
        let text = |item: &Value| match item {
            Value::String(text) => Ok(text.clone()),
            Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(item.to_string()),
            _ => Err(format!("`{key}` cannot be of type {}", item.type_str())),
        };
        let text = match value {
            Value::Array(items) => {
                setting.join_array(&items.iter().map(text).collect::<Result<Vec<_>, _>>()?)?
            }
            _ => setting.join(&[text(value)?]),
        };
        self.set(setting, &text, folder, found).map_err(|error| format!("{key}: {error}"))
    }

    fn read_variables(&mut self, variables: &BTreeMap<String, String>, folder: &Path) {
        for (variable, value) in variables {
            let Some(name) = variable.strip_prefix("CLGDB_") else { continue };
            if let Err(unknown) = Setting::named(name) {
                self.warnings.push(format!("{variable} is ignored: {unknown}"));
            } else if let Err(error) = self.settings.set_from(name, value, folder)
                && !value.is_empty()
            {
                self.errors.push(format!("{variable}: {error}"));
            }
        }
    }
}
