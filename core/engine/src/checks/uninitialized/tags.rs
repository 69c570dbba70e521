//! What the tag of an unwritten byte says: its origin in the low bits, and in the top bit that it was only copied.

use std::ops::Range;

pub const ORIGIN_BITS: u8 = 0x7f;
/// For the origins that there are no more numbers for.
pub const UNNAMED_ORIGIN: u8 = ORIGIN_BITS;
/// The tag of the zeros that a read out of bounds gives. That has its finding, so their uses have none.
/// Where tags meet, the greater stays.
pub const MADE_UP: u8 = 1;
/// For the lines on which a group has divided by zero. The last one stands for all further lines.
pub const QUOTIENTS: Range<u8> = 2..14;
const PARAMETER_ORIGINS: Range<usize> = 14..46;

pub fn parameter_origin(index: usize) -> u8 {
    let origin = PARAMETER_ORIGINS.start + index;
    if PARAMETER_ORIGINS.contains(&origin) { origin as u8 } else { UNNAMED_ORIGIN }
}

pub fn variable_origin(count: usize) -> u8 {
    (PARAMETER_ORIGINS.end + count).min(UNNAMED_ORIGIN.into()) as u8
}

/// The tag of a byte that has only been copied from its origin.
pub const fn as_unwritten(origin: u8) -> u8 {
    origin | !ORIGIN_BITS
}

pub fn is_computed(tag: &u8) -> bool {
    (1..=ORIGIN_BITS).contains(tag)
}

/// The first tag that is set. Shifts can leave unwritten bits in a part of a word that has none.
pub fn first_of(tags: &[u8]) -> u8 {
    tags.iter().copied().find(|tag| *tag != 0).unwrap_or(UNNAMED_ORIGIN)
}

#[inline(always)]
pub fn is_clean(bits: &[u8]) -> bool {
    match bits.try_into() {
        Ok(word) => u32::from_ne_bytes(word) == 0,
        Err(_) => bits.iter().fold(0, |all, byte| all | byte) == 0,
    }
}

/// The shadow of a value that has unwritten bits.
#[derive(Clone, Copy)]
pub struct Shadow<'a> {
    pub bits: &'a [u8],
    tags: &'a [u8],
}

impl<'a> Shadow<'a> {
    /// From as many tags as bytes of bits, which come first. Gives nothing if all is written.
    #[inline(always)]
    pub fn of(packed: &'a [u8]) -> Option<Shadow<'a>> {
        let (bits, tags) = packed.split_at(packed.len() / 2);
        (!is_clean(bits)).then_some(Shadow { bits, tags })
    }

    /// One for each byte: 0 if it is written, and else never 0.
    pub fn tags(self) -> impl Iterator<Item = u8> {
        let nearby = first_of(self.tags) & ORIGIN_BITS;
        self.bits.iter().zip(self.tags).map(move |byte| match byte {
            (0, _) => 0,
            (_, 0) => nearby,
            (_, tag) => *tag,
        })
    }

    pub fn first_tag(self) -> u8 {
        self.tags().find(|tag| *tag != 0).unwrap_or(UNNAMED_ORIGIN)
    }
}
