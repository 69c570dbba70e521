//! The records of different cells differ mostly in their work-items. A *shape* is what is left without
//! that difference. A launch has few shapes, and keeps each once, so that a cell needs only its number.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;
use xxhash_rust::xxh3::xxh3_64;

const MOST_PROBES: usize = 64;

/// A hash table, in which a shape's place is its number. Number 0 stands for the empty cell.
pub struct Shapes<Shape> {
    table: Box<[OnceLock<Shape>]>,
    count: AtomicUsize,
}

impl<Shape: Pod + PartialEq> Shapes<Shape> {
    pub fn new(number_bits: u32) -> Shapes<Shape> {
        let place = |number| if number == 0 { Shape::zeroed().into() } else { OnceLock::new() };
        Shapes { table: (0..1usize << number_bits).map(place).collect(), count: 0.into() }
    }

    /// The shape whose number is in the low bits of `cell`.
    #[inline(always)]
    pub fn get(&self, cell: usize) -> Shape {
        self.place(cell).get().copied().unwrap_or_else(Shape::zeroed)
    }

    #[inline(always)]
    fn place(&self, number: usize) -> &OnceLock<Shape> {
        &self.table[number & (self.table.len() - 1)]
    }

    /// Gives nothing for a new shape if there is no room, or if the table has `most` shapes.
    #[inline(always)]
    pub fn number(&self, shape: Shape, most: usize) -> Option<usize> {
        let start = xxh3_64(bytemuck::bytes_of(&shape)) as u32 as usize;
        for number in start..start + MOST_PROBES {
            let place = self.place(number);
            if *place.get().or_else(|| self.add(place, shape, most))? == shape {
                return Some(number & (self.table.len() - 1));
            }
        }
        None
    }

    /// Returns what the place then holds, which may be another thread's shape.
    #[cold]
    fn add<'a>(&self, place: &'a OnceLock<Shape>, shape: Shape, most: usize) -> Option<&'a Shape> {
        (self.count.load(Relaxed) < most).then(|| {
            self.count.fetch_add(1, Relaxed);
            place.get_or_init(|| shape)
        })
    }
}
