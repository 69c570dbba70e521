//! Rows of bytes in a buffer, an image or the host's memory.
//!
//! The numbers may be any that the application gave, so sums saturate.

use std::ops::Range;

use crate::launch::ImageLayout;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rectangle {
    pub start: usize,
    /// The bytes in a row, the rows in a slice, and the slices.
    pub region: [usize; 3],
    pub pitch: [usize; 2],
}

pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

fn offset([x, y, z]: [usize; 3], [row, slice]: [usize; 2]) -> usize {
    x.saturating_add(y.saturating_mul(row)).saturating_add(z.saturating_mul(slice))
}

impl Rectangle {
    pub fn line(offset: usize, size: usize) -> Rectangle {
        Rectangle { start: offset, region: [size, 1, 1], pitch: [0; 2] }
    }

    /// As the `Rect` calls give it: a pitch of 0 means no gaps.
    pub fn new(origin: [usize; 3], region: [usize; 3], row_pitch: usize, slice_pitch: usize) -> Rectangle {
        let row = if row_pitch == 0 { region[0] } else { row_pitch };
        let slice = if slice_pitch == 0 { row.saturating_mul(region[1]) } else { slice_pitch };
        Rectangle { start: offset(origin, [row, slice]), region, pitch: [row, slice] }
    }

    /// The same bytes as one row, if there are no gaps.
    pub fn joined(self) -> Rectangle {
        if self.span().len() == self.size() { Rectangle::line(self.start, self.size()) } else { self }
    }

    pub fn in_image(layout: &ImageLayout, origin: [usize; 3], region: [usize; 3]) -> Rectangle {
        let in_bytes = |[x, y, z]: [usize; 3]| [x.saturating_mul(layout.pixel_size as usize), y, z];
        let [row, slice] = layout.pitch.map(|pitch| pitch as usize);
        Rectangle::new(in_bytes(origin), in_bytes(region), row, slice)
    }

    pub fn moved_by(self, distance: usize) -> Rectangle {
        self.starting_at(self.start.saturating_add(distance))
    }

    pub fn starting_at(self, start: usize) -> Rectangle {
        Rectangle { start, ..self }
    }

    /// Its bytes, without the gaps.
    pub fn size(self) -> usize {
        self.region[0].saturating_mul(self.row_count())
    }

    pub fn row_count(self) -> usize {
        self.region[1].saturating_mul(self.region[2])
    }

    pub fn row(self, index: usize) -> Range<usize> {
        let place = [self.start, index % self.region[1], index / self.region[1]];
        let start = offset(place, self.pitch);
        start..start.saturating_add(self.region[0])
    }

    pub fn rows(self) -> impl Iterator<Item = Range<u64>> {
        self.ranges().map(|row| row.start as u64..row.end as u64)
    }

    /// From its first byte to its last.
    pub fn span(self) -> Range<usize> {
        self.start..self.row_count().checked_sub(1).map_or(self.start, |last| self.row(last).end)
    }

    pub fn overlaps(self, other: Rectangle) -> bool {
        overlap(&self.span(), &other.span()) && first_overlap(self.ranges(), other.ranges()).is_some()
    }

    /// Its rows, in rising order.
    pub fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.row_count()).map(move |index| self.row(index))
    }
}

/// The first bytes that are in both lists, each of which is in rising order.
pub fn first_overlap(
    mut own: impl Iterator<Item = Range<usize>>,
    mut theirs: impl Iterator<Item = Range<usize>>,
) -> Option<Range<usize>> {
    let (mut one, mut other) = (own.next()?, theirs.next()?);
    loop {
        let common = one.start.max(other.start)..one.end.min(other.end);
        match () {
            () if !common.is_empty() => return Some(common),
            () if one.end <= other.end => one = own.next()?,
            () => other = theirs.next()?,
        }
    }
}
