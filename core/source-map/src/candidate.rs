//! A file that may hold a program's text, cut into passages.

use std::ops::Range;
use std::path::PathBuf;

use super::literals::{self, Syntax};
use super::squeezed::{Lines, Squeezed};

/// The longest placeholder, such as `%(name)s`.
const MAX_HOLE_BYTES: usize = 64;

pub struct Candidate {
    pub file: PathBuf,
    lines: Lines,
    /// The passages, one after another.
    pub text: Squeezed,
    /// The whole file first, then its literals in order.
    pub passages: Vec<Passage>,
}

pub struct Passage {
    /// The stretches between placeholders, which the program may have filled in. Never empty.
    pub parts: Vec<Range<usize>>,
    pub whole: Range<usize>,
}

impl Candidate {
    pub fn new(file: PathBuf, source: &[u8]) -> Candidate {
        let is_script = file
            .extension()
            .is_some_and(|ending| ["py", "pyx", "jl", "rb"].iter().any(|known| ending == *known));
        let syntax = if is_script || source.starts_with(b"#!") { Syntax::Python } else { Syntax::C };
        let mut text = Squeezed::of(source);
        let whole_file = 0..text.len();
        let ranges = [whole_file].into_iter().chain(literals::extract(source, syntax, &mut text));
        let passages =
            ranges.map(|whole| Passage { parts: parts(&text.bytes, whole.clone()), whole }).collect();
        Candidate { file, lines: Lines::of(source), text, passages }
    }

    /// The line and column of the byte at `index`, and how many bytes from there on are neighbours.
    pub fn place(&self, index: usize) -> ((u32, u32), usize) {
        let (offset, length) = self.text.origin(index);
        (self.lines.place(offset), length)
    }

    pub fn line(&self, index: usize) -> u32 {
        self.place(index).0.0
    }
}

fn parts(text: &[u8], whole: Range<usize>) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut at) = (Vec::new(), whole.start, whole.start);
    while at < whole.end {
        let hole = hole_length(&text[at..whole.end.min(at + MAX_HOLE_BYTES)]);
        if hole > 0 {
            parts.extend((start < at).then_some(start..at));
            start = at + hole;
        }
        at += hole.max(1);
    }
    parts.extend((start < whole.end).then_some(start..whole.end));
    if parts.is_empty() { vec![whole] } else { parts }
}

/// The length of the placeholder of printf, Python, a shell or CMake that `text` starts with, or 0.
/// Taking ordinary code for one does no harm, since it then stands for itself.
fn hole_length(text: &[u8]) -> usize {
    let length_of = |from: usize, also: &[u8]| {
        from + text[from..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || also.contains(byte))
            .count()
    };
    let closed = |length: usize, closing: u8| if text.get(length) == Some(&closing) { length + 1 } else { 0 };
    match text {
        [b'%', b'%', ..] | [b'{', b'{', ..] | [b'}', b'}', ..] => 2,
        [b'%', b'(', ..] => text.len().min(closed(length_of(2, b"_"), b')') + 1),
        [b'%', flags @ ..] => {
            text.len().min(2 + flags.iter().take_while(|byte| b"0123456789.+-lzh".contains(byte)).count())
        }
        [b'$', b'{', ..] => text.iter().position(|byte| *byte == b'}').map_or(0, |end| end + 1),
        [b'$', ..] => length_of(1, b"_"),
        [b'{', ..] => closed(length_of(1, b"_.:![]()*/+-"), b'}'),
        // Some programs drop these lines, and join the files themselves.
        _ if text.starts_with(b"#include\"") => {
            text[9..].iter().position(|byte| *byte == b'"').map_or(0, |end| end + 10)
        }
        [b'@', ..] => closed(length_of(1, b"_"), b'@'),
        _ => 0,
    }
}
