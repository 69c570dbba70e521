//! The settings that have been read so far, with the complaints about them.

use std::path::{Path, PathBuf};

use clgdb_model::settings::{Setting, Settings};

use super::change::set_from;
use super::trust;

/// The settings that could be read, and one line for the user about each that could not.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub settings: Settings,
    /// Unknown variables and CLIntercept keys, and what a file that was only found may not set.
    pub warnings: Vec<String>,
    /// Bad files, keys and values. A launcher refuses to start the program.
    pub errors: Vec<String>,
}

/// A settings file that the user has not named.
#[derive(Clone)]
pub(super) struct FoundFile {
    file: PathBuf,
    /// The option or variable by which the user could name the file, and so trust it.
    way_to_name: &'static str,
}

impl FoundFile {
    pub fn new(file: &Path, way_to_name: &'static str) -> FoundFile {
        FoundFile { file: file.into(), way_to_name }
    }
}

impl Loaded {
    /// Sets one value. An unsafe value from a file that was only `found` gives a warning instead.
    pub(super) fn set(
        &mut self,
        setting: &Setting,
        text: &str,
        folder: &Path,
        found: Option<&FoundFile>,
    ) -> Result<(), String> {
        let mut changed = self.settings.clone();
        set_from(&mut changed, setting.name, text, folder)?;
        if let Some(FoundFile { file, way_to_name }) = found
            && let Some(objection) = trust::objection(setting, &changed, file.parent().unwrap_or(file))
        {
            self.warnings.push(format!(
                "{}: `{}` is ignored, since a file that clgdb only finds may not {objection}; if you trust the file, name it with {way_to_name}",
                file.display(),
                setting.name
            ));
        } else {
            self.settings = changed;
        }
        Ok(())
    }
}
