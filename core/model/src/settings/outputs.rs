//! The files that settings have clgdb write, and the checks that these are not needed for something else.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{OutputFile, Settings};
use crate::report::{Content, expand};

/// One setting that names a file to write.
pub struct NamedOutput<'a> {
    pub setting: &'static str,
    pub content: Content,
    /// As in [`OutputFile::Pattern`].
    pub pattern: &'a str,
}

impl Settings {
    /// The outputs that go to files, and not to a standard stream.
    pub fn outputs(&self) -> Vec<NamedOutput<'_>> {
        let all = [
            ("report", Content::Report, self.report.as_ref()),
            ("log_file", Content::Log, self.log_file.as_ref()),
            ("trace", Content::Trace, self.trace.file()),
            ("profile", Content::Profile, self.profile.file()),
        ];
        let named = all.into_iter().filter_map(|(setting, content, file)| match file? {
            OutputFile::Pattern(pattern) => Some(NamedOutput { setting, content, pattern }),
            _ => None,
        });
        named.collect()
    }

    /// One line for each output that is also a file of the program's, an input of clgdb's or another output.
    /// The program starts in `folder`.
    pub fn clashes(
        &self,
        program: Option<&Path>,
        arguments: &[impl AsRef<OsStr>],
        folder: &Path,
    ) -> Vec<String> {
        if self.outputs().is_empty() {
            return Vec::new();
        }
        let arguments = arguments.iter().flat_map(|argument| files_named_by(argument.as_ref()));
        let own = self.suppress.iter().chain(&self.config).chain(&self.clang);
        let inputs = (program.into_iter().map(|file| (file, "the program")))
            .chain(arguments.map(|file| (file, "named by one of the program's arguments")))
            .chain([(Path::new("/dev/stdin"), "the standard input")])
            .chain(own.map(|file| (file.as_path(), "one of clgdb's inputs")))
            .chain(self.capture.iter().map(|folder| (folder.as_path(), "the folder for captures")));
        let mut taken: Vec<(Identity, String)> = inputs
            .filter_map(|(file, role)| Some((Identity::of(&folder.join(file))?, role.into())))
            .collect();
        let mut clashes = Vec::new();
        for NamedOutput { setting, content, pattern } in self.outputs() {
            let file = expand(pattern);
            let Some(identity) = Identity::of(&file) else { continue };
            if let Some((_, role)) = taken.iter().find(|(other, _)| *other == identity) {
                clashes.push(format!("{setting}: {} is {role}; choose another name", file.display()));
            }
            taken.push((identity, format!("also the {content}")));
        }
        clashes
    }
}

/// The argument itself, and the end of one such as `--input=FILE` or `@FILE`.
fn files_named_by(argument: &OsStr) -> impl Iterator<Item = &Path> {
    let bytes = argument.as_bytes();
    let ends = [Some(bytes), bytes.splitn(2, |byte| *byte == b'=').nth(1), bytes.strip_prefix(b"@")];
    ends.into_iter().flatten().map(|name| Path::new(OsStr::from_bytes(name)))
}

/// The same for all names of one file.
#[derive(PartialEq)]
enum Identity {
    Inode(u64, u64),
    YetToBeMade(PathBuf),
}

impl Identity {
    /// `None` for what can be shared, such as a terminal or `/dev/null`.
    fn of(file: &Path) -> Option<Identity> {
        match file.metadata() {
            Ok(facts) => facts.is_file().then(|| Identity::Inode(facts.dev(), facts.ino())),
            Err(_) => real_path(file).map(Identity::YetToBeMade),
        }
    }
}

/// Where a write to this absolute path would land, through any links. The file need not exist.
pub(super) fn real_path(file: &Path) -> Option<PathBuf> {
    fn follow(file: &Path, links_left: u32) -> Option<PathBuf> {
        file.canonicalize().ok().or_else(|| match file.read_link() {
            Ok(target) => follow(&file.parent()?.join(target), links_left.checked_sub(1)?),
            Err(_) => Some(follow(file.parent()?, links_left)?.join(file.file_name()?)),
        })
    }
    /// Linux's own limit.
    const MOST_LINKS: u32 = 40;
    (file.as_os_str().len() < libc::PATH_MAX as usize).then(|| follow(file, MOST_LINKS))?
}
