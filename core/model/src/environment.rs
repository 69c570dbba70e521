//! The variables that put the library, and the user's settings, into a program and its children.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::paths::{self, Part};
use crate::settings::{CLINTERCEPT_FILE_VARIABLE, Mode, Settings, TABLE};
use crate::text::{joined, reason};

/// The variables to set for a program. `inherited` gives those that it would have without clgdb.
///
/// Applying the result twice changes nothing more, so a debugger may ask again before each run.
pub fn variables(
    mode: Mode,
    settings: &Settings,
    inherited: impl Fn(&str) -> Option<String>,
) -> Result<Vec<(String, String)>, String> {
    let library = loadable(&Part::Library.find()?, settings)?;
    let mut variables = injection(&library, &inherited);
    if mode == Mode::Debugger || settings.uses_engine() || settings.capture.is_some() {
        // These libraries keep binaries from runs that clgdb did not see, and those have no source.
        for (name, no_cache) in [("PYOPENCL_NO_CACHE", "1"), ("OPENCV_OPENCL_CACHE_ENABLE", "0")] {
            variables.push((name.into(), inherited(name).unwrap_or_else(|| no_cache.into())));
        }
    }
    variables.push((Mode::VARIABLE.into(), mode.to_string()));
    variables.push((crate::report::START_VARIABLE.into(), crate::report::start_time().to_string()));
    let config_file = inherited(CLINTERCEPT_FILE_VARIABLE).and_then(|file| std::path::absolute(file).ok());
    variables
        .extend(config_file.map(|file| (CLINTERCEPT_FILE_VARIABLE.into(), crate::os_text::encode(file))));
    variables.extend(settings_variables(mode, settings, inherited));
    Ok(variables)
}

/// The variables that hand `settings` to another process of clgdb's, such as a debugger.
pub fn settings_variables(
    mode: Mode,
    settings: &Settings,
    inherited: impl Fn(&str) -> Option<String>,
) -> Vec<(String, String)> {
    // What nobody asked for is left out, so that a child's own settings files still count.
    let defaults = Settings::defaults(mode).listing();
    let rows = TABLE.iter().zip(settings.listing()).zip(defaults);
    let passed = rows.filter(|((setting, row), default)| {
        row != default || settings.given.contains(setting.name) || inherited(&setting.variable()).is_some()
    });
    passed.map(|((setting, (_, value)), _)| (setting.variable(), value)).collect()
}

fn injection(library: &str, inherited: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    const ANY_ORDER: &str = "verify_asan_link_order=0";
    let others = |name: &str, separators: &[char]| -> Vec<String> {
        let is_other = |entry: &&str| !entry.is_empty() && !entry.ends_with(Part::Library.file_name());
        inherited(name).unwrap_or_default().split(separators).filter(is_other).map(String::from).collect()
    };
    let ours = || [library.to_string()];
    // AddressSanitizer refuses to start unless it is loaded first, which only matters to malloc.
    let sanitizer = match inherited("ASAN_OPTIONS").filter(|options| !options.is_empty()) {
        Some(options) if options.ends_with(ANY_ORDER) => options,
        Some(options) => format!("{options}:{ANY_ORDER}"),
        None => ANY_ORDER.into(),
    };
    vec![
        ("LD_PRELOAD".into(), joined(ours().into_iter().chain(others("LD_PRELOAD", &[':', ' '])), ":")),
        // Loaders call the last layer first.
        ("OPENCL_LAYERS".into(), joined(others("OPENCL_LAYERS", &[':']).into_iter().chain(ours()), ":")),
        ("ASAN_OPTIONS".into(), sanitizer),
    ]
}

/// A path to the library that can stand in `LD_PRELOAD`, which has no way to quote.
fn loadable(library: &Path, settings: &Settings) -> Result<String, String> {
    let plain = |path: &Path| path.to_str().filter(|text| !text.contains([' ', ':', '$'])).map(String::from);
    if let Some(path) = plain(library) {
        return Ok(path);
    }
    let cache =
        paths::cache_folder(settings.cache_dir.as_deref()).ok().filter(|cache| plain(cache).is_some());
    let folder = cache.map_or_else(|| paths::temporary_folder("/tmp".as_ref()), Ok)?;
    Ok(link(library, &folder)?.display().to_string())
}

fn link(library: &Path, folder: &Path) -> Result<PathBuf, String> {
    let mut hasher = DefaultHasher::new();
    library.hash(&mut hasher);
    let folder = paths::private_folder(&folder.join(format!("links/{:016x}", hasher.finish())))?;
    let link = folder.join(Part::Library.file_name());
    if link.symlink_metadata().is_ok_and(|facts| !facts.is_symlink()) {
        // As a copy of the cache may have it.
        _ = std::fs::remove_file(&link);
    }
    match std::os::unix::fs::symlink(library, &link) {
        Err(error) if link.read_link().ok().as_deref() != Some(library) => {
            Err(format!("cannot make the link {}: {}", link.display(), reason(&error)))
        }
        _ => Ok(link),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn the_users_entries_stay_and_a_second_time_changes_nothing() {
        let inject = |before: &BTreeMap<String, String>| -> BTreeMap<_, _> {
            injection("/new/libclgdb_intercept.so", |name| before.get(name).cloned()).into_iter().collect()
        };
        let users = [
            ("LD_PRELOAD", "a.so /old/libclgdb_intercept.so:b.so"),
            ("OPENCL_LAYERS", "/my layers/c.so"),
            ("ASAN_OPTIONS", "detect_leaks=0"),
        ];
        let once = inject(&users.map(|(name, value)| (name.into(), value.into())).into());
        assert_eq!(once["LD_PRELOAD"], "/new/libclgdb_intercept.so:a.so:b.so");
        assert_eq!(once["OPENCL_LAYERS"], "/my layers/c.so:/new/libclgdb_intercept.so");
        assert_eq!(once["ASAN_OPTIONS"], "detect_leaks=0:verify_asan_link_order=0");
        assert_eq!(inject(&once), once);
    }
}
