//! Changes one setting, with its paths resolved as a shell would resolve them.

use std::path::Path;

use clgdb_model::os_text;
use clgdb_model::settings::{Folders, Setting, Settings};

use crate::paths::find_command;

/// Relative paths start at the working folder. After an error nothing has changed.
pub fn set(settings: &mut Settings, name: &str, value: &str) -> Result<(), String> {
    set_from(settings, name, value, &std::env::current_dir().unwrap_or_default())
}

/// Like [`set`], with relative paths starting at `folder`.
pub fn set_from(settings: &mut Settings, name: &str, value: &str, folder: &Path) -> Result<(), String> {
    let (setting, value) = (Setting::named(name)?, value.trim());
    let is_command =
        ["clang", "llvm_spirv"].contains(&setting.name) && !value.is_empty() && !value.contains('/');
    let find = || find_command(value).ok_or_else(|| format!("`{value}` is not on PATH"));
    let command = is_command.then(find).transpose()?.map(os_text::encode);
    let folders = Folders { working: folder, home: std::env::home_dir };
    settings.assign(setting, command.as_deref().unwrap_or(value), folders)
}
