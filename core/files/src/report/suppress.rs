//! The findings that the user has chosen to ignore.

use std::path::{Path, PathBuf};

use clgdb_model::finding::{Finding, Kind, user_frame};
use glob::Pattern;
use serde::Deserialize;
use strum::IntoEnumIterator;
use toml::Spanned;

use crate::text_file;

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppressionFile {
    version: Option<u32>,
    #[serde(default)]
    suppress: Vec<Spanned<Rule>>,
}

/// Every pattern that is given must match.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    kind: Option<Glob>,
    kernel: Option<Glob>,
    file: Option<Glob>,
    function: Option<Glob>,
    /// Only for people who read the file.
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Glob(Pattern);

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> Result<Glob, String> {
        Pattern::new(text.trim())
            .map(Glob)
            .map_err(|error| format!("`{text}` is not a pattern: {}", error.msg))
    }
}

impl Glob {
    fn matches_kind(&self, kind: Kind) -> bool {
        self.0.matches_with(kind.into(), glob::MatchOptions { case_sensitive: false, ..Default::default() })
    }

    /// A pattern may leave out leading folders.
    fn matches_file(&self, file: &str) -> bool {
        self.0.matches(file) || file.match_indices('/').any(|(slash, _)| self.0.matches(&file[slash + 1..]))
    }

    /// A pattern may leave out a C++ function's parameters.
    fn matches_function(&self, name: &str) -> bool {
        self.0.matches(name) || name.split_once('(').is_some_and(|(name, _)| self.0.matches(name))
    }
}

impl Rule {
    fn check(&self) -> Result<(), String> {
        match self {
            Rule { kind: None, kernel: None, file: None, function: None, .. } => {
                Err("[[suppress]] needs at least one of kind, kernel, file and function".into())
            }
            Rule { kind: Some(glob), .. } if !Kind::iter().any(|kind| glob.matches_kind(kind)) => {
                let hint = clgdb_model::text::did_you_mean(glob.0.as_str(), Kind::iter().map(<&str>::from));
                Err(format!("`{}` matches no kind of finding{hint}", glob.0))
            }
            _ => Ok(()),
        }
    }

    fn matches(&self, finding: &Finding) -> bool {
        let module = || Some(user_frame(&finding.stack)?.module.as_ref()?.rsplit_once('+')?.0.into());
        let file = finding.location.as_ref().map(|place| place.file.to_string_lossy()).or_else(module);
        let mut functions = finding.stack.iter().flat_map(|frame| &frame.function).chain(&finding.call);
        let kernel = finding.kernel.as_ref();
        self.kind.as_ref().is_none_or(|glob| glob.matches_kind(finding.kind))
            && self
                .kernel
                .as_ref()
                .is_none_or(|glob| kernel.is_some_and(|kernel| glob.0.matches(&kernel.name)))
            && self.file.as_ref().is_none_or(|glob| file.is_some_and(|file| glob.matches_file(&file)))
            && self.function.as_ref().is_none_or(|glob| functions.any(|name| glob.matches_function(name)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Suppressions(Vec<Rule>);

impl Suppressions {
    /// The rules of all these files. The error is one line, with the file and line at fault.
    pub fn load(files: &[PathBuf]) -> Result<Suppressions, String> {
        let rules = files.iter().map(|file| read(file)).collect::<Result<Vec<_>, _>>()?;
        Ok(Suppressions(rules.concat()))
    }

    pub fn matches(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| rule.matches(finding))
    }
}

fn read(file: &Path) -> Result<Vec<Rule>, String> {
    let (text, contents) = text_file::read_toml::<SuppressionFile>(file)?;
    if let Some(version) = contents.version.filter(|version| *version != VERSION) {
        return Err(format!("{}: this clgdb reads version {VERSION}, not {version}", file.display()));
    }
    let checked = |rule: Spanned<Rule>| match rule.get_ref().check() {
        Ok(()) => Ok(rule.into_inner()),
        Err(error) => {
            Err(format!("{}:{}: {error}", file.display(), text_file::line_at(&text, rule.span().start)))
        }
    };
    contents.suppress.into_iter().map(checked).collect()
}
