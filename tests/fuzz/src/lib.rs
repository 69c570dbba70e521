//! Seeded mutations of a sample, for the tests of clgdb's parsers.
//!
//! `FUZZ_FACTOR=100 cargo test --release --workspace mutated` tries that many times more.

/// What parsers trip over, whatever their format.
const SCRAPS: [&str; 20] = [
    "\"",
    "'",
    "\\",
    "(",
    ")",
    "[",
    "<",
    ">",
    "#",
    "%",
    "=",
    ":",
    "-",
    " ",
    "\r\n",
    "\0",
    "0",
    "é",
    "\u{1f600}",
    "18446744073709551616",
];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit.max(1)
    }

    fn piece_of(&mut self, bytes: &[u8]) -> std::ops::Range<usize> {
        let start = self.below(bytes.len() + 1);
        start..bytes.len().min(start + self.below(8))
    }
}

/// Copies of `sample` with a few pieces each left out, repeated, or replaced. Some are cut short.
pub fn mutations(sample: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let factor =
        std::env::var("FUZZ_FACTOR").map_or(1, |text| text.parse().expect("FUZZ_FACTOR is a number"));
    let mut random = Random(0x2545_f491_4f6c_dd1d);
    (0..count * factor).map(move |_| {
        let mut bytes = sample.to_vec();
        for _ in 0..=random.below(3) {
            let piece = random.piece_of(&bytes);
            let (replaced, new) = match random.below(10) {
                0 => (piece.start..bytes.len(), Vec::new()),
                1 | 2 => (piece, Vec::new()),
                3 | 4 => (piece, sample[random.piece_of(sample)].to_vec()),
                5 | 6 => (piece.start..piece.start, SCRAPS[random.below(SCRAPS.len())].into()),
                7 => (piece.start..piece.start, vec![b'0' + random.below(10) as u8]),
                _ => (piece.clone(), piece.map(|_| [0, 1, 0x7f, 0xff, b'9'][random.below(5)]).collect()),
            };
            bytes.splice(replaced, new);
        }
        bytes
    })
}

pub fn text_mutations(sample: &str, count: usize) -> impl Iterator<Item = String> {
    mutations(sample.as_bytes(), count).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
