//! The words that several commands offer as completions.

use std::path::Path;

use clgdb_model::object::ObjectKind;

use crate::arguments::parse_path;
use crate::{Context, Result};

/// Among a command's words, this stands for the names of files.
pub const ANY_FILE: &str = "FILE";
/// The most objects, and the most files, that are offered.
const MOST: usize = 1000;

pub fn complete_nothing(_: &Context, _: &[&str]) -> Vec<String> {
    Vec::new()
}

pub fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

pub fn variable_names(context: &Context) -> Vec<String> {
    context.debugger.variable_names().unwrap_or_default()
}

/// What may name a live object that `wanted` accepts: its own name, `KERNEL.ARG`, or a variable.
pub fn object_names(context: &Context, wanted: fn(ObjectKind) -> bool) -> Vec<String> {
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
pub fn file_names(start: &str) -> Vec<String> {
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
