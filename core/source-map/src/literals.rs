//! Picks the string literals, and the arguments of stringifying macros, out of a host source file.

use std::ops::Range;

use memchr::memmem;

use super::squeezed::Squeezed;

/// The two families of syntax that matter here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// C, C++, Java, C#, Rust, Go, JavaScript.
    C,
    /// Python, Julia, Ruby.
    Python,
}

/// Adds what each literal means to `out`, and gives its range there. Adjacent literals count as one.
pub fn extract(source: &[u8], syntax: Syntax, out: &mut Squeezed) -> Vec<Range<usize>> {
    let mut scanner = Scanner { source, syntax, at: 0, out };
    let (mut passages, mut macros, mut open) = (Vec::<Range<usize>>::new(), Vec::new(), Vec::new());
    let (mut follows_literal, mut last_brace) = (false, 0);
    while let Some(byte) = scanner.next_token() {
        let (start, first_byte) = (scanner.at, scanner.out.len());
        let is_literal = scanner.literal();
        match passages.last_mut() {
            Some(last) if is_literal && follows_literal => last.end = scanner.out.len(),
            _ if is_literal => passages.push(first_byte..scanner.out.len()),
            _ => {
                match byte {
                    b'(' => open.push(start),
                    b'{' => last_brace = start,
                    b')' => macros.extend(
                        open.pop()
                            .filter(|open| last_brace > *open && follows_capitals(&source[..*open]))
                            .map(|open| open + 1..start),
                    ),
                    _ => {}
                }
                scanner.at = scanner.token_end();
            }
        }
        follows_literal = is_literal;
    }
    // Macros close from the inside out, so the last of a nest is the outermost.
    let mut enclosing = source.len();
    for argument in macros.into_iter().rev().filter(|_| syntax == Syntax::C) {
        if argument.end <= enclosing {
            enclosing = argument.start;
            passages.push(scanner.stringified(argument));
        }
    }
    passages.retain(|passage| !passage.is_empty());
    passages
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether `before` ends in what looks like a macro's name.
fn follows_capitals(before: &[u8]) -> bool {
    let name = before.trim_ascii_end().rsplit(|byte| !is_name(*byte)).next().unwrap_or_default();
    name.iter().any(u8::is_ascii_uppercase) || name.starts_with(b"str")
}

struct Scanner<'a> {
    source: &'a [u8],
    syntax: Syntax,
    at: usize,
    out: &'a mut Squeezed,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.source[self.at.min(self.source.len())..]
    }

    fn skip_past(&mut self, end: &[u8]) {
        self.at += memmem::find(self.rest(), end).map_or(self.rest().len(), |found| found + end.len());
    }

    /// Skips white space and comments, and gives the byte that follows.
    fn next_token(&mut self) -> Option<u8> {
        loop {
            match (self.syntax, self.rest()) {
                (Syntax::C, [b'/', b'/', ..]) | (Syntax::Python, [b'#', ..]) => self.skip_past(b"\n"),
                (Syntax::C, [b'/', b'*', ..]) => {
                    self.at += 2;
                    self.skip_past(b"*/");
                }
                (_, [b'\\', b'\r' | b'\n', ..] | [b' ' | b'\t' | b'\r' | b'\n', ..]) => self.at += 1,
                (_, rest) => return rest.first().copied(),
            }
        }
    }

    /// The end of a token that is not a string literal.
    fn token_end(&self) -> usize {
        self.at
            + match self.rest() {
                [b'\'', b'\\', _, b'\'', ..] => 4,
                [b'\'', _, b'\'', ..] => 3,
                rest => rest.iter().take_while(|byte| is_name(**byte)).count().max(1),
            }
    }

    /// Reads the string literal that starts here, if one does.
    fn literal(&mut self) -> bool {
        let rest = self.rest();
        let prefix = &rest[..rest.iter().take(3).take_while(|byte| b"rRbBfFuUL8".contains(byte)).count()];
        let hashes = rest[prefix.len()..].iter().take_while(|byte| prefix == b"r" && **byte == b'#').count();
        let opening = &rest[prefix.len() + hashes..];
        let is_raw = prefix.iter().any(|letter| letter.eq_ignore_ascii_case(&b'r'));
        let (opening_length, closing, is_raw) = match (self.syntax, opening) {
            (Syntax::C, [b'"', after @ ..]) if prefix.ends_with(b"R") => {
                let Some(length) = after.iter().take(17).position(|byte| *byte == b'(') else { return false };
                (length + 2, [b")", &after[..length], b"\""].concat(), true)
            }
            (Syntax::C, [b'"', ..]) if is_raw => (1, [&b"\""[..], &b"#".repeat(hashes)].concat(), true),
            (Syntax::C, [b'`', ..]) => (1, b"`".into(), true),
            (Syntax::C, [b'"', b'"', b'"', b'\r' | b'\n', ..])
            | (Syntax::Python, [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..]) => {
                (3, opening[..3].into(), is_raw)
            }
            (_, [quote @ b'"', ..]) | (Syntax::Python, [quote @ b'\'', ..]) => (1, vec![*quote], is_raw),
            _ => return false,
        };
        self.at += prefix.len() + hashes + opening_length;
        self.body(&closing, is_raw);
        true
    }

    fn body(&mut self, closing: &[u8], is_raw: bool) {
        while let [byte, after @ ..] = self.rest() {
            match byte {
                _ if self.rest().starts_with(closing) => return self.at += closing.len(),
                b'\\' if !is_raw => {
                    let (meaning, length) = escape(after);
                    meaning.bytes().for_each(|byte| self.out.push(byte, self.at));
                    self.at += 1 + length;
                }
                _ => {
                    // Even in a raw string of Python's, a backslash keeps the next byte from closing it.
                    let length = if *byte == b'\\' && self.syntax == Syntax::Python { 2 } else { 1 };
                    self.out.extend(self.source, self.at..self.source.len().min(self.at + length));
                    self.at += length;
                }
            }
        }
    }

    /// The tokens in `range`, as the `#` operator gives them.
    fn stringified(&mut self, range: Range<usize>) -> Range<usize> {
        let first_byte = self.out.len();
        self.at = range.start;
        while let Some(byte) = self.next_token().filter(|_| self.at < range.end) {
            let start = self.at;
            if byte == b'"' {
                let mut scanner = Scanner { out: &mut Squeezed::default(), ..*self };
                scanner.literal();
                self.at = scanner.at;
            } else if self.rest().starts_with(b"\\n") {
                // Outside a literal it stays an escape, which is how such text gets its directives.
                self.at += 2;
                continue;
            } else {
                self.at = self.token_end();
            }
            self.out.extend(self.source, start..self.at.min(range.end));
        }
        first_byte..self.out.len()
    }
}

/// What the escape after a backslash means, white space aside, and how long it is.
fn escape(after: &[u8]) -> (String, usize) {
    let number = |skip: usize, most: usize, radix: u32| {
        let digits = after[skip..].iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix));
        let (value, length) =
            digits.fold((0, skip), |(value, length), digit| (value * radix + digit, length + 1));
        (char::from_u32(value).map(String::from).unwrap_or_default(), length)
    };
    match after.first() {
        Some(b'n' | b't' | b'r' | b'f' | b'v' | b'\r' | b'\n') => (String::new(), 1),
        Some(same @ (b'"' | b'\'' | b'\\' | b'?')) => (char::from(*same).into(), 1),
        Some(b'0'..=b'7') => number(0, 3, 8),
        Some(b'x') => number(1, 2, 16),
        Some(b'u') => number(1, 4, 16),
        _ => ("\\".into(), 0),
    }
}
