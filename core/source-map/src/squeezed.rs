//! Text without its white space, in which each byte remembers where it stood.

use std::ops::Range;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Default)]
pub struct Squeezed {
    pub bytes: Vec<u8>,
    /// For each stretch of bytes that were neighbours: its index here, and its offset in the original.
    runs: Vec<(u32, u32)>,
}

impl Squeezed {
    pub fn of(original: &[u8]) -> Squeezed {
        let mut squeezed = Squeezed::default();
        squeezed.extend(original, 0..original.len());
        squeezed
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn extend(&mut self, original: &[u8], range: Range<usize>) {
        let mut offset = range.start;
        while offset < range.end {
            if original[offset..].starts_with(BYTE_ORDER_MARK) {
                offset += BYTE_ORDER_MARK.len();
            } else {
                self.push(original[offset], offset);
                offset += 1;
            }
        }
    }

    pub fn push(&mut self, byte: u8, offset: usize) {
        if byte.is_ascii_whitespace() || byte == 0 {
            return;
        }
        let (index, offset) = (self.bytes.len() as u32, offset as u32);
        if self.runs.last().is_none_or(|(start, origin)| origin + (index - start) != offset) {
            self.runs.push((index, offset));
        }
        self.bytes.push(byte);
    }

    /// Where the byte at `index` stood, and how many bytes from there on were neighbours.
    pub fn origin(&self, index: usize) -> (usize, usize) {
        let next = self.runs.partition_point(|(start, _)| *start as usize <= index);
        let (start, origin) = self.runs[next - 1];
        let end = self.runs.get(next).map_or(self.len(), |(start, _)| *start as usize);
        (origin as usize + (index - start as usize), end - index)
    }
}

/// Turns offsets into lines and columns, both from 1.
pub struct Lines(Vec<u32>);

impl Lines {
    pub fn of(text: &[u8]) -> Lines {
        Lines([0].into_iter().chain(memchr::memchr_iter(b'\n', text).map(|end| end as u32 + 1)).collect())
    }

    pub fn place(&self, offset: usize) -> (u32, u32) {
        let line = self.0.partition_point(|start| *start as usize <= offset);
        (line as u32, offset as u32 - self.0[line - 1] + 1)
    }
}
