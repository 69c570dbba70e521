//! Checks that no output would overwrite a file that is needed for something else.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clgdb_model::settings::Settings;
use clgdb_sys::files::{self, FileId};
use clgdb_sys::os_str;

use super::names::{NamedOutput, expand, named_outputs};

/// One line for each output that is also a file of the program's, an input of clgdb's or another output.
/// The program starts in `folder`.
pub fn clashes(
    settings: &Settings,
    program: Option<&Path>,
    arguments: &[impl AsRef<OsStr>],
    folder: &Path,
) -> Vec<String> {
    if named_outputs(settings).is_empty() {
        return Vec::new();
    }
    let arguments: Vec<_> = arguments.iter().flat_map(|argument| files_named_by(argument.as_ref())).collect();
    let own =
        settings.suppress.iter().chain(&settings.config).chain(&settings.clang).chain(&settings.llvm_spirv);
    let inputs = (program.into_iter().map(|file| (file, "the program")))
        .chain(arguments.iter().map(|file| (file.as_path(), "named by one of the program's arguments")))
        .chain([(Path::new(files::STANDARD_INPUT), "the standard input")])
        .chain(own.map(|file| (file.as_path(), "one of clgdb's inputs")))
        .chain(
            settings
                .output_folders()
                .map(|(_, folder)| (folder.as_path(), "the folder for captures, recordings or dumps")),
        );
    let mut taken: Vec<(Identity, String)> =
        inputs.filter_map(|(file, role)| Some((Identity::of(&folder.join(file))?, role.into()))).collect();
    let mut clashes = Vec::new();
    for NamedOutput { setting, content, pattern } in named_outputs(settings) {
        let file = expand(pattern);
        let Some(identity) = Identity::of(&file) else { continue };
        if let Some((_, role)) = taken.iter().find(|(other, _)| *other == identity) {
            clashes.push(format!("{setting}: {} is {role}; choose another name", file.display()));
        }
        taken.push((identity, format!("also the {content}")));
    }
    clashes
}

/// The argument itself, and the end of one such as `--input=FILE` or `@FILE`.
fn files_named_by(argument: &OsStr) -> impl Iterator<Item = PathBuf> {
    let bytes = argument.as_encoded_bytes();
    let ends = [Some(bytes), bytes.splitn(2, |byte| *byte == b'=').nth(1), bytes.strip_prefix(b"@")];
    ends.into_iter().flatten().map(os_str::path)
}

/// The same for all names of one file.
#[derive(PartialEq)]
enum Identity {
    Existing(FileId),
    YetToBeMade(PathBuf),
}

impl Identity {
    /// `None` for what can be shared, such as a terminal or the null device.
    fn of(file: &Path) -> Option<Identity> {
        match file.metadata() {
            Ok(facts) => facts.is_file().then(|| Identity::Existing(FileId::of(&facts))),
            Err(_) => files::real_path(file).map(Identity::YetToBeMade),
        }
    }
}
