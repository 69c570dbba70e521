//! A `.sim` file as words and `<...>` headers, without its comments.

use std::path::Path;

pub struct Words {
    text: String,
    at: usize,
    /// Where the last word began.
    last: usize,
}

impl Words {
    pub fn new(text: String) -> Words {
        Words { text, at: 0, last: 0 }
    }

    /// A header is one word, if it ends on its line.
    pub fn next(&mut self) -> Option<String> {
        loop {
            let rest = self.text[self.at..].trim_start();
            self.at = self.text.len() - rest.len();
            let length = match rest.chars().next()? {
                '#' => {
                    self.at += rest.find(['\n', '\r']).unwrap_or(rest.len());
                    continue;
                }
                '<' => rest.find(['>', '\n']).map(|end| end + 1),
                _ => rest.find(|next: char| next.is_whitespace() || next == '#' || next == '<'),
            };
            self.last = self.at;
            self.at += length.unwrap_or(rest.len());
            return Some(self.text[self.last..self.at].trim_end().into());
        }
    }

    pub fn expect(&mut self, what: &str) -> Result<String, String> {
        self.next().ok_or_else(|| format!("expected {what}, but the file ends"))
    }

    /// Puts the last word's line before a message.
    pub fn locate(&self, file: &Path, message: &str) -> String {
        format!("{}:{}: {message}", file.display(), self.text[..self.last].matches('\n').count() + 1)
    }
}
