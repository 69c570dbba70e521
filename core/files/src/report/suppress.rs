//! The findings that the user has chosen to ignore.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use clgdb_model::finding::{Finding, Frame, Kind, Location, user_frame};
use glob::Pattern;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;
use toml::Spanned;

use super::source;
use crate::{cache, text_file};

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppressionFile {
    version: Option<u32>,
    #[serde(default)]
    suppress: Vec<Spanned<Rule>>,
}

/// Everything that is given must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub kind: Option<Glob>,
    pub kernel: Option<Glob>,
    pub file: Option<Glob>,
    pub function: Option<Glob>,
    /// The OpenCL function alone.
    pub call: Option<Glob>,
    pub code: Option<i32>,
    pub message: Option<Glob>,
    pub variable: Option<Glob>,
    /// The text of the finding's line, white space aside. It is no pattern, since code is full of `*` and `[`.
    pub source: Option<String>,
    pub line: Option<NonZero<u32>>,
    /// How many sites the rule accepts, so that a copy of a faulty line is news.
    pub limit: Option<NonZero<usize>>,
    /// Only for people who read the file.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Glob(Pattern);

impl From<Glob> for String {
    fn from(glob: Glob) -> String {
        glob.0.as_str().into()
    }
}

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
            Rule { kernel: None, file: None, kind: None, line: Some(_), .. } => {
                Err("`line` needs a file, a kernel or a kind beside it".into())
            }
            _ if *self == (Rule { limit: self.limit, reason: self.reason.clone(), ..Rule::default() }) => {
                Err("[[suppress]] needs something to match, such as kind, kernel, file or function".into())
            }
            Rule { kind: Some(glob), .. } if !Kind::iter().any(|kind| glob.matches_kind(kind)) => {
                let hint = clgdb_model::text::did_you_mean(glob.0.as_str(), Kind::iter().map(<&str>::from));
                Err(format!("`{}` matches no kind of finding{hint}", glob.0))
            }
            _ => Ok(()),
        }
    }

    /// The limit aside.
    pub(super) fn matches(&self, finding: &Finding) -> bool {
        let file = file_of(finding).map(Path::to_string_lossy);
        let mut functions = finding.stack.iter().flat_map(|frame| &frame.function).chain(&finding.call);
        let kernel = finding.kernel.as_ref();
        self.kind.as_ref().is_none_or(|glob| glob.matches_kind(finding.kind))
            && self
                .kernel
                .as_ref()
                .is_none_or(|glob| kernel.is_some_and(|kernel| glob.0.matches(&kernel.name)))
            && self.file.as_ref().is_none_or(|glob| file.is_some_and(|file| glob.matches_file(&file)))
            && self.function.as_ref().is_none_or(|glob| functions.any(|name| glob.matches_function(name)))
            && self.call.as_ref().is_none_or(|glob| finding.call.iter().any(|call| glob.0.matches(call)))
            && self.code.is_none_or(|code| finding.code == Some(code))
            && self.message.as_ref().is_none_or(|glob| glob.0.matches(&finding.message))
            && self.variable.as_ref().is_none_or(|glob| finding.variable.iter().any(|it| glob.0.matches(it)))
            && self.line.is_none_or(|line| finding.location.iter().any(|place| place.line == line.get()))
            && self
                .source
                .as_ref()
                .is_none_or(|text| source::of(finding).is_some_and(|own| is_same_code(text, &own)))
    }
}

fn is_same_code(one: &str, other: &str) -> bool {
    let is_code = |letter: &char| !letter.is_whitespace() && *letter != '\u{feff}';
    one.chars().filter(is_code).eq(other.chars().filter(is_code))
}

/// What a rule's `limit` counts.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Site {
    /// With the lines of the calls inside the kernel, the variable and the host's call, where those tell findings apart.
    Line(Location, Vec<Option<u32>>, Option<String>, Option<Frame>),
    /// A binary and an offset in it, if even that is known.
    Address(Option<String>),
}

impl Site {
    pub(super) fn of(finding: &Finding) -> Site {
        let (callers, variable) = finding.access_path().unwrap_or_default();
        let callers = callers.iter().map(|frame| frame.line).collect();
        let call = finding.blamed_call().cloned();
        match finding.location.clone() {
            // Each instance of a generated program has a copy of its own.
            Some(place) if cache::is_source_copy(&place.file) => {
                Site::Line(Location { file: PathBuf::new(), ..place }, callers, variable, call)
            }
            Some(place) => Site::Line(place, callers, variable, call),
            None => Site::Address(user_frame(&finding.stack).and_then(|frame| frame.module.clone())),
        }
    }
}

/// The file that a rule's `file` is compared with.
pub(super) fn file_of(finding: &Finding) -> Option<&Path> {
    let binary = || user_frame(&finding.stack)?.binary().map(Path::new);
    finding.location.as_ref().map(|place| place.file.as_path()).or_else(binary)
}

/// Rules, each with the sites that have used up its limit so far.
#[derive(Clone, Debug, Default)]
pub struct Suppressions(Arc<[(Rule, Mutex<HashSet<Site>>)]>);

impl Suppressions {
    /// The rules of all these files. The error is one line, with the file and line at fault.
    pub fn load(files: &[PathBuf]) -> Result<Suppressions, String> {
        let rules = files.iter().map(|file| read(file)).collect::<Result<Vec<_>, _>>()?;
        Ok(Suppressions(rules.into_iter().flatten().map(|rule| (rule, Mutex::default())).collect()))
    }

    /// A finding at a new site counts toward the limit of the rule that accepts it.
    pub fn matches(&self, finding: &Finding) -> bool {
        self.0.iter().filter(|(rule, _)| rule.matches(finding)).any(|(rule, sites)| {
            rule.limit.is_none_or(|limit| {
                let (mut sites, site) =
                    (sites.lock().unwrap_or_else(PoisonError::into_inner), Site::of(finding));
                sites.contains(&site) || (sites.len() < limit.get() && sites.insert(site))
            })
        })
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
