//! The variables that put the library, and the user's settings, into a program and its children.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use clgdb_model::settings::{Mode, Settings, TABLE, Virtual};
use clgdb_model::text::{joined, reason};
use clgdb_sys::{files, preload};

use crate::installation::Part;
use crate::settings::{CLINTERCEPT_FILE_VARIABLE, MODE_VARIABLE};
use crate::{cache, output, paths};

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
    if mode == Mode::Debugger
        || settings.uses_engine()
        || settings.saves_launches()
        || settings.changes_programs()
    {
        // These libraries keep binaries from runs that clgdb did not see, and such binaries have no source.
        for (name, no_cache) in [("PYOPENCL_NO_CACHE", "1"), ("OPENCV_OPENCL_CACHE_ENABLE", "0")] {
            variables.push((name.into(), inherited(name).unwrap_or_else(|| no_cache.into())));
        }
    }
    if settings.r#virtual != Virtual::Off {
        // The CUDA toolkit's loader needs the slash.
        let folder = clgdb_model::os_text::encode(icd_file(settings)?.with_file_name(""));
        variables.extend([("OCL_ICD_VENDORS".into(), folder), ("OCL_ICD_FILENAMES".into(), String::new())]);
    }
    variables.push((MODE_VARIABLE.into(), mode.to_string()));
    variables.push((
        output::START_VARIABLE.into(),
        clgdb_sys::clock::between_file_stamps().as_nanos().to_string(),
    ));
    let config_file = inherited(CLINTERCEPT_FILE_VARIABLE).and_then(|file| std::path::absolute(file).ok());
    variables.extend(
        config_file.map(|file| (CLINTERCEPT_FILE_VARIABLE.into(), clgdb_model::os_text::encode(file))),
    );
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

/// The variables that load `library`, with the user's own entries kept.
fn injection(library: &str, inherited: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    const ANY_ORDER: &str = "verify_asan_link_order=0";
    let is_other = |entry: &&str| !entry.is_empty() && !entry.ends_with(Part::Library.file_name());
    let [preloads, layers] =
        [preload::VARIABLE, "OPENCL_LAYERS"].map(|name| inherited(name).unwrap_or_default());
    // AddressSanitizer refuses to start unless it is loaded first, which only matters to malloc.
    let sanitizer = match inherited("ASAN_OPTIONS").filter(|options| !options.is_empty()) {
        Some(options) if options.ends_with(ANY_ORDER) => options,
        Some(options) => format!("{options}:{ANY_ORDER}"),
        None => ANY_ORDER.into(),
    };
    vec![
        (
            preload::VARIABLE.into(),
            joined([library].into_iter().chain(preload::entries(&preloads).filter(is_other)), ":"),
        ),
        // Loaders call the last layer first.
        ("OPENCL_LAYERS".into(), joined(layers.split(':').filter(is_other).chain([library]), ":")),
        ("ASAN_OPTIONS".into(), sanitizer),
    ]
}

/// A path to the library that can be preloaded: its own, or that of a link with a plainer name.
fn loadable(library: &Path, settings: &Settings) -> Result<String, String> {
    if let Some(path) = preload::entry_for(library) {
        return Ok(path.into());
    }
    let cache =
        cache::folder(settings.cache_dir.as_deref()).ok().filter(|cache| preload::entry_for(cache).is_some());
    let folder = cache.map_or_else(|| paths::temporary_folder(files::TEMPORARY_FOLDER.as_ref()), Ok)?;
    Ok(link(library, &folder)?.display().to_string())
}

/// The file that names the virtual platform to a loader, in a folder that holds no other.
pub fn icd_file(settings: &Settings) -> Result<PathBuf, String> {
    let (library, cache) = (Part::Platform.find()?, cache::folder(settings.cache_dir.as_deref()));
    let folder =
        folder_for(&library, &cache.or_else(|_| paths::temporary_folder(files::TEMPORARY_FOLDER.as_ref()))?)?;
    let (file, line) = (folder.join("clgdb.icd"), [library.as_os_str().as_encoded_bytes(), b"\n"].concat());
    if std::fs::read(&file).ok().as_ref() != Some(&line) {
        // Another run may be reading it.
        let write = || {
            let mut new = tempfile::NamedTempFile::new_in(&folder)?;
            new.write_all(&line)?;
            new.persist(&file).map_err(std::io::Error::from)
        };
        write().map_err(|error| format!("cannot write {}: {}", file.display(), reason(&error)))?;
    }
    Ok(file)
}

/// A private folder inside `folder`, for this copy of a library alone.
fn folder_for(library: &Path, folder: &Path) -> Result<PathBuf, String> {
    let mut hasher = DefaultHasher::new();
    library.hash(&mut hasher);
    paths::private_folder(&folder.join(format!("links/{:016x}", hasher.finish())))
}

fn link(library: &Path, folder: &Path) -> Result<PathBuf, String> {
    let link = folder_for(library, folder)?.join(Part::Library.file_name());
    if link.symlink_metadata().is_ok_and(|facts| !facts.is_symlink()) {
        // Copying the cache can turn the link into a plain file.
        _ = std::fs::remove_file(&link);
    }
    match files::symlink(library, &link) {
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
