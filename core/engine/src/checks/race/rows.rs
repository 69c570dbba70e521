//! Lets one record stand for the plain writes of up to four work-items, as `bytes[get_global_id(0)] = x` makes them.
//!
//! A *row* is a plain write marked [`SHARED`]. Consecutive work-items of one group have each written one
//! element, at one site and time, and the record names the last of them.

use super::record::{BYTES, CLASS, Layout, SHARED, WRITES};

#[inline(always)]
pub fn is_row(record: u64) -> bool {
    record & (CLASS | SHARED) == WRITES | SHARED
}

/// The row that holds both `old` and `write`, which is of `size` bytes, if one can.
pub fn extended(layout: &Layout, old: u64, write: u64, size: u32) -> Option<u64> {
    let (old_bytes, bytes, facts) = (old & BYTES, write & BYTES, |record: u64| record & !(BYTES | SHARED));
    (bytes.count_ones() == size && (is_row(old) || old_bytes.count_ones() == size)).then_some(())?;
    if facts(old) == facts(write) {
        return (is_row(old) && old_bytes.ilog2() == bytes.ilog2()).then_some(old);
    }
    let follows = layout.item(write) > 0 && facts(old) == facts(write) - (1 << layout.item_shift);
    (follows && old_bytes.ilog2() + 1 == bytes.trailing_zeros()).then_some(write | old_bytes | SHARED)
}

/// The writes that a row of elements of `size` bytes stands for, in order.
pub fn writes(layout: &Layout, row: u64, size: u32) -> impl Iterator<Item = u64> {
    let (first, count) = (row.trailing_zeros(), (row & BYTES).count_ones() / size);
    (0..count).map(move |index| {
        let facts = (row & !(BYTES | SHARED)) - (u64::from(count - 1 - index) << layout.item_shift);
        facts | ((1 << size) - 1) << (first + index * size)
    })
}
