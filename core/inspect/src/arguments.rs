//! The words of a command line. Brackets and double quotes keep spaces inside a word.

use std::ops::Range;
use std::path::PathBuf;

pub use clgdb_model::number::parse_count;
use clgdb_protocol::request::IndexRange;

use crate::Result;
use crate::formats::Format;

const JSON_FLAG: &str = "--json";

pub struct Arguments<'a> {
    line: &'a str,
    words: Vec<Range<usize>>,
    next: usize,
    /// What an error about a missing or extra word shows.
    pub usage: &'static str,
    pub wants_json: bool,
}

impl<'a> Arguments<'a> {
    pub fn new(line: &'a str) -> Arguments<'a> {
        let mut words = split(line);
        let count = words.len();
        words.retain(|word| &line[word.clone()] != JSON_FLAG);
        Arguments { line, wants_json: words.len() < count, words, next: 0, usage: "" }
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.words.get(self.next).map(|word| &self.line[word.clone()])
    }

    /// The next word, which the usage calls `what`.
    pub fn required(&mut self, what: &str) -> Result<&'a str> {
        self.next().ok_or_else(|| self.missing(what))
    }

    /// Takes the next word if it is `keyword`.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        let found = self.peek().is_some_and(|word| word.eq_ignore_ascii_case(keyword));
        self.next += usize::from(found);
        found
    }

    /// Takes `flag` from the start or the end of the words that are left.
    pub fn flag(&mut self, flag: &str) -> bool {
        let (line, has_more) = (self.line, self.next < self.words.len());
        self.keyword(flag) || self.words.pop_if(|last| has_more && &line[last.clone()] == flag).is_some()
    }

    /// Takes the next word if it is a range. `number` gives the value of each end.
    pub fn range(&mut self, number: impl Fn(&str) -> Result<u64>) -> Result<Option<IndexRange>> {
        // A file's name may have two dots too.
        let is_range = |word: &&str| !word.contains(['/', '"']) && Format::of(word.as_ref()).is_none();
        let range = self.peek().filter(is_range).map_or(Ok(None), |word| parse_range(word, number))?;
        self.next += usize::from(range.is_some());
        Ok(range)
    }

    /// All that is left, as it was typed.
    pub fn rest(&mut self, what: &str) -> Result<&'a str> {
        let (Some(first), Some(last)) = (self.words.get(self.next), self.words.last()) else {
            return Err(self.missing(what));
        };
        self.next = self.words.len();
        Ok(&self.line[first.start..last.end])
    }

    pub fn finish(&self) -> Result<()> {
        match self.peek() {
            Some(word) => fail!("unexpected '{word}'. Usage: {}", self.usage),
            None => Ok(()),
        }
    }

    fn missing(&self, what: &str) -> crate::Error {
        error!("{what} is missing. Usage: {}", self.usage)
    }
}

impl<'a> Iterator for Arguments<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        self.peek().inspect(|_| self.next += 1)
    }
}

fn split(line: &str) -> Vec<Range<usize>> {
    let (mut words, mut start, mut depth, mut quoted) = (Vec::new(), None, 0_u32, false);
    for (at, character) in line.char_indices() {
        match character {
            '"' => quoted = !quoted,
            '(' | '[' | '{' if !quoted => depth += 1,
            ')' | ']' | '}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if character.is_whitespace() && depth == 0 && !quoted {
            words.extend(start.take().map(|start| start..at));
        } else {
            start.get_or_insert(at);
        }
    }
    words.extend(start.map(|start| start..line.len()));
    words
}

/// The text without the quotes around it, if it has any.
pub fn unquoted(text: &str) -> &str {
    ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

/// A file's name, perhaps in quotes or starting at `~`.
pub fn parse_path(text: &str) -> PathBuf {
    let text = unquoted(text);
    text.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or(text.into())
}

/// `FROM..TO`, of which either end may be left out.
fn parse_range(word: &str, number: impl Fn(&str) -> Result<u64>) -> Result<Option<IndexRange>> {
    let Some((from, to)) = word.split_once("..") else { return Ok(None) };
    let end = |text: &str| (!text.is_empty()).then(|| number(text)).transpose();
    let range = IndexRange { from: end(from)?.unwrap_or(0), to: end(to)? };
    if range.to.is_some_and(|to| to < range.from) {
        fail!("the range {word} ends before it starts");
    }
    Ok(Some(range))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_quotes_keep_a_word_whole() {
        let words: Vec<_> = Arguments::new(r#" read (a + 1) b[i + 2]  "x --json" --json é "#).collect();
        assert_eq!(words, ["read", "(a + 1)", "b[i + 2]", r#""x --json""#, "é"]);
    }

    #[test]
    fn the_rest_keeps_its_spaces_and_leaves_out_the_flag() {
        let mut arguments = Arguments::new("out my  file's.npy --json");
        arguments.next();
        assert_eq!((arguments.rest("FILE"), arguments.wants_json), (Ok("my  file's.npy"), true));
    }

    #[test]
    fn a_range_may_lack_either_end() {
        let parse = |word| parse_range(word, |text| parse_count(text).ok_or(error!("bad")));
        assert_eq!(parse("..0x10"), Ok(Some(IndexRange { from: 0, to: Some(16) })));
        assert_eq!(parse("3.."), Ok(Some(IndexRange { from: 3, to: None })));
        assert!(parse("4..3").is_err());
    }
}
