//! Carries the edits of a file over to the program's text that came from it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clgdb_model::program::SourceMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

type Lines<'a> = [&'a [u8]];
/// Some bytes of the text, and what takes their place.
type Change = (Range<usize>, Vec<u8>);
/// What a line of a file puts into the program.
type Reading = fn(&[u8]) -> Vec<u8>;

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// `text` as it would be if it had been made from the files as they are now. `old_files` are what it was made from.
pub fn with_edits(
    text: &[u8],
    map: &SourceMap,
    old_files: &BTreeMap<PathBuf, Vec<u8>>,
) -> Result<Vec<u8>, String> {
    let mut changes = Vec::new();
    for (file, old) in old_files.iter().filter(|(file, _)| map.spans.iter().any(|span| span.file == **file)) {
        // Nobody has edited a file that is gone.
        let Ok(new) = std::fs::read(file) else { continue };
        if new == *old {
            continue;
        }
        if text.trim_ascii() == old.trim_ascii() {
            return Ok(new);
        }
        let failed = |line: usize| {
            format!(
                "cannot tell how the change at {}:{} reaches the kernel's source",
                file.display(),
                line + 1
            )
        };
        changes
            .extend(changes_of(text, &starts(text, map, file), &lines(old), &lines(&new)).map_err(failed)?);
    }
    changes.sort_by_key(|(bytes, _)| bytes.start);
    let (mut edited, mut done) = (Vec::new(), 0);
    for (bytes, new) in changes {
        edited.extend(text.get(done..bytes.start).ok_or("two changes overlap in the kernel's source")?);
        edited.extend(new);
        done = bytes.end;
    }
    Ok([&edited, &text[done..]].concat())
}

/// Where a line, counted from 1, is after an edit. One that was removed gives way to the next.
pub fn moved_line(old: &[u8], new: &[u8], line: u32) -> u32 {
    let (changes, index) =
        (capture_diff_slices(Algorithm::Myers, &lines(old), &lines(new)), line.saturating_sub(1) as usize);
    let change = changes.iter().find(|it| it.old_range().contains(&index));
    change.map_or(line, |it| {
        (it.new_range().start + (index - it.old_range().start).min(it.new_range().len().saturating_sub(1)))
            as u32
            + 1
    })
}

/// The map of an edited text, which lies in the files of the old one.
pub fn locate_again(text: &[u8], old: &SourceMap) -> SourceMap {
    let mut files: Vec<_> = old.spans.iter().map(|span| span.file.clone()).collect();
    files.dedup();
    match &files[..] {
        [only] if std::fs::read(only).is_ok_and(|whole| whole == text) => SourceMap::whole_file(only),
        _ => crate::locate(&[text], &crate::Hints { files, cache_size: u64::MAX, ..crate::Hints::default() }),
    }
}

/// For each line of the file, from 0, the places in the text at which it begins.
fn starts(text: &[u8], map: &SourceMap, file: &Path) -> BTreeMap<usize, Vec<usize>> {
    let offsets: Vec<_> =
        lines(text).iter().scan(0, |next, line| Some(std::mem::replace(next, *next + line.len()))).collect();
    let offset = |line: u32, column: u32| {
        Some(offsets.get(line.checked_sub(1)? as usize)? + column.saturating_sub(1) as usize)
    };
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (index, span) in map.spans.iter().enumerate().filter(|(_, span)| span.file == file) {
        let end = map
            .spans
            .get(index + 1)
            .and_then(|next| offset(next.text_line, next.text_column))
            .unwrap_or(text.len());
        let own = (0..)
            .map_while(|step| offset(span.text_line + step, if step == 0 { span.text_column } else { 1 }));
        let continues = index > 0
            && map.spans[index - 1].file == file
            && span.text_column > 1
            && map
                .locate(span.text_line, Some(span.text_column - 1))
                .is_some_and(|before| before.line == span.file_line);
        for (start, line) in
            own.take_while(|start| *start < end).zip(span.file_line as usize - 1..).skip(continues.into())
        {
            found.entry(line).or_default().push(start);
        }
    }
    found
}

