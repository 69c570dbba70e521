//! Reads settings from files and variables, in their order of priority.

use std::collections::BTreeMap;
use std::path::Path;

use clgdb_model::os_text;
use clgdb_model::settings::{Mode, Setting, Settings};

use super::change::set_from;
use super::clintercept::Keys;
use super::loaded::{FoundFile, Loaded};
use super::toml_file::{self, FILE_NAME};

/// A launcher sets this variable to the name of a [`Mode`].
pub const MODE_VARIABLE: &str = "_CLGDB_MODE";
const CONFIG_VARIABLE: &str = "CLGDB_CONFIG";

/// Reads `CLInterceptConfig.txt`, `CLINT_*`, `CLI_*`, `clgdb.toml` and `CLGDB_*`; a later source wins.
pub fn load(mode: Mode, program: Option<&Path>) -> Loaded {
    load_from(mode, program, &variables(), &std::env::current_dir().unwrap_or_default())
}

/// This process's variables, as [`load_from`] takes them.
pub fn variables() -> BTreeMap<String, String> {
    std::env::vars_os().map(|(name, value)| (os_text::encode(name), os_text::encode(value))).collect()
}

/// The settings of the process that the library is in, and the complaints that the library must show.
pub fn load_in_process() -> (Settings, Vec<String>) {
    let mode = std::env::var(MODE_VARIABLE).ok().and_then(|name| name.parse().ok()).unwrap_or(Mode::ByHand);
    let loaded = load(mode, std::env::current_exe().ok().as_deref());
    // `clgdb run` has shown the warnings already.
    let warnings = loaded.warnings.into_iter().filter(|_| mode != Mode::Run);
    let errors = loaded.errors.into_iter().map(|error| format!("{error}; it is ignored"));
    (loaded.settings, warnings.chain(errors).collect())
}

/// Like [`load`], for a program with these variables that starts in `folder`.
pub fn load_from(
    mode: Mode,
    program: Option<&Path>,
    variables: &BTreeMap<String, String>,
    folder: &Path,
) -> Loaded {
    let mut loaded = Loaded { settings: Settings::defaults(mode), warnings: vec![], errors: vec![] };
    let program = program.map(|program| folder.join(program));
    Keys::read(&mut loaded, program.as_deref(), variables, folder).apply(
        &mut loaded,
        folder,
        mode == Mode::ByHand,
    );
    super::intel_layer::read(&mut loaded, program.as_deref(), variables, folder);
    let places = [Some(folder.join(FILE_NAME)), program.map(|program| program.with_file_name(FILE_NAME))];
    // `read_variables` reports a faulty value.
    _ = variables.get(CONFIG_VARIABLE).map(|file| set_from(&mut loaded.settings, "config", file, folder));
    if let Some(named) = loaded.settings.config.clone() {
        toml_file::read(&mut loaded, &named, None);
    } else if let Some(found) = places.into_iter().flatten().find(|file| file.is_file()) {
        toml_file::read(&mut loaded, &found, Some(&FoundFile::new(&found, "--config")));
    }
    read_variables(&mut loaded, variables, folder);
    loaded
}

fn read_variables(loaded: &mut Loaded, variables: &BTreeMap<String, String>, folder: &Path) {
    for (variable, value) in variables {
        let Some(name) = variable.strip_prefix("CLGDB_") else { continue };
        if let Err(unknown) = Setting::named(name) {
            loaded.warnings.push(format!("{variable} is ignored: {unknown}"));
        } else if let Err(error) = set_from(&mut loaded.settings, name, value, folder)
            && !value.is_empty()
        {
            loaded.errors.push(format!("{variable}: {error}"));
        }
    }
}
