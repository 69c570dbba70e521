//! Notes which bytes of its regions a launch reads and writes, for the checks of the host's calls.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::launch::Region;
pub use crate::launch::{Action, Touch, Witness};
use crate::pages::Pages;

/// A launch that touches more separate ranges than this is known to touch only the first.
pub const MOST_RANGES: usize = 1 << 20;
const WORD_BITS: usize = u64::BITS as usize;

/// For one area, the bytes of each [`Action`]. Without memory for the bits, nothing is noted.
#[derive(Default)]
pub struct TouchedBytes([OnceLock<Option<Bitmap>>; 3]);

struct Bitmap {
    bits: Pages,
    /// No word outside `first..=last` has a bit set.
    first: AtomicUsize,
    last: AtomicUsize,
}

impl TouchedBytes {
    #[inline(never)]
    pub fn note(&self, region: &Region, action: Action, address: u64, size: u64) {
        let bitmap = self.0[action as usize].get_or_init(|| Bitmap::new(region.size as usize));
        let start = address as usize - region.address;
        bitmap.iter().for_each(|bitmap| bitmap.set(start..start + size as usize));
    }

    /// Some bytes around `offset` that have all been read.
    pub fn read_around(&self, offset: u64) -> Range<u64> {
        let Some(Some(Bitmap { bits, .. })) = self.0[Action::Read as usize].get() else {
            return offset..offset;
        };
        let (at, bit) = (offset as usize / WORD_BITS, offset as u32 % u64::BITS);
        let word = |at: usize| u128::from(bits.words().get(at).map_or(0, |word| word.load(Relaxed)));
        let below = (word(at) << u64::BITS | word(at.wrapping_sub(1))) << (u64::BITS - bit);
        let above = (word(at + 1) << u64::BITS | word(at)) >> bit;
        offset - u64::from(below.leading_ones())..offset + u64::from(above.trailing_ones())
    }

    pub fn touches(&self, region: &Region, parameter: Option<usize>) -> impl Iterator<Item = Touch> {
        [Action::Write, Action::Update, Action::Read].into_iter().filter_map(move |action| {
            let ranges = self.0[action as usize].get()?.as_ref()?.ranges(region.root_offset as usize);
            Some(Touch { object: region.object, parameter, action, ranges })
        })
    }
}

impl Bitmap {
    fn new(size: usize) -> Option<Bitmap> {
        let bits = Pages::zeroed(size.div_ceil(WORD_BITS) * size_of::<u64>()).ok()?;
        Some(Bitmap { bits, first: usize::MAX.into(), last: 0.into() })
    }

    fn set(&self, mut bytes: Range<usize>) {
        while !bytes.is_empty() {
            let (index, shift) = (bytes.start / WORD_BITS, bytes.start % WORD_BITS);
            let count = bytes.len().min(WORD_BITS - shift);
            let (word, mask) = (&self.bits.words()[index], u64::MAX >> (WORD_BITS - count) << shift);
            // Loads come first, so that threads seldom take a cache line from each other.
            if word.load(Relaxed) & mask != mask && word.fetch_or(mask, Relaxed) == 0 {
                if index < self.first.load(Relaxed) {
                    self.first.fetch_min(index, Relaxed);
                }
                if index > self.last.load(Relaxed) {
                    self.last.fetch_max(index, Relaxed);
                }
            }
            bytes.start += count;
        }
    }

    fn ranges(&self, offset: usize) -> Vec<Range<usize>> {
        let used = self.first.load(Relaxed)..=self.last.load(Relaxed);
        set_bits(used.map(|index| (index, self.bits.words()[index].load(Relaxed))), offset)
    }
}

/// The first runs of set bits in a bitmap's words, which come with their indices. `offset` is added to each.
pub fn set_bits(words: impl Iterator<Item = (usize, u64)>, offset: usize) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (index, mut word) in words {
        while word != 0 {
            let shift = word.trailing_zeros();
            let count = (word >> shift).trailing_ones();
            word &= u64::MAX.checked_shl(shift + count).unwrap_or(0);
            let (start, is_full) = (offset + index * WORD_BITS + shift as usize, ranges.len() == MOST_RANGES);
            match ranges.last_mut() {
                Some(last) if last.end == start => last.end += count as usize,
                _ if is_full => return ranges,
                _ => ranges.push(start..start + count as usize),
            }
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::{Bitmap, MOST_RANGES};

    #[test]
    fn neighbours_are_joined_across_words_and_gaps_are_kept() {
        let bitmap = Bitmap::new(1000).unwrap();
        [999..1000, 60..64, 64..200, 3..4, 201..256, 70..80].into_iter().for_each(|bytes| bitmap.set(bytes));
        assert_eq!(bitmap.ranges(1000), [1003..1004, 1060..1200, 1201..1256, 1999..2000]);
    }

    #[test]
    fn ranges_beyond_the_limit_are_left_out_and_never_merged() {
        let bitmap = Bitmap::new(4 * MOST_RANGES).unwrap();
        let every_other = || (0..2 * MOST_RANGES).map(|index| 2 * index..2 * index + 1);
        every_other().for_each(|bytes| bitmap.set(bytes));
        assert!(bitmap.ranges(0).into_iter().eq(every_other().take(MOST_RANGES)));
    }
}
