//! Limits a settings file that the user has not named. Such a file may be a stranger's, as in a checkout.

use std::path::{Path, PathBuf};

use clgdb_model::settings::{Setting, Settings};
use clgdb_sys::files::real_path;

use crate::output::{expand, named_outputs};

/// Why a file that was found in `folder` may not give `setting` the value that it has in `settings`.
pub(super) fn objection(setting: &Setting, settings: &Settings, folder: &Path) -> Option<&'static str> {
    let stays_inside = match setting.name {
        "clang" if settings.clang.is_some() => return Some("name a program to run"),
        "llvm_spirv" if settings.llvm_spirv.is_some() => return Some("name a program to run"),
        "cache_dir" if settings.cache_dir.is_some() => {
            return Some("choose the cache, whose kernels are run");
        }
        "record_arguments" if settings.record_arguments => return Some("have your arguments stored"),
        "replace" | "build_options" if settings.get(setting.name).is_ok_and(|value| !value.is_empty()) => {
            return Some("change the kernels that are run");
        }
        "capture" | "record" | "dump" => {
            settings.output_folders().all(|(name, output)| name != setting.name || is_inside(output, folder))
        }
        name => (named_outputs(settings).iter().filter(|output| output.setting == name)).all(|output| {
            files_for(output.pattern).is_some_and(|files| files.iter().all(|it| is_inside(it, folder)))
        }),
    };
    (!stays_inside).then_some("write outside its own folder")
}

fn is_inside(file: &Path, folder: &Path) -> bool {
    real_path(file).zip(real_path(folder)).is_some_and(|(file, folder)| file.starts_with(folder))
}

/// The file that `pattern` names in this process, and each existing file that it could name in another
/// process, since any of these may be a link. `None` if the folder itself differs among processes.
fn files_for(pattern: &str) -> Option<Vec<PathBuf>> {
    let varies = |part: &str| part.split("%%").any(|piece| piece.contains("%p") || piece.contains("%r"));
    let ((folder, name), own) = (pattern.rsplit_once('/')?, expand(pattern));
    if !varies(pattern) {
        return Some(vec![own]);
    }
    let without_digits =
        |name: &std::ffi::OsStr| name.to_string_lossy().replace(|it: char| it.is_ascii_digit(), "");
    let wanted = without_digits(expand(name).as_os_str());
    let entries = own.parent().filter(|_| !varies(folder))?.read_dir().into_iter().flatten().flatten();
    let alike = entries.filter(|entry| without_digits(&entry.file_name()) == wanted);
    Some(alike.map(|entry| entry.path()).chain([own]).collect())
}
