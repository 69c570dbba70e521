//! Reads `clgdb.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use clgdb_model::settings::Setting;
use toml::{Spanned, Value};

use super::loaded::{FoundFile, Loaded};
use crate::text_file;

pub const FILE_NAME: &str = "clgdb.toml";
const FILE_VERSION: i64 = 1;

pub fn read(loaded: &mut Loaded, file: &Path, found: Option<&FoundFile>) {
    let (text, table) = match text_file::read_toml::<BTreeMap<Spanned<String>, Value>>(file) {
        Ok(read) => read,
        Err(error) => return loaded.errors.push(error),
    };
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    for (key, value) in entries {
        if let Err(error) = set(loaded, key.get_ref(), value, file.parent().unwrap_or(file), found) {
            let line = text_file::line_at(&text, key.span().start);
            loaded.errors.push(format!("{}:{line}: {error}", file.display()));
        }
    }
}

fn set(
    loaded: &mut Loaded,
    key: &str,
    value: &Value,
    folder: &Path,
    found: Option<&FoundFile>,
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
        Value::Array(items) => setting.join_array(&items.iter().map(text).collect::<Result<Vec<_>, _>>()?)?,
        _ => setting.join(&[text(value)?]),
    };
    loaded.set(setting, &text, folder, found).map_err(|error| format!("{key}: {error}"))
}
