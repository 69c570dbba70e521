//! The words that may come next on a command line.

use std::path::Path;

use clgdb_model::object::ObjectKind;

use super::{COMMANDS, find};
use crate::arguments::parse_path;
use crate::{Context, Result};

/// Among a command's words, this stands for the names of files.
pub(crate) const ANY_FILE: &str = "FILE";
/// Of objects, and of files.
const MOST: usize = 1000;

impl Context<'_> {
    /// The words that could stand for the last, unfinished one of `line`.
    pub fn complete(&self, line: &str) -> Vec<String> {
        let mut words: Vec<&str> = line.split_whitespace().collect();
        let start = if line.ends_with(char::is_whitespace) { "" } else { words.pop().unwrap_or("") };
        let mut candidates = match words.split_first() {
            None => command_names(self, &[]),
            Some(_) if start.starts_with("--") => vec!["--json".into()],
            Some((name, typed)) => find(name).map_or(Vec::new(), |command| (command.complete)(self, typed)),
        };
        if candidates.extract_if(.., |candidate| candidate == ANY_FILE).count() > 0 {
            candidates.extend(file_names(start));
        }
        candidates.retain(|candidate| candidate.starts_with(start));
        candidates.sort();
        candidates.dedup();
        candidates
    }
}

pub(crate) fn command_names(_: &Context, typed: &[&str]) -> Vec<String> {
    COMMANDS.iter().filter(|_| typed.is_empty()).map(|command| command.name.into()).collect()
}

pub(crate) fn complete_nothing(_: &Context, _: &[&str]) -> Vec<String> {
    Vec::new()
}

pub(crate) fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

pub(crate) fn variable_names(context: &Context) -> Vec<String> {
    context.debugger.variable_names().unwrap_or_default()
}

/// What may name a live object that `wanted` accepts: its own name, `KERNEL.ARG`, or a variable.
pub(crate) fn object_names(context: &Context, wanted: fn(ObjectKind) -> bool) -> Vec<String> {
    let Ok(process) = context.process() else { return Vec::new() };
    let objects = process.all().into_iter().flatten();
    let live = objects.filter(|object| wanted(object.id.kind) && !object.is_released());
    let mut names: Vec<_> = live.take(MOST).map(|object| object.id.to_string()).collect();
    let kernels = process.of_kind(ObjectKind::Kernel).into_iter().flatten().filter(|it| !it.is_released());
    let parameters = kernels.take(MOST).map(|kernel| -> Result<Vec<String>> {
        let (name, signature) = (kernel.kernel_name()?, kernel.signature()?);
        let parameters = signature.into_iter().flat_map(|signature| signature.parameters);
        let arguments =
            parameters.filter(|_| wanted(ObjectKind::Buffer)).map(|it| format!("{name}.{}", it.name));
        Ok(arguments.chain(wanted(ObjectKind::Kernel).then(|| name.clone())).collect())
    });
    names.extend(parameters.flatten().flatten());
    names.extend(variable_names(context));
    names
}

/// A folder comes twice, since a debugger would end the word after a single match.
fn file_names(start: &str) -> Vec<String> {
    let (folder, name) = start.split_at(start.rfind('/').map_or(0, |slash| slash + 1));
    let entries = Path::new(".").join(parse_path(folder)).read_dir().into_iter().flatten().flatten();
    let spellings = |entry: std::fs::DirEntry| {
        let found = entry.file_name().into_string().ok().filter(|it| it.starts_with(name))?;
        let is_hidden = name.is_empty() && found.starts_with('.');
        let endings: &[&str] = if entry.path().is_dir() { &["/", "/."] } else { &[""] };
        (!is_hidden)
            .then(|| endings.iter().map(|ending| format!("{folder}{found}{ending}")).collect::<Vec<_>>())
    };
    entries.filter_map(spellings).take(MOST).flatten().collect()
}
