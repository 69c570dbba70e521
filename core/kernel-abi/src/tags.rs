//! What the tag of an unwritten byte says: its origin in the low bits, and in the top bit that it was only copied.

use std::ops::Range;

pub const ORIGIN_BITS: u8 = 0x7f;
/// For the origins that there are no more numbers for.
pub const UNNAMED_ORIGIN: u8 = ORIGIN_BITS;
/// The tag of the zeros that a read out of bounds gives. That has its finding, so their uses have none.
/// Where tags meet, the greater stays.
pub const MADE_UP: u8 = 1;
/// As [`QUOTIENTS`], for the results that `overflow` spoils. That is only a warning, so errors have greater tags.
pub const OVERFLOWS: Range<u8> = 2..8;
/// For the lines on which a group has divided by zero. The last one stands for all further lines.
pub const QUOTIENTS: Range<u8> = 8..20;
const PARAMETER_ORIGINS: Range<usize> = 20..52;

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
