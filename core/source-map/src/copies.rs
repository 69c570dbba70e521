//! Names and writes the copy of a text that no file holds.

use std::path::{Path, PathBuf};

use clgdb_files::cache::{self, CachePart};
use clgdb_files::paths;
use clgdb_model::program::SourceMap;

/// In a copy's name, this stands for any of several kernels.
const SEVERAL: &str = "program";
const LONGEST_NAME: usize = 40;

/// Named after the contents, so that breakpoints in it hold from run to run.
pub fn path(source: &[u8], cache_dir: Option<&Path>) -> PathBuf {
    let folder = cache::folder(cache_dir).unwrap_or_default().join(CachePart::Sources.folder_name());
    let (text, hash) = (String::from_utf8_lossy(source), xxhash_rust::xxh3::xxh3_64(source) >> 16);
    folder.join(format!("{}-{hash:012x}.cl", file_stem(only_kernel(&text).unwrap_or(SEVERAL))))
}

fn file_stem(kernel: &str) -> String {
    kernel.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '_').take(LONGEST_NAME).collect()
}

/// The name of the text's kernel, if it has just one.
fn only_kernel(text: &str) -> Option<&str> {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let name_after = |(at, keyword): (usize, &str)| {
        let (before, mut rest) = (text[..at].trim_end_matches("__"), &text[at + keyword.len()..]);
        (!before.ends_with(is_in_name) && rest.starts_with(char::is_whitespace)).then_some(())?;
        rest = without_attributes(without_attributes(rest)?.strip_prefix("void")?)?;
        let (name, after) = rest.split_at(rest.find(|character| !is_in_name(character))?);
        (!name.is_empty() && after.trim_start().starts_with('(')).then_some(name)
    };
    let mut names = text.match_indices("kernel").filter_map(name_after);
    let first = names.next()?;
    names.all(|name| name == first).then_some(first)
}

fn without_attributes(mut text: &str) -> Option<&str> {
    while let Some(rest) = text.trim_start().strip_prefix("__attribute__") {
        let mut depth = 0;
        let end = rest.find(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            character == ')' && depth == 0
        })?;
        text = &rest[end + 1..];
    }
    Some(text.trim_start())
}

/// The copy in `map` that is named after no kernel, if there is one.
pub fn unnamed_copy(map: &SourceMap) -> Option<&Path> {
    let is_unnamed = |file: &&Path| hash_in(file, SEVERAL).is_some() && cache::is_source_copy(file);
    map.spans.iter().map(|span| span.file.as_path()).find(|file| is_unnamed(file) && file.is_file())
}

fn hash_in<'a>(copy: &'a Path, stem: &str) -> Option<&'a str> {
    copy.file_name()?.to_str()?.strip_prefix(stem)?.strip_prefix('-')
}

/// `map` with its [`unnamed_copy`] named after `kernel`.
pub fn with_copy_named(map: &SourceMap, kernel: &str, cache_size: u64) -> Option<SourceMap> {
    let old = unnamed_copy(map)?;
    let new = old.with_file_name(format!("{}-{}", file_stem(kernel), hash_in(old, SEVERAL)?));
    save(&new, &std::fs::read(old).ok()?, cache_size);
    let mut named = map.clone();
    named.spans.iter_mut().filter(|span| span.file == old).for_each(|span| span.file = new.clone());
    new.is_file().then_some(named)
}

/// Without the copy only excerpts are lost, so a failure is no error.
pub fn save(copy: &Path, source: &[u8], cache_size: u64) {
    let Some(folder) = copy.parent().filter(|folder| folder.is_absolute()) else { return };
    if std::fs::read(copy).is_ok_and(|saved| saved == source) {
        return cache::touch(copy);
    }
    if paths::private_folder(folder).is_err() {
        return;
    }
    CachePart::Sources.make_room(folder, cache_size, source.len() as u64);
    _ = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
        std::io::Write::write_all(&mut file, source)?;
        Ok(file.persist(copy)?)
    });
}

#[cfg(test)]
mod tests {
    use super::only_kernel;

    #[test]
    fn a_text_is_named_after_its_kernel_only_if_it_has_one() {
        let one =
            "// The kernel adds.\n__kernel __attribute__((a(1), b))\nvoid __attribute__ ((c)) add (int x);";
        assert_eq!(only_kernel(one), Some("add"));
        assert_eq!(only_kernel(&format!("{one} kernel void other() {{}}")), None);
        assert_eq!(only_kernel("my_kernel void f() {}"), None);
    }
}