/// An error has the line that could not be followed.
fn changes_of(
    text: &[u8],
    starts: &BTreeMap<usize, Vec<usize>>,
    old: &Lines,
    new: &Lines,
) -> Result<Vec<Change>, usize> {
    let mut changes = Vec::new();
    for (tag, removed, added) in
        capture_diff_slices(Algorithm::Myers, old, new).iter().map(|it| it.as_tag_tuple())
    {
        let is_blank = |line: &usize| old[*line].trim_ascii().is_empty();
        // An insertion goes by the line before it, or else by the one after.
        let before =
            (0..removed.start).rev().find(|line| !is_blank(line)).filter(|it| starts.contains_key(it));
        let after =
            (removed.end..old.len()).find(|line| !is_blank(line)).filter(|it| starts.contains_key(it));
        let first = removed.clone().find(|line| starts.contains_key(line) && !is_blank(line));
        let (anchor, matched) = match (tag, first, before, after) {
            (DiffTag::Equal, ..) | (_, None, None, None) => continue,
            (_, Some(first), ..) => (first, first..removed.end),
            // The host's own lines around a kernel's string have changed.
            _ if !removed.clone().all(|line| is_blank(&line)) => continue,
            (_, _, Some(line), _) | (_, _, _, Some(line)) => (line, line..line + 1),
        };
        for start in &starts[&anchor] {
            let try_reading = |read: Reading| {
                let joined = |lines: &Lines| lines.iter().flat_map(|line| read(line)).collect::<Vec<_>>();
                let end = start + matching_length(&text[*start..], &joined(&old[matched.clone()]))?;
                let bytes = if first.is_some() {
                    *start..end
                } else if before.is_some() {
                    end..end
                } else {
                    *start..*start
                };
                let is_mid_line = bytes.start > 0 && text[bytes.start - 1] != b'\n' && first.is_none();
                Some((
                    bytes,
                    [if is_mid_line { b"\n".to_vec() } else { Vec::new() }, joined(&new[added.clone()])]
                        .concat(),
                ))
            };
            changes.push(
                [<[u8]>::to_vec as Reading, unquoted]
                    .into_iter()
                    .find_map(try_reading)
                    .ok_or(removed.start)?,
            );
        }
    }
    Ok(changes)
}

/// How many bytes at the start of `text` are `wanted`, white space aside, with the rest of their line if that is blank.
fn matching_length(text: &[u8], wanted: &[u8]) -> Option<usize> {
    let mut solid = text.iter().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace());
    let mut end = None;
    for byte in wanted.iter().filter(|byte| !byte.is_ascii_whitespace()) {
        end = Some(solid.next().filter(|(_, own)| *own == byte)?.0 + 1);
    }
    let mut end = end?;
    for _ in wanted[wanted.trim_ascii_end().len()..].iter().filter(|byte| **byte == b'\n') {
        let rest = lines(&text[end..text.len().min(end + 256)]).first().copied().unwrap_or_default();
        end += if rest.trim_ascii().is_empty() { rest.len() } else { 0 };
    }
    Some(end)
}

/// What the string literals on a line hold.
fn unquoted(line: &[u8]) -> Vec<u8> {
    let (mut bytes, mut held, mut is_inside) = (line.iter().copied().peekable(), Vec::new(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_inside = !is_inside,
            b'/' if !is_inside && bytes.peek() == Some(&b'/') => break,
            b'\\' if is_inside => held.extend(bytes.next().map(|escaped| match escaped {
                b'n' => b'\n',
                b't' => b'\t',
                b'r' => b'\r',
                other => other,
            })),
            _ => held.extend(is_inside.then_some(byte)),
        }
    }
    held
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Hints;

    fn edited(name: &str, text: &str, old: &str, new: &str) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().canonicalize().unwrap().join(name);
        std::fs::write(&file, old).unwrap();
        let hints = Hints {
            files: vec![file.clone()],
            cache_dir: Some(folder.path().into()),
            cache_size: 1 << 20,
            ..Hints::default()
        };
        let map = crate::locate(&[text.as_bytes()], &hints);
        std::fs::write(&file, new).unwrap();
        with_edits(text.as_bytes(), &map, &[(file, old.into())].into())
            .map(|it| String::from_utf8(it).unwrap())
    }

    const OLD: &str = "kernel void work(global int *out)\n{\n    int i = get_global_id(0);\n    out[i] = i;\n    out[i] += 2;\n}\n";
    const NEW: &str = "kernel void work(global int *out)\n{\n    int j = 1;\n    int i = get_global_id(0);\n    out[i] = j;\n}\n";

    #[test]
    fn edits_of_a_file_keep_what_the_program_has_put_around_it() {
        let around = |text: &str| format!("#define N 4\n{text}// end\n");
        assert_eq!(edited("a.cl", &around(OLD), OLD, NEW), Ok(around(NEW)));
        assert_eq!(edited("a.cl", OLD, OLD, NEW), Ok(NEW.into()));
    }

    #[test]
    fn edits_of_a_string_reach_the_kernel_and_those_of_the_host_do_not() {
        let in_c = |text: &str, host: &str| {
            let literals: String = text.lines().map(|line| format!("    \"{line}\\n\"\r\n")).collect();
            format!("int {host};\r\nconst char *source =\r\n{literals};\r\n")
        };
        assert_eq!(edited("a.c", OLD, &in_c(OLD, "a"), &in_c(NEW, "b")), Ok(NEW.into()));
        let in_python =
            |text: &str, host: &str| format!("{host} = 1\nsource = \"\"\"\n{text}\"\"\"\nprint({host})\n");
        assert_eq!(edited("a.py", OLD, &in_python(OLD, "a"), &in_python(NEW, "b")), Ok(NEW.into()));
    }

    #[test]
    fn a_line_that_the_program_fills_in_is_refused() {
        let template = |value: &str| format!("source = \"\"\"\n{}\"\"\"\n", OLD.replace("+= 2", value));
        assert!(edited("a.py", OLD, &template("+= %d"), &template("-= %d")).unwrap_err().contains("a.py:6"));
    }
}
